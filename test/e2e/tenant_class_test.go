package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

const theClass = "tenantclasses.tenure.dev @"

func tenantClass(fields ...string) string {
	return `{apiVersion: tenure.dev/v1alpha1, kind: TenantClass, metadata: {name: "@"}, spec: {` + strings.Join(fields, ", ") + "}}"
}

func TestAClassReachesItsTenants(t *testing.T) {
	s := shared(t)
	class := func(value, registry string) string {
		return tenantClass(objects(configMap("c", "k: "+value)), "ownerRoles: [edit]", "rules: {registries: ["+registry+"]}", `overrides: [
  {object: {kind: Namespace}, patch: [{op: add, path: /metadata/labels/team, value: "$[[ target.tenant.name ]]"}]},
  {namespaces: {names: ["@-b"]}, patch: [{op: add, path: /data/extra, value: b}]}]`)
	}
	s.apply(class("one", "a.io"))
	s.apply(tenant("@-second", `className: "@", namespaces: ["@-b"]`))
	own := []string{olivia, `namespaces: ["@-a"]`, "rules: {serviceTypes: []}", `allowedNamespaceLabels: ["*"]`}
	owner := s.declareTenant(append(own, `className: "@"`)...)
	s.ready(theTenant + "-second")
	s.await("configmaps @-b/c", "data", `{"extra":"b","k":"one"}`)
	s.expect("configmaps @-a/c", "data", `{"k":"one"}`)
	s.expect("namespaces @-a", "metadata.labels.team", "@")
	s.fails(owner.tryPatch("namespaces @-a", "{metadata: {labels: {team: mine}}}"), "label team")
	s.expectAbsent("rolebindings @-a/tenure:owner:admin")
	s.judges(podIn("batch/v1 Job", fineContainers), "registries")
	s.judges(manifestOf("v1 Service", "", "spec: {ports: [{port: 80}]}"), "serviceTypes")

	result, _ := s.plan(class("two", "docker.io"), "")
	var changes []string
	for _, change := range result.Changes {
		if len(change.Diffs) == 0 {
			t.Fatalf("a change has no diff: %+v", change)
		}
		changes = append(changes, fmt.Sprint(change.Owner, " ", change.Action, " ", change.Diffs[0].Path))
	}
	s.contains(strings.Join(changes, "; "),
		"Tenant/@ change spec.rules.registries; Tenant/@ change data.k; Tenant/@-second change spec.rules.registries; Tenant/@-second change data.k")
	s.apply(class("two", "docker.io/library"))
	s.await("configmaps @-b/c", "data.k", "two")
	s.await(theTenant, "status.effective.rules.registries", `["docker.io/library"]`)
	s.await(theClass, "status.tenants", "2")
	s.fails(s.tryDelete(theClass), "this TenantClass is in use")

	// A misspelt class takes nothing away, and no rule either.
	defer s.untouched("configmaps @-a/c", "rolebindings @-a/tenure:owner:edit")()
	s.apply(tenant("@", own[0], own[1], "className: missing"))
	s.problemsOf(theTenant, v1alpha1.ReasonSourceMissing)
	s.apply(tenant("@-second", `className: "@", namespaces: ["@-b"], rules: {registries: [later.io]}`))
	s.ready(theTenant + "-second")
	s.judges(podIn("batch/v1 Job", "containers: [{name: c, image: evil.io/x}]"), "registries")
	s.judges(manifestOf("v1 Service", "", "spec: {ports: [{port: 80}]}"), "serviceTypes")
}

func TestOwnersSeeWhatIsTheirsAndNothingElse(t *testing.T) {
	s := shared(t)
	s.apply(tenant("@-other", `owners: [{kind: User, name: "@-oscar"}], namespaces: ["@-theirs"], namespaceMetadata: {labels: {offer: "@-other"}}`))
	s.apply(blueprint("@"))
	s.apply(strings.Replace(blueprint("@-hidden"), `test: "@"`, `offer: "@-other"`, 1))
	s.apply(tenantClass("rules: {registries: [a.io]}", "quota: {pods: 4}", objects(secret("s", "stringData: {k: SECRET}"))))
	owner := s.declareTenant(`owners: [{kind: User, name: "@-olivia"}, {kind: User, name: "@-val", roles: [view]}]`,
		`className: "@", namespaces: ["@-a"], namespaceMetadata: {labels: {test: "@"}}`)
	s.ready(theTenant + "-other")
	owner.awaitAccess("a", true)
	for _, user := range []string{"@-olivia", "@-val"} {
		seen := s.tenure("tenant describe --as "+user) + s.tenure("namespace list --as "+user) + s.tenure("tenant describe -o yaml --as "+user)
		s.contains(seen, "User @-val: view", "- a.io", "hub: pods 0/4", "@-a  ", "Blueprints offered\n  @")
		if leaks(seen) || strings.Contains(seen, "other") || strings.Contains(seen, "hidden") || strings.Contains(seen, "theirs") {
			t.Error(seen)
		}
	}
	owner.kubectl("", "get tenants.tenure.dev/@ blueprints/@")
	for _, command := range []string{
		"get tenants.tenure.dev", "get tenants.tenure.dev @-other", "get blueprints", "get blueprints @-hidden", "get tenantclasses @",
	} {
		_, err := owner.tryKubectl("", command)
		s.fails(err, "Forbidden")
	}
	_, err := s.tryTenure("tenant describe @-other --as @-olivia")
	s.fails(err, "you own no tenant @-other")

	viewer := s.as("@-val")
	viewer.kubectl("", "get pods -n @-a")
	viewer.awaitAccess("a", false)
	s.fails(viewer.tryDelete("namespaces @-a"), "forbidden")
	s.fails(viewer.tryCreate(namespaceIn("@", "@-mine", "")), "cannot create resource")
	s.fails(owner.tryCreate(strings.Replace(namespaceIn("@", "@-mine", ""), "labels:", "annotations: {tenure.dev/reserve: pods=4}, labels:", 1)),
		"annotation tenure.dev/reserve")

	// Neither is shown once it spells out a Secret.
	s.apply(blueprint("@", resources("id: s, template: "+secret("s", "stringData: {k: SECRET}"))))
	s.patch(theTenant, "{spec: {"+objects(secret("own", "stringData: {k: SECRET}"))+"}}")
	s.until("they are hidden", func() bool {
		seen, _ := viewer.tryKubectl("", "get tenants.tenure.dev/@ blueprints/@ -o yaml")
		return !leaks(seen)
	})
	_, err = s.tryTenure("tenant describe --as @-val")
	s.fails(err, "holds a Secret")
}
