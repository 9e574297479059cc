package owner

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Host is where kinds are registered: the controller, or with no Manager a command that plans each owner once.
type Host struct {
	Fleet *fleet.Fleet
	// Hub is the engine of the cluster that Tenure runs against. It is set before any owner is planned.
	Hub *engine.Engine
	// Reader has Tenure's own resources in memory, and Indexer indexes them.
	Reader  ctrlclient.Reader
	Indexer ctrlclient.FieldIndexer
	// ReadNamespace returns one of the hub's, as it is now.
	ReadNamespace func(ctx context.Context, name string) (*metav1.ObjectMeta, error)

	Manager manager.Manager
	// Shard is the value of the shard label on the owners that this process reconciles.
	Shard string
	// Image is Tenure's own, for virtual clusters. A command does not know it.
	Image string
	// NewGauge is called for each of them.
	NewGauge func(kind string) Gauge

	planOnce map[string]func(context.Context, marks.Owner, Object, fleet.Clusters) (*Plan, error)
	// recipients maps a kind of owner to the func(*model.Report) that takes its reports.
	recipients sync.Map
}

// Gauge is one owner's share of the metrics.
type Gauge interface {
	Observe(generation int64, status *v1alpha1.OwnerStatus)
	Forget()
}

// Deliver takes a report from any engine. It does not block.
func (h *Host) Deliver(report *model.Report) {
	if receive, found := h.recipients.Load(report.Owner.Kind); found {
		receive.(func(*model.Report))(report)
	}
}

// Receive has the reports of a kind of owner delivered to a function, which must not block.
func (h *Host) Receive(kind string, receive func(*model.Report)) { h.recipients.Store(kind, receive) }

// PlanOnce plans an owner and hands out its assignments. It returns what stands for each cluster's report until that comes.
func (h *Host) PlanOnce(ctx context.Context, name marks.Owner, subject Object, clusters fleet.Clusters) (*Plan, Reports, error) {
	kind := name.Kind
	if name.IsInstance() {
		kind = "Topology"
	}
	plan, err := h.planOnce[kind](ctx, name, subject, clusters)
	if err != nil {
		return nil, nil, err
	}
	orders := makeOrders(name, subject, plan, clusters, readInventory(subject.OwnerStatus()))
	orders.send(name, clusters)
	return plan, orders.reports(subject, clusters, &mailbox{}), nil
}

// Register adds a kind to a host.
func Register[T Object](host *Host, kind Kind[T]) error {
	if host.planOnce == nil {
		host.planOnce = map[string]func(context.Context, marks.Owner, Object, fleet.Clusters) (*Plan, error){}
	}
	host.planOnce[kind.Name] = func(ctx context.Context, name marks.Owner, subject Object, clusters fleet.Clusters) (*Plan, error) {
		return makePlan(ctx, kind.NewPlanner(name, func() {}), subject.(T), Fleet{Clusters: clusters})
	}
	mgr := host.Manager
	if mgr == nil {
		return nil
	}
	r := newReconciler(host, kind)
	b := builder.ControllerManagedBy(mgr).
		For(kind.New(), builder.WithPredicates(Edited)).
		Watches(kind.New(), r.restores()).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrentOwners, RateLimiter: RateLimiter()}).
		WatchesRawSource(source.Func(r.connect))
	if kind.Watch != nil {
		kind.Watch(b)
	}
	return b.Complete(r)
}

func newReconciler[T Object](host *Host, kind Kind[T]) *Reconciler[T] {
	return &Reconciler[T]{
		kind: kind, host: host, recorder: host.Manager.GetEventRecorder("tenure"),
		activityEvents: flowcontrol.NewTokenBucketPassiveRateLimiter(activityEventsPerSecond, activityEventBurst),
	}
}

// connect has the owners hear of reports, and of changes to the fleet.
func (r *Reconciler[T]) connect(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.queue = queue
	r.host.Receive(r.kind.Name, r.receive)
	r.host.Fleet.OnChange(r.clusterChanged)
	if r.kind.DependsOn != nil {
		r.kind.DependsOn(r.replanAll)
	}
	return nil
}

// Serve reconciles a kind that has an Informer, until that is withdrawn or ctx ends. It then touches none of the objects.
func Serve[T Object](ctx context.Context, withdrawn <-chan struct{}, host *Host, kind Kind[T], changes source.Source) error {
	r := newReconciler(host, kind)
	// All such kinds share one name in the library's metrics.
	c, err := controller.NewUnmanaged("instance", controller.Options{
		Reconciler: r, MaxConcurrentReconciles: concurrentOwners, RateLimiter: RateLimiter(), SkipNameValidation: new(true), Logger: host.Manager.GetLogger(),
	})
	if err == nil {
		err = errors.Join(c.Watch(source.Func(r.connect)), c.Watch(changes), c.Watch(&source.Informer{Informer: kind.Informer, Handler: r.restores()}),
			c.Watch(&source.Informer{Informer: kind.Informer, Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{Edited}}))
	}
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(wait.ContextForChannel(withdrawn), stop)
	if err := c.Start(serving); ctx.Err() != nil || err != nil {
		return err
	}
	clusters, err := host.Fleet.Clusters(ctx)
	for _, known := range r.tracked.Range {
		r.forget(known.(*tracked[T]), clusters)
	}
	return err
}
