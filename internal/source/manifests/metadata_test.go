package manifests

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMetadataAfterAnApply(t *testing.T) {
	const flux = "kustomize.toolkit.fluxcd.io/name"
	for _, test := range []struct{ manager, key, want string }{
		{"kubectl", "env", "new=v"},
		{"kustomize-controller", "env", "new=v"},
		{"kubectl-label", "env", "env=v,new=v"},
		{"kustomize-controller", flux, flux + "=v,new=v"},
	} {
		had, written, managed := map[string]string{test.key: "v"}, map[string]string{"new": "v"}, `{"f:`+test.key+`": {}}`
		fields := &metav1.FieldsV1{}
		fields.SetRawString(`{"f:metadata": {"f:labels": ` + managed + `, "f:annotations": ` + managed + "}}")
		live := &metav1.ObjectMeta{Labels: had, Annotations: had, ManagedFields: []metav1.ManagedFieldsEntry{{Manager: test.manager, FieldsV1: fields}}}
		file := &metav1.ObjectMeta{Labels: written, Annotations: written}
		if labels, annotations := LabelsAfter(live, file).String(), AnnotationsAfter(live, file).String(); labels != test.want || annotations != test.want {
			t.Errorf("%s set by %s: got %s and %s, want %s", test.key, test.manager, labels, annotations, test.want)
		}
	}
}
