package owner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	concurrentOwners = 8
	// quietPause lets changes that belong together arrive.
	quietPause = 25 * time.Millisecond
)

// Object is a resource that owns objects.
type Object interface {
	ctrlclient.Object
	OwnerStatus() *v1alpha1.OwnerStatus
}

// Kind is what sets one kind of owner apart.
type Kind[T Object] struct {
	Name, Resource string
	New            func() T
	// Informer is set for a kind that the host's Reader does not have. Such a kind belongs to no named shard.
	Informer toolscache.SharedIndexInformer
	// DependsOn, if set, is given a function that has every owner planned again.
	DependsOn func(changed func())
	// Watch, if set, adds watches.
	Watch func(*builder.Builder)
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
	gauges          Gauge
	mailbox         mailbox
	doubt           doubt
	concern         atomic.Pointer[concern]
	// approved is the last approval that has had its Event.
	approved string
	// revision is the one that the status is known to describe.
	revision string
	// summaries are the last that each cluster has counted. The status lists only so many.
	summaries map[string]v1alpha1.Summary
	// placing has the digest of the last assignment of each cluster that is picked or leaving.
	placing map[string]string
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
var Edited = predicate.Or[ctrlclient.Object](
	predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{},
	predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || len(e.ObjectNew.GetFinalizers()) < len(e.ObjectOld.GetFinalizers()) ||
			stored.Rewound(e.ObjectOld, e.ObjectNew)
	}})

// Reconcile hands an owner's assignments to the engines and writes what they report.
func (r *Reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	clusters, err := r.host.Fleet.Clusters(ctx)
	if err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Tenure is stopping.
	}
	t, err := r.load(ctx, request, clusters)
	if t == nil {
		return reconcile.Result{}, err
	}
	// Read again now that the owner hears of every change to the fleet, until it has a plan that says which matter.
	t.concern.Store(nil)
	if clusters, err = r.host.Fleet.Clusters(ctx); err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // Tenure is stopping.
	}
	retryAfter, err := r.reconcile(ctx, t, clusters)
	if t.conflicted = apierrors.IsConflict(err); t.conflicted || apierrors.IsNotFound(err) || errors.Is(err, ErrLater) {
		return reconcile.Result{RequeueAfter: quietPause}, nil
	}
	if errors.Is(err, ErrUnfinished) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil && !errors.Is(err, ErrNotYet) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: retryAfter}, nil
}

// load returns nil for an owner that is gone, or in another shard.
func (r *Reconciler[T]) load(ctx context.Context, request reconcile.Request, clusters fleet.Clusters) (*tracked[T], error) {
	known, found := r.tracked.Load(request.NamespacedName)
	if found {
		known.(*tracked[T]).doubt.clear()
	}
	cached, ours, err := r.read(ctx, request.NamespacedName)
	if err != nil {
		return nil, err
	}
	if found {
		t := known.(*tracked[T])
		if ours && cached.GetUID() == t.latest.GetUID() && r.catchUp(ctx, t, cached) {
			return t, nil
		}
		r.forget(t, clusters)
	}
	if !ours {
		// An earlier leader may have assigned it.
		orders{}.send(r.nameOf(request.NamespacedName), clusters)
		return nil, nil
	}
	t := &tracked[T]{name: r.nameOf(request.NamespacedName), request: request, latest: cached, cachedAt: cached.GetResourceVersion()}
	t.gauges = r.host.NewGauge(r.kind.Name)
	t.planner = r.kind.NewPlanner(t.name, func() { r.queue.AddAfter(request, quietPause) })
	r.tracked.Store(request.NamespacedName, t)
	return t, nil
}

func (r *Reconciler[T]) read(ctx context.Context, name types.NamespacedName) (cached T, ours bool, err error) {
	if r.kind.Informer != nil {
		item, exists, err := r.kind.Informer.GetStore().GetByKey(name.String())
		if exists {
			cached = item.(T).DeepCopyObject().(T)
		}
		return cached, exists, err
	}
	cached = r.kind.New()
	err = r.host.Reader.Get(ctx, name, cached)
	return cached, err == nil && cached.GetLabels()[v1alpha1.ShardLabel] == r.host.Shard, ctrlclient.IgnoreNotFound(err)
}

// catchUp takes in the cache's copy. It is false if the hub has gone back in time, so that nothing remembered holds.
func (r *Reconciler[T]) catchUp(ctx context.Context, t *tracked[T], cached T) bool {
	switch version := cached.GetResourceVersion(); {
	case stored.IsOlder(version, t.cachedAt):
		return false
	case stored.IsOlder(version, t.latest.GetResourceVersion()):
		// Nearly always, the cache has yet to hear of the last write.
		live := r.kind.New()
		return !t.conflicted ||
			stored.Get(ctx, r.host.Hub.Connection, r.kind.Resource, t.request.NamespacedName, live) != nil || !stored.Rewound(t.latest, live)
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
	orders{}.send(t.name, clusters)
	r.host.Hub.Cache.Unfollow(t.name)
	t.gauges.Forget()
	r.tracked.Delete(t.request.NamespacedName)
}

func (r *Reconciler[T]) reconcile(ctx context.Context, t *tracked[T], clusters fleet.Clusters) (retryAfter time.Duration, err error) {
	if proceed, err := r.admit(ctx, t, clusters); !proceed {
		return 0, err
	}
	t.gauges.Observe(t.latest.GetGeneration(), t.latest.OwnerStatus())
	heard := t.mailbox.keep(func(report *model.Report) bool {
		sender := clusters[report.Cluster].Engine
		return sender != nil && sender.ID() == report.Engine
	})
	plan, err := makePlan(ctx, t.planner, t.latest, Fleet{clusters, heard, func(cluster string) *model.Report {
		if report := heard[cluster]; report != nil && report.Assignment == t.placing[cluster] {
			return report
		}
		return nil
	}})
	if err != nil {
		return 0, err
	}
	before := t.latest.OwnerStatus()
	intent := withIntent(before, plan, clusters, heard)
	if err := r.carryOut(ctx, t, plan, intent, clusters); err != nil {
		return 0, err
	}
	after := t.latest.OwnerStatus()
	t.gauges.Observe(t.latest.GetGeneration(), after)
	t.concern.Store(&concern{plan.Sees, Holders(after)})
	// A stage reads both of these from the status.
	if len(after.Inventory) < len(intent.Inventory) || hasBlockedRemovals(before) != hasBlockedRemovals(after) {
		plan.RetryAfter = quietPause
	}
	return plan.RetryAfter, r.finalize(ctx, t, plan, clusters)
}

// carryOut stores a new intent before any cluster hears of it, so that no crash can strand an object or move a
// cluster back. An intent that is stored already needs no hub.
func (r *Reconciler[T]) carryOut(ctx context.Context, t *tracked[T], plan *Plan, intent *v1alpha1.OwnerStatus, clusters fleet.Clusters) error {
	all := makeOrders(t.name, t.latest, plan, clusters, readInventory(intent))
	reports := all.reports(t.latest, clusters, &t.mailbox)
	t.mailbox.expect(all.engines())
	t.placing = all.digests(slices.Concat(intent.Picked, intent.Leaving))
	removal := gateRemovals(t.name, t.latest, plan, all, reports)
	send := func() { all.send(t.name, clusters) }
	if sameIntent(t.latest.OwnerStatus(), intent) {
		t.doubt.unlessRaised(send)
		return r.publish(ctx, t, plan, intent, reports, removal)
	}
	err := r.publish(ctx, t, plan, intent, reports, removal)
	if err == nil {
		t.doubt.unlessRaised(send)
	}
	return err
}
