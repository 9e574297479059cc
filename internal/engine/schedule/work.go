package schedule

import (
	"errors"
	"fmt"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// Work is a snapshot of one slot, for a job to look at its object with no lock held.
type Work struct {
	*Assigned
	OwnerID string
	Key     model.Key
	// Want is nil for an object that is no longer wanted. With no name in Key either, this is the sweep of a kind.
	Want   *model.Object
	Policy *model.Policy
	View   cache.View
	// ReadOnly may be because of HaltedBy.
	ReadOnly bool
	HaltedBy string
	// Blocked has all but repairs wait for another owner.
	Blocked bool
	// Awaits does the same for an object or a value of the owner's own.
	Awaits bool
	// Gated, Hooked, Finalizing, Followed and RemovableAt hold a removal back. WasWanted means that this process has seen the object wanted.
	Gated, Hooked, Finalizing, Followed, WasWanted bool
	RemovableAt                                    time.Time

	// The job changes the rest as it learns.
	Rule *guard.Rule
	Run  JobRun
	Memory
	// Did is what it wrote, and Change what it only recorded.
	Did    model.Verb
	Undone model.Undone
	Change *model.Change
	// Guarded means that the object is, or is about to be, the owner's under Rule.
	Guarded bool

	task         Task
	slot         *slot
	epoch, round int
}

// Outcome is how a job ended.
type Outcome struct {
	State   State
	Problem *v1alpha1.Problem
	Retry   bool
	// After, if set, is when to look again.
	After time.Duration
	// Parked means that the guard is not yet in force; its keeper queues the slot when it is.
	Parked      bool
	NameRefused bool
	Sickness    model.Sickness
	Hold        decide.Hold
	// Seen is set for an object that is ready, if the renderer asks.
	Seen *model.Sighting
}

// begin returns the work for a task, or nil if the slot can be settled or must wait without a job.
func (c *Schedule) begin(t Task) *Work {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := t.owner
	s := o.slots[t.key]
	if s == nil {
		return nil
	}
	// An object that was placed before waits for no other: its repair is urgent.
	if isRepair := s.want != nil && s.state != Untried; o.outdated() || !isRepair && !o.mayRun(s.waitsAs()) {
		o.park(s)
		return nil
	}
	o.held.Delete(s)
	if s.want != nil && s.want.Retained {
		o.setSickness(s, model.Sickness{})
		o.settle(s, o.wait(s, decide.ForRetention), nil)
		return nil
	}
	if s.want != nil && s.want.Fault != nil {
		o.settleFault(s)
		return nil
	}
	view := o.view(s)
	if !o.needsJob(s, view) {
		return nil
	}
	// A member is repaired while the hub is away, but what to remove there is in doubt until the hub is fully back.
	if !c.IsCurrent() || s.want == nil && !c.HubIsCurrent() && !o.policy(s).GrantsAccess {
		o.wait(s, decide.ForWatches)
		c.queue.AddAfter(t, firstRetry)
		return nil
	}
	s.running = true
	return o.workFor(t, s, view)
}

// wait returns the state of a slot that is held.
func (o *owner) wait(s *slot, hold decide.Hold) State {
	decision := decide.Decide(decide.Facts{Held: hold})
	o.schedule.Decided(o.assigned.Owner, s.key, decision)
	return StateWhile(decision.Hold)
}

func (o *owner) workFor(t Task, s *slot, view cache.View) *Work {
	w := &Work{
		Assigned: o.assigned, OwnerID: o.id, Key: s.key, Want: s.want, Policy: o.policy(s), View: view, HaltedBy: o.haltedBy,
		WasWanted: s.wasWanted, Rule: s.rule, Run: o.runOf(s), Memory: s.Memory, task: t, slot: s, epoch: s.epoch, round: o.round,
	}
	if w.Blocked, w.Awaits = o.blockedBy != "", s.want != nil && s.want.WaitsFor != ""; s.want == nil {
		w.Followed = o.isFollowed(s)
		s.gatedUnder, w.RemovableAt = w.Policy, o.removableAt(s, w.Policy)
		w.Hooked, w.Finalizing = o.releases().Hooked.Has(s.key), !w.Policy.GoesAtOnce() && o.isFinalizing(s)
	}
	if o.assigned.Actor.Evicted && o.readOnly(w.Policy) {
		w.Policy = &model.Policy{Disowned: true}
	}
	w.ReadOnly, w.Gated = o.readOnly(w.Policy), o.assigned.Removal.Gated && !s.permitted && !w.Policy.GrantsAccess
	return w
}

func (o *owner) policy(s *slot) *model.Policy {
	program := o.assigned.Program
	switch {
	case s.want != nil:
		return s.want.Policy
	case program.PolicyFor == nil:
		return &program.Policy
	}
	at := model.Surroundings{Cluster: o.assigned.Cluster, Tenants: o.assigned.Tenants}
	if program.Home != "" {
		at.Home = new(asTarget(program.Home, o.schedule.namespaces[program.Home]))
	}
	if name := s.key.Namespace; name != "" {
		at.Namespace = new(asTarget(name, o.schedule.namespaces[name]))
	}
	return new(program.PolicyFor(s.key, at))
}

func (o *owner) settleFault(s *slot) {
	want := s.want
	definition, defined := o.definitions[want.GroupVersionKind()]
	switch {
	case defined && want.Fault.Reason == v1alpha1.ReasonUnsupported && o.slots[definition] != nil && o.slots[definition].state != Flagged:
		o.settle(s, Waiting, nil)
	case want.IsSkipped():
		o.settle(s, Resting, nil)
	default:
		problem := o.schedule.problem(s.key, want.Version, want.Fault.Reason, want.Fault.Message)
		if watch := o.watches[want.GroupVersionKind()]; watch != nil && o.assigned.Actor.User == "" {
			problem.ObservedGeneration = generation(watch.View(), s.key)
		}
		o.settle(s, Flagged, problem)
	}
}

// needsJob settles a slot that the caches alone can answer for.
func (o *owner) needsJob(s *slot, view cache.View) bool {
	switch {
	case errors.Is(view.Err, clusterschema.ErrNotServed) && s.isSweep():
		o.settle(s, Synced, nil)
	case errors.Is(view.Err, clusterschema.ErrNotServed) && s.want == nil:
		o.drop(s)
	case view.Err != nil:
		o.settle(s, Waiting, nil)
	// The objects that are left say for themselves whether the owner waits.
	case s.isSweep() && o.perKind[s.key.GroupKind] > 0:
		o.settle(s, Resting, nil)
	case s.isSweep():
		return s.state != Synced
	case s.want == nil:
		return o.needsRemoval(s, view.Objects.Get(s.key.NamespacedName()))
	default:
		return o.needsPlacing(s, view.Objects.Get(s.key.NamespacedName()))
	}
	return false
}

func (o *owner) needsRemoval(s *slot, entry *cache.Entry) bool {
	namespace := o.schedule.namespaces[s.key.Namespace]
	if entry == nil || entry.Owner != o.id && (entry.Owner != "" || entry.UID != s.UID) || namespace != nil && !isOpen(namespace) {
		o.drop(s)
		return false
	}
	hold := o.hold(s)
	if hold != "" {
		o.held.Insert(s)
		s.dueAt, s.hold = time.Time{}, hold
		o.settle(s, o.wait(s, hold), nil)
	}
	return hold == ""
}

func (o *owner) needsPlacing(s *slot, entry *cache.Entry) bool {
	name := s.key.Namespace
	namespace, ownNamespace := o.schedule.namespaces[name], o.slots[model.Key{GroupKind: builtin.Namespace, Name: name}]
	switch {
	case s.want.Policy.NeverCreates && (entry == nil || entry.Terminating):
		o.settle(s, o.wait(s, decide.ForCreation), nil)
	case (entry == nil || entry.Owner != o.id || s.want.Ordered && !s.Placed) && o.awaitsOthers(s):
		o.settle(s, o.wait(s, decide.ForOthers), nil)
	case name == "" || isOpen(namespace):
		return entry == nil || entry.ResourceVersion != s.Checked
	case !o.planned(), o.schedule.namespacesErr != nil, namespace == nil && ownNamespace != nil && ownNamespace.state == Synced:
		o.settle(s, o.wait(s, decide.ForNamespace), nil)
	default:
		problem := o.schedule.problem(s.key, s.want.Version, v1alpha1.ReasonMissing,
			fmt.Sprintf("The namespace %s does not exist or is being deleted. The object is placed once it is there.", name))
		if entry != nil && o.assigned.Actor.User == "" {
			problem.ObservedGeneration = new(entry.Generation)
		}
		o.settle(s, Flagged, problem)
	}
	s.Checked = ""
	return false
}
