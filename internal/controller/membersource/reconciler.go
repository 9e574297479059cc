package membersource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/inventory"
)

const (
	resource = "membersources"
	// An inventory is read whole, so changes are gathered for longer the more members there are.
	gather, gatherPerMember = 100 * time.Millisecond, 5 * time.Millisecond
	retry, resync           = 10 * time.Second, 10 * time.Minute
	passTimeout             = 5 * time.Minute
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type reconciler struct {
	host           *owner.Host
	allowedPlugins []string
	queue          queue
	// members is how many there last were.
	members atomic.Int64
	// followed describes the interests of each source. There is one worker.
	followed map[string]string
}

// Register adds the MemberSource controller to a host that has a manager.
func Register(host *owner.Host, allowedPlugins []string) error {
	r := &reconciler{host: host, allowedPlugins: allowedPlugins, followed: map[string]string{}}
	changed := func(member ctrlclient.Object, again queue) {
		if name := member.GetLabels()[v1alpha1.SourceLabel]; name != "" {
			again.AddAfter(reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: name}}, r.pause())
		}
	}
	return builder.ControllerManagedBy(host.Manager).For(&v1alpha1.MemberSource{}, builder.WithPredicates(owner.Edited)).
		WithOptions(controller.Options{RateLimiter: owner.RateLimiter()}).
		WatchesRawSource(source.Func(func(_ context.Context, queue queue) error {
			r.queue = queue
			return nil
		})).
		Watches(&v1alpha1.MemberCluster{}, handler.Funcs{
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, again queue) { changed(e.Object, again) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, again queue) { changed(e.ObjectOld, again) },
		}, builder.WithPredicates(owner.Edited)).Complete(r)
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	hub, follower, subject := r.host.Hub, marks.Owner{Kind: "MemberSource", Name: request.Name}, &v1alpha1.MemberSource{}
	// Members leave by what this says, so it is not read from a cache.
	if err := stored.Get(ctx, hub.Connection, resource, request.NamespacedName, subject); err != nil {
		hub.Cache.Unfollow(follower)
		delete(r.followed, request.Name)
		return reconcile.Result{}, ctrlclient.IgnoreNotFound(err)
	}
	if subject.DeletionTimestamp != nil {
		return reconcile.Result{}, r.finalize(ctx, subject)
	}
	subject, err := stored.ChangeFinalizer(ctx, hub.Connection, resource, subject, controllerutil.AddFinalizer)
	if err != nil {
		return reconcile.Result{}, err
	}
	after := subject.DeepCopy()
	reading, err := r.read(ctx, subject)
	if err != nil {
		setStatus(after, v1alpha1.ReasonInvalid, words.Sentence(err.Error())+" The members stay as they are.")
		return reconcile.Result{}, r.publish(ctx, subject, after)
	}
	if interests := fmt.Sprint(reading.Interests); interests != r.followed[request.Name] {
		again := func() { r.queue.AddAfter(request, r.pause()) }
		hub.Cache.Follow(follower, "inventory", reading.Interests, again)
		r.followed[request.Name] = interests
		// Nothing followed it between the reading and now.
		again()
	}
	done, err := r.keep(ctx, subject, reading)
	if err != nil {
		return reconcile.Result{}, err
	}
	describe(after, reading, done)
	if len(reading.Unlisted)+len(done.problems) > 0 {
		return reconcile.Result{RequeueAfter: retry + r.pause()}, r.publish(ctx, subject, after)
	}
	return reconcile.Result{RequeueAfter: resync}, r.publish(ctx, subject, after)
}

func (r *reconciler) pause() time.Duration {
	return gather + time.Duration(r.members.Load())*gatherPerMember
}

func (r *reconciler) read(ctx context.Context, subject *v1alpha1.MemberSource) (*inventory.Reading, error) {
	if fault := stored.Fault(subject); fault != nil {
		return nil, fault
	}
	if wrong := metavalidation.ValidateLabels(labelsFor(subject, inventory.Entry{}), field.NewPath("spec", "labels")); len(wrong) > 0 {
		return nil, wrong[0]
	}
	return inventory.Read(ctx, r.host.Hub.Connection, subject.Spec)
}

// finalize has the members leave, unless it is the CRD that is being deleted.
func (r *reconciler) finalize(ctx context.Context, subject *v1alpha1.MemberSource) error {
	meant, err := owner.DeletedOnPurpose(ctx, r.host.Hub.Connection, resource, subject)
	if err != nil {
		return err
	}
	if meant {
		if done, err := r.keep(ctx, subject, &inventory.Reading{}); err != nil || done.leaving > 0 {
			return err
		} else if len(done.problems) > 0 {
			return errors.New(done.problems[0].Message)
		}
	}
	_, err = stored.ChangeFinalizer(ctx, r.host.Hub.Connection, resource, subject, controllerutil.RemoveFinalizer)
	return ctrlclient.IgnoreNotFound(err)
}

func describe(subject *v1alpha1.MemberSource, reading *inventory.Reading, done *pass) {
	slices.SortFunc(done.problems, func(a, b v1alpha1.EntryProblem) int { return strings.Compare(a.Entry, b.Entry) })
	subject.Status.Members, subject.Status.Problems = int32(done.kept), done.problems[:min(len(done.problems), v1alpha1.MaxProblems)]
	if len(reading.Unlisted) == 0 {
		setStatus(subject, "", "It keeps "+words.Count(done.kept, "member")+".")
		return
	}
	namespace := slices.Min(slices.Collect(maps.Keys(reading.Unlisted)))
	setStatus(subject, v1alpha1.ReasonSourceMissing, fmt.Sprintf("Cannot list the namespace %s: %v. Its members stay.", namespace, reading.Unlisted[namespace]))
}

// setStatus takes no reason for an inventory that was read whole.
func setStatus(subject *v1alpha1.MemberSource, reason v1alpha1.Reason, message string) {
	subject.Status.ObservedGeneration = subject.Generation
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Listed", ObservedGeneration: subject.Generation}
	degraded := metav1.Condition{Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionFalse, Reason: "AsExpected", ObservedGeneration: subject.Generation}
	if problems := subject.Status.Problems; len(problems) > 0 {
		degraded.Status, degraded.Reason, degraded.Message = metav1.ConditionTrue, "BadEntry", problems[0].Entry+": "+problems[0].Message
		message += " Some entries are not imported: see status.problems."
	}
	if ready.Message = words.Cut(message, v1alpha1.MaxMessageLength); reason != "" {
		ready.Status, ready.Reason = metav1.ConditionFalse, string(reason)
	}
	meta.SetStatusCondition(&subject.Status.Conditions, ready)
	meta.SetStatusCondition(&subject.Status.Conditions, degraded)
}

func (r *reconciler) publish(ctx context.Context, before, after *v1alpha1.MemberSource) error {
	if equality.Semantic.DeepEqual(before.Status, after.Status) {
		return nil
	}
	_, err := stored.Patch(ctx, r.host.Hub.Connection, resource, before, after, "status")
	return ctrlclient.IgnoreNotFound(err)
}
