package capsule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/internal/source/manifests"
)

func TestEachSettingIsCarriedOrNamed(t *testing.T) {
	for _, c := range []struct{ kind, spec, want string }{
		{"Tenant", "somethingNew: {limit: 1}", "NOT CARRIED OVER: spec.somethingNew.limit."},
		{"Tenant", "preventDeletion: true", "NOT CARRIED OVER: spec.preventDeletion."},
		{"Tenant", "nodeSelector: [wrong]", "NOT CARRIED OVER: spec.nodeSelector."},
		{"Tenant", "deviceClasses: {allowed: [gpu]}", "NOT CARRIED OVER: spec.deviceClasses.allowed."},
		{"Tenant", "ingressOptions: {allowWildcardHostnames: false}", "LOOSER: Ingresses may have wildcard hostnames"},
		{"Tenant", "containerRegistries: {allowed: []}, runtimeClasses: {}", "registries: [] runtimeClasses: []"},
		{"GlobalTenantResource", "resources: [{namespacedItems: [{kind: Secret, namespace: a, name: s}]}]", "matchLabels: imported-from: capsule"},
		{"Tenant", "ingressOptions: {hostnameCollisionScope: Cluster}", "NOT CARRIED OVER: spec.ingressOptions.hostnameCollisionScope."},
		{"Tenant", "rules: [{namespaceSelector: {matchLabels: {a: b}}, quota: [{hard: {pods: 1}}]}]", "NOT CARRIED OVER: spec.rules[0].quota[0].hard."},
		{"Tenant", "rules: [{enforce: {services: {types: [NodePort]}}}]", "NOT CARRIED OVER: spec.rules[0].enforce.services.types."},
		{"Tenant", "priorityClasses: {allowed: [a], default: b}", "priorityClasses: - a - b"},
		{"Tenant", "priorityClasses: {default: b}", "NOT CARRIED OVER: spec.priorityClasses.default."},
		{"Tenant", "serviceOptions: {externalIPs: {allowed: []}}", "externalIPs: []"},
		{"Tenant", "resourceQuotas: {items: [{hard: {cpu: 2}}, {hard: {cpu: 1500m}}]}", "quota: cpu: 1500m"},
		{"Tenant", "resourceQuotas: {items: [{hard: {pods: 2}, scopes: [BestEffort]}]}", "LOOSER: resourceQuotas.items[0]"},
		{"Tenant", "resourceQuotas: {scope: Namespace, items: [{hard: {pods: 2}}]}", "name: capsule-x-0 spec: hard: pods: 2"},
		{"Tenant", "owners: [{kind: Group, name: g, clusterRoles: [edit, capsule-namespace-deleter]}]", "roles: - edit - tenure:namespace"},
		{"Tenant", "owners: [{kind: Group, name: g, clusterRoles: [admin]}]", "LOOSER: the owner g"},
		{"Tenant", "containerRegistries: {allowed: ['https://quay.io']}", "not valid"},
		{"GlobalTenantResource", "scope: Tenant", "NOT CARRIED OVER: all of it"},
		{"GlobalTenantResource", "resources: [{generators: [{template: x}]}]", "NOT CARRIED OVER: spec.resources[0].generators[0].template."},
		{"TenantResource", "pruningOnDelete: false, resources: [{namespacedItems: [{kind: Secret, namespace: a, name: s}]}]", "onRemove: Release"},
	} {
		text := fmt.Sprintf("---\n{apiVersion: capsule.clastix.io/v1beta2, kind: %s, metadata: {name: x}, spec: {%s}}", c.kind, c.spec)
		documents, err := (&manifests.Reader{}).Decode("test", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		owners, notes, err := Convert(documents)
		if have := strings.Join(strings.Fields(fmt.Sprint(string(owners), notes, err)), " "); !strings.Contains(have, c.want) {
			t.Errorf("%s: %s, want %s", c.spec, have, c.want)
		}
	}
}
