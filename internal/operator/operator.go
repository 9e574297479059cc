package operator

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/dispatch"
	"github.com/tenure/tenure/internal/controller/member"
	"github.com/tenure/tenure/internal/controller/release"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/operator/install"
	"github.com/tenure/tenure/internal/operator/metrics"
)

// readyMessage is logged once the guard is in force and reconciling begins. Scripts wait for it.
const readyMessage = "Tenure is running"

// sharingMessage is logged once a replica stands for the cluster shards.
const sharingMessage = "Tenure is sharing the members"

// Options are the flags of tenure run.
type Options struct {
	HubID, Shard, Image string
	// ClusterShards is 0 if the leader serves every member itself.
	ClusterShards                                int
	NeverExempt                                  []v1alpha1.Subject
	AllowedPlugins                               []string
	LeaderElect, SecureMetrics                   bool
	MetricsAddress, ProbeAddress, ProfileAddress string
	RemovalDelay                                 time.Duration
	Log                                          logr.Logger
	// LibraryLog is for what libraries log.
	LibraryLog logr.Logger
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	config.Wrap(metrics.CountRequests)
	reportFaults(options.Log)
	go limitHeadroom(ctx)
	voting, err := newElections(config)
	if err != nil {
		return err
	}
	var lock resourcelock.Interface
	if options.LeaderElect {
		held := voting.newLease(LeaseName(options.Shard), nil, stop)
		lock, client.Dial = held, held.guarding(client.Dial)
		config.Dial = client.Dial
	}
	hub, err := client.Connect(config)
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
	p := &process{Options: options, mgr: mgr, identity: identity,
		post: dispatch.Post{Hub: hub, Shard: options.Shard, Count: options.ClusterShards, Log: options.Log}}
	p.post.Identity, p.post.Leader = voting.identity, func(ctx context.Context) (string, error) { return voting.holder(ctx, LeaseName(options.Shard)) }
	p.settings = engine.Options{
		Name: v1alpha1.Hub, Connection: hub, HashKey: hashKey, RemovalDelay: options.RemovalDelay, Log: options.Log, Wrote: metrics.Wrote,
		NewInstaller: release.NewInstaller, Rendered: metrics.Rendered,
		Guard: guard.Settings{Hub: cmp.Or(options.HubID, string(identity.ID)), Shard: options.Shard, Self: identity.User,
			NeverExempt: options.NeverExempt},
	}
	p.indexMembers = sync.OnceValue(func() error { return indexWhenServed(ctx, mgr) })
	if err := mgr.Add(manager.RunnableFunc(p.lead)); err != nil {
		return err
	}
	if options.ClusterShards > 0 {
		if err := mgr.Add(everyReplica(func(ctx context.Context) error { return p.share(ctx, voting) })); err != nil {
			return err
		}
	}
	return cmp.Or(mgr.Start(ctx), context.Cause(ctx))
}

// process is one replica.
type process struct {
	Options
	mgr          manager.Manager
	identity     client.Identity
	settings     engine.Options
	post         dispatch.Post
	indexMembers func() error
}

// everyReplica runs whether or not it leads.
type everyReplica manager.RunnableFunc

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }

func (p *process) memberOptions() member.Options {
	return member.Options{Engine: p.settings, HubClusterID: string(p.identity.ID), AllowedPlugins: p.AllowedPlugins, Wrap: metrics.CountRequests}
}

func (p *process) share(ctx context.Context, voting *elections) error {
	if err := p.indexMembers(); err != nil {
		return err
	}
	return newSharing(p.post, voting, p.settings).run(ctx, p.mgr, p.memberOptions())
}

// indexWhenServed waits for the leader to install the CRDs.
func indexWhenServed(ctx context.Context, mgr manager.Manager) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.MemberCluster{}); err != nil {
			return false, nil //nolint:nilerr // It is tried again.
		}
		return true, member.Index(ctx, mgr)
	})
}

func reportFaults(log logr.Logger) {
	contain.Panicked = func(cause string, stack []byte) {
		metrics.Panics.Inc()
		log.Error(nil, "An owner's work ended in a panic", "cause", cause, "stack", string(stack))
	}
	cache.WatchFailed = func(server, resource string, err error, isFirst bool) {
		if metrics.WatchFailures.Inc(); isFirst {
			log.Error(err, "A watch failed, and is tried again", "server", server, "resource", resource)
		}
	}
}
