package schedule

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Guards keeps the admission policies that objects need. It is called under the schedule's lock.
type Guards interface {
	// Move takes an object out of the rule that has the ID from, if any, and puts it under its claim's, if any.
	Move(from string, to Claim)
	// Afford refuses a rule that would be one too many for a tenant.
	Afford(Claim) *model.Fault
	// Await returns nil if a claim's guard is in force. Otherwise it has the task tried again when that may have changed.
	Await(Claim, Task) error
	// Protect notes that an owner has an object here, whose marks must not be forged.
	Protect()
	// MembersChanged notes that an object has left a rule, or was locked or unlocked.
	MembersChanged(ruleID string)
	// Disturb notes that someone has changed or deleted a rule's policy or binding.
	Disturb(ruleID string)
}

// Claim says which rule must exist for an object.
type Claim struct {
	Rule   *guard.Rule
	Object types.NamespacedName
	Owner  marks.Owner
	Tenant string
}

// ErrParked means that an object's guard is not in force yet.
var ErrParked = errors.New("waiting for the guard")

func (o *owner) claimFor(s *slot, rule *guard.Rule) Claim {
	return Claim{Rule: rule, Object: s.key.NamespacedName(), Owner: o.assigned.Owner, Tenant: o.assigned.Tenant}
}

func (c *Schedule) claim(o *owner, s *slot, rule *guard.Rule) {
	if rule == nil && s.claim == "" {
		return
	}
	c.Guards.Move(s.claim, o.claimFor(s, rule))
	if s.claim = ""; rule != nil {
		s.claim = rule.ID
	}
}

// Admit returns nil if the guard of a job's object is in force.
func (c *Schedule) Admit(w *Work) error {
	if w.Owner.Kind == marks.GuardKind {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o, s := w.task.owner, w.slot
	if o.slots[w.Key] != s || s.epoch != w.epoch {
		return ErrParked
	}
	claim := o.claimFor(s, w.Rule)
	if fault := c.Guards.Afford(claim); fault != nil {
		return fault
	}
	c.claim(o, s, w.Rule)
	return c.Guards.Await(claim, w.task)
}

// InSync reports whether an owner's objects were in sync when last looked at, and have not changed since.
func (c *Schedule) InSync(name marks.Owner, keys []model.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owner(name)
	return o == nil || !slices.ContainsFunc(keys, func(key model.Key) bool {
		s := o.slots[key]
		if s == nil || s.want == nil || s.state != Synced || o.view(s).Err != nil {
			return true
		}
		entry := o.view(s).Objects.Get(key.NamespacedName())
		return entry == nil || entry.ResourceVersion != s.Checked
	})
}

// IsUntried reports whether any of an owner's objects has yet to be looked at as it is now wanted.
func (c *Schedule) IsUntried(name marks.Owner, keys []model.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owner(name)
	return o != nil && o.busy() && slices.ContainsFunc(keys, func(key model.Key) bool {
		return o.slots[key] == nil && !o.planned() || o.slots[key] != nil && o.slots[key].state == Untried
	})
}

// Problems returns those of an owner's objects.
func (c *Schedule) Problems(name marks.Owner) (problems []v1alpha1.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owner(name); o != nil {
		for s := range o.troubled {
			if s.state == Flagged {
				problems = append(problems, *s.problem)
			}
		}
	}
	return problems
}

// HasInventories reports whether any owner may have objects here.
func (c *Schedule) HasInventories() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		if o.assigned.Record.HasInventory {
			return true
		}
	}
	return false
}
