package tenant

import (
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// WithClass returns a Tenant that has what a class gives. Maps are merged key by key, and a Tenant's list replaces the class's.
// The exceptions are objects, which are merged by kind and name, and overrides, of which the class's come first.
func WithClass(tenant *v1alpha1.Tenant, class *v1alpha1.TenantClassSpec) *v1alpha1.Tenant {
	if class == nil {
		return tenant
	}
	own, merged := tenant.Spec, *tenant
	own.Objects, own.Overrides, merged.Spec = nil, nil, v1alpha1.TenantSpec{}
	inherited := *class
	inherited.Objects, inherited.Overrides = nil, nil
	// A selection's two halves add up, so merging them would widen it.
	if own.Clusters != nil {
		inherited.Clusters = nil
	}
	// API types always marshal, and the result is a spec.
	below, _ := json.Marshal(inherited)
	above, _ := json.Marshal(own)
	both, _ := jsonpatch.MergePatch(below, above)
	_ = json.Unmarshal(both, &merged.Spec)
	merged.Spec.Overrides = slices.Concat(class.Overrides, tenant.Spec.Overrides)
	merged.Spec.Objects = append(slices.DeleteFunc(slices.Clone(class.Objects), func(given v1alpha1.Manifest) bool {
		return slices.ContainsFunc(tenant.Spec.Objects, func(m v1alpha1.Manifest) bool { return keyOf(m) == keyOf(given) })
	}), tenant.Spec.Objects...)
	return &merged
}

func keyOf(m v1alpha1.Manifest) model.Key {
	return model.Key{GroupKind: schema.FromAPIVersionAndKind(m.APIVersion, m.Kind).GroupKind(), Namespace: m.Metadata.Namespace, Name: m.Metadata.Name}
}

// Effective is the part of a spec that a Tenant's status keeps.
func Effective(spec v1alpha1.TenantSpec) *v1alpha1.TenantClassSpec {
	return (&v1alpha1.TenantClassSpec{
		OwnerRoles: spec.OwnerRoles, Clusters: spec.Clusters, MaxNamespaces: spec.MaxNamespaces, NamespacePrefix: spec.NamespacePrefix,
		NamespaceMetadata: spec.NamespaceMetadata, AllowedNamespaceLabels: spec.AllowedNamespaceLabels, Cordoned: spec.Cordoned,
		Quota: spec.Quota, Rules: spec.Rules,
	}).DeepCopy()
}
