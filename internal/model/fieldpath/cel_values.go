package fieldpath

import (
	"maps"
	"slices"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/shape"
)

// valuesCEL returns a list of what is at the path below a container, grouped by list item.
// It is for lists whose items have no keys, and so can be compared only in order.
func (p Path) valuesCEL(container cel.Expr, depth int) cel.Expr {
	if p[0].InList {
		item := cel.Code("entry$1", cel.Int(depth))
		matching := cel.Code("$1.filter($2, $3)", container, item, p[0].matchesCEL(item))
		if len(p) == 1 {
			return matching
		}
		return cel.Code("$1.map($2, $3).filter(found, size(found) > 0)", matching, item, p[1:].valuesCEL(cel.Code("dyn($1)", item), depth+1))
	}
	field := cel.Text(p[0].Field)
	switch {
	case len(p) == 1:
		return cel.Code("dyn($1 in $2 ? [$2[$1]] : [])", field, container)
	case p[1].InList:
		return p[1:].valuesCEL(orEmpty(container, field, emptyList), depth)
	}
	return p[1:].valuesCEL(orEmpty(container, field, emptyMap), depth)
}

func (f freezing) valuesUnchanged() cel.Expr {
	var terms []cel.Expr
	for _, path := range f.Frozen {
		before, after := path.valuesCEL(f.before, f.depth), path.valuesCEL(f.after, f.depth)
		term := cel.Code("$1 == $2", before, after)
		if f.Once {
			term = cel.Code("(size($1) == 0 || $2)", before, term)
		}
		terms = append(terms, term)
	}
	return cel.All(terms...)
}

// ChangedCEL is for a Freeze of the whole object. It returns a list of the fields that differ and may not.
func (f Freeze) ChangedCEL(of *shape.Shape, before, after cel.Expr) cel.Expr {
	return freezing{Freeze: f, whole: true, shape: of, before: before, after: after}.changed(nil)
}

func (f freezing) changed(path Path) cel.Expr {
	if f.isList() {
		return cel.Code("($1 ? [] : [$2])", f.unchanged(), cel.Text(path.String()))
	}
	prefix, fields := "", f.fields()
	if len(path) > 0 {
		prefix = path.String() + "."
	}
	names := slices.Sorted(maps.Keys(fields))
	lists := []cel.Expr{cel.Code("($1.map(k, string(k)) + $2.map(k, string(k))).filter(k, !(k in $3) && $1[?k] != $2[?k]).map(k, $4 + k)",
		f.before, f.after, cel.Texts(names), cel.Text(prefix))}
	for _, name := range names {
		if !fields[name].allFree() {
			lists = append(lists, fields[name].changed(path.Then(Step{Field: name})))
		}
	}
	return cel.Sum(lists...)
}
