package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/marks"
)

func TestBindingCannotCarryAnnotationsPastTheGuardOrALock(t *testing.T) {
	s := shared(t, "a")
	s.await("serviceaccounts @-a/default", "metadata.name", "default")
	s.place(objects(pod))
	s.create(in("a", strings.Replace(pod, "name: p", "name: own", 1)))
	s.lock("apiVersion: v1, kind: Pod"+inScene, `immutable: ['metadata.annotations.frozen']`)
	alice := s.as("@-alice")
	pods := kubernetes.NewForConfigOrDie(alice.config).CoreV1()
	bind := func(name, key string) []error {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: name}, Target: corev1.ObjectReference{Kind: "Node", Name: "n"}}
		if key != "" {
			binding.Annotations = map[string]string{key: "2099-01-01T00:00:00Z"}
		}
		options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		return []error{
			pods.Pods(s.expand("@-a")).Bind(t.Context(), binding, options),
			pods.RESTClient().Post().Namespace(s.expand("@-a")).Resource("bindings").Param("dryRun", metav1.DryRunAll).Body(binding).Do(t.Context()).Error(),
		}
	}
	for _, c := range [][3]string{{"p", "tenure.dev/unlocked-until", "forbidden"}, {"p", "other", "managed by"}, {"own", "frozen", "FieldLock/@"}} {
		for _, err := range bind(c[0], c[1]) {
			s.fails(err, c[2])
		}
	}
	s.must(errors.Join(slices.Concat(bind("p", ""), bind("own", "other"))...))
}

func TestIgnoreInsideAListLeavesTheManagerEntryGuarded(t *testing.T) {
	s := shared(t, "a")
	const web = "deployments.apps @-a/web"
	s.place(`policy: {ignore: ["spec.template.spec.containers[name=app].image"]}`, objects(deployment("web", "replicas: 0", "image: app, args: [a]")))
	alice := s.as("@-alice")
	alice.patch(web, `[{op: replace, path: /spec/template/spec/containers/0/image, value: mine}]`)
	entry := slices.IndexFunc(s.find(web).GetManagedFields(), marks.IsEntry)
	s.refused(alice.tryPatch(web,
		fmt.Sprintf(`[{op: remove, path: '/metadata/managedFields/%d/fieldsV1/f:spec/f:template/f:spec/f:containers/k:{"name":"app"}/f:args'}]`, entry)))
}

func TestFieldsGuardsALongList(t *testing.T) {
	s := shared(t, "a")
	const web, env = "deployments.apps @-a/web", "/spec/template/spec/containers/0/env/"
	var entries []string
	for i := range 200 {
		entries = append(entries, fmt.Sprintf("{name: E%d, value: v}", i))
	}
	s.place("policy: {protect: Fields}", objects(deployment("web", "replicas: 0", "image: app, env: ["+strings.Join(entries, ", ")+"]")))
	alice := s.as("@-alice")
	alice.patch(web, `[{op: add, path: `+env+`-, value: {name: MINE, value: v}}]`)
	alice.patch(web, `{metadata: {labels: {mine: v}}}`)
	s.refused(alice.tryPatch(web, `[{op: replace, path: `+env+`199/value, value: mine}]`))
	s.refused(alice.tryPatch(web, `[{op: remove, path: `+env+`7}]`))
	s.refused(alice.tryPatch(web, `[{op: add, path: `+env+`-, value: {name: E7, value: shadow}}]`))
	s.fails(alice.tryPatch(web, `{metadata: {annotations: {tenure.dev/declared: null}}}`), "forbidden")
}

func TestLockedNamespaceCanFinishBeingDeleted(t *testing.T) {
	s := shared(t, "a")
	s.lock(`apiVersion: v1, kind: Namespace, objectSelector: {matchLabels: {test: "@"}}`, "mutableOnly: []")
	s.remove("namespaces @-a")
}

