package operator

import (
	"cmp"
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/dispatch"
	"github.com/tenure/tenure/internal/controller/kinds"
	"github.com/tenure/tenure/internal/controller/member"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/metrics"
)

// sharing is one replica's part in serving the members. Every replica stands for every cluster shard's lease, so
// none goes unserved while any replica lives. Balance only decides who is quicker to take one, and who gives one up.
type sharing struct {
	dispatch.Post
	*elections
	settings engine.Options
	local    *fleet.Fleet
	members  *member.Reconciler
	// disagreed is whether balance last saw a replica with another count.
	disagreed bool

	mu   sync.Mutex
	held map[int]*heldShard
	// fairShare is the most that it takes without leaving the others time to.
	fairShare int
}

type heldShard struct {
	term     *member.Term
	receiver *dispatch.Receiver
	giveUp   context.CancelCauseFunc
}

func newSharing(post dispatch.Post, voting *elections, settings engine.Options) *sharing {
	return &sharing{Post: post, elections: voting, settings: settings, local: fleet.New(), held: map[int]*heldShard{}, fairShare: post.Count}
}

// run returns once ctx has ended and each lease has been given up.
func (s *sharing) run(ctx context.Context, mgr manager.Manager, options member.Options) (err error) {
	options.Engine.Report, options.TermOf, options.Shared = s.report, s.termOf, true
	options.Secrets = cache.New(ctx, s.Hub, func(marks.Owner) bool { return false })
	if s.members, err = member.Register(ctx, mgr, s.local, options); err != nil {
		return err
	}
	s.local.OnChange(func(before, after fleet.Cluster) {
		if name := cmp.Or(after.Name, before.Name); before.Engine != after.Engine {
			if shard := s.holding(name); shard != nil {
				shard.receiver.EngineChanged(name)
			}
		}
	})
	s.local.Open()
	s.balance(ctx)
	s.Log.Info(sharingMessage, "clusterShards", s.Count, "identity", s.identity)
	var group sync.WaitGroup
	group.Go(func() { wait.UntilWithContext(ctx, s.attend, retryPeriod) })
	group.Go(func() { wait.UntilWithContext(ctx, s.balance, retryPeriod) })
	for i := range s.Count {
		group.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { s.standFor(ctx, i) }, retryPeriod) })
	}
	group.Wait()
	return nil
}

func (s *sharing) holding(member string) *heldShard {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[s.ShardOf(member)]
}

func (s *sharing) termOf(member string) *member.Term {
	return cmp.Or(s.holding(member), &heldShard{}).term
}

func (s *sharing) report(report *model.Report) {
	if shard := s.holding(report.Cluster); shard != nil {
		shard.receiver.Report(report)
	}
}

func (s *sharing) hold(ctx context.Context, i int, shard *heldShard) {
	s.mu.Lock()
	if s.held[i] = shard; shard == nil {
		delete(s.held, i)
	}
	metrics.ClusterShards.Set(float64(len(s.held)))
	s.mu.Unlock()
	s.members.TermsChanged(ctx)
}

// standFor serves one cluster shard for one term, if it gets one.
func (s *sharing) standFor(running context.Context, i int) {
	ctx, giveUp := context.WithCancelCause(running)
	defer giveUp(nil)
	lock := s.newLease(s.leaseName("members-"+s.Name(i)), s.leaseLabels(), giveUp)
	campaign(ctx, &modestLease{lease: lock, hasRoom: s.hasRoom}, func(ctx context.Context) {
		shard := &heldShard{term: member.NewTerm(ctx), giveUp: giveUp}
		shard.term.Dial = lock.guarding(client.Dial)
		shard.receiver = dispatch.NewReceiver(s.Post, i, func(kind string, content []byte) (*model.Program, error) {
			return kinds.Load(kind, content, s.settings.Guard, s.settings.HashKey)
		})
		s.Log.Info("Serving a cluster shard", "clusterShard", s.Name(i))
		s.hold(running, i, shard)
		shard.receiver.Run(ctx, s.local)
		shard.term.End()
		s.hold(running, i, nil)
		s.Log.Info("No longer serving a cluster shard", "clusterShard", s.Name(i))
	})
}
