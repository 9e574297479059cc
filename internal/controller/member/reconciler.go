package member

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// Options are the same for all members.
type Options struct {
	// Engine is the hub's; a member gets its own name, connection and user.
	Engine         engine.Options
	HubClusterID   string
	AllowedPlugins []string
	// Secrets follows the hub's kubeconfigs.
	Secrets *cache.Cache
	// TermOf returns nil for a member that another replica serves. Shared means that there can be such.
	TermOf func(member string) *Term
	Shared bool
	// Wrap wraps the transport to each member.
	Wrap transport.WrapperFunc
}

// Reconciler never waits for a member: links do that, and tell it when something changed.
type Reconciler struct {
	Options
	fleet    *fleet.Fleet
	client   ctrlclient.Client
	recorder events.EventRecorder
	claims   *claims
	queue    workqueue.TypedRateLimitingInterface[reconcile.Request]
	// started is closed once there is a queue.
	started chan struct{}
	// members maps a name to its *member.
	members sync.Map
}

type member struct {
	uid        types.UID
	term       *Term
	secret     v1alpha1.SecretKey
	stale      atomic.Bool
	kubeconfig []byte
	// link is nil if there is a fault in the kubeconfig.
	link      *link
	fault     *model.Fault
	departure *departure
}

// Register adds the MemberCluster controller to a manager. Seed must be called before the fleet opens.
func Register(ctx context.Context, mgr manager.Manager, all *fleet.Fleet, options Options) (*Reconciler, error) {
	r := &Reconciler{
		Options: options, fleet: all, client: mgr.GetClient(), recorder: mgr.GetEventRecorder("tenure"), started: make(chan struct{}),
		claims: &claims{names: map[string]string{options.HubClusterID: v1alpha1.Hub}},
	}
	if options.Shared {
		r.claims.elsewhere = func(clusterID string) string { return firstJoinedAs(ctx, r.client, clusterID) }
	}
	return r, builder.ControllerManagedBy(mgr).For(&v1alpha1.MemberCluster{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, RateLimiter: owner.RateLimiter(), NeedLeaderElection: new(!options.Shared)}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.queue = queue
			close(r.started)
			return nil
		})).Complete(r)
}

// TermsChanged has each member looked at again.
func (r *Reconciler) TermsChanged(ctx context.Context) {
	select {
	case <-r.started:
	case <-ctx.Done():
		return
	}
	var list v1alpha1.MemberClusterList
	_ = r.client.List(ctx, &list, ctrlclient.UnsafeDisableDeepCopy) // It fails only when Tenure is stopping.
	for _, known := range list.Items {
		r.queue.Add(reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: known.Name}})
	}
}

// Seed puts every member into the fleet as not yet connected, and lets each keep the cluster that it had.
func (r *Reconciler) Seed(ctx context.Context) error {
	var list v1alpha1.MemberClusterList
	if err := r.client.List(ctx, &list); err != nil {
		return err
	}
	for _, known := range list.Items {
		if id := known.Status.ClusterID; id != "" {
			_ = r.claims.take(known.Name, id) // A second claim is reported when its link connects.
		}
		if known.DeletionTimestamp == nil {
			r.fleet.Put(fleet.Member(&known))
		}
	}
	return nil
}

// Reconcile brings a member's link, its place in the fleet and its status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	select {
	case <-r.fleet.Opened():
	case <-ctx.Done():
		return reconcile.Result{}, nil
	}
	cluster, term := &v1alpha1.MemberCluster{}, r.TermOf(request.Name)
	err := r.client.Get(ctx, request.NamespacedName, cluster)
	switch {
	case apierrors.IsNotFound(err), term == nil, err == nil && cluster.DeletionTimestamp != nil && r.onlyConnects():
		r.forget(request.Name)
	case err == nil && cluster.DeletionTimestamp != nil:
		err = r.leave(ctx, cluster, term)
	case err == nil:
		err = r.keep(ctx, cluster, term)
	}
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 50 * time.Millisecond}, nil
	}
	return reconcile.Result{}, ctrlclient.IgnoreNotFound(err)
}

// onlyConnects is true in a named shard, which leaves a member's status and departure to the controller with none.
func (r *Reconciler) onlyConnects() bool { return r.Engine.Guard.Shard != "" }

