package engine

import (
	"cmp"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
)

func isOpen(namespace *clusters.Entry) bool {
	return namespace != nil && namespace.DeletionTimestamp == nil
}

func asTarget(name string, namespace *clusters.Entry) desired.Target {
	if namespace == nil {
		return desired.Target{Name: name}
	}
	return desired.Target{Name: name, Labels: namespace.Labels, Annotations: namespace.Annotations}
}

func tenantOf(namespace *clusters.Entry) string {
	if namespace == nil {
		return ""
	}
	return v1alpha1.TenantOf(namespace.Name, namespace.Labels)
}

// noteTenant keeps each tenant's namespaces in the order in which they were seen to join it.
func (c *Cluster) noteTenant(name string, before, after *clusters.Entry) {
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

// TenantNamespaces returns a tenant's namespaces, oldest first, and whether the cache can tell.
func (c *Cluster) TenantNamespaces(tenant string) (members []desired.Target, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range c.tenants[tenant] {
		members = append(members, asTarget(name, c.namespaces[name]))
	}
	slices.SortStableFunc(members, func(a, b desired.Target) int {
		return cmp.Compare(c.namespaces[a.Name].CreationTimestamp.Unix(), c.namespaces[b.Name].CreationTimestamp.Unix())
	})
	return members, c.namespacesErr == nil
}

// namespaceChanged has the parts that a namespace bears on rendered again, if there are any.
func (o *owner) namespaceChanged(name string, before, after *clusters.Entry) {
	counted := o.tenant != "" && (tenantOf(before) == o.tenant || tenantOf(after) == o.tenant)
	once := counted || o.consulted.Has(name) || o.running
	reached := o.intent.Renderer != nil && isOpen(after) && o.intent.Renderer.Reaches(asTarget(name, after))
	hasRemovals := len(o.held)+len(o.deletions) > 0
	if !once && !reached && !hasRemovals && len(o.parts[name]) == 0 {
		return
	}
	if o.staleParts.Insert(name); once {
		o.staleParts.Insert(oncePart)
	}
	o.cluster.queue.Add(task{owner: o, plan: true})
}
