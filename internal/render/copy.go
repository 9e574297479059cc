package render

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/marks"
)

// Source is what one entry of an owner's copy list found on the hub.
type Source struct {
	// Objects have been through Portable.
	Objects []map[string]any `json:"objects,omitempty"`
	Fault   *desired.Fault   `json:"fault,omitempty"`
}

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
