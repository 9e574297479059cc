package model

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/shape"
)

// Target is a cluster, namespace or tenant as selectors and expressions see it.
type Target struct {
	Name                string
	Labels, Annotations map[string]string
}

// Equal reports whether no selector or expression can tell the two apart.
func (t Target) Equal(other Target) bool {
	return t.Name == other.Name && maps.Equal(t.Labels, other.Labels) && maps.Equal(t.Annotations, other.Annotations)
}

// Beyond returns the labels and annotations whose keys the other lacks.
func (t Target) Beyond(other Target) Target {
	beyond := Target{Name: t.Name, Labels: maps.Clone(t.Labels), Annotations: maps.Clone(t.Annotations)}
	for key := range other.Labels {
		delete(beyond.Labels, key)
	}
	for key := range other.Annotations {
		delete(beyond.Annotations, key)
	}
	return beyond
}

// Cluster is what a renderer may know about the cluster that it renders for.
type Cluster interface {
	Target() Target
	// Self is who Tenure is there.
	Self() Account
	Kind(schema.GroupVersionKind) (*shape.Kind, *Fault)
	// Namespace returns one that may not exist. Asking has the renderer run again when it changes.
	Namespace(name string) Target
	// TenantNamespaces returns them oldest first. Asking has the renderer run again when they change.
	TenantNamespaces(tenant string) []Target
	Tenant(name string) (tenant Target, exists bool)
	// Spend counts rendered bytes. It fails once the render is too large, has taken too long, or is no longer needed.
	Spend(bytes int) error
	// TerminatingNamespaces returns the names of a tenant's namespaces that are being deleted.
	TerminatingNamespaces(tenant string) []string
	// Has reports whether the owner has the object now.
	Has(Key) bool
	// Owned returns the name and annotations of the owner's objects of a kind.
	Owned(schema.GroupVersionKind) []Target
	// Live returns nil unless an object, just as it is given, is in sync and ready. If the object is then
	// yielded with an Interest, the renderer runs again when the answer changes.
	Live(*Object) *Sighting
}

// Renderer turns an owner into objects. It is pure.
type Renderer interface {
	// Kinds lists every kind that it can render.
	Kinds() []schema.GroupVersionKind
	// Reaches is false for a namespace for which In would return nothing.
	Reaches(namespace Target) bool
	// For prepares to render for one cluster.
	For(Cluster) Rendering
}

// Rendering yields an owner's objects on one cluster in parts, so that a changed namespace costs one part.
type Rendering interface {
	// Once returns the objects that are not repeated for each namespace.
	Once() []Object
	// In returns the objects for one namespace.
	In(namespace Target) []Object
}

// Program is a revision in compiled form. Its functions are pure.
type Program struct {
	// Revision is a hash of all that it was made from.
	Revision string
	// Renderer is nil if it places nothing.
	Renderer Renderer
	// Policy is the owner's own. PolicyFor, if set, adds its overrides for an object that is no longer wanted.
	Policy    Policy
	PolicyFor func(Key, Surroundings) Policy
	// Retains, if set, keeps an object that is not rendered.
	Retains func(Key) bool
	// Tenancy is set for what tenants share.
	Tenancy *Tenancy
	// Home, if set, is a namespace on whose tenant every part depends.
	Home string
	// IfTooMuch is added to the problem of a render that passes its limits.
	IfTooMuch string
	// Content returns what another process can compile it from. It is nil for a kind that stays on the hub.
	Content func() ([]byte, error)
	// Releases is set by whoever has added the results of charts to Renderer, for one cluster.
	Releases Releases
}

// Surroundings are where an object is. Namespace is nil if it has none.
type Surroundings struct {
	Cluster   Target
	Namespace *Target
	// Home is set if the Program has one.
	Home    *Target
	Tenants Tenants
}