func TestOwnersUsualToolsWork(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia)
	owner.ownNamespace("gone")
	owner.kubectl("", "delete namespace @-gone --timeout "+patience.String())

	// This is the request of helm install --create-namespace. It is sent for each release.
	const byHelm = `{apiVersion: v1, kind: Namespace, metadata: {name: "@-app", labels: {name: "@-app"}}}`
	if s.serverAtLeast(36) {
		owner.create(byHelm)
	} else {
		owner.create(namespaceIn("@", "@-app", `name: "@-app"`))
	}
	owner.awaitAccess("app", true)
	owner.awaitRefusal(byHelm, "already exists")
	s.fails(owner.tryCreate(namespaceIn("other", "@-app", "")), "not an owner of the tenant other")
	s.fails(owner.tryCreate(namespaceIn("@", "@-app", "pod-security.kubernetes.io/enforce: privileged")), "allowedNamespaceLabels")
	s.fails(owner.tryCreate(namespaceIn("@", "@-other", "name: kube-system")), "name")
}

func TestAdminWhoIsNeverExemptLosesOnlyTheOverride(t *testing.T) {
	s := shared(t)
	s.declareTenant(olivia)
	s.as("gitops", "system:masters").create(`{apiVersion: v1, kind: Namespace, metadata: {name: "any-@", labels: {any: thing}}}`)
	s.expect("namespaces any-@", tenantLabel, "")
}

func TestTenuresOwnDryRunPassesOnScaleToo(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(deployment("web", "replicas: 0", "image: app")))
	alice := s.as("@-alice")
	scale := func(options ...client.SubResourcePatchOption) error {
		return alice.client.SubResource("scale").Patch(t.Context(), s.stub("deployments.apps @-a/web"), s.rawPatch(`{spec: {replicas: 2}}`), options...)
	}
	s.must(scale(client.DryRunAll, client.FieldOwner("tenure")))
	s.refused(scale(client.DryRunAll))
	s.refused(scale(client.FieldOwner("tenure")))
}

func TestWhatIsInUseOutlastsADeletionWhileTenureIsStopped(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	tenure := s.startTenure()
	s.apply(blueprint("@", resources(`id: c, template: `+configMap("c", ""))))
	s.await(theBlueprint, "metadata.finalizers", `["tenure.dev/objects"]`)
	s.until("the policy is there", func() bool { return strings.Count(s.guardPolicies(), "tenure-cluster-versions") == 2 })
	s.must(stopCleanly(tenure))
	s.apply(clusterVersion("v1.37.2"))
	s.apply(virtualCluster(""))
	s.until("it is refused", func() bool {
		return strings.Contains(fmt.Sprint(s.tryDelete("clusterversions.tenure.dev @", client.DryRunAll)), "may be in use")
	})
	s.remove(theVirtualCluster)

	// Its count of users is still 0.
	s.apply(topology("@", ""))
	s.must(s.tryDelete(theBlueprint))
	s.startTenure()
	s.ready(theTopology)
	s.remove(theTopology)
	s.awaitGone(theBlueprint)
}

func TestEventsOfClusterScopedOwnersStayOutOfDefault(t *testing.T) {
	s := shared(t)
	s.declareTenant(olivia, `namespaces: ["@-a"]`)
	s.until("there is an Event", func() bool {
		return strings.Contains(s.kubectl("", "events -n tenure-system --for tenant/@"), "Created")
	})
	if events := s.kubectl("", "get events -n default -o yaml"); strings.Contains(events, "apiVersion: tenure.dev") {
		t.Error(events)
	}
}

func TestTenantTablesKeepOddTextApart(t *testing.T) {
	s := shared(t)
	const odd = `@ "o;d/d"`
	s.apply(tenant("@", `owners: [{kind: User, name: '`+odd+`'}, {kind: Group, name: "@-team"}]`,
		`namespaceMetadata: {labels: {fixed: x}}`, `allowedNamespaceLabels: ["team*"]`))
	s.ready(theTenant)
	owner := s.as(odd, s.id+"-team")
	owner.create(namespaceIn("@", "@-a", "team-size: small"))
	s.fails(owner.tryCreate(namespaceIn("@", "@-b", "tea: green")), "the label tea")
	if s.serverAtLeast(36) {
		owner.create(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-plain"}}`)
		s.expect("namespaces @-plain", tenantLabel, "@")
	}
}
