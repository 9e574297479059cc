package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render/expr"
)

var errClusterScoped = errors.New("it is cluster-scoped, and a Topology's objects land only in its own namespace")

// ReadKinds returns those whose live objects an expression reads.
func (b *Blueprint) ReadKinds() []schema.GroupVersionKind {
	var read []schema.GroupVersionKind
	for _, r := range b.resources {
		if r.interest == model.InContent || r.readyWhen != nil {
			read = append(read, r.Kind)
		}
	}
	for _, r := range b.refs {
		read = append(read, r.kind)
	}
	return slices.DeleteFunc(slices.Clone(b.kinds), func(kind schema.GroupVersionKind) bool { return !slices.Contains(read, kind) })
}

// CheckAgainst finds a field that an expression reads and its kind does not have. A kind that is not given is not checked.
func (b *Blueprint) CheckAgainst(kinds map[schema.GroupVersionKind]*shape.Kind) error {
	shapeOf := func(name schema.GroupVersionKind) *shape.Shape { return cmp.Or(kinds[name], &shape.Kind{}).Shape }
	byID := func() *shape.Shape { return &shape.Shape{Form: shape.Map, Fields: map[string]*shape.Shape{}} }
	scope := expr.Scope{live: byID(), refs: byID()}
	for _, r := range b.refs {
		if scope[refs].Fields[r.id] = shapeOf(r.kind); kinds[r.kind] != nil && !kinds[r.kind].Namespaced {
			return r.invalid(errRefClusterScoped)
		}
	}
	for _, r := range b.resources {
		if scope[live].Fields[r.id] = shapeOf(r.Kind); r.forEach != nil {
			scope[live].Fields[r.id] = &shape.Shape{Form: shape.Map, Open: true, Elements: shapeOf(r.Kind)}
		}
	}
	for _, r := range b.resources {
		own := maps.Clone(scope)
		if r.forEach != nil {
			own["item"] = expr.ShapeOf(r.forEach, scope).Item()
		}
		err := r.compiler.CheckFields(own)
		if own["self"] = shapeOf(r.Kind); err == nil && r.readyWhen != nil {
			err = r.readyWhen.compiler.CheckFields(own)
		}
		if err != nil {
			// No value is involved yet, so a Secret's cause need not be hidden.
			return fmt.Errorf("%s (%s %s): %w", r.Place, r.Kind.Kind, r.Written, err)
		}
	}
	return b.outputs.compiler.CheckFields(scope)
}
