package fieldpath

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/tenure/tenure/internal/model/shape"
)

const maxTypingErrors = 2

// MisfitError says that a kind has no field at a path.
type MisfitError struct {
	Path Path
	// Fitting is how many of the path's steps the kind has.
	Fitting int
	// Nearest is the field that was probably meant, if one is close.
	Nearest string
	cause   string
}

func (e *MisfitError) Error() string {
	place := "the object"
	if e.Fitting > 0 {
		place = e.Path[:e.Fitting].String()
	}
	message := fmt.Sprintf("%s: %s %s", e.Path, place, e.cause)
	if e.Nearest != "" {
		message += fmt.Sprintf("; did you mean %q?", e.Nearest)
	}
	return message
}

// Check returns nil if objects of this shape can have a value at the path.
func (p Path) Check(at *shape.Shape) *MisfitError {
	for i, step := range p {
		misfit := checkStep(step, at)
		if misfit != nil {
			misfit.Path, misfit.Fitting = p, i
			return misfit
		}
		at = step.shapeAfter(at)
	}
	return nil
}

func checkStep(step Step, at *shape.Shape) *MisfitError {
	switch {
	case at == nil:
		return nil
	case step.InList && at.Form != shape.List:
		return &MisfitError{cause: "is not a list"}
	case step.InList:
		for _, key := range step.Keys {
			if misfit := checkStep(Step{Field: key.Name}, at.Item()); misfit != nil {
				return misfit
			}
		}
		return nil
	case at.Form == shape.List:
		return &MisfitError{cause: "is a list: follow it with [*] or [key=value]"}
	case at.Has(step.Field):
		return nil
	}
	return &MisfitError{cause: fmt.Sprintf("has no field %q", step.Field), Nearest: nearest(step.Field, at)}
}

func nearest(name string, at *shape.Shape) string {
	best, bestDistance := "", maxTypingErrors+1
	for _, field := range slices.Sorted(maps.Keys(at.Fields)) {
		if len(name) > len(field)+maxTypingErrors {
			continue
		}
		if distance := levenshtein.ComputeDistance(name, field); distance < bestDistance {
			best, bestDistance = field, distance
		}
	}
	return best
}

func (s Step) shapeAfter(at *shape.Shape) *shape.Shape {
	if s.InList {
		return at.Item()
	}
	return at.Field(s.Field)
}

// UnkeyedList returns the first list without keys that the path leads into, or nil.
func (p Path) UnkeyedList(at *shape.Shape) Path {
	for i, step := range p {
		if step.InList && !at.Keyed() {
			return p[:i]
		}
		at = step.shapeAfter(at)
	}
	return nil
}

// AtomicParent returns the list or map that the path leads into and that the server treats as
// one value, or nil if there is none.
func (p Path) AtomicParent(at *shape.Shape) Path {
	for i, step := range p {
		if step.InList && !at.Keyed() || !step.InList && at.IsAtomic() {
			return p[:i]
		}
		at = step.shapeAfter(at)
	}
	return nil
}

// CheckFields returns the first part of a value that its shape does not have, or that a server cannot apply.
func CheckFields(value any, of *shape.Shape) *MisfitError {
	return checkFields(value, of, nil)
}

func checkFields(value any, at *shape.Shape, path Path) *MisfitError {
	if at == nil || at.Form == shape.Scalar {
		return nil
	}
	switch container := value.(type) {
	case map[string]any:
		if at.Form != shape.Map {
			return &MisfitError{Path: path, Fitting: len(path), cause: "must be a list"}
		}
		for _, name := range slices.Sorted(maps.Keys(container)) {
			step := Step{Field: name}
			if misfit := checkStep(step, at); misfit != nil {
				misfit.Path, misfit.Fitting = path.Then(step), len(path)
				return misfit
			}
			if misfit := checkFields(container[name], at.Field(name), path.Then(step)); misfit != nil {
				return misfit
			}
		}
	case []any:
		if at.Form != shape.List {
			return &MisfitError{Path: path, Fitting: len(path), cause: "must be a map"}
		}
		return checkItems(container, at, path)
	}
	return nil
}

func checkItems(items []any, list *shape.Shape, path Path) *MisfitError {
	seen := map[string]bool{}
	for _, item := range items {
		step, cause := ItemStep(list.Keys, list.KeyValues(item)), ""
		_, isMap := item.(map[string]any)
		id := step.keysText()
		if list.Set {
			id = fmt.Sprint(item)
		}
		switch {
		case item == nil && list.Item() != nil && !list.Item().Nullable:
			cause = "has an empty item; take it out"
		case list.Keyed() && !isMap:
			cause = "has an item that is not a map"
		case seen[id] && (list.Keyed() || list.Set):
			cause = "has this item twice; keep one"
		}
		if seen[id] = true; cause != "" {
			return &MisfitError{Path: path.Then(step), Fitting: len(path), cause: cause}
		}
		if misfit := checkFields(item, list.Item(), path.Then(step)); misfit != nil {
			return misfit
		}
	}
	return nil
}
