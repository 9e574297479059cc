package dispatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Sender is the leader's end. It stores assignments for the replicas that serve the members, and delivers their reports.
type Sender struct {
	Post
	deliver func(*model.Report)
	queue   workqueue.TypedRateLimitingInterface[marks.Owner]
	parcels toolscache.Store

	mu     sync.Mutex
	owners map[marks.Owner]*sent
	// reachable are the members that may have assignments. An owner's view of the fleet can be older.
	reachable sets.Set[string]
	// untidy are the owners that may have a program stored that nothing names.
	untidy sets.Set[marks.Owner]
}

// sent is one owner's work on all members.
type sent struct {
	byCluster map[string]model.Assignment
	// programs lacks those that an earlier leader has stored.
	programs map[string]*model.Program
	heard    map[string]*model.Report
}

// NewSender takes over the assignments that are stored, but for those of owners that are no longer this controller's.
// The fleet must have no member yet.
func NewSender(ctx context.Context, post Post, all *fleet.Fleet, isOurs func(marks.Owner) bool, deliver func(*model.Report)) *Sender {
	s := &Sender{Post: post, deliver: deliver, queue: newQueue(), owners: map[marks.Owner]*sent{}}
	s.reachable, s.untidy = sets.New[string](), sets.New[marks.Owner]()
	all.OnChange(s.memberChanged)
	s.parcels = post.follow(ctx, nil, func(at address, _ bool) { s.queue.Add(at.owner) })
	for _, parcel := range s.parcels.List() {
		var stored assignments
		at := addressOf(parcel.(metav1.Object))
		if content, _ := s.read(s.parcels, at); at.sort == assignmentsSort && isOurs(at.owner) && json.Unmarshal(content, &stored) == nil {
			maps.Copy(s.of(at.owner).byCluster, stored.unpack())
		}
	}
	return s
}

func (s *Sender) of(owner marks.Owner) *sent {
	if s.owners[owner] == nil {
		s.owners[owner] = &sent{byCluster: map[string]model.Assignment{}, programs: map[string]*model.Program{}, heard: map[string]*model.Report{}}
	}
	return s.owners[owner]
}

// memberChanged takes its assignments from a member that owners cannot reach, since they would fall behind.
func (s *Sender) memberChanged(before, after fleet.Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if after.Engine != nil {
		s.reachable.Insert(after.Name)
	} else if before.Engine != nil {
		s.reachable.Delete(before.Name)
		for owner := range s.owners {
			s.unassign(owner, before.Name)
		}
	}
}

// Run returns when ctx ends.
func (s *Sender) Run(ctx context.Context, all *fleet.Fleet) {
	select {
	case <-all.Opened():
		s.withdrawUnreachable()
		s.work(ctx, s.queue, s.exchange)
	case <-ctx.Done():
	}
}

func (s *Sender) withdrawUnreachable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for owner, work := range s.owners {
		for name := range work.byCluster {
			if !s.reachable.Has(name) {
				s.unassign(owner, name)
			}
		}
	}
}

func (s *Sender) unassign(owner marks.Owner, cluster string) {
	if work := s.owners[owner]; work != nil && work.byCluster[cluster].Revision != "" {
		delete(work.byCluster, cluster)
		delete(work.heard, cluster)
		s.queue.AddAfter(owner, gather)
	}
}

// Engine stands for the one that a replica runs on a member.
func (s *Sender) Engine(member string) fleet.Engine { return remote{s, member} }

type remote struct {
	*Sender
	member string
}

const remoteID = "remote"

func (remote) ID() string { return remoteID }

func (r remote) Assign(assignment model.Assignment, program *model.Program) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.reachable.Has(r.member) {
		return
	}
	work, unheard := r.of(assignment.Owner), assignment.Record.Unheard
	assignment.Record.Unheard, assignment.Record.Sender, work.programs[program.Revision] = false, r.Identity, program
	if !reflect.DeepEqual(work.byCluster[r.member], assignment) {
		work.byCluster[r.member] = assignment
		r.queue.AddAfter(assignment.Owner, gather)
	}
	if last := work.heard[r.member]; unheard && last != nil && last.Generation == assignment.Generation && last.Assignment == assignment.Digest() {
		again := *last
		again.Activity = nil
		r.deliver(&again)
	}
}

func (r remote) Unassign(owner marks.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unassign(owner, r.member)
}

