package render

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// Portable returns a live object without what its cluster allocated and what tools use to claim it.
func Portable(live *unstructured.Unstructured) map[string]any {
	object := live.DeepCopy()
	for _, path := range slices.Concat(builtin.ServerSet, builtin.Allocated(object.GroupVersionKind().GroupKind(), object.Object)) {
		path.Remove(object.Object)
	}
	object.SetLabels(unclaimed(live, object.GetLabels()))
	object.SetAnnotations(unclaimed(live, object.GetAnnotations()))
	return object.Object
}

func unclaimed(live *unstructured.Unstructured, values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(key, value string) bool { return marks.IsMark(key) || builtin.IsToolMark(live, key, value) })
	if len(values) == 0 {
		return nil
	}
	return values
}
