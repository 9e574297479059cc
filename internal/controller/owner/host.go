package owner

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
)

// Host is where kinds are registered: the controller, or with no Manager a preview.
type Host struct {
	Fleet *fleet.Fleet
	// Reader has Tenure's own resources in memory, and Indexer indexes them.
	Reader  client.Reader
	Indexer client.FieldIndexer
	Manager manager.Manager
	// Shard is the value of the shard label on the owners that this process reconciles.
	Shard string
	// SourcesFor returns what tells an owner who copies from an object on the hub, which it must then not write.
	SourcesFor func(marks.Owner, *engine.Cluster) func(key desired.Key, labels map[string]string) string
	// Hub is nil in a preview.
	Hub *clusters.Connection

	planOnce map[string]func(context.Context, marks.Owner, Object, fleet.Clusters) (*Plan, error)
}

// Preview hands an owner's intents to engines that write nothing.
func (h *Host) Preview(ctx context.Context, name marks.Owner, subject Object, clusters fleet.Clusters) (*Plan, map[string]engine.Report, error) {
	plan, err := h.planOnce[name.Kind](ctx, name, subject, clusters)
	if err != nil {
		return nil, nil, err
	}
	return plan, h.drive(name, subject, plan, clusters, func(bool) {}), nil
}

// Register adds a kind to a host. Extend may add watches.
func Register[T Object](host *Host, kind Kind[T], extend func(*builder.Builder)) error {
	if host.planOnce == nil {
		host.planOnce = map[string]func(context.Context, marks.Owner, Object, fleet.Clusters) (*Plan, error){}
	}
	host.planOnce[kind.Name] = func(ctx context.Context, name marks.Owner, subject Object, clusters fleet.Clusters) (*Plan, error) {
		return makePlan(ctx, kind.NewPlanner(name, func() {}), subject.(T), clusters)
	}
	mgr := host.Manager
	if mgr == nil {
		return nil
	}
	r := &Reconciler[T]{
		kind: kind, host: host, recorder: mgr.GetEventRecorder("tenure"),
		activityEvents: flowcontrol.NewTokenBucketPassiveRateLimiter(activityEventsPerSecond, activityEventBurst),
	}
	b := builder.ControllerManagedBy(mgr).
		For(kind.New(), builder.WithPredicates(Edited)).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrentOwners, RateLimiter: RateLimiter()}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.queue = queue
			host.Fleet.OnChange(r.replanAll)
			if kind.DependsOn != nil {
				kind.DependsOn(r.replanAll)
			}
			return nil
		}))
	extend(b)
	return b.Complete(r)
}
