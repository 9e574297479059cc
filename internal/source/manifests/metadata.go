package manifests

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/builtin"
)

// appliers are the field managers that apply files: kubectl's two ways, Helm, Flux and Argo CD.
var appliers = []string{"kubectl", "kubectl-client-side-apply", "helm", "helm-controller", "kustomize-controller", "argocd-controller"}

// LastApplied is the file of the last client-side apply, which removes what that had whoever manages it.
func LastApplied(live metav1.Object) *unstructured.Unstructured {
	file := &unstructured.Unstructured{}
	_ = json.Unmarshal([]byte(live.GetAnnotations()[builtin.LastApplied]), &file.Object) // Most have none.
	return file
}

// LabelsAfter returns the labels that an object would have once a file is applied.
func LabelsAfter(live, written metav1.Object) labels.Set {
	return after(live, written, "labels", metav1.Object.GetLabels)
}

// AnnotationsAfter does the same for annotations.
func AnnotationsAfter(live, written metav1.Object) labels.Set {
	return after(live, written, "annotations", metav1.Object.GetAnnotations)
}

func after(live, written metav1.Object, field string, of func(metav1.Object) map[string]string) labels.Set {
	kept, marked := labels.Merge(of(live), nil), &unstructured.Unstructured{}
	marked.SetLabels(live.GetLabels())
	marked.SetAnnotations(live.GetAnnotations())
	drop := func(key string) {
		// The marks of an applier are in no file, and it sets them again.
		if key != corev1.LabelMetadataName && !builtin.IsToolMark(marked, key, kept[key]) {
			delete(kept, key)
		}
	}
	for key := range of(LastApplied(live)) {
		drop(key)
	}
	for _, entry := range live.GetManagedFields() {
		var managed map[string]any
		if !slices.Contains(appliers, entry.Manager) || entry.FieldsV1 == nil || json.Unmarshal([]byte(entry.FieldsV1.GetRawString()), &managed) != nil {
			continue
		}
		set, _, _ := unstructured.NestedMap(managed, "f:metadata", "f:"+field)
		for name := range set {
			drop(strings.TrimPrefix(name, "f:"))
		}
	}
	return labels.Merge(kept, of(written))
}
