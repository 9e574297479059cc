package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
)

// begin returns the job for a task, or nil if the slot can be settled or must wait without one.
func (c *Cluster) begin(t task) *job {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := t.owner
	s := o.slots[t.key]
	if s == nil {
		return nil
	}
	// An object that was placed before waits for no other: its repair is urgent.
	if isRepair := s.want != nil && s.state != untried; o.outdated() || !isRepair && !o.mayRun(s.waitsAs()) {
		o.park(s)
		return nil
	}
	o.held.Delete(s)
	if s.want != nil && s.want.Retained {
		o.setSickness(s, "")
		o.settle(s, resting, nil)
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
	if !c.Connection.IsCurrent() || s.want == nil && c.Hub != nil && !c.Hub.IsCurrent() && !o.policy(s).GrantsAccess {
		c.queue.AddAfter(t, firstRetry)
		return nil
	}
	s.running = true
	j := &job{
		cluster: c, owner: o, slot: s, epoch: s.epoch, round: o.round, intent: o.intent, key: s.key, want: s.want, rule: s.rule,
		memory: s.memory, view: view, policy: o.policy(s), haltedBy: o.haltedBy, wasWanted: s.wasWanted, jobRun: o.runOf(s),
	}
	if s.want == nil {
		s.gatedUnder, j.removableAt = j.policy, o.removableAt(s, j.policy)
	}
	if o.intent.Evicted && o.readOnly(j.policy) {
		j.policy = &desired.Policy{Disowned: true}
	}
	j.readOnly, j.mayDelete = o.readOnly(j.policy), s.permitted || !o.intent.GateDeletions || j.policy.GrantsAccess
	return j
}

func (o *owner) policy(s *slot) *desired.Policy {
	switch {
	case s.want != nil:
		return s.want.Policy
	case o.intent.PolicyFor == nil:
		return &o.intent.Policy
	case s.key.Namespace == "":
		return new(o.intent.PolicyFor(s.key, o.intent.Cluster, nil))
	}
	return new(o.intent.PolicyFor(s.key, o.intent.Cluster, new(asTarget(s.key.Namespace, o.cluster.namespaces[s.key.Namespace]))))
}

func (o *owner) settleFault(s *slot) {
	want := s.want
	definition, defined := o.definitions[want.GroupVersionKind()]
	switch {
	case defined && want.Fault.Reason == v1alpha1.ReasonUnsupported && o.slots[definition] != nil && o.slots[definition].state != flagged:
		o.settle(s, waiting, nil)
	case isSkipped(want):
		o.settle(s, resting, nil)
	default:
		problem := o.cluster.problem(s.key, want.Version, want.Fault.Reason, want.Fault.Message)
		if watch := o.watches[want.GroupVersionKind()]; watch != nil && o.intent.Actor == nil {
			problem.ObservedGeneration = generation(watch.View(), s.key)
		}
		o.settle(s, flagged, problem)
	}
}

// needsJob settles a slot that the caches alone can answer for.
func (o *owner) needsJob(s *slot, view clusters.View) bool {
	switch {
	case errors.Is(view.Err, clusters.ErrNotServed) && s.isSweep():
		o.settle(s, synced, nil)
	case errors.Is(view.Err, clusters.ErrNotServed) && s.want == nil:
		o.drop(s)
	case view.Err != nil, s.isSweep() && o.perKind[s.key.GroupKind] > 0:
		o.settle(s, waiting, nil)
	case s.isSweep():
		return s.state != synced
	case s.want == nil:
		return o.needsRemoval(s, view.Objects.Get(s.key.NamespacedName()))
	default:
		return o.needsPlacing(s, view.Objects.Get(s.key.NamespacedName()))
	}
	return false
}

func (o *owner) needsRemoval(s *slot, entry *clusters.Entry) bool {
	namespace := o.cluster.namespaces[s.key.Namespace]
	if entry == nil || entry.Owner != o.id && (entry.Owner != "" || entry.UID != s.uid) || namespace != nil && !isOpen(namespace) {
		o.drop(s)
		return false
	}
	state, held := o.hold(s)
	if held {
		o.held.Insert(s)
		s.dueAt = time.Time{}
		o.settle(s, state, nil)
	}
	return !held
}

func (o *owner) needsPlacing(s *slot, entry *clusters.Entry) bool {
	name := s.key.Namespace
	namespace, ownNamespace := o.cluster.namespaces[name], o.slots[desired.Key{GroupKind: builtin.Namespace, Name: name}]
	switch {
	case s.want.Policy.NeverCreates && (entry == nil || entry.DeletionTimestamp != nil), (entry == nil || entry.Owner != o.id || s.want.Ordered && !s.placed) && o.awaitsOthers(s):
		o.settle(s, waiting, nil)
	case name == "" || isOpen(namespace):
		return entry == nil || entry.ResourceVersion != s.checked
	case !o.planned(), o.cluster.namespacesErr != nil, namespace == nil && ownNamespace != nil && ownNamespace.state == synced:
		o.settle(s, waiting, nil)
	default:
		problem := o.cluster.problem(s.key, s.want.Version, v1alpha1.ReasonMissing,
			fmt.Sprintf("The namespace %s does not exist or is being deleted. The object is placed once it is there.", name))
		if entry != nil && o.intent.Actor == nil {
			problem.ObservedGeneration = new(entry.Generation)
		}
		o.settle(s, flagged, problem)
	}
	s.checked = ""
	return false
}

// finish records how a job ended.
func (c *Cluster) finish(j *job, result outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o, s := j.owner, j.slot
	if s.running = false; o.slots[s.key] != s {
		return
	}
	if j.did != "" {
		o.record(j.did, s.key)
		if j.want != nil && !builtin.Guardable(s.key.GroupKind) {
			o.restrainedAt = time.Now()
		}
	}
	if j.jobRun.seen && j.uid != s.cancelled {
		o.noteRun(j.jobRun)
	}
	if s.epoch != j.epoch {
		// It has had a try at all that was wanted when the job began, so it holds up no removal that was due by then.
		if s.uid = j.uid; s.want != nil && j.want != nil && s.round <= j.round && j.round < o.round {
			o.count(s, -1)
			s.round = j.round + 1
			o.count(s, +1)
			o.unpark()
		}
		return
	}
	if s.memory = j.memory; j.change != nil {
		o.changes[s.key] = *j.change
	}
	if j.guarded {
		c.guards.claim(o, s, j.rule)
		c.guards.protects(o)
	} else if !result.parked && !result.retry {
		c.guards.claim(o, s, nil)
	}
	t := task{owner: o, key: s.key}
	// Someone changed it while the job ran, which has queued the task again.
	if entry := j.view.Objects.Get(s.key.NamespacedName()); j.did != "" && j.checked != "" && (entry == nil || entry.ResourceVersion != j.checked) {
		c.lanes.addAs(t, urgent)
	}
	switch {
	case result.parked:
		return
	case result.after > 0:
		c.queue.AddAfter(t, result.after)
	case result.retry:
		c.queue.AddRateLimited(t)
	default:
		c.queue.Forget(t)
	}
	if s.want == nil && !s.isSweep() && result.state == synced {
		o.drop(s)
		return
	}
	wasDoubtful := o.doubts[s.key.Namespace].Has(s)
	if o.doubts.set(s, result.nameRefused); wasDoubtful && !result.nameRefused {
		o.releaseHolds()
	}
	o.setSickness(s, result.sickness)
	if result.state == untried && s.want == nil {
		o.delayed.Insert(s)
		o.announce()
	}
	o.settle(s, result.state, result.problem)
	if s.key.GroupKind == builtin.CRD {
		o.recheckDefined(s.key)
	}
}

// recheckDefined has the objects that wait for a CRD looked at again.
func (o *owner) recheckDefined(definition desired.Key) {
	for s := range o.doubts[""] {
		if o.definitions[s.want.GroupVersionKind()] == definition {
			o.enqueue(s)
		}
	}
}
