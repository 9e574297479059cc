package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/marks"
)

const unreadableProgram = "The replica for this member cannot read its revision"

// Receiver is a replica's end, for one cluster shard. It hands stored assignments to its engines, and stores their reports.
type Receiver struct {
	Post
	clusterShard int
	load         func(kind string, content []byte) (*model.Program, error)
	// inbound has the owners to assign again, and outbound those that have reports to store.
	inbound, outbound workqueue.TypedRateLimitingInterface[marks.Owner]

	mu     sync.Mutex
	owners map[marks.Owner]*received
}

type received struct {
	byCluster map[string]model.Assignment
	programs  map[string]*model.Program
	reports   map[string]*model.Report
}

// NewReceiver takes the function that compiles a program from its content.
func NewReceiver(post Post, clusterShard int, load func(kind string, content []byte) (*model.Program, error)) *Receiver {
	return &Receiver{Post: post, clusterShard: clusterShard, load: load, inbound: newQueue(), outbound: newQueue(), owners: map[marks.Owner]*received{}}
}

// Run serves those members of the fleet that are in its shard, until ctx ends.
func (r *Receiver) Run(ctx context.Context, local *fleet.Fleet) {
	members := r.Name(r.clusterShard)
	parcels := r.follow(ctx, labels.Set{membersLabel: members}, func(at address, isGone bool) {
		if at.sort == assignmentsSort {
			r.inbound.Add(at.owner)
		} else if isGone {
			r.outbound.Add(at.owner)
		}
	})
	var group sync.WaitGroup
	group.Go(func() { r.work(ctx, r.outbound, r.storeReports) })
	r.work(ctx, r.inbound, func(ctx context.Context, owner marks.Owner) error {
		var stored assignments
		content, _ := r.read(parcels, address{assignmentsSort, owner, members})
		// One that is damaged counts as none, which touches no object. The leader writes it again.
		if json.Unmarshal(content, &stored) != nil {
			stored = assignments{}
		}
		byCluster, doubt := r.vouchedFor(ctx, owner, stored.unpack())
		return cmp.Or(r.assign(ctx, owner, byCluster, local), doubt)
	})
	group.Wait()
}

// vouchedFor leaves out the assignments that are new here and that a former leader made. The owner may have changed
// since, as while a release ran that keeps no parcels, and an old assignment would delete what was added.
func (r *Receiver) vouchedFor(ctx context.Context, owner marks.Owner, byCluster map[string]model.Assignment) (_ map[string]model.Assignment, doubt error) {
	r.mu.Lock()
	known := cmp.Or(r.owners[owner], &received{}).byCluster
	r.mu.Unlock()
	leader := sync.OnceValues(func() (string, error) { return r.Leader(ctx) })
	for name, assignment := range byCluster {
		if known[name].Revision != "" && known[name].Record.Sender == assignment.Record.Sender {
			continue
		}
		if identity, err := leader(); err == nil && identity == assignment.Record.Sender {
			continue
		} else if doubt = cmp.Or(err, errFormerLeader); known[name].Revision == "" {
			delete(byCluster, name)
		} else {
			byCluster[name] = known[name]
		}
	}
	return byCluster, doubt
}

// EngineChanged has a member that has a new engine, or none, get its assignments again.
func (r *Receiver) EngineChanged(member string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for owner, work := range r.owners {
		if work.byCluster[member].Revision != "" {
			if work.reports[member] != nil {
				delete(work.reports, member)
				r.outbound.AddAfter(owner, gather)
			}
			r.inbound.AddAfter(owner, gather)
		}
	}
}

