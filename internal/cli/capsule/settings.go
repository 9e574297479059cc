package capsule

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// settings are part of a spec, from which each is taken once it is understood. One of the wrong type is left.
type settings struct{ fields object }

func take[T any](s *settings, path string) (value T, isSet bool) {
	steps := strings.Split(path, ".")
	found, _, _ := unstructured.NestedFieldNoCopy(s.fields, steps...)
	if value, isSet = found.(T); isSet {
		unstructured.RemoveNestedField(s.fields, steps...)
	}
	return value, isSet
}

func (s *settings) text(path string) string {
	value, _ := take[string](s, path)
	return value
}

func (s *settings) object(path string) object {
	value, _ := take[object](s, path)
	return value
}

func (s *settings) list(path string) []any {
	value, _ := take[[]any](s, path)
	return value
}

func (s *settings) flag(path string, unset bool) bool {
	if value, isSet := take[bool](s, path); isSet {
		return value
	}
	return unset
}

func (s *settings) peek(path string) any {
	found, _, _ := unstructured.NestedFieldNoCopy(s.fields, strings.Split(path, ".")...)
	return found
}

// drop takes a setting that has a value which asks for nothing.
func (s *settings) drop(path string, harmless any) {
	if reflect.DeepEqual(s.peek(path), harmless) {
		take[any](s, path)
	}
}

// items leaves the list in place, so that what is not taken from an item is reported.
func (s *settings) items(path string) (items []*settings) {
	list, _ := s.peek(path).([]any)
	for _, item := range list {
		fields, _ := item.(object)
		items = append(items, &settings{fields})
	}
	return items
}

func isEmpty(value any) bool {
	switch typed := value.(type) {
	case nil:
		return true
	case object:
		return len(typed) == 0
	case []any:
		return len(typed) == 0
	}
	return value == false
}
