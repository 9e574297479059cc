package schedule

import (
	"cmp"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/model"
)

func isOpen(namespace *cache.Entry) bool {
	return namespace != nil && !namespace.Terminating
}

func asTarget(name string, namespace *cache.Entry) model.Target {
	if namespace == nil {
		return model.Target{Name: name}
	}
	return model.Target{Name: name, Labels: namespace.Labels, Annotations: namespace.Annotations}
}

func tenantOf(namespace *cache.Entry) string {
	if namespace == nil {
		return ""
	}
	return v1alpha1.TenantOf(namespace.Name, namespace.Labels)
}

// noteTenant keeps each tenant's namespaces in the order in which they were seen to join it.
func (c *Schedule) noteTenant(name string, before, after *cache.Entry) {
	left, joined := tenantOf(before), tenantOf(after)
	if left == joined && isOpen(before) == isOpen(after) {
		return
	}
	for _, lists := range []map[string][]string{c.tenants, c.terminating} {
		if lists[left] = slices.DeleteFunc(lists[left], func(member string) bool { return member == name }); len(lists[left]) == 0 {
			delete(lists, left)
		}
	}
	if joined != "" && isOpen(after) {
		c.tenants[joined] = append(c.tenants[joined], name)
	} else if joined != "" {
		c.terminating[joined] = append(c.terminating[joined], name)
	}
}

// tenantNamespaces returns a tenant's namespaces, oldest first.
func (c *Schedule) tenantNamespaces(tenant string) (members []model.Target) {
	for _, name := range c.tenants[tenant] {
		members = append(members, asTarget(name, c.namespaces[name]))
	}
	slices.SortStableFunc(members, func(a, b model.Target) int {
		return cmp.Compare(c.namespaces[a.Name].Created, c.namespaces[b.Name].Created)
	})
	return members
}

// namespaceChanged has the parts that a namespace bears on rendered again, if there are any.
func (o *owner) namespaceChanged(name string, before, after *cache.Entry) {
	if program := o.assigned.Program; program != nil && program.Home == name && tenantOf(before) != tenantOf(after) {
		o.replan()
		return
	}
	counted := o.tenant != "" && (tenantOf(before) == o.tenant || tenantOf(after) == o.tenant)
	once := counted || o.consulted.Has(name) || o.running
	reached := o.assigned.renderer() != nil && isOpen(after) && o.assigned.renderer().Reaches(asTarget(name, after))
	hasRemovals := len(o.held)+len(o.deletions) > 0
	if !once && !reached && !hasRemovals && len(o.parts[name]) == 0 {
		return
	}
	if o.staleParts.Insert(name); once {
		o.staleParts.Insert(oncePart)
	}
	o.schedule.queue.Add(Task{owner: o, plan: true})
}

// Namespace returns one as the schedule sees it, or nil.
func (c *Schedule) Namespace(name string) *cache.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.namespaces[name]
}
