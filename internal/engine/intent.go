package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/marks"
)

// Intent is what one owner wants on one cluster.
type Intent struct {
	Owner marks.Owner
	// Renderer is nil if the owner wants nothing here.
	Renderer desired.Renderer
	// Revision differs whenever Renderer or PolicyFor would answer otherwise.
	Revision string
	// Cluster is the cluster as the renderer is to see it.
	Cluster desired.Target
	// Policy is the owner's own. PolicyFor, if set, adds its overrides for an object that is no longer wanted.
	Policy    desired.Policy
	PolicyFor func(key desired.Key, cluster desired.Target, namespace *desired.Target) desired.Policy
	// PolicyUnknown, if set, says why nothing may be removed.
	PolicyUnknown string
	// Ran are the Jobs that the owner's status lists as run. From then on the engine knows better.
	Ran       []string
	Suspended bool
	// GateDeletions has each deletion wait for PermitDeletions.
	GateDeletions bool
	// RemoveLast has removals wait until all else is in sync, since it may still refer to them.
	RemoveLast bool
	// WatchHealth has Progress look at the objects' health.
	WatchHealth bool
	// Inventory lists every kind in which the owner may have objects here. The caller has stored it.
	Inventory []schema.GroupKind
	// Held means that a newer revision is yet to come here, so what the owner will want is not known.
	Held bool
	// Replaces are the owners whose objects this one takes; Successors are those that replace it.
	Replaces, Successors []marks.Owner
	// CanReplace is true for the kinds that have spec.replaces.
	CanReplace bool

	// Tenants are those that the renderer can see. A new address means new content.
	Tenants *desired.Tenants

	// Actor, if set, makes every request about an object; caches then only say when.
	Actor *clusters.Connection
	// Tenant, if set, names whom the owner shares a quota of guard policies with.
	Tenant string
	// Deleting has what Actor may not remove released instead. Evicted does the same for what the policy would keep.
	Deleting, Evicted bool

	// SourceOf names an owner that copies from the object, which must then not be taken over. It may be nil.
	SourceOf func(key desired.Key, labels map[string]string) string
	// Notify hears that the Report has changed, and whether more is to come. It must not block.
	Notify func(busy bool)

	// retain keeps an unwanted object.
	retain func(desired.Key) bool
}

func (i *Intent) kinds() []schema.GroupVersionKind {
	if i.Renderer == nil {
		return nil
	}
	return i.Renderer.Kinds()
}

// pruned returns the kinds of the inventory that are not rendered.
func (i *Intent) pruned() []schema.GroupKind {
	return slices.DeleteFunc(slices.Clone(i.Inventory), func(kind schema.GroupKind) bool {
		return slices.ContainsFunc(i.kinds(), func(rendered schema.GroupVersionKind) bool { return rendered.GroupKind() == kind })
	})
}

// decidesAlike reports whether an unchanged object has the same fate under both intents.
func (i *Intent) decidesAlike(other *Intent) bool {
	return i.Actor == other.Actor && i.Deleting == other.Deleting && i.Evicted == other.Evicted && i.Suspended == other.Suspended && i.GateDeletions == other.GateDeletions && i.WatchHealth == other.WatchHealth &&
		i.PolicyUnknown == other.PolicyUnknown && i.Policy.OnRemove == other.Policy.OnRemove && slices.Equal(i.Replaces, other.Replaces)
}

func (i *Intent) equal(other *Intent) bool {
	return i.Revision == other.Revision && i.Tenants == other.Tenants && i.Held == other.Held && (i.Renderer == nil) == (other.Renderer == nil) && i.decidesAlike(other) &&
		i.Policy.Mode == other.Policy.Mode && i.Cluster.Equal(other.Cluster) &&
		slices.Equal(i.Successors, other.Successors) && slices.Equal(i.pruned(), other.pruned())
}

func compareKeys(a, b desired.Key) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
}

// guardedApart names the tenant whose objects have their own lists of names in the guard, if any.
func (i *Intent) guardedApart() string {
	if i.Actor == nil {
		return ""
	}
	return i.Tenant
}
