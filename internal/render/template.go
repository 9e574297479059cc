package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"

	"github.com/tenure/tenure/internal/fieldpath"
)

// node is a compiled part of a manifest.
type node interface {
	// render returns the value at a position, which is field names and list indexes.
	render(in *evaluation, position []any) (any, error)
}

// evaluation is the rendering of one object.
type evaluation struct {
	variables map[string]any
	// spend, if set, is the cluster's Spend.
	spend   func(bytes int) error
	yielded int
	// absent are the positions of the fields that yielded optional.none().
	absent [][]any
}

// placedError keeps the place apart from the cause, which may quote a Secret.
type placedError struct {
	place string
	cause error
}

func (e *placedError) Error() string { return e.place + ": " + e.cause.Error() }
func (e *placedError) Unwrap() error { return e.cause }

func fieldPlace(parent, name string) string {
	const shown = 300
	field := fieldpath.Fields(name[:min(len(name), shown)]).String()
	switch {
	case len(parent) >= shown:
		return parent
	case parent == "" || field[0] == '[':
		return parent + field
	}
	return parent + "." + field
}

// compiler notes what it meets. With no env, expressions see target.
type compiler struct {
	env         *cel.Env
	all         *compiled
	expressions []*expression
	errors      []error
}

// document compiles a whole value.
func (c *compiler) document(value any, place string) node {
	if err := checkStructure(value); err != nil {
		return c.broken(cmp.Or(place, "the manifest"), err)
	}
	return c.compile(value, place)
}

func (c *compiler) broken(place string, cause error) node {
	c.errors = append(c.errors, &placedError{place, cause})
	return broken{c.errors[len(c.errors)-1]}
}

// compile never fails: a part that is wrong fails when it is rendered, so the rest stays usable.
func (c *compiler) compile(value any, place string) node {
	switch typed := value.(type) {
	case string:
		return c.text(typed, place)
	case map[string]any:
		var fields mapping
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			at := fieldPlace(place, name)
			fields = append(fields, field{at, c.text(name, at), c.compile(typed[name], at)})
		}
		return foldIf(fields, !slices.ContainsFunc(fields, func(f field) bool { return !isConstant(f.name) || !isConstant(f.value) }))
	case []any:
		var items sequence
		for i, item := range typed {
			items = append(items, c.compile(item, fmt.Sprintf("%s[%d]", place, i)))
		}
		return foldIf(items, !slices.ContainsFunc(items, func(item node) bool { return !isConstant(item) }))
	}
	return constant{value}
}

func foldIf(container node, allConstant bool) node {
	if !allConstant {
		return container
	}
	value, err := container.render(&evaluation{}, nil)
	if err != nil {
		return broken{err}
	}
	return constant{value}
}

func isConstant(part node) bool {
	_, is := part.(constant)
	return is
}

func (c *compiler) text(source, place string) node {
	if !strings.Contains(source, opening) {
		return constant{source}
	}
	pieces, err := split(source)
	if err != nil {
		return c.broken(place, err)
	}
	if len(pieces) == 1 && !pieces[0].isExpression {
		return constant{pieces[0].text}
	}
	compiled := text{place: place, pieces: pieces, expressions: make([]*expression, len(pieces))}
	for i, piece := range pieces {
		if piece.isExpression {
			if compiled.expressions[i], err = c.expression(piece.text); err != nil {
				return c.broken(place, err)
			}
		}
	}
	return compiled
}

type constant struct{ value any }

func (c constant) render(*evaluation, []any) (any, error) { return c.value, nil }

type broken struct{ err error }

func (b broken) render(*evaluation, []any) (any, error) { return nil, b.err }

type text struct {
	place       string
	pieces      []piece
	expressions []*expression
}

func (t text) render(in *evaluation, _ []any) (any, error) {
	var joined strings.Builder
	for i, expression := range t.expressions {
		if expression == nil {
			joined.WriteString(t.pieces[i].text)
			continue
		}
		value, err := expression.evaluate(in)
		if err != nil {
			return nil, &placedError{t.place, err}
		}
		if len(t.pieces) == 1 || value == (none{}) {
			return value, nil
		}
		switch scalar := value.(type) {
		case string, bool, int64:
			fmt.Fprint(&joined, scalar)
		case float64:
			joined.WriteString(strconv.FormatFloat(scalar, 'f', -1, 64))
		default:
			return nil, &placedError{t.place, expression.failed(errors.New("only a string, number or boolean can be part of a longer string"))}
		}
	}
	return joined.String(), nil
}

type field struct {
	place       string
	name, value node
}

type mapping []field

func (m mapping) render(in *evaluation, position []any) (any, error) {
	fields := make(map[string]any, len(m))
	for _, f := range m {
		key, err := f.name.render(in, nil)
		if err != nil {
			return nil, err
		}
		name, isString := key.(string)
		if _, repeated := fields[name]; !isString || repeated {
			return nil, &placedError{f.place, errors.New("a key must yield a string that no other key has")}
		}
		at := append(slices.Clip(position), name)
		value, err := f.value.render(in, at)
		switch {
		case err != nil:
			return nil, err
		case value == (none{}):
			in.absent = append(in.absent, at)
		default:
			fields[name] = value
		}
	}
	return fields, nil
}

type sequence []node

func (s sequence) render(in *evaluation, position []any) (any, error) {
	items := make([]any, 0, len(s))
	for _, item := range s {
		value, err := item.render(in, append(slices.Clip(position), len(items)))
		if err != nil {
			return nil, err
		}
		if value != (none{}) {
			items = append(items, value)
		}
	}
	return items, nil
}
