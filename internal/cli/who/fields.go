package who

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// managedFields lists the fields that managers hold, less Tenure's marks and what is written through status.
func managedFields(object *unstructured.Unstructured) ([]Field, error) {
	byPath := map[string]Field{}
	for _, entry := range object.GetManagedFields() {
		if entry.FieldsV1 == nil || entry.Subresource == "status" {
			continue
		}
		set := smd.NewSet()
		if err := set.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("reading the managedFields of %q: %w", entry.Manager, err)
		}
		for elements := range set.Leaves().All() {
			if field, exists := locate(object.Object, elements); exists {
				field.SetBy = slices.Compact(append(byPath[field.Path].SetBy, entry.Manager))
				byPath[field.Path] = field
			}
		}
	}
	for _, mark := range marks.Paths {
		delete(byPath, mark.String())
	}
	return append([]Field{}, slices.SortedFunc(maps.Values(byPath), func(a, b Field) int { return strings.Compare(a.Path, b.Path) })...), nil
}

// locate follows a manager's path. A set counts as one field, since its elements are values.
func locate(value any, elements smd.Path) (field Field, exists bool) {
	var path fieldpath.Path
	for _, element := range elements {
		switch items, _ := value.([]any); {
		case element.FieldName != nil:
			fields, _ := value.(map[string]any)
			path, value = path.Then(fieldpath.Step{Field: *element.FieldName}), fields[*element.FieldName]
			field.pointer += "/" + jsonpointer.Escape(*element.FieldName)
		case element.Key != nil:
			var names []string
			var values []any
			for _, key := range *element.Key {
				names, values = append(names, key.Name), append(values, key.Value.Unstructured())
			}
			step := fieldpath.ItemStep(names, values)
			index := slices.IndexFunc(items, step.Matches)
			if index < 0 {
				return field, false
			}
			path, value = path.Then(step), items[index]
			field.pointer += "/" + strconv.Itoa(index)
		}
	}
	field.Path, field.value = path.String(), value
	return field, value != nil
}
