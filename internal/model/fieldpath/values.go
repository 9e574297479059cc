package fieldpath

import "slices"

// Read returns every value at the path.
func (p Path) Read(value any) []any {
	if value == nil {
		return nil
	}
	if len(p) == 0 {
		return []any{value}
	}
	if !p[0].InList {
		fields, _ := value.(map[string]any)
		return p[1:].Read(fields[p[0].Field])
	}
	var found []any
	items, _ := value.([]any)
	for _, item := range items {
		if p[0].Matches(item) {
			found = append(found, p[1:].Read(item)...)
		}
	}
	return found
}

// First returns the first value at the path, or nil.
func (p Path) First(value any) any {
	if found := p.Read(value); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Remove deletes every value at the path, in place, and returns what is left.
func (p Path) Remove(value any) any {
	switch container := value.(type) {
	case map[string]any:
		child, present := container[p[0].Field]
		switch {
		case p[0].InList || !present:
		case len(p) == 1:
			delete(container, p[0].Field)
		default:
			container[p[0].Field] = p[1:].Remove(child)
		}
	case []any:
		if len(p) == 1 {
			return slices.DeleteFunc(container, p[0].Matches)
		}
		for i, item := range container {
			if p[0].Matches(item) {
				container[i] = p[1:].Remove(item)
			}
		}
	}
	return value
}

// Cursor is what remains of some paths at a place in an object.
type Cursor []Path

// Here reports whether a path ends at this place.
func (c Cursor) Here() bool {
	return slices.ContainsFunc(c, func(rest Path) bool { return len(rest) == 0 })
}

// EndsAt reports whether a path ends at a field of this place.
func (c Cursor) EndsAt(name string) bool {
	return slices.ContainsFunc(c, func(rest Path) bool { return len(rest) == 1 && !rest[0].InList && rest[0].Field == name })
}

// Field moves to a field.
func (c Cursor) Field(name string) Cursor {
	return c.follow(func(step Step) bool { return !step.InList && step.Field == name })
}

// Item moves to a list item.
func (c Cursor) Item(item any) Cursor {
	return c.follow(func(step Step) bool { return step.Matches(item) })
}

func (c Cursor) follow(leads func(Step) bool) Cursor {
	var next Cursor
	for i, rest := range c {
		if len(rest) > 0 && leads(rest[0]) {
			if next == nil {
				next = make(Cursor, 0, len(c)-i)
			}
			next = append(next, rest[1:])
		}
	}
	return next
}

// RemoveIf deletes, in place, those values at a path to a field that match.
func (p Path) RemoveIf(value any, matches func(any) bool) {
	name := p[len(p)-1].Field
	for _, parent := range p[:len(p)-1].Read(value) {
		fields, _ := parent.(map[string]any)
		if field, present := fields[name]; present && matches(field) {
			delete(fields, name)
		}
	}
}

// Along moves by a step that names one field, or one item by all its keys.
func (c Cursor) Along(next Step) Cursor {
	return c.follow(func(step Step) bool {
		return step.InList == next.InList && step.Field == next.Field && keysWithin(step.Keys, next.Keys)
	})
}
