package shape

import "k8s.io/apimachinery/pkg/runtime/schema"

// Kind is one version of a kind on one cluster.
type Kind struct {
	schema.GroupVersionKind
	Resource   string
	Namespaced bool
	// ReplicasPath is what the scale subresource writes. It is empty if there is none.
	ReplicasPath string
	Shape        *Shape
	// IsAssumed means that it is from a CRD that is yet to be applied, so its server cannot judge an object.
	IsAssumed bool
}

// GroupVersionResource addresses the kind's objects.
func (k *Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// Form is the sort of a value.
type Form int

// The forms.
const (
	Scalar Form = iota
	Map
	List
)

// Shape describes a value. A nil Shape is a value with no schema: its maps merge and its lists do not.
type Shape struct {
	Form Form
	// Fields are a map's known fields. If Open, it may have others, which are Elements.
	Fields map[string]*Shape
	Open   bool
	// Elements describes a list's items or an open map's values.
	Elements *Shape
	// Atomic maps are replaced whole. So are lists, unless they have Keys or are a Set.
	Atomic   bool
	Keys     []string
	Set      bool
	Default  any
	Nullable bool
}

// Has reports whether a map of this shape can have the field.
func (s *Shape) Has(name string) bool {
	if s == nil || s.Open {
		return true
	}
	_, known := s.Fields[name]
	return known
}

// Field returns the shape of a map's field.
func (s *Shape) Field(name string) *Shape {
	if s == nil {
		return nil
	}
	if field, known := s.Fields[name]; known {
		return field
	}
	return s.Elements
}

// Item returns the shape of a list's items.
func (s *Shape) Item() *Shape {
	if s == nil {
		return nil
	}
	return s.Elements
}

// IsAtomic reports whether this is a map that is replaced whole.
func (s *Shape) IsAtomic() bool { return s != nil && s.Atomic }

// IsSet reports whether this is a list that is merged by value.
func (s *Shape) IsSet() bool { return s != nil && s.Set }

// Keyed reports whether this is a list that is merged by its items' keys.
func (s *Shape) Keyed() bool { return s != nil && len(s.Keys) > 0 }

// KeyValues returns the values that identify an item of this list, with defaults filled in.
func (s *Shape) KeyValues(item any) []any {
	fields, _ := item.(map[string]any)
	values := make([]any, len(s.Keys))
	for i, key := range s.Keys {
		values[i] = fields[key]
		if field := s.Elements.Field(key); values[i] == nil && field != nil {
			values[i] = field.Default
		}
	}
	return values
}
