package e2e

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestKeyRenamedUnderStringDataLeavesOnlyTheNew(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(secret("s", "stringData: {old: SECRET}")))
	s.place(objects(secret("s", "stringData: {new: SECRET}")))
	s.expect("secrets @-a/s", "data", `{"new":"SECRET64"}`)
}

func TestKeyDroppedFromAnAdoptedObjectGoes(t *testing.T) {
	for _, command := range []string{"apply", "create", "apply --server-side"} {
		t.Run(command, func(t *testing.T) {
			s := shared(t, "a")
			s.kubectl("---\n"+in("a", configMap("c", "k: v, dropped: x, theirs: z")), command+" -f -")
			s.place(objects(configMap("c", "k: v, dropped: x")), "policy: {takeover: Always}")
			if managers := s.value("configmaps @-a/c", "metadata.managedFields"); strings.Count(managers, "f:dropped") != 1 {
				t.Errorf("the declared field is not Tenure's alone: %s", managers)
			}
			s.place(objects(configMap("c", "k: v")))
			s.expect("configmaps @-a/c", "data", `{"k":"v","theirs":"z"}`)
		})
	}
}

func TestBlockDroppedFromAnAdoptedObjectGoesWithItsDefaults(t *testing.T) {
	s := shared(t, "a")
	probed := deployment("web", "replicas: 0", "image: app, livenessProbe: {httpGet: {port: 80}}, env: [{name: A, value: a}, {name: B, value: b}]")
	s.create(in("a", probed))
	s.place(objects(probed), "policy: {takeover: Always}")
	s.place(objects(deployment("web", "replicas: 0", "image: app, env: [{name: B, value: b}]")))
	s.expect("deployments.apps @-a/web", "spec.template.spec.containers[name=app].livenessProbe", "")
	s.expect("deployments.apps @-a/web", "spec.template.spec.containers[name=app].env", `[{"name":"B","value":"b"}]`)
}

func TestAuthoritativePathHoldsOnlyWhatIsDeclared(t *testing.T) {
	s := shared(t, "a")
	const c = "configmaps @-a/c"
	s.create(in("a", configMap("c", "k: v, before: x")))
	policy := "policy: {takeover: Always, authoritative: [data]}"
	s.place(objects(configMap("c", "k: v, shared: x")), policy)
	s.expect(c, "data", `{"k":"v","shared":"x"}`)
	s.apply(in("a", configMap("c", "shared: x")), client.FieldOwner("other"))
	s.place(objects(configMap("c", "k: v")), policy)
	s.expect(c, "data", `{"k":"v"}`)
	s.patch(c, `{data: {later: x}, metadata: {labels: {outside: stays}}}`)
	s.await(c, "data", `{"k":"v"}`)
	s.expect(c, "metadata.labels.outside", "stays")
}

func TestAuthoritativeRemovesAnAllowAllRuleThatHidesFromManagedFields(t *testing.T) {
	s := shared(t, "a")
	const policy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress]}}`
	s.create(in("a", strings.Replace(policy, "podSelector", "ingress: [{}], podSelector", 1)))
	s.patch("networkpolicies @-a/deny", `{metadata: {managedFields: [{}]}}`)
	s.place(objects(policy), "policy: {takeover: Always, authoritative: [spec]}")
	s.expect("networkpolicies @-a/deny", "spec.ingress", "")
}

func TestOptionalNoneIsAnEnforcedAbsence(t *testing.T) {
	s := shared(t, "a")
	s.apply(widgets)
	s.patch("namespaces @-a", `{metadata: {labels: {zone: one}}}`)
	s.place(objects(widget(`size: "$[[ 1 + 2 ]]", zone: "$[[ target.namespace.labels.?zone ]]"`)), "policy: {protect: Fields}")
	s.expect(theWidget, "spec", `{"colour":"grey","size":3,"zone":"one"}`)
	s.apply(in("a", widget("zone: one")), client.FieldOwner("other"))
	s.patch("namespaces @-a", `{metadata: {labels: {zone: null}}}`)
	s.await(theWidget, "spec.zone", "")
	s.refused(s.as("@-alice").tryPatch(theWidget, `{spec: {zone: two}}`))
	s.patch(theWidget, `{spec: {zone: two}}`)
	s.await(theWidget, "spec.zone", "")
}

func TestFullCompareReportsAdditionsAndKeepsThem(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("c", "k: v")), "policy: {compare: Full}")
	s.patch("configmaps @-a/c", `{data: {k: edited, extra: x}, metadata: {labels: {free: x}}}`)
	s.await("configmaps @-a/c", "data", `{"extra":"x","k":"v"}`)
	s.expectDiffs(s.problem(v1alpha1.ReasonDrifted), "data.extra:->x")
}

func TestImmutableFieldsAreReportedAndRecreatedOnlyOnRequest(t *testing.T) {
	binding := `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x}, roleRef: {apiGroup: ` +
		`rbac.authorization.k8s.io, kind: ClusterRole, name: VALUE}}`
	for _, c := range []struct{ resource, manifest, field, path string }{
		{"rolebindings", binding, "roleRef", "roleRef.name"},
		{"configmaps", `{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, immutable: true, data: {k: VALUE}}`, "data", "data.k"},
		{"secrets", secret("x", "type: VALUE, stringData: {k: SECRET}"), "type", "type"},
	} {
		t.Run(c.resource, func(t *testing.T) {
			s := shared(t, "a")
			reference, changed := c.resource+" @-a/x", objects(strings.Replace(c.manifest, "VALUE", "edit", 1))
			s.place(objects(strings.Replace(c.manifest, "VALUE", "view", 1)))
			left := s.untouched(reference)
			s.declare(changed)
			s.contains(s.problem(v1alpha1.ReasonImmutable).Message, c.field, "onImmutable")
			left()
			s.place(changed, "policy: {onImmutable: Recreate}")
			s.expect(reference, c.path, "edit")
		})
	}
}

func TestRecreateKeepsTheOldObjectWhenTheNewIsInvalid(t *testing.T) {
	s := shared(t, "a")
	service := func(spec string) string {
		return objects(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {` + spec + `}}`)
	}
	s.place(service("ports: [{port: 80}]"), "policy: {onImmutable: Recreate}")
	defer s.untouched("services @-a/web")()
	for _, invalid := range []string{"selector: {app: x}", "ports: [{port: 80}], clusterIP: 192.0.2.1"} {
		s.declare(service(invalid), "policy: {onImmutable: Recreate}")
		s.problem(v1alpha1.ReasonInvalid)
	}
}

