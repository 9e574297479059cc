package schedule

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Changes returns what was recorded for an owner, in order, and how many objects need no change.
func (c *Schedule) Changes(name marks.Owner) (changes []model.Change, unchanged int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owner(name)
	if o == nil {
		return nil, 0
	}
	found := maps.Clone(o.changes)
	for key, s := range o.slots {
		switch _, changed := found[key]; {
		case s.problem != nil:
			found[key] = model.Change{Verb: model.Flag, Problem: *s.problem}
		case s.state == Waiting && s.want != nil && s.want.Fault != nil:
			found[key] = model.Change{Verb: model.Create, Problem: *c.problem(key, s.want.Version, "", "Its CRD comes first, so it is not rendered yet.")}
		case s.state == Waiting && s.want != nil && !s.want.Policy.NeverCreates && o.view(s).Err == nil:
			problem := c.problem(key, s.want.Version, v1alpha1.ReasonMissing, "It would wait for the objects that must come before it.")
			found[key] = model.Change{Verb: model.Flag, Problem: *problem}
		case s.state == Synced && s.want != nil && !changed:
			unchanged++
		}
	}
	changes = slices.Clone(o.releases().Foreseen)
	for _, problem := range slices.Concat(o.failedLists(), o.releases().Problems) {
		changes = append(changes, model.Change{Verb: model.Flag, Problem: problem})
	}
	if fault := o.outputs.Fault; fault != nil && fault.Reason != v1alpha1.ReasonWaiting {
		changes = append(changes, model.Change{Verb: model.Flag, Problem: *c.problem(model.Key{}, "", fault.Reason, fault.Message)})
	}
	for _, key := range slices.SortedFunc(maps.Keys(found), model.Key.Compare) {
		changes = append(changes, found[key])
	}
	return changes, unchanged
}

// Wanted returns the objects that an owner has rendered, in order.
func (c *Schedule) Wanted(name marks.Owner) (objects []model.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range cmp.Or(c.owner(name), &owner{}).slots {
		if s.want != nil {
			objects = append(objects, *s.want)
		}
	}
	slices.SortFunc(objects, func(a, b model.Object) int { return a.Compare(b.Key) })
	return objects
}

// Latest returns the report that an owner would send now, or nil if it is not assigned.
func (c *Schedule) Latest(name marks.Owner) *model.Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owner(name); o != nil {
		return o.report()
	}
	return nil
}
