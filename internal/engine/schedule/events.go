package schedule

import (
	"cmp"
	"errors"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
)

// ObjectChanged has the owners of an object look at it.
func (c *Schedule) ObjectChanged(watch *cache.Watch, before, after *cache.Entry) {
	entry := cmp.Or(after, before)
	key := model.Key{GroupKind: watch.Name.GroupKind(), Namespace: entry.Namespace, Name: entry.Name}
	c.mu.Lock()
	defer c.mu.Unlock()
	if after != nil && after.Owner != "" {
		if o := c.owners[after.Owner]; o != nil && o.slots[key] == nil && o.uses(watch) {
			o.want(key, nil, nil)
		}
	}
	c.interested.each(key, func(o *owner, s *slot) {
		if s.want != nil && !s.running && before != nil && before.Owner == o.id {
			c.lanes.addAs(Task{owner: o, key: key}, urgent)
		} else {
			o.enqueue(s)
		}
		if o.isGuard && before != nil && (after == nil || after.UID != before.UID || after.Generation != before.Generation && !s.running) {
			c.Guards.Disturb(guard.RuleOf(key.Name))
		}
	})
	if before != nil && before.Guard != "" && (after == nil || after.Guard != before.Guard || after.UnlockedUntil != before.UnlockedUntil) {
		c.Guards.MembersChanged(before.Guard)
	}
}

// KindChanged has the owners that use a kind rendered again.
func (c *Schedule) KindChanged(watch *cache.Watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		if o.uses(watch) {
			o.replan()
		}
	}
}

// NamespaceChanged takes nil for a namespace that is gone.
func (c *Schedule) NamespaceChanged(name string, namespace *cache.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.namespaces[name]
	if namespace == nil {
		delete(c.namespaces, name)
	} else {
		c.namespaces[name] = namespace
	}
	c.noteTenant(name, before, namespace)
	if isOpen(before) == isOpen(namespace) && (before == nil) == (namespace == nil) && asTarget(name, before).Equal(asTarget(name, namespace)) {
		return
	}
	for _, o := range c.owners {
		o.namespaceChanged(name, before, namespace)
	}
}

// NamespacesListed takes nil after each complete list, and each failure.
func (c *Schedule) NamespacesListed(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.namespacesErr != nil {
		c.setNamespacesErr(err)
	}
}

// NamespacesOverdue turns a first list that has not ended into a problem.
func (c *Schedule) NamespacesOverdue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.namespacesErr, cache.ErrLoading) {
		c.setNamespacesErr(cache.ErrSlow)
	}
}

func (c *Schedule) setNamespacesErr(err error) {
	c.namespacesErr = err
	for _, o := range c.owners {
		o.replan()
	}
}
