package tenant

import (
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
)

// WithClass returns a Tenant that has what a class gives. Maps are merged key by key, and a Tenant's list replaces the class's.
// The exceptions are objects, which are merged by kind and name, and overrides, of which the class's come first.
func WithClass(tenant *v1alpha1.Tenant, class *v1alpha1.TenantClassSpec) *v1alpha1.Tenant {
	if class == nil {
		return tenant
	}
	own, merged := tenant.Spec, *tenant
	own.Objects, own.Overrides, merged.Spec = nil, nil, v1alpha1.TenantSpec{}
	inherited := Inheritance(class)
	// A selection's two halves add up, so merging them would widen it.
	if inherited.Policy = class.Policy; own.Clusters != nil {
		inherited.Clusters = nil
	}
	// API types always marshal, and the result is a spec.
	below, _ := json.Marshal(inherited)
	above, _ := json.Marshal(own)
	both, _ := jsonpatch.MergePatch(below, above)
	_ = json.Unmarshal(both, &merged.Spec)
	merged.Spec.Overrides = slices.Concat(class.Overrides, tenant.Spec.Overrides)
	merged.Spec.Objects = append(slices.DeleteFunc(slices.Clone(class.Objects), func(given v1alpha1.Manifest) bool {
		return slices.ContainsFunc(tenant.Spec.Objects, func(m v1alpha1.Manifest) bool { return m.Kind == given.Kind && m.Metadata.Name == given.Metadata.Name })
	}), tenant.Spec.Objects...)
	return &merged
}

// Inheritance is the part of a class that a Tenant's status keeps.
func Inheritance(class *v1alpha1.TenantClassSpec) *v1alpha1.TenantClassSpec {
	small := *class
	small.Objects, small.Overrides, small.Policy = nil, nil, v1alpha1.Policy{}
	return small.DeepCopy()
}
