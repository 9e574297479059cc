package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// appliers are the field managers that apply files: kubectl's two ways, Flux and Argo CD.
var appliers = []string{"kubectl", "kubectl-client-side-apply", "kustomize-controller", "argocd-controller"}

// droppedLabels returns those that an earlier version of a file set, and that applying this one would remove.
func droppedLabels(live, written metav1.Object) (dropped []string) {
	for _, entry := range live.GetManagedFields() {
		var managed map[string]any
		if !slices.Contains(appliers, entry.Manager) || entry.FieldsV1 == nil || json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &managed) != nil {
			continue
		}
		set, _, _ := unstructured.NestedMap(managed, "f:metadata", "f:labels")
		for name := range set {
			key, isLabel := strings.CutPrefix(name, "f:")
			if _, stays := written.GetLabels()[key]; isLabel && !stays && key != corev1.LabelMetadataName {
				dropped = append(dropped, key)
			}
		}
	}
	return dropped
}
