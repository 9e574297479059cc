package schedule

import (
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Standing says how far some of an owner's objects are, under one edition of its releases.
func (c *Schedule) Standing(name marks.Owner, edition int, keys []model.Key) (standing model.Standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owner(name)
	if o == nil || o.releases().Edition != edition || !o.planned() || len(o.failedLists()) > 0 {
		return standing
	}
	for _, key := range keys {
		switch s := o.slots[key]; {
		case s == nil:
			continue
		case s.state == Untried:
			return model.Standing{}
		case s.want != nil && (s.state == Synced || s.state == Resting):
			standing.Synced++
		case s.hold == decide.ForHooks:
			standing.Hooked++
		}
		if standing.Left++; o.slots[key].want != nil {
			standing.Wanted++
		}
	}
	standing.Settled = true
	return standing
}

// MayChange is false while an owner is paused or waits for one that it depends on.
func (c *Schedule) MayChange(name marks.Owner) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owner(name)
	return o != nil && o.pausedAt.IsZero() && o.blockedBy == "" && c.IsCurrent() && c.HubIsCurrent()
}

// Namespaces returns those that are open. It is false until they are known.
func (c *Schedule) Namespaces() (open map[string]model.Target, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	open = make(map[string]model.Target, len(c.namespaces))
	for name, namespace := range c.namespaces {
		if isOpen(namespace) {
			open[name] = asTarget(name, namespace)
		}
	}
	return open, c.namespacesErr == nil
}

// Amend gives an owner another edition of its releases, or only news of them. It ends no pause.
func (c *Schedule) Amend(assignment model.Assignment, program *model.Program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owner(assignment.Owner); o != nil && o.pausedAt.IsZero() {
		c.assign(assignment, program)
	}
}
