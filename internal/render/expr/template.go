package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// Node is a compiled part of a manifest.
type Node interface {
	// Render returns the value at a position, which is field names and list indexes.
	Render(in *Evaluation, position []any) (any, error)
}

// Evaluation is the rendering of one object.
type Evaluation struct {
	Variables map[string]any
	// Spend, if set, is the cluster's Spend.
	Spend   func(bytes int) error
	Yielded int
	// Absent are the positions of the fields that yielded optional.none().
	Absent [][]any
	// Unmanaged are those that yielded unmanaged().
	Unmanaged [][]any
	// Unknown is the first value that is not known. The result is then good only for Sketch, and as a variable.
	Unknown *UnknownError
	// Vet, if set, may refuse each text that an expression yields.
	Vet func(string) error
}

// PlacedError keeps the place apart from the cause, which may quote a Secret.
type PlacedError struct {
	Place string
	Cause error
}

func (e *PlacedError) Error() string { return e.Place + ": " + e.Cause.Error() }
func (e *PlacedError) Unwrap() error { return e.Cause }

// FieldPlace names a field in a message.
func FieldPlace(parent, name string) string {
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

// Compiler notes what it meets. With no Env, expressions see target.
type Compiler struct {
	Env     *cel.Env
	Library *Library
	Errors  []error
	sites   []site
	inKey   bool
}

// Document compiles a whole value.
func (c *Compiler) Document(value any, place string) Node {
	if err := CheckStructure(value); err != nil {
		return c.broken(cmp.Or(place, "the manifest"), err)
	}
	return c.Compile(value, place)
}

func (c *Compiler) broken(place string, cause error) Node {
	c.Errors = append(c.Errors, &PlacedError{place, cause})
	return broken{c.Errors[len(c.Errors)-1]}
}

// Compile never fails: a part that is wrong fails when it is rendered, so the rest stays usable.
func (c *Compiler) Compile(value any, place string) Node {
	switch typed := value.(type) {
	case string:
		return c.text(typed, place)
	case map[string]any:
		var fields mapping
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			at := FieldPlace(place, name)
			c.inKey = true
			key := c.text(name, at)
			c.inKey = false
			fields = append(fields, field{at, key, c.Compile(typed[name], at)})
		}
		return foldIf(fields, !slices.ContainsFunc(fields, func(f field) bool { return !IsConstant(f.name) || !IsConstant(f.value) }))
	case []any:
		var items sequence
		for i, item := range typed {
			items = append(items, c.Compile(item, fmt.Sprintf("%s[%d]", place, i)))
		}
		return foldIf(items, !slices.ContainsFunc(items, func(item Node) bool { return !IsConstant(item) }))
	}
	return Constant{value}
}

func foldIf(container Node, allConstant bool) Node {
	if !allConstant {
		return container
	}
	value, err := container.Render(&Evaluation{}, nil)
	if err != nil {
		return broken{err}
	}
	return Constant{value}
}

// IsConstant is true for a part with no expression.
func IsConstant(part Node) bool {
	switch part.(type) {
	case Constant, Encoded:
		return true
	}
	return false
}

// Encoded is a constant that is kept as JSON, which takes far less memory.
type Encoded string

// Render parses it.
func (e Encoded) Render(*Evaluation, []any) (value any, _ error) {
	err := kjson.Unmarshal([]byte(e), &value)
	return value, err
}

func (c *Compiler) text(source, place string) Node {
	if !strings.Contains(source, opening) {
		return Constant{source}
	}
	pieces, err := Split(source)
	if err != nil {
		return c.broken(place, err)
	}
	if len(pieces) == 1 && !pieces[0].IsExpression {
		return Constant{pieces[0].Text}
	}
	compiled := text{place: place, pieces: pieces, expressions: make([]*expression, len(pieces))}
	for i, piece := range pieces {
		if piece.IsExpression {
			if compiled.expressions[i], err = c.expression(piece.Text, place); err != nil {
				return c.broken(place, err)
			}
		}
	}
	return compiled
}

// Constant is a part with no expression.
type Constant struct{ Value any }

// Render returns the value itself, which must not be changed.
func (c Constant) Render(*Evaluation, []any) (any, error) { return c.Value, nil }

type broken struct{ err error }

func (b broken) Render(*Evaluation, []any) (any, error) { return nil, b.err }

type text struct {
	place       string
	pieces      []Piece
	expressions []*expression
}

func (t text) Render(in *Evaluation, position []any) (any, error) {
	var joined strings.Builder
	for i, expression := range t.expressions {
		if expression == nil {
			joined.WriteString(t.pieces[i].Text)
			continue
		}
		value, err := expression.evaluate(in)
		if unknown := expression.unknownFrom(value, err); unknown != nil {
			return in.noteUnknown(unknown, t.place), nil
		}
		if value == (unmanaged{}) && (len(t.pieces) > 1 || !isField(position)) {
			err = expression.failed(errStrayUnmanaged)
		}
		if err != nil {
			return nil, &PlacedError{t.place, err}
		}
		if len(t.pieces) == 1 || value == (None{}) {
			return value, nil
		}
		switch scalar := value.(type) {
		case string, bool, int64:
			fmt.Fprint(&joined, scalar)
		case float64:
			joined.WriteString(strconv.FormatFloat(scalar, 'f', -1, 64))
		default:
			return nil, &PlacedError{t.place, expression.failed(errors.New("only a string, number or boolean can be part of a longer string"))}
		}
	}
	return joined.String(), nil
}

func isField(position []any) bool {
	if len(position) == 0 {
		return false
	}
	_, isName := position[len(position)-1].(string)
	return isName
}

type field struct {
	place       string
	name, value Node
}

type mapping []field

func (m mapping) Render(in *Evaluation, position []any) (any, error) {
	fields := make(map[string]any, len(m))
	for _, f := range m {
		key, err := f.name.Render(in, nil)
		if err != nil {
			return nil, err
		}
		if isUnknown(key) {
			// A manifest and its metadata must stay maps.
			if len(position) == 0 || len(position) == 1 && position[0] == "metadata" {
				continue
			}
			return key, nil
		}
		name, isString := key.(string)
		if _, repeated := fields[name]; !isString || repeated {
			return nil, &PlacedError{f.place, errors.New("a key must yield a string that no other key has")}
		}
		at := append(slices.Clip(position), name)
		value, err := f.value.Render(in, at)
		switch {
		case err != nil:
			return nil, err
		case value == (None{}):
			in.Absent = append(in.Absent, at)
		case value == (unmanaged{}):
			in.Unmanaged = append(in.Unmanaged, at)
		default:
			fields[name] = value
		}
	}
	return fields, nil
}

type sequence []Node

func (s sequence) Render(in *Evaluation, position []any) (any, error) {
	items := make([]any, 0, len(s))
	for _, item := range s {
		value, err := item.Render(in, append(slices.Clip(position), len(items)))
		if err != nil {
			return nil, err
		}
		if value != (None{}) {
			items = append(items, value)
		}
	}
	return items, nil
}
