package catalog

import (
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// A new field of a VirtualCluster must get the rule "self == oldSelf", or be listed here. A rule of the spec's lets workloads be set once.
var mutable = []string{"pkiExpireDays", "volumeRetention", "upgradeTo", "workloads"}

func TestEachVirtualClusterFieldIsMutableOrImmutable(t *testing.T) {
	kind, _ := Find("virtualcluster")
	spec := kind.Schema.Properties["spec"]
	if len(spec.Properties) <= len(mutable) {
		t.Fatalf("the spec has only %d fields", len(spec.Properties))
	}
	for name, field := range spec.Properties {
		frozen := slices.ContainsFunc(field.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
			return rule.Rule == "self == oldSelf" && strings.Contains(rule.Message, name)
		})
		if frozen == slices.Contains(mutable, name) {
			t.Errorf("spec.%s must be either mutable or immutable", name)
		}
		// The rule does not see a field appear or vanish.
		if frozen && field.Default == nil && !slices.Contains(spec.Required, name) {
			t.Errorf("spec.%s is immutable, so it must be required or have a default", name)
		}
	}
}
