package blueprints

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/shelf"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	resource = "blueprints"
	workers  = 4
	// gather lets the news of many Topologies arrive together.
	gather = 50 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type reconciler struct {
	*Library
	// process outlasts each reconcile.
	process context.Context
	kinds   *ownKinds
	queue   atomic.Pointer[queue]
	// checkers maps a name to its *checker.
	checkers sync.Map
	claiming sync.Mutex
}

// Register indexes the Topologies and, for the controller that has no shard, keeps the Blueprints.
// Serve is called for each kind of their own, and returns once that is withdrawn.
func (l *Library) Register(ctx context.Context, serve func(*OwnKind)) error {
	mgr := l.host.Manager
	if mgr == nil {
		return nil
	}
	if err := l.host.Indexer.IndexField(ctx, &v1alpha1.Topology{}, byBlueprint, func(user ctrlclient.Object) []string {
		return []string{user.(*v1alpha1.Topology).Spec.Blueprint}
	}); err != nil || l.host.Shard != "" {
		return err
	}
	r := &reconciler{Library: l, process: ctx}
	r.kinds = &ownKinds{hub: l.host.Hub.Connection, serve: serve, definitionChanged: r.disturb, usersChanged: r.wake, byName: map[string]*OwnKind{}}
	if err := r.kinds.follow(ctx); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.Blueprint{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: owner.RateLimiter()}).
		Watches(&v1alpha1.Topology{}, r.userEvents()).
		WatchesRawSource(source.Func(func(_ context.Context, started queue) error {
			r.queue.Store(&started)
			return nil
		})).Complete(r)
}

// wake does nothing before the start, at which every Blueprint is looked at.
func (r *reconciler) wake(name string) {
	if started := r.queue.Load(); started != nil && name != "" {
		(*started).AddAfter(reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: name}}, gather)
	}
}

// disturb has every check made again.
func (r *reconciler) disturb(name string) {
	if known, found := r.checkers.Load(name); found {
		known.(*checker).isStale.Store(true)
	}
	r.wake(name)
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	name := marks.Owner{Kind: "Blueprint", Name: request.Name}
	offer, err := r.Offer(ctx, name.Name)
	if offer == nil {
		if known, found := r.checkers.LoadAndDelete(name.Name); found {
			known.(*checker).charts.Stop()
			r.host.Hub.Cache.Unfollow(name)
		}
		return reconcile.Result{}, err
	}
	known, _ := r.checkers.LoadOrStore(name.Name, &checker{charts: shelf.Shelf{Process: r.process, Owner: name, Changed: func() { r.wake(name.Name) }}})
	retryAfter, err := r.reconcile(ctx, known.(*checker), offer)
	// After a conflict, the newer version's own event brings this back.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: retryAfter}, nil
}

func (r *reconciler) reconcile(ctx context.Context, c *checker, offer *Offer) (retryAfter time.Duration, err error) {
	hub, found, kinds := r.host.Hub.Connection, r.check(ctx, c, offer), r.kinds.of(offer.Name)
	// A count that lacks some could let a deletion or a rollout through.
	if slices.ContainsFunc(kinds, func(kind *OwnKind) bool { return !kind.Informer.HasSynced() }) {
		return gather, nil
	}
	if api := offer.Spec.API; found.version != nil && api != nil &&
		!slices.ContainsFunc(kinds, func(kind *OwnKind) bool { return kind.Resource == ResourceOf(api) }) {
		found.waitingFor = "the CRD " + ResourceOf(api).GroupResource().String() + " to be established"
	}
	users, err := r.users(ctx, offer.Name, kinds)
	if err != nil {
		return 0, err
	}
	before, after := offer.Blueprint, offer.DeepCopy()
	inUse := found.record(after, users)
	if !equality.Semantic.DeepEqual(before.Status, after.Status) {
		if after, err = stored.Patch(ctx, hub, resource, before, after, "status"); err != nil {
			return 0, err
		}
	}
	// A Topology may be about to record the revision before.
	if before.Status.Revision != after.Status.Revision {
		c.former = before.Status.Revision
	}
	if inUse.Insert(after.Status.Revision, c.former).Delete(""); !inUse.Equal(c.kept) && r.store(offer.Name).Prune(ctx, inUse) == nil {
		c.kept = inUse
	}
	return found.retryAfter, used.Hold(ctx, hub, resource, after, func() (bool, error) {
		if len(users) > 0 {
			return true, nil
		}
		return r.leave(ctx, c, offer.Name, kinds)
	})
}

// record puts a verdict and the rollout in a Blueprint's status, and returns the revisions that Topologies have.
func (v verdict) record(subject *v1alpha1.Blueprint, users map[string]*v1alpha1.Topology) sets.Set[string] {
	newest := subject.Status.Revision
	if v.version != nil {
		newest = v.version.Revision
	}
	// An edit that is refused does not end a rollout either.
	paced := *subject
	if paced.Spec.Rollout == nil && v.version == nil && paced.Status.Rollout != nil {
		paced.Spec.Rollout = &v1alpha1.BlueprintRollout{}
	}
	rollout, inUse := roll(&paced, newest, users)
	subject.Status.Rollout, subject.Status.Topologies = rollout, new(int32(len(users)))
	v.describe(subject)
	return inUse
}

// leave removes what is stored for a Blueprint, unless the hub itself shows that it is still used.
func (r *reconciler) leave(ctx context.Context, c *checker, name string, kinds []*OwnKind) (isUsed bool, _ error) {
	hub := r.host.Hub.Connection
	topologies, err := stored.List(ctx, hub, "topologies", &v1alpha1.Topology{})
	if ctrlclient.IgnoreNotFound(err) != nil || slices.ContainsFunc(topologies, func(t *v1alpha1.Topology) bool { return t.Spec.Blueprint == name }) {
		return true, err
	}
	for _, kind := range kinds {
		if instances, err := listInstances(ctx, hub, kind.Resource); err != nil || len(instances) > 0 {
			return true, err
		}
	}
	c.charts.Stop()
	return false, errors.Join(r.store(name).Prune(ctx, nil), c.charts.Discard(ctx, r.host.Hub))
}
