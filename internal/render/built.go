package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

// Built returns an object that is built in Go, with only the given policy's paths that its kind has.
func Built(cluster model.Cluster, name schema.GroupVersionKind, key model.Key, content any, policy model.Policy) model.Object {
	key.GroupKind = name.GroupKind()
	object := model.Object{Key: key, Version: name.Version, Policy: &policy}
	kind, fault := cluster.Kind(name)
	if fault != nil {
		object.Fault = fault
		return object
	}
	policy.Authoritative = slices.DeleteFunc(slices.Clone(policy.Authoritative), func(path fieldpath.Path) bool { return path.Check(kind.Shape) != nil })
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(content)
	if err == nil {
		fields["apiVersion"], fields["kind"] = name.GroupVersion().String(), name.Kind
		err = unstructured.SetNestedField(fields, key.Name, "metadata", "name")
	}
	if err == nil {
		object.Manifest, err = NewManifest(kind, fields, false)
	}
	if err != nil {
		object.Fault = model.Faultf(v1alpha1.ReasonInvalid, "%v.", err)
	}
	return object
}
