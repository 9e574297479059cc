package manifests

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// MayAlter is false only if applying a file would neither set nor remove anything. It needs no dry run.
func MayAlter(live, written *unstructured.Unstructured) bool {
	content := func(object map[string]any) map[string]any {
		object = maps.Clone(object)
		for _, key := range []string{"metadata", "f:metadata", "status", "f:status"} {
			delete(object, key)
		}
		return object
	}
	earlier := LastApplied(live).Object
	if !maps.Equal(LabelsAfter(live, written), live.GetLabels()) || !maps.Equal(AnnotationsAfter(live, written), live.GetAnnotations()) ||
		!holds(live.Object, content(written.Object)) || !holds(written.Object, content(earlier)) {
		return true
	}
	// An applier that keeps no file removes the fields that it manages.
	for _, entry := range live.GetManagedFields() {
		var managed map[string]any
		if earlier == nil && slices.Contains(appliers, entry.Manager) && entry.FieldsV1 != nil &&
			json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &managed) == nil && !hasFields(written.Object, content(managed)) {
			return true
		}
	}
	return false
}

// holds allows the whole more keys than the part, as defaults, but no more items.
func holds(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, _ := whole.(map[string]any)
		for key, value := range part {
			if !holds(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := whole.([]any)
		return slices.EqualFunc(items, part, holds)
	}
	return whole == part
}

// hasFields reports whether a value has all of a set in the format of managedFields.
func hasFields(value any, set map[string]any) bool {
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	for key, below := range set {
		rest, _ := below.(map[string]any)
		if name, isField := strings.CutPrefix(key, "f:"); isField && (fields[name] == nil || !hasFields(fields[name], rest)) ||
			strings.HasPrefix(key, "k:") && !slices.ContainsFunc(items, func(item any) bool { return hasFields(item, rest) }) {
			return false
		}
	}
	return true
}
