package operator

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/dispatch"
	"github.com/tenure/tenure/internal/controller/kinds"
	"github.com/tenure/tenure/internal/controller/member"
	"github.com/tenure/tenure/internal/controller/membersource"
	"github.com/tenure/tenure/internal/controller/namespacerequest"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/install"
	"github.com/tenure/tenure/internal/operator/metrics"
)

// lead plans owners and writes to the hub, so a replica that waits for the lease changes nothing there, whatever its release.
func (p *process) lead(ctx context.Context) error {
	hub, mgr := p.settings.Connection, p.mgr
	if err := install.Definitions(ctx, hub); err != nil {
		return err
	}
	if err := errors.Join(loadAll(ctx, mgr), p.indexMembers(), p.post.ClearOthers(ctx)); err != nil {
		return err
	}
	host := &owner.Host{Fleet: fleet.New(), Reader: mgr.GetClient(), Indexer: mgr.GetFieldIndexer(), Manager: mgr, Shard: p.Shard, Image: p.Image}
	host.NewGauge = func(kind string) owner.Gauge { return &metrics.Owner{Kind: kind} }
	host.ReadNamespace = func(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
		namespace, err := hub.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		return &namespace.ObjectMeta, err
	}
	sources, err := peers.NewSources(ctx, host)
	if err != nil {
		return err
	}
	settings := p.settings
	settings.Report, settings.CachesWhole, settings.CopierOf = host.Deliver, p.cachesWhole(ctx), sources.CopierOf
	host.Hub = engine.Start(ctx, settings)
	if p.Shard == "" {
		metrics.CountMembers(host.Fleet)
	}
	if err := errors.Join(kinds.Register(ctx, host), awaitGuard(ctx, host.Hub)); err != nil {
		return err
	}
	if err := p.findMembers(ctx, host); err != nil {
		return err
	}
	if p.Shard == "" {
		if err := errors.Join(membersource.Register(host, p.AllowedPlugins), namespacerequest.Register(host, p.AllowedPlugins)); err != nil {
			return err
		}
	}
	host.Fleet.Put(fleet.Cluster{Target: model.Target{Name: v1alpha1.Hub}, Engine: host.Hub})
	host.Fleet.Open()
	if !p.LeaderElect {
		go pulse(ctx, hub, p.Shard)
	}
	p.Log.Info(readyMessage, "server", hub.Config.Host, "kubernetes", p.identity.Version, "hubID", settings.Guard.Hub, "shard", p.Shard)
	keepDefinitions(ctx, host.Hub, p.Log)
	return nil
}

// findMembers puts each member into the fleet, with an engine of this process or of the replica that serves it.
func (p *process) findMembers(ctx context.Context, host *owner.Host) error {
	if p.ClusterShards > 0 {
		sender := dispatch.NewSender(ctx, p.post, host.Fleet, func(name marks.Owner) bool {
			shard, exists := p.shardOf(ctx, name)
			return exists && shard == p.Shard || name.Kind == marks.TenancyKind
		}, host.Deliver)
		go sender.Run(ctx, host.Fleet)
		return member.Mirror(ctx, p.mgr, host.Fleet, sender.Engine)
	}
	options, term := p.memberOptions(), member.NewTerm(ctx)
	options.Engine.Report, options.Engine.CachesWhole = host.Deliver, p.cachesWhole(ctx)
	options.Secrets, options.TermOf = host.Hub.Cache, func(string) *member.Term { return term }
	members, err := member.Register(ctx, p.mgr, host.Fleet, options)
	if err != nil {
		return err
	}
	return members.Seed(ctx)
}

func awaitGuard(ctx context.Context, hub *engine.Engine) error {
	hub.Keeper.Require()
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		state := hub.Keeper.State()
		if state.Fault != nil && state.Fault.Reason != v1alpha1.ReasonUnreachable {
			return false, state.Fault
		}
		return state.InForce, nil
	})
}