const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], ` +
	`resources: {requests: {storage: 1Gi}}}}`

func TestClaimIsNeverRecreatedAndByDefaultNeverDeleted(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(claim))
	defer s.sameObjects("persistentvolumeclaims @-a/data")()
	s.declare(objects(strings.Replace(claim, "ReadWriteOnce", "ReadWriteMany", 1)), "policy: {onImmutable: Recreate}")
	s.contains(s.problem(v1alpha1.ReasonImmutable).Message, "never recreates")
	s.remove(thePlacement)
	s.expect("persistentvolumeclaims @-a/data", "metadata.deletionTimestamp", "")
}

func TestOverridesGovernRemoval(t *testing.T) {
	s := shared(t, "handed-over", "watched", "plain")
	s.place(objects(configMap("c", "k: v")))
	defer s.sameObjects("configmaps @-handed-over/c")()
	watched := s.untouched("configmaps @-watched/c")
	s.place(objects(configMap("c", "k: v")), `overrides: [{namespaces: {names: ["@-watched"]}, policy: {mode: Report}},
   {namespaces: {names: ["@-handed-over"]}, object: {kind: configmap}, skip: true, policy: {onRemove: Release}}]`)
	s.expect("configmaps @-handed-over/c", ownerLabel, "")
	s.must(s.tryDelete(thePlacement))
	s.awaitGone("configmaps @-plain/c")
	s.contains(s.problem(v1alpha1.ReasonDiffers).Message, "no longer wanted")
	watched()
	s.patch(thePlacement, `{spec: {overrides: null}}`)
	s.awaitGone(thePlacement)
}

func TestRecreatedObjectStaysAdopted(t *testing.T) {
	s := shared(t, "a")
	s.create(in("a", secret("s", "type: one")))
	s.place(objects(secret("s", "type: two")), "policy: {takeover: Always, onImmutable: Recreate}")
	s.remove(thePlacement)
	s.expect("secrets @-a/s", "type", "two")
}

func TestServerDefaultDoesNotBlockAChange(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(deployment("web", "replicas: 0", "image: app")))
	defer s.sameObjects("deployments.apps @-a/web")()
	s.place(objects(deployment("web", "replicas: 0, strategy: {type: Recreate}", "image: app")))
	s.expect("deployments.apps @-a/web", "spec.strategy", `{"type":"Recreate"}`)
}

func TestOptionalNoneInAPatchIsEnforcedEvenWithoutAManager(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("c", "k: v, zone: base")), "policy: {protect: None, mode: Enforce}",
		`overrides: [{patch: [{op: replace, path: /data/zone, value: "$[[ optional.none() ]]"}]}]`)
	s.expect("configmaps @-a/c", "data", `{"k":"v"}`)
	s.patch(thePlacement, `{spec: {suspend: true}}`)
	s.ready(thePlacement)
	alice := s.as("@-alice")
	alice.patch("configmaps @-a/c", `{data: {zone: mine}}`)
	alice.patch("configmaps @-a/c", `[{op: test, path: /metadata/managedFields/1/manager, value: test}, {op: remove, path: /metadata/managedFields/1}]`)
	s.patch(thePlacement, `{spec: {suspend: false}}`)
	s.await("configmaps @-a/c", "data", `{"k":"v"}`)
}
