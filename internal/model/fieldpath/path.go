package fieldpath

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Path leads from the root of an object to some of its fields.
type Path []Step

// Step goes to a field of a map or, if InList, to the items that have Keys. No keys means every item.
type Step struct {
	Field  string
	InList bool
	Keys   []Key
}

// Key is a field of a list item and its value as text.
type Key struct{ Name, Value string }

// Fields returns the path through the named fields.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Field = name
	}
	return path
}

// Then returns a longer path and leaves p as it is.
func (p Path) Then(step Step) Path { return append(slices.Clip(p), step) }

// ItemStep returns the step to the list item with these values of the named keys.
func ItemStep(names []string, values []any) Step {
	step := Step{InList: true}
	for i, name := range names {
		step.Keys = append(step.Keys, Key{name, keyText(values[i])})
	}
	return step
}

// Matches reports whether the step leads to this list item.
func (s Step) Matches(item any) bool {
	fields, _ := item.(map[string]any)
	return s.InList && !slices.ContainsFunc(s.Keys, func(key Key) bool { return keyText(fields[key.Name]) != key.Value })
}

func keyText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

var (
	wholePlainName  = regexp.MustCompile(`^` + plainName + `$`)
	wholePlainValue = regexp.MustCompile(`^[-_./:a-zA-Z0-9]+$`)
)

// String prints the path as Parse reads it.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.InList:
			text.WriteString("[" + step.keysText() + "]")
		case !wholePlainName.MatchString(step.Field):
			text.WriteString("[" + quoteJSON(step.Field) + "]")
		case i > 0:
			text.WriteString("." + step.Field)
		default:
			text.WriteString(step.Field)
		}
	}
	return text.String()
}

func (s Step) keysText() string {
	if len(s.Keys) == 0 {
		return "*"
	}
	pairs := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		if !wholePlainValue.MatchString(key.Value) {
			key.Value = quoteJSON(key.Value)
		}
		pairs[i] = key.Name + "=" + key.Value
	}
	return strings.Join(pairs, ",")
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return string(quoted)
}

// MarshalText makes a path appear in JSON as its text.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }
