// Package owner is the controller of every kind that places objects. A kind supplies a Planner;
// finalizer, inventory, status and Events are the same for all.
package owner

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/metrics"
	"github.com/tenure/tenure/internal/stored"
)

const (
	concurrentOwners = 8
	// A status is written at most once in busyPause while work goes on, and soon after it ends.
	busyPause, quietPause = time.Second, 25 * time.Millisecond
)

// Object is a resource that owns objects.
type Object interface {
	client.Object
	OwnerStatus() *v1alpha1.OwnerStatus
}

// Kind is what sets one kind of owner apart.
type Kind[T Object] struct {
	Name, Resource string
	New            func() T
	// DependsOn, if set, is given a function that has every owner planned again.
	DependsOn func(changed func())
	// NewPlanner is called once for each owner. Calling changed has that owner planned again.
	NewPlanner func(name marks.Owner, changed func()) Planner[T]
}

// Reconciler drives the engines for the owners of one kind.
type Reconciler[T Object] struct {
	kind           Kind[T]
	host           *Host
	recorder       events.EventRecorder
	activityEvents flowcontrol.PassiveRateLimiter
	queue          workqueue.TypedRateLimitingInterface[reconcile.Request]
	// tracked maps a name to its *tracked[T].
	tracked sync.Map
}

// tracked is what is remembered of an owner between reconciles.
type tracked[T Object] struct {
	name    marks.Owner
	request reconcile.Request
	planner Planner[T]
	// latest is newer than the cache just after a write.
	latest T
	// cachedAt is the version that the cache last had. Conflicted means that the hub has another than latest.
	cachedAt   string
	conflicted bool
	// brevity is how much of the status had to be left out, in the generation briefFor.
	brevity  int
	briefFor int64
	// deletionChecked means that the owner itself is being deleted, and not its CRD.
	deletionChecked bool
	gauges          metrics.Owner
}

// RateLimiter paces the retries of a reconcile that the hub refused, so that work resumes soon after it is back.
func RateLimiter() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 5*time.Second)
}

func (r *Reconciler[T]) replanAll() {
	for name := range r.tracked.Range {
		r.queue.AddAfter(reconcile.Request{NamespacedName: name.(types.NamespacedName)}, quietPause)
	}
}

// Edited passes what people change, and not Tenure's own status writes.
var Edited = predicate.Or[client.Object](
	predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{},
	predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || len(e.ObjectNew.GetFinalizers()) < len(e.ObjectOld.GetFinalizers()) ||
			stored.Rewound(e.ObjectOld, e.ObjectNew)
	}})

// Reconcile hands an owner's intents to the engines and writes what they report.
func (r *Reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	clusters, err := r.host.Fleet.Clusters(ctx)
	if err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Tenure is stopping.
	}
	t, err := r.load(ctx, request, clusters)
	if t == nil {
		return reconcile.Result{}, err
	}
	// Read again now that the owner is tracked, so that no change to the fleet goes unheard.
	if clusters, err = r.host.Fleet.Clusters(ctx); err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Tenure is stopping.
	}
	retryAfter, err := r.reconcile(ctx, t, clusters)
	if t.conflicted = apierrors.IsConflict(err); t.conflicted || apierrors.IsNotFound(err) || errors.Is(err, ErrLater) {
		return reconcile.Result{RequeueAfter: quietPause}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: retryAfter}, nil
}

// load returns nil for an owner that is gone, or in another shard.
func (r *Reconciler[T]) load(ctx context.Context, request reconcile.Request, clusters fleet.Clusters) (*tracked[T], error) {
	cached := r.kind.New()
	err := r.host.Reader.Get(ctx, request.NamespacedName, cached)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	ours := err == nil && cached.GetLabels()[v1alpha1.ShardLabel] == r.host.Shard
	if known, found := r.tracked.Load(request.NamespacedName); found {
		t := known.(*tracked[T])
		if ours && cached.GetUID() == t.latest.GetUID() && r.catchUp(ctx, t, cached) {
			return t, nil
		}
		r.forget(t, clusters)
	}
	if !ours {
		return nil, nil
	}
	t := &tracked[T]{name: r.nameOf(request.NamespacedName), request: request, latest: cached, cachedAt: cached.GetResourceVersion(), gauges: metrics.Owner{Kind: r.kind.Name}}
	t.planner = r.kind.NewPlanner(t.name, func() { r.queue.AddAfter(request, quietPause) })
	r.tracked.Store(request.NamespacedName, t)
	return t, nil
}

// catchUp takes in the cache's copy. It is false if the hub has gone back in time, so that nothing remembered holds.
func (r *Reconciler[T]) catchUp(ctx context.Context, t *tracked[T], cached T) bool {
	switch version := cached.GetResourceVersion(); {
	case stored.IsOlder(version, t.cachedAt):
		return false
	case stored.IsOlder(version, t.latest.GetResourceVersion()):
		// Nearly always, the cache has yet to hear of the last write.
		live := r.kind.New()
		return !t.conflicted || stored.Get(ctx, r.host.Hub, r.kind.Resource, t.request.NamespacedName, live) != nil || !stored.Rewound(t.latest, live)
	case stored.Rewound(t.latest, cached):
		return false
	}
	t.latest, t.cachedAt = cached, cached.GetResourceVersion()
	return true
}

func (r *Reconciler[T]) nameOf(name types.NamespacedName) marks.Owner {
	return marks.Owner{Kind: r.kind.Name, Namespace: name.Namespace, Name: name.Name}
}

func (r *Reconciler[T]) forget(t *tracked[T], clusters fleet.Clusters) {
	for _, cluster := range clusters {
		if cluster.Engine != nil {
			cluster.Engine.Forget(t.name)
		}
	}
	t.gauges.Forget()
	r.tracked.Delete(t.request.NamespacedName)
}

func (r *Reconciler[T]) reconcile(ctx context.Context, t *tracked[T], clusters fleet.Clusters) (retryAfter time.Duration, err error) {
	if proceed, err := r.admit(ctx, t, clusters); !proceed {
		return 0, err
	}
	t.gauges.Observe(t.latest.GetGeneration(), t.latest.OwnerStatus())
	plan, err := makePlan(ctx, t.planner, t.latest, clusters)
	if err != nil {
		return 0, err
	}
	if err := r.recordIntent(ctx, t, plan, clusters); err != nil {
		return 0, err
	}
	reports, inventoried, blocked := r.host.drive(t.name, t.latest, plan, clusters, r.notifier(t)), len(t.latest.OwnerStatus().Inventory), hasBlockedRemovals(t.latest)
	if err := r.publish(ctx, t, plan, reports, r.gateRemovals(t, plan, clusters, reports)); err != nil {
		return 0, err
	}
	t.gauges.Observe(t.latest.GetGeneration(), t.latest.OwnerStatus())
	// A stage reads both of these from the status.
	if len(t.latest.OwnerStatus().Inventory) < inventoried || blocked != hasBlockedRemovals(t.latest) {
		plan.RetryAfter = quietPause
	}
	return plan.RetryAfter, r.finalize(ctx, t, plan, clusters)
}