// exchange delivers an owner's reports, and makes its stored assignments what they should be.
func (s *Sender) exchange(ctx context.Context, owner marks.Owner) error {
	// After a restore of the hub, what is in memory is newer than the owners are.
	if !s.Hub.Currency.IsCurrent() {
		return errNotCurrent
	}
	s.hear(owner)
	byShard, programs, needsCare := s.snapshot(owner)
	due := map[address][]byte{}
	var spare []address
	for i := range s.Count {
		to := address{assignmentsSort, owner, s.Name(i)}
		stored, exists := s.read(s.parcels, to)
		if len(byShard[i]) == 0 {
			reports := address{reportsSort, owner, to.members}
			if _, hasReports := s.read(s.parcels, reports); exists || hasReports {
				spare = append(spare, to, reports)
			}
		} else if content, err := json.Marshal(pack(byShard[i])); err != nil {
			return err
		} else if !bytes.Equal(content, stored) {
			due[to] = content
		}
	}
	if !needsCare && len(due)+len(spare) == 0 {
		return nil
	}
	return s.store(ctx, owner, programs, due, spare)
}

// store has each program there for as long as an assignment names it.
func (s *Sender) store(ctx context.Context, owner marks.Owner, programs map[string]*model.Program, due map[address][]byte, spare []address) error {
	s.mu.Lock()
	s.untidy.Insert(owner)
	s.mu.Unlock()
	for id, program := range programs {
		if program == nil {
			continue
		}
		content, err := program.Content()
		if err == nil {
			err = s.programs(owner).Save(ctx, id, content)
		}
		if err != nil {
			s.refuse(owner, id, err)
			return err
		}
	}
	var err error
	for to, content := range due {
		err = errors.Join(err, s.write(ctx, to, content))
	}
	for _, at := range spare {
		err = errors.Join(err, s.remove(ctx, at))
	}
	if err != nil {
		s.refuse(owner, "", err)
		return err
	}
	if err := s.programs(owner).Prune(ctx, sets.KeySet(programs)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untidy.Delete(owner)
	return nil
}

// refuse tells an owner of a failure on each member that has not answered its assignment.
func (s *Sender) refuse(owner marks.Owner, revision string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work := s.of(owner)
	for name, assignment := range work.byCluster {
		if last := work.heard[name]; (revision == "" || assignment.Revision == revision) && (last == nil || last.Assignment != assignment.Digest()) {
			s.deliver(failure(assignment, v1alpha1.ReasonUnreachable, fmt.Sprintf("Its work cannot be handed to the replica for this member: %v.", cause)))
		}
	}
}

// failure is the report of an assignment that no engine has.
func failure(assignment model.Assignment, reason v1alpha1.Reason, message string) *model.Report {
	problem := model.NewProblem(assignment.Cluster.Name, model.Key{}, "", reason, message)
	return &model.Report{
		Owner: assignment.Owner, Cluster: problem.Cluster, Engine: remoteID, Assignment: assignment.Digest(), Generation: assignment.Generation,
		Revision: assignment.Revision, Counted: true, Summary: v1alpha1.Summary{Problems: 1}, Listed: []v1alpha1.Problem{*problem},
		Obstacle: problem.Message, Ran: assignment.Record.Ran, Deletions: model.Deletions{Counting: true},
	}
}

// snapshot has a key in programs for each revision that is assigned. NeedsCare means that the stored programs may be wrong.
func (s *Sender) snapshot(owner marks.Owner) (byShard []map[string]model.Assignment, programs map[string]*model.Program, needsCare bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work := s.of(owner)
	byShard, programs = make([]map[string]model.Assignment, s.Count), map[string]*model.Program{}
	for name, assignment := range work.byCluster {
		i := s.ShardOf(name)
		if byShard[i] == nil {
			byShard[i] = map[string]model.Assignment{}
		}
		byShard[i][name], programs[assignment.Revision] = assignment, work.programs[assignment.Revision]
		needsCare = needsCare || work.heard[name] != nil && strings.HasPrefix(work.heard[name].Obstacle, unreadableProgram)
	}
	if work.programs = maps.Clone(programs); len(work.byCluster) == 0 {
		delete(s.owners, owner)
	}
	return byShard, programs, needsCare || s.untidy.Has(owner)
}

func (s *Sender) hear(owner marks.Owner) {
	for i := range s.Count {
		var reports []*model.Report
		content, _ := s.read(s.parcels, address{reportsSort, owner, s.Name(i)})
		_ = json.Unmarshal(content, &reports) // There may be none.
		s.mu.Lock()
		work := s.of(owner)
		for _, report := range reports {
			if report.Engine = remoteID; work.byCluster[report.Cluster].Revision != "" && !reflect.DeepEqual(work.heard[report.Cluster], report) {
				work.heard[report.Cluster] = report
				s.deliver(report)
			}
		}
		s.mu.Unlock()
	}
}
