package tenant

import (
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestATenantsOwnFieldsWin(t *testing.T) {
	const a, b = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"
	const mine = "{apiVersion: v1, data: {k: v}, kind: ConfigMap, metadata: {name: a}}"
	for _, c := range [][3]string{
		{"rules: {registries: [a.io], hostnames: [a]}", "rules: {hostnames: []}", "rules: {registries: [a.io], hostnames: []}"},
		{"quota: {pods: 1, cpu: 2}, maxNamespaces: 3", "quota: {pods: 5}, maxNamespaces: 0", "quota: {pods: 5, cpu: 2}, maxNamespaces: 0"},
		{"ownerRoles: [view], namespacePrefix: a-", "ownerRoles: [], namespacePrefix: ''", "ownerRoles: [], namespacePrefix: ''"},
		{"clusters: {selector: {}}", "clusters: {names: [hub]}", "clusters: {names: [hub]}"},
		{"objects: [" + a + ", " + b + "]", "objects: [" + mine + "]", "objects: [" + b + ", " + mine + "]"},
		{"overrides: [{skip: true}], cordoned: true", "overrides: [{skip: false}]", "overrides: [{skip: true}, {skip: false}], cordoned: true"},
		{"policy: {onRemove: Release}", "policy: {protect: None}", "policy: {onRemove: Release, protect: None}"},
	} {
		var class v1alpha1.TenantClassSpec
		var own, want v1alpha1.Tenant
		for i, into := range []any{&class, &own.Spec, &want.Spec} {
			if err := yaml.UnmarshalStrict([]byte("{"+c[i]+"}"), into); err != nil {
				t.Fatal(err)
			}
		}
		have, _ := yaml.Marshal(WithClass(&own, &class).Spec)
		if wanted, _ := yaml.Marshal(want.Spec); string(have) != string(wanted) {
			t.Errorf("%v gives:\n%s", c, have)
		}
	}
}

func TestAClassHasEveryFieldThatTenantsCanShare(t *testing.T) {
	for field := range reflect.TypeFor[v1alpha1.TenantSpec]().Fields() {
		shared, has := reflect.TypeFor[v1alpha1.TenantClassSpec]().FieldByName(field.Name)
		if isOwn := field.Name == "ClassName" || field.Name == "Owners" || field.Name == "Namespaces"; has == isOwn || has && shared.Tag != field.Tag {
			t.Error(field.Name)
		}
	}
}
