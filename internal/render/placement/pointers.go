package placement

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

// withPointers returns an operation once for each place that its path leads to, as JSON Patch reads it.
func withPointers(operation v1alpha1.PatchOperation, manifest map[string]any) (all []v1alpha1.PatchOperation, _ error) {
	if operation.From != "" {
		sources, err := pointers(operation.From, manifest)
		if err == nil && len(sources) > 1 {
			err = errors.New("from must lead to one place")
		}
		if err != nil {
			return nil, err
		}
		operation.From = sources[0]
	}
	found, err := pointers(operation.Path, manifest)
	// The last comes first, so that adding or removing an item moves none that is still to come.
	for _, operation.Path = range slices.Backward(found) {
		all = append(all, operation)
	}
	return all, err
}

func pointers(text string, manifest map[string]any) ([]string, error) {
	if strings.HasPrefix(text, "/") {
		return []string{text}, nil
	}
	path, err := fieldpath.Parse(text)
	if err != nil {
		return nil, err
	}
	found := follow(path, "", manifest)
	if len(found) == 0 {
		return nil, fmt.Errorf("%s: no item of the list matches", text)
	}
	return found, nil
}

func follow(path fieldpath.Path, pointer string, value any) (found []string) {
	if len(path) == 0 {
		return []string{pointer}
	}
	if !path[0].InList {
		fields, _ := value.(map[string]any)
		return follow(path[1:], pointer+"/"+jsonpointer.Escape(path[0].Field), fields[path[0].Field])
	}
	items, _ := value.([]any)
	for i, item := range items {
		if path[0].Matches(item) {
			found = append(found, follow(path[1:], pointer+"/"+strconv.Itoa(i), item)...)
		}
	}
	return found
}