func (r *Receiver) assign(ctx context.Context, owner marks.Owner, byCluster map[string]model.Assignment, local *fleet.Fleet) error {
	before, now := r.replace(owner, byCluster)
	// Read after that, so that an engine which starts later finds the owner and queues it.
	clusters, err := local.Clusters(ctx)
	if err != nil {
		return err
	}
	for name := range before.byCluster {
		if running := clusters[name].Engine; running != nil && byCluster[name].Revision == "" {
			running.Unassign(owner)
		}
	}
	failures := map[string]error{}
	for name, assignment := range byCluster {
		running, id := clusters[name].Engine, assignment.Revision
		if running == nil {
			continue
		}
		if now.programs[id] = cmp.Or(now.programs[id], before.programs[id]); now.programs[id] == nil && failures[id] == nil {
			now.programs[id], failures[id] = r.compile(ctx, owner, id)
		}
		if failures[id] != nil {
			// What it had before is out of date.
			running.Unassign(owner)
			r.Report(failure(assignment, v1alpha1.ReasonSourceMissing, fmt.Sprintf("%s: %v.", unreadableProgram, failures[id])))
			err = failures[id]
			continue
		}
		assignment.Record.Unheard = !r.hasReport(now, name)
		running.Assign(assignment, now.programs[id])
	}
	return err
}

func (r *Receiver) hasReport(work *received, cluster string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return work.reports[cluster] != nil
}

func (r *Receiver) replace(owner marks.Owner, byCluster map[string]model.Assignment) (before, now *received) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before = cmp.Or(r.owners[owner], &received{reports: map[string]*model.Report{}})
	now = &received{byCluster: byCluster, programs: map[string]*model.Program{}, reports: before.reports}
	for name := range now.reports {
		if byCluster[name].Revision == "" {
			delete(now.reports, name)
			r.outbound.AddAfter(owner, gather)
		}
	}
	if r.owners[owner] = now; len(byCluster) == 0 {
		delete(r.owners, owner)
	}
	return before, now
}

func (r *Receiver) compile(ctx context.Context, owner marks.Owner, id string) (program *model.Program, err error) {
	content, err := r.programs(owner).Load(ctx, id)
	if err != nil {
		return nil, err
	}
	if fault := contain.Do(func() { program, err = r.load(owner.Kind, content) }); fault != nil {
		return nil, fault
	}
	if err != nil {
		return nil, err
	}
	return program, nil
}

// Report takes one from an engine. It does not block.
func (r *Receiver) Report(report *model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work := r.owners[report.Owner]
	if work == nil || work.byCluster[report.Cluster].Revision == "" {
		return
	}
	// An engine that was paused waits to be assigned again, and one that has just started to have its deletions permitted.
	if permitted := work.byCluster[report.Cluster].Record.Permitted; !report.Counted || permitted != "" && permitted == report.Deletions.Digest {
		r.inbound.AddAfter(report.Owner, gather)
	}
	if unsent := work.reports[report.Cluster]; unsent != nil && report.Activity == nil {
		with := *report
		with.Activity, report = unsent.Activity, &with
	}
	work.reports[report.Cluster] = report
	r.outbound.AddAfter(report.Owner, gather+time.Duration(len(work.byCluster))*2*time.Millisecond)
}

func (r *Receiver) storeReports(ctx context.Context, owner marks.Owner) error {
	reports := r.takeReports(owner)
	if reports == nil {
		return nil
	}
	content, err := json.Marshal(reports)
	if err != nil {
		return err
	}
	return r.write(ctx, address{reportsSort, owner, r.Name(r.clusterShard)}, content)
}

// takeReports lists no more problems than a status has room for, in the order in which it takes them.
func (r *Receiver) takeReports(owner marks.Owner) (reports []model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work, room, deletionRoom := cmp.Or(r.owners[owner], &received{}), v1alpha1.MaxProblems, v1alpha1.MaxProblems
	// With none, what is stored is still replaced, or the leader would believe it once more.
	if len(work.byCluster) > 0 {
		reports = []model.Report{}
	}
	for _, name := range slices.Sorted(maps.Keys(work.reports)) {
		report, kept := *work.reports[name], *work.reports[name]
		kept.Activity, work.reports[name] = nil, &kept
		report.Listed = report.Listed[:min(len(report.Listed), room)]
		report.Deletions.Listed = report.Deletions.Listed[:min(len(report.Deletions.Listed), deletionRoom)]
		reports, room, deletionRoom = append(reports, report), room-len(report.Listed), deletionRoom-len(report.Deletions.Listed)
	}
	return reports
}