func (r *Reconciler) keep(ctx context.Context, cluster *v1alpha1.MemberCluster, term *Term) error {
	if err := r.changeFinalizer(ctx, cluster, controllerutil.AddFinalizer); err != nil {
		return err
	}
	m := r.member(cluster, term)
	reloadErr := r.reload(ctx, m, cluster)
	state := linkState{fault: m.fault}
	if m.link != nil {
		if m.link.stop == nil {
			m.link.stop = term.Go(m.link.run)
		}
		state = m.link.current()
	}
	place := fleet.Member(cluster)
	if place.Fault = state.fault; state.engine != nil {
		place.Engine = state.engine
	}
	r.fleet.Put(place)
	return errors.Join(reloadErr, r.publish(ctx, cluster, state))
}

func (r *Reconciler) member(cluster *v1alpha1.MemberCluster, term *Term) *member {
	if known, found := r.members.Load(cluster.Name); found {
		if m := known.(*member); m.uid == cluster.UID && m.term == term {
			return m
		}
		r.forget(cluster.Name)
	}
	m := &member{uid: cluster.UID, term: term}
	r.members.Store(cluster.Name, m)
	return m
}

func follower(name string) marks.Owner { return marks.Owner{Kind: "MemberCluster", Name: name} }

func (r *Reconciler) forget(name string) {
	r.fleet.Remove(name)
	r.Secrets.Unfollow(follower(name))
	if known, found := r.members.LoadAndDelete(name); found {
		known.(*member).unlink()
	}
	r.claims.drop(name)
}

func (m *member) unlink() {
	if m.departure != nil {
		m.departure.stop()
	}
	if m.link != nil && m.link.stop != nil {
		m.link.stop()
	}
	m.link, m.departure = nil, nil
}

// reload makes a new link, not yet started, if the kubeconfig has changed. If the hub does not answer, the old one stays.
func (r *Reconciler) reload(ctx context.Context, m *member, cluster *v1alpha1.MemberCluster) error {
	name, ref := cluster.Name, cluster.Spec.KubeconfigSecretRef
	changed := func() { r.queue.Add(reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: name}}) }
	if m.secret != ref {
		m.secret = ref
		m.stale.Store(true)
		secret := cache.Interest{Kind: builtin.Secret.WithVersion("v1"), Namespace: string(ref.Namespace), Name: ref.Name}
		r.Secrets.Follow(follower(name), "kubeconfig", []cache.Interest{secret}, func() {
			m.stale.Store(true)
			changed()
		})
	}
	if !m.stale.Swap(false) {
		return nil
	}
	secret, err := r.Engine.Connection.Typed.CoreV1().Secrets(string(ref.Namespace)).Get(ctx, ref.Name, metav1.GetOptions{})
	if ctrlclient.IgnoreNotFound(err) != nil {
		m.stale.Store(true)
		return err
	}
	content, importProblem := secret.Data[ref.Key], secret.Annotations[v1alpha1.ImportProblemAnnotation]
	if cluster.DeletionTimestamp != nil && len(content) > 0 {
		importProblem = ""
	}
	if m.link != nil && bytes.Equal(content, m.kubeconfig) && importProblem == "" {
		return nil
	}
	m.unlink()
	m.kubeconfig, m.fault = content, nil
	place := fmt.Sprintf("Secret %s/%s", ref.Namespace, ref.Name)
	config, unusable := kubeconfig.Vet(content, r.AllowedPlugins)
	switch {
	case err != nil:
		m.fault = model.Faultf(v1alpha1.ReasonInvalid, "The kubeconfig's %s does not exist.", place)
	case importProblem != "":
		m.fault = model.Faultf(v1alpha1.ReasonInvalid, "Its inventory's entry %s", importProblem)
	case len(content) == 0:
		m.fault = model.Faultf(v1alpha1.ReasonInvalid, "The %s has nothing under the key %q.", place, ref.Key)
	case unusable != nil:
		m.fault = model.Faultf(v1alpha1.ReasonInvalid, "The kubeconfig in the %s is refused: %v.", place, unusable)
	default:
		config.Wrap(r.Wrap)
		config.Dial = m.term.Dial
		m.link = &link{name: name, config: config, settings: r.Engine, claims: r.claims, changed: changed}
	}
	return nil
}

func (r *Reconciler) changeFinalizer(ctx context.Context, cluster *v1alpha1.MemberCluster, change func(ctrlclient.Object, string) bool) error {
	if r.onlyConnects() {
		return nil
	}
	changed, err := stored.ChangeFinalizer(ctx, r.Engine.Connection, "memberclusters", cluster, change)
	*cluster = *changed
	return err
}
