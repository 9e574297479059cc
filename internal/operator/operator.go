// Package operator is the controller process: it checks the hub, installs what it needs, and runs
// the engine and the controllers.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/contain"
	"github.com/tenure/tenure/internal/controller/kinds"
	"github.com/tenure/tenure/internal/controller/member"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/install"
	"github.com/tenure/tenure/internal/metrics"
)

// readyMessage is logged once the guard is in force and reconciling begins. Scripts wait for it.
const readyMessage = "Tenure is running"

// Options are the flags of tenure run.
type Options struct {
	HubID, Shard                                 string
	NeverExempt                                  []v1alpha1.Subject
	AllowedPlugins                               []string
	LeaderElect, SecureMetrics                   bool
	MetricsAddress, ProbeAddress, ProfileAddress string
	RemovalDelay                                 time.Duration
	Log                                          logr.Logger
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config.Wrap(metrics.CountRequests)
	reportFaults(options.Log)
	var lock resourcelock.Interface
	if options.LeaderElect {
		held, err := newLease(config, options.Shard, stop)
		if err != nil {
			return err
		}
		lock, clusters.Dial = held, held.guarding(clusters.Dial)
		config.Dial = clusters.Dial
	}
	hub, err := clusters.Connect(config)
	if err != nil {
		return err
	}
	identity, err := hub.Vet(ctx)
	if err != nil {
		return fmt.Errorf("cannot run against %s: %w", config.Host, err)
	}
	hashKey, err := install.HashKey(ctx, hub)
	if err != nil {
		return err
	}
	mgr, err := newManager(hub, lock, options)
	if err != nil {
		return err
	}
	settings := engine.Options{
		Name: v1alpha1.Hub, Connection: hub, HashKey: hashKey, RemovalDelay: options.RemovalDelay, Wrote: metrics.Wrote, CachesWhole: inShard(ctx, mgr, options.Shard),
		Guard: guard.Settings{Hub: cmp.Or(options.HubID, string(identity.ID)), Shard: options.Shard, Self: identity.User, NeverExempt: options.NeverExempt},
	}
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return lead(ctx, mgr, settings, identity, options) })); err != nil {
		return err
	}
	return cmp.Or(mgr.Start(ctx), context.Cause(ctx))
}

// lead is all that writes, so a replica that waits for the lease changes nothing, whatever its release.
func lead(ctx context.Context, mgr manager.Manager, settings engine.Options, identity clusters.Identity, options Options) error {
	hub, all := settings.Connection, fleet.New()
	if err := install.Definitions(ctx, hub); err != nil {
		return err
	}
	if err := loadAll(ctx, mgr); err != nil {
		return err
	}
	members, err := member.Register(ctx, mgr, all, member.Options{Engine: settings, HubClusterID: string(identity.ID), AllowedPlugins: options.AllowedPlugins})
	if err != nil {
		return err
	}
	host := &owner.Host{Fleet: all, Hub: hub, Reader: mgr.GetClient(), Indexer: mgr.GetFieldIndexer(), Manager: mgr, Shard: options.Shard}
	if err := kinds.Register(ctx, host); err != nil {
		return err
	}
	running := engine.Start(ctx, settings)
	if err := errors.Join(awaitGuard(ctx, running), members.Seed(ctx)); err != nil {
		return err
	}
	all.Put(fleet.Cluster{Target: desired.Target{Name: v1alpha1.Hub}, Engine: running})
	all.Open()
	options.Log.Info(readyMessage, "server", hub.Config.Host, "kubernetes", identity.Version, "hubID", settings.Guard.Hub, "shard", options.Shard)
	keepDefinitions(ctx, running, options.Log)
	return nil
}

func reportFaults(log logr.Logger) {
	contain.Panicked = func(cause string, stack []byte) {
		metrics.Panics.Inc()
		log.Error(nil, "An owner's work ended in a panic", "cause", cause, "stack", string(stack))
	}
	clusters.WatchFailed = func(server, resource string, err error, isFirst bool) {
		if metrics.WatchFailures.Inc(); isFirst {
			log.Error(err, "A watch failed, and is tried again", "server", server, "resource", resource)
		}
	}
}

func awaitGuard(ctx context.Context, hub *engine.Cluster) error {
	hub.RequireGuard()
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		state := hub.GuardState()
		if state.Fault != nil && state.Fault.Reason != v1alpha1.ReasonUnreachable {
			return false, state.Fault
		}
		return state.InForce, nil
	})
}
