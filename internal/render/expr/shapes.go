package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
)

// Scope has the shapes of variables. Nothing is checked below one that it lacks.
type Scope map[string]*shape.Shape

// CheckFields finds the first field that is read in all that has been compiled, and that its object cannot have.
func (c *Compiler) CheckFields(scope Scope) error {
	for _, at := range c.sites {
		var check fieldCheck
		if check.shapeOf(at.checked.NativeRep().Expr(), scope); check.err != nil {
			return &PlacedError{at.place, at.failed(check.err)}
		}
	}
	return nil
}

// ShapeOf returns that of what a Whole expression yields, or nil.
func ShapeOf(whole Node, scope Scope) *shape.Shape {
	return new(fieldCheck).shapeOf(whole.(text).expressions[0].checked.NativeRep().Expr(), scope)
}

type fieldCheck struct{ err error }

func (f *fieldCheck) shapeOf(e ast.Expr, scope Scope) *shape.Shape {
	if operand, step := accessOf(e); operand != nil {
		if e.Kind() == ast.CallKind {
			f.shapeOf(e.AsCall().Args()[1], scope)
		}
		return f.step(f.shapeOf(operand, scope), step)
	}
	switch e.Kind() {
	case ast.IdentKind:
		return scope[nameOf(e)]
	case ast.ComprehensionKind:
		return f.loop(e.AsComprehension(), scope)
	case ast.CallKind:
		return f.call(e.AsCall(), scope)
	case ast.ListKind:
		return &shape.Shape{Form: shape.List, Elements: f.only(e.AsList().Elements(), scope)}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			f.only([]ast.Expr{entry.AsMapEntry().Key(), entry.AsMapEntry().Value()}, scope)
		}
	}
	return nil
}

// only checks them all, and returns the shape if there is just one.
func (f *fieldCheck) only(all []ast.Expr, scope Scope) (of *shape.Shape) {
	for _, e := range all {
		of = f.shapeOf(e, scope)
	}
	if len(all) > 1 {
		return nil
	}
	return of
}

func (f *fieldCheck) step(at *shape.Shape, name string) *shape.Shape {
	if name == Computed {
		return at.Item()
	}
	if at == nil || at.Has(name) {
		return at.Field(name)
	}
	cause := fmt.Sprintf("there is no field %q", name)
	if nearest := fieldpath.Fields(name).Check(at).Nearest; nearest != "" {
		cause += fmt.Sprintf("; did you mean %q?", nearest)
	} else if at.Form == shape.List {
		cause += ", as it is read from a list"
	}
	f.err = cmp.Or(f.err, errors.New(cause))
	return nil
}

func (f *fieldCheck) call(call ast.CallExpr, scope Scope) *shape.Shape {
	var target *shape.Shape
	if call.IsMemberFunction() {
		target = f.shapeOf(call.Target(), scope)
	}
	var arguments []*shape.Shape
	for _, argument := range call.Args() {
		arguments = append(arguments, f.shapeOf(argument, scope))
	}
	switch call.FunctionName() {
	case "value":
		return target
	// A default that is spelt out may have any field.
	case "orValue":
		if fallback := call.Args()[0]; fallback.Kind() != ast.MapKind || fallback.AsMap().Size() == 0 {
			return target
		}
	case "dyn":
		return arguments[0]
	// These two are what filter and map build their lists with.
	case operators.Add:
		if call.Args()[0].Kind() == ast.IdentKind && call.Args()[0].AsIdent() == parser.HiddenAccumulatorName {
			return arguments[1]
		}
	case operators.Conditional:
		if call.Args()[2].Kind() == ast.IdentKind && call.Args()[2].AsIdent() == parser.HiddenAccumulatorName {
			return arguments[1]
		}
	}
	return nil
}

func (f *fieldCheck) loop(loop ast.ComprehensionExpr, scope Scope) *shape.Shape {
	over, inner := f.shapeOf(loop.IterRange(), scope), maps.Clone(scope)
	f.shapeOf(loop.AccuInit(), scope)
	delete(inner, loop.AccuVar())
	switch delete(inner, loop.IterVar()); {
	case loop.HasIterVar2():
		inner[loop.IterVar2()] = over.Item()
	case over != nil && over.Form == shape.List:
		inner[loop.IterVar()] = over.Item()
	}
	f.shapeOf(loop.Result(), inner)
	return f.shapeOf(loop.LoopStep(), inner)
}
