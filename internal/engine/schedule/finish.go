package schedule

import (
	"time"

	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// finish records how a job ended.
func (c *Schedule) finish(w *Work, result Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o, s := w.task.owner, w.slot
	if s.running = false; o.slots[s.key] != s {
		return
	}
	if w.Did != "" {
		o.record(w.Did, s.key, w.Undone)
		if w.Want != nil && !builtin.Guardable(s.key.GroupKind) {
			o.restrainedAt = time.Now()
		}
	}
	if w.Run.Seen && w.UID != s.cancelled {
		o.noteRun(w.Run)
	}
	if s.epoch != w.epoch {
		o.finishOutdated(w)
		return
	}
	if s.Memory = w.Memory; w.Change != nil {
		o.changes[s.key] = *w.Change
	}
	if w.Guarded {
		if c.claim(o, s, w.Rule); !o.isGuard {
			c.Guards.Protect()
		}
	} else if !result.Parked && !result.Retry && result.Hold != decide.ForReadiness {
		c.claim(o, s, nil)
	}
	if c.requeue(w, result); !result.Parked {
		o.conclude(s, result)
	}
}

// finishOutdated is for a slot that changed while its job ran. It has had a try at all that was wanted when the
// job began, so it holds up no removal that was due by then.
func (o *owner) finishOutdated(w *Work) {
	s := w.slot
	if s.UID = w.UID; s.want != nil && w.Want != nil && s.round <= w.round && w.round < o.round {
		o.count(s, -1)
		s.round = w.round + 1
		o.count(s, +1)
		o.unpark()
	}
}

func (c *Schedule) requeue(w *Work, result Outcome) {
	// Someone changed it while the job ran, which has queued the task again.
	if entry := w.View.Objects.Get(w.Key.NamespacedName()); w.Did != "" && w.Checked != "" && (entry == nil || entry.ResourceVersion != w.Checked) {
		c.lanes.addAs(w.task, urgent)
	}
	switch {
	case result.Parked:
	case result.After > 0:
		c.queue.AddAfter(w.task, result.After)
	case result.Retry:
		c.queue.AddRateLimited(w.task)
	default:
		c.queue.Forget(w.task)
	}
}

func (o *owner) conclude(s *slot, result Outcome) {
	if s.want == nil && !s.isSweep() && result.State == Synced {
		o.drop(s)
		return
	}
	wasDoubtful := o.doubts[s.key.Namespace].Has(s)
	// A later try that fails in another way says nothing of the name.
	isDoubtful := result.NameRefused || wasDoubtful && result.Retry
	if o.doubts.set(s, isDoubtful); wasDoubtful && !isDoubtful {
		o.releaseHolds()
	}
	o.setSickness(s, result.Sickness)
	o.noteHold(s, result.Hold)
	o.see(s, result.Seen)
	if result.State == Untried && s.want == nil {
		o.delayed.Insert(s)
		o.announce()
	}
	o.settle(s, result.State, result.Problem)
	if s.key.GroupKind == builtin.CRD {
		o.recheckDefined(s.key)
	}
}

// recheckDefined has the objects that wait for a CRD looked at again.
func (o *owner) recheckDefined(definition model.Key) {
	for s := range o.doubts[""] {
		if o.definitions[s.want.GroupVersionKind()] == definition {
			o.enqueue(s)
		}
	}
}
