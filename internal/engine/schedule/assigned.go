package schedule

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model"
)

// Assigned is an Assignment with its Program. It never changes.
type Assigned struct {
	model.Assignment
	Program *model.Program
	digest  string
}

// renderer is nil if the owner wants nothing here.
func (a *Assigned) renderer() model.Renderer {
	if !a.Places {
		return nil
	}
	return a.Program.Renderer
}

func (a *Assigned) kinds() []schema.GroupVersionKind {
	if a.renderer() == nil {
		return nil
	}
	return a.renderer().Kinds()
}

// prunedKinds are those in which the owner may have objects and wants none.
func (a *Assigned) prunedKinds() []schema.GroupKind {
	return slices.DeleteFunc(slices.Clone(a.Removal.Kinds), func(kind schema.GroupKind) bool {
		return a.Program.Releases.Unread || a.Program.Releases.Unknown || slices.Contains(a.Program.Releases.Kinds, kind)
	})
}

// decidesAlike reports whether an unchanged object has the same fate under both.
func (a *Assigned) decidesAlike(other *Assigned) bool {
	return reflect.DeepEqual(a.Actor, other.Actor) && a.Suspended == other.Suspended &&
		a.Program.Releases.Unread == other.Program.Releases.Unread && a.Program.Releases.Unknown == other.Program.Releases.Unknown &&
		a.Removal.Gated == other.Removal.Gated && a.Removal.PolicyUnknown == other.Removal.PolicyUnknown &&
		a.Program.Policy.OnRemove == other.Program.Policy.OnRemove && slices.Equal(a.Succession.Replaces, other.Succession.Replaces)
}

// differsOnlyInContent is true if the other is the same spec with other sources.
func (a *Assigned) differsOnlyInContent(other *Assigned) bool {
	same := other.Assignment
	same.Revision = a.Revision
	return a.Program.Releases.Edition == other.Program.Releases.Edition && a.Generation == other.Generation && same.Digest() == a.digest
}

// GuardedApart names the tenant whose objects have their own lists of names in the guard, if any.
func (a *Assigned) GuardedApart() string {
	if a.Actor.User == "" {
		return ""
	}
	return a.Tenant
}
