package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/source/manifests"
)

// withManagers decodes one of Tenure's resources with its managedFields, which the controller has no use for.
func withManagers(data []byte, into ctrlclient.Object) ctrlclient.Object {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(data, &object) // Decode reports what cannot be read.
	stored.Decode(data, into)
	into.SetManagedFields(object.ManagedFields)
	return into
}

// patchers are the field managers of one-off edits, such as tenure drain or a patch of suspend.
var patchers = []string{"tenure-cli", "tenure", "kubectl-patch", "kubectl-edit"}

// keepPatched gives a file the fields of its spec that only such an edit has set, since applying it leaves them.
func keepPatched(live metav1.Object, old, written map[string]any) {
	earlier := manifests.LastApplied(live).Object
	var keep func(managed map[string]any, path []string)
	keep = func(managed map[string]any, path []string) {
		isLeaf := true
		for key, below := range managed {
			if name, isField := strings.CutPrefix(key, "f:"); isField {
				rest, _ := below.(map[string]any)
				isLeaf = false
				keep(rest, append(slices.Clip(path), name))
			}
		}
		value, isStored, _ := unstructured.NestedFieldNoCopy(old, path...)
		_, isWritten, _ := unstructured.NestedFieldNoCopy(written, path...)
		_, wasWritten, _ := unstructured.NestedFieldNoCopy(earlier, path...)
		if isLeaf && isStored && !isWritten && !wasWritten && len(path) > 1 {
			_ = unstructured.SetNestedField(written, value, path...) // A parent of another type is refused next.
		}
	}
	for _, entry := range live.GetManagedFields() {
		var managed map[string]map[string]any
		if slices.Contains(patchers, entry.Manager) && entry.FieldsV1 != nil && json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &managed) == nil {
			keep(managed["f:spec"], []string{"spec"})
		}
	}
}
