package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

const (
	theTenant   = "tenants.tenure.dev @"
	tenantLabel = `metadata.labels["tenure.dev/tenant"]`
	olivia      = `owners: [{kind: User, name: "@-olivia"}]`
	denyAll     = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress]}}`
)

func tenant(name string, fields ...string) string {
	return fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: Tenant, metadata: {name: "%s", labels: {test: "@"}}, spec: {%s}}`,
		name, strings.Join(fields, ", "))
}

// declareTenant applies the test's Tenant, waits for Ready and returns its owner.
func (s *scene) declareTenant(fields ...string) *scene {
	s.Helper()
	s.apply(tenant("@", fields...))
	s.ready(theTenant)
	return s.as("@-olivia")
}

func namespaceIn(tenant, name, moreLabels string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: "%s", labels: {tenure.dev/tenant: "%s", %s}}}`, name, tenant, moreLabels)
}

// awaitRefusal is for rules that reach the API server a moment after a change. The attempt must be a dry run.
func (s *scene) awaitRefusal(manifest, cause string) {
	s.Helper()
	s.eventually(func() error {
		err := s.client.Create(s.Context(), s.parse(manifest)[0], client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), s.expand(cause)) {
			return fmt.Errorf("%s: got %w, want %q", manifest, err, cause)
		}
		return nil
	})
}

func (s *scene) awaitAccess(namespace string, want bool) {
	s.Helper()
	s.eventually(func() error {
		if err := s.client.Create(s.Context(), s.parse(in(namespace, configMap("try", "")))[0], client.DryRunAll); (err == nil) != want {
			return fmt.Errorf("writing in %s: %w", namespace, err)
		}
		return nil
	})
}

// ownNamespace has an owner make @-NAME, and waits for their roles in it.
func (s *scene) ownNamespace(name string) {
	s.Helper()
	s.eventually(func() error { return s.tryCreate(namespaceIn("@", "@-"+name, "")) })
	s.awaitAccess(name, true)
}

func TestOwnerServesThemselvesAndCannotTouchTheBaseline(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-app"]`, `allowedNamespaceLabels: ["app.example.com/*", team]`,
		"namespaceMetadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}",
		objects(denyAll, configMap("info", `tenant: "$[[ target.tenant.name ]]/$[[ target.tenant.labels.test ]]"`)))
	owner.ownNamespace("one")
	s.contains(s.tenure("namespace create @-two --tenant @ --label team=web --as @-olivia"), "created")
	owner.kubectl("---\n"+namespaceIn("@", "@-three", "app.example.com/x: z"), "apply -f -")
	for _, name := range []string{"app", "one", "two", "three"} {
		owner.awaitAccess(name, true)
		s.expect("configmaps @-"+name+"/info", "data.tenant", "@/@")
		s.expect("namespaces @-"+name, `metadata.labels["pod-security.kubernetes.io/enforce"]`, "baseline")
	}
	s.await(theTenant, "status.namespaces", `[{"cluster":"hub","count":4,"names":["@-app","@-one","@-three","@-two"]}]`)
	s.fails(owner.tryPatch("networkpolicies @-one/deny", `{spec: {ingress: [{}]}}`), "managed by Tenant/@")
	s.fails(owner.tryDelete("rolebindings @-one/tenure:owner:admin"), "managed by Tenant/@")
	owner.patch("namespaces @-one", `{metadata: {labels: {team: db}}}`)
	s.must(owner.tryDelete("namespaces @-one"))
	s.await(theTenant, "status.namespaceCount", "3")
	s.awaitGone("namespaces @-one")
	s.ready(theTenant)
}

func TestPlainNamespaceCreation(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia)
	const plain = `{apiVersion: v1, kind: Namespace, metadata: {name: "@-plain"}}`
	if s.serverAtLeast(36) {
		s.eventually(func() error { return owner.tryCreate(plain) })
		s.expect("namespaces @-plain", tenantLabel, "@")
		s.apply(tenant("@-second", olivia))
	}
	owner.awaitRefusal(strings.Replace(plain, "plain", "which", 1), "tenure namespace create @-which --tenant")
}

func TestPeopleWhoOwnNoTenantNoticeNothing(t *testing.T) {
	s := shared(t)
	s.declareTenant(olivia, `namespaces: ["@-app"]`)
	s.kubectl("", "create clusterrole @ --resource namespaces --verb create,get,patch")
	s.kubectl("", "create clusterrolebinding @ --clusterrole @ --user @-robot")
	robot := s.as("@-robot")
	s.eventually(func() error {
		return robot.tryCreate(`{apiVersion: v1, kind: Namespace, metadata: {name: "any-@", labels: {any: thing}}}`)
	})
	s.expect("namespaces any-@", "metadata.labels", `{"any":"thing","kubernetes.io/metadata.name":"any-@"}`)
	robot.patch("namespaces @-app", `{metadata: {labels: {any: thing}}}`)
}

func TestOwnerCannotClaimNamesOrLabels(t *testing.T) {
	s := shared(t, "unowned")
	s.apply(tenant("@-x", `namespaces: ["@-x-app", "@-declared"]`, `clusters: {names: [hub]}`))
	s.apply(tenant("@-free", olivia, `namespacePrefix: ""`, `allowedNamespaceLabels: ["*"]`))
	owner := s.declareTenant(olivia, `allowedNamespaceLabels: [team, fixed]`,
		"namespaceMetadata: {labels: {fixed: x, pod-security.kubernetes.io/enforce: baseline}}")
	s.ready(theTenant + "-x")
	owner.ownNamespace("mine")
	for manifest, cause := range map[string]string{
		namespaceIn("@-x", "@-x-new", ""):                                                 "not an owner of the tenant @-x",
		namespaceIn("@", "other-@", ""):                                                   "start with @-",
		namespaceIn("@", "@-x-new", ""):                                                   "reserved for another tenant",
		namespaceIn("@", "@-declared", ""):                                                "reserved for another tenant",
		namespaceIn("@-free", "@-new", ""):                                                "reserved for another tenant",
		namespaceIn("@-free", "kube-@", ""):                                               "kube- or tenure-",
		namespaceIn("@-free", "tenure-@", ""):                                             "kube- or tenure-",
		namespaceIn("@", "@-new", `test: "@"`):                                            "the label test",
		namespaceIn("@", "@-new", "fixed: own"):                                           "the label fixed",
		namespaceIn("@-free", "free-@", "pod-security.kubernetes.io/enforce: privileged"): "the label pod-security",
		namespaceIn("@-free", "free-@", "tenure.dev/owner: x"):                            "the label tenure.dev/owner",
		strings.Replace(namespaceIn("@", "@-new", ""), "labels", "annotations: {scheduler.alpha.kubernetes.io/node-selector: a=b}, labels",
			1): "the annotation scheduler",
	} {
		owner.awaitRefusal(manifest, cause)
	}
	for _, foreign := range []string{"@-x-app", "@-unowned", "kube-system"} {
		s.fails(owner.tryPatch("namespaces "+foreign, `{metadata: {labels: {tenure.dev/tenant: "@"}}}`), "forbidden")
	}

	// An owner can pass their rights on, and an admin can be careless with subresources.
	owner.kubectl("", "create rolebinding friend -n @-mine --clusterrole tenure:namespace --user @-friend")
	s.kubectl("", "create role parts -n @-mine --resource namespaces/status,namespaces/finalize --verb patch,update")
	s.kubectl("", "create rolebinding parts -n @-mine --role parts --user @-friend --user @-olivia")
	s.place(`targets: {namespaces: {selector: {matchLabels: {lure: "@"}}}}`, objects(secret("s", "stringData: {k: SECRET}")))
	defer s.untouched("namespaces @-mine")()
	for _, user := range []*scene{owner, s.as("@-friend")} {
		for _, labels := range []string{`tenure.dev/tenant: "@-x"`, "tenure.dev/tenant: null",
			"pod-security.kubernetes.io/enforce: null", "fixed: own", `lure: "@"`} {
			patch := `{metadata: {labels: {` + labels + `}}}`
			s.fails(user.tryPatch("namespaces @-mine", patch), "do not let you set the label")
			s.fails(user.tryPatchPart("namespaces @-mine", "status", patch), "do not let you set the label")
		}
		finalized := s.find("namespaces @-mine")
		finalized.SetLabels(nil)
		s.fails(user.client.SubResource("finalize").Update(t.Context(), finalized), "do not let you set the label")
	}
	s.expectAbsent("secrets @-mine/s")
}

func TestOwnerCannotGrantThemselvesARole(t *testing.T) {
	s := shared(t)
	s.declareTenant(`owners: [{kind: Group, name: "@-team"}]`, `namespaces: ["@-a"]`)
	owner := s.as("@-olivia", s.id+"-team")
	binding := func(role, subject string) string {
		return in("a", `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: more}, subjects: [`+
			subject+`], roleRef: {kind: ClusterRole, name: `+role+`}}`)
	}
	owner.awaitAccess("a", true)
	s.kubectl("", "create rolebinding friend -n @-a --clusterrole admin --user @-friend")
	s.as("@-friend").awaitRefusal(binding("admin", `{kind: Group, name: "@-team"}`), "nor have one bound")
	owner.awaitRefusal(binding("admin", `{kind: User, name: "@-olivia"}`), "cannot bind a role to themselves")
	owner.awaitRefusal(binding("admin", `{kind: Group, name: "system:authenticated"}`), "cannot bind a role to themselves")
	owner.awaitRefusal(binding("cluster-admin", `{kind: User, name: friend}`), "not currently held")
	s.fails(owner.tryPatch("rolebindings @-a/tenure:owner:admin", `[{op: add, path: /subjects/-, value: {kind: User, name: friend}}]`), "managed by Tenant/@")
	s.fails(owner.tryPatch(theTenant, `{spec: {ownerRoles: [cluster-admin]}}`), "forbidden")
	owner.deployer("a")
	owner.declareOwn(objects(binding("admin", `{kind: Group, name: "@-team"}`)))
	s.contains(s.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)[0].Message, "nor have one bound")
}

func TestMaxNamespacesHoldsInABurst(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, "maxNamespaces: 2")
	owner.ownNamespace("first")
	var burst sync.WaitGroup
	for i := range 4 {
		// The admin stands for requests that all pass admission before any is counted.
		burst.Go(func() { _ = s.tryCreate(namespaceIn("@", fmt.Sprint("@-", i), "")) })
	}
	burst.Wait()
	forbidden := v1alpha1.ReasonForbidden
	problems := s.problemsOf(theTenant, forbidden, forbidden, forbidden)
	s.contains(problems[0].Message, "beyond maxNamespaces")
	var bindings string
	s.until("the namespaces within the limit have their bindings", func() bool {
		bindings = s.kubectl("", "get rolebindings -A --field-selector metadata.name=tenure:owner:admin")
		return strings.Count(bindings, s.id+"-") >= 2
	})
	if strings.Count(bindings, s.id+"-") != 2 {
		t.Errorf("bindings:\n%s", bindings)
	}
	owner.awaitRefusal(namespaceIn("@", "@-more", ""), "maxNamespaces")
	for _, problem := range problems {
		s.must(owner.tryDelete("namespaces " + problem.Namespace))
	}
	s.ready(theTenant)
	s.must(owner.tryDelete("namespaces @-first"))
	owner.ownNamespace("more")
}

func TestOwnersGetRolesOnlyOnceTheBaselineIsInSync(t *testing.T) {
	s := shared(t)
	s.apply(tenant("@", olivia, `namespaces: ["@-a"]`, objects(configMap("c", `k: "$[[ target.namespace.labels.needed ]]"`))))
	s.problemsOf(theTenant, v1alpha1.ReasonInvalid)
	s.expectAbsent("rolebindings @-a/tenure:owner:admin")
	s.patch("namespaces @-a", `{metadata: {labels: {needed: x}}}`)
	s.as("@-olivia").awaitAccess("a", true)
}

func TestRemovedOrCordonedOwnersLoseAccessEvenWhileTheBaselineIsBroken(t *testing.T) {
	s := shared(t)
	const both = `owners: [{kind: User, name: "@-olivia"}, {kind: ServiceAccount, namespace: ci, name: "@"}]`
	owner, robot := s.declareTenant(both, `namespaces: ["@-a"]`), s.as("system:serviceaccount:ci:@")
	robot.ownNamespace("b")
	broken := objects(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "$[[ nope ]]"}}`) + ", policy: {maxRemovals: 0}"
	s.apply(tenant("@", olivia, broken))
	robot.awaitAccess("a", false)
	robot.awaitAccess("b", false)
	robot.awaitRefusal(namespaceIn("@", "@-c", ""), "cannot create resource")
	owner.awaitAccess("a", true)

	owner.patch("rolebindings @-a/tenure:owner:admin", `{metadata: {finalizers: [example.com/forever]}}`)
	s.apply(tenant("@", olivia, broken, "cordoned: true"))
	owner.awaitAccess("a", false)
	owner.awaitRefusal(namespaceIn("@", "@-c", ""), "cordoned")
	s.declareTenant(olivia, "cordoned: true")
	s.fails(owner.tryDelete("namespaces @-a"), "forbidden")
	owner.kubectl("", "get configmaps -n @-a")
	s.declareTenant(olivia).awaitAccess("a", true)
}

func TestBaselineCannotBeSquattedOn(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-a", "@-b", "@-c"]`)
	allowAll := strings.Replace(denyAll, "podSelector", "ingress: [{}], podSelector", 1)
	owner.awaitAccess("a", true)
	owner.create(in("a", allowAll))
	owner.patch("networkpolicies @-a/deny", `{metadata: {managedFields: [{}]}}`)
	owner.create(in("a", `{apiVersion: v1, kind: ConfigMap, metadata: {name: c, finalizers: [example.com/forever]}, immutable: true, data: {mine: x}}`))
	owner.create(in("b", strings.Replace(allowAll, "name: deny", "name: deny, finalizers: [example.com/forever]", 1)))
	s.must(owner.tryDelete("networkpolicies @-b/deny"))
	owner.deployer("c")
	owner.declareOwn(`targets: {namespaces: {names: ["@-c"]}}`, objects(allowAll), "policy: {protect: None}")
	s.ready(theOwnPlacement)
	s.fails(owner.tryPatch("networkpolicies @-c/deny", `{metadata: {annotations: {tenure.dev/owner-ref: Placement/other}}}`), "only Tenure may mark")

	s.declareTenant(olivia, objects(denyAll, configMap("c", "k: v")))
	for _, namespace := range []string{"a", "b", "c"} {
		s.expect("networkpolicies @-"+namespace+"/deny", "spec", `{"podSelector":{},"policyTypes":["Ingress"]}`)
		s.expect("networkpolicies @-"+namespace+"/deny", ownerRef, "Tenant/@")
		s.expect("configmaps @-"+namespace+"/c", "data", `{"k":"v"}`)
	}
	s.contains(s.problemsOf(theOwnPlacement, v1alpha1.ReasonOwnedByAnother)[0].Message, "Tenant/@")
}

func TestAdminMovesANamespaceInBetweenAndOut(t *testing.T) {
	s := shared(t, "moved")
	s.apply(tenant("@-other", `owners: [{kind: User, name: "@-oscar"}]`, objects(configMap("c", "k: other"))))
	owner, other := s.declareTenant(olivia, objects(configMap("c", "k: v"))), s.as("@-oscar")
	s.create(in("moved", configMap("data", "")))
	defer s.untouched("configmaps @-moved/data")()
	s.patch("namespaces @-moved", `{metadata: {labels: {tenure.dev/tenant: "@"}}}`)
	owner.awaitAccess("moved", true)
	s.patch("namespaces @-moved", `{metadata: {labels: {tenure.dev/tenant: "@-other"}}}`)
	owner.awaitAccess("moved", false)
	other.awaitAccess("moved", true)
	s.expect("configmaps @-moved/c", "data.k", "other")
	s.patch("namespaces @-moved", `{metadata: {labels: {tenure.dev/tenant: null}}}`)
	other.awaitAccess("moved", false)
	s.awaitGone("configmaps @-moved/c")
	s.await("namespaces @-moved", ownerLabel, "")
	s.expect("namespaces @-moved", tenantLabel, "")
}

func TestPlacementsTargetTenantsAndDeletingATenantLosesNoData(t *testing.T) {
	s := shared(t, "outside")
	owner := s.declareTenant(olivia, `namespaces: ["@-a", "@-b"]`, objects(configMap("baseline", "k: v")))
	s.place(`targets: {tenants: {selector: {matchLabels: {test: "@"}}}, namespaces: {names: ["@-a", "@-outside"]}}`,
		objects(configMap("c", `k: "$[[ target.tenant.labels.?plan.orValue('none') ]]"`)))
	s.expect(thePlacement, "status.summary.desired", "1")
	s.patch(theTenant, `{metadata: {labels: {plan: gold}}}`)
	s.await("configmaps @-a/c", "data.k", "gold")

	defer s.sameObjects("namespaces @-a", "namespaces @-b", "configmaps @-a/baseline", "configmaps @-a/c")()
	s.remove(theTenant)
	s.await("configmaps @-a/c", ownerLabel, "")
	s.expect("configmaps @-a/baseline", ownerLabel, "")
	s.expect("namespaces @-a", "metadata.deletionTimestamp", "")
	s.expectAbsent("clusterrolebindings tenure:tenant:@")
	if bindings := s.kubectl("", "get rolebindings -n @-a -o name"); bindings != "" {
		t.Errorf("left: %s", bindings)
	}
	owner.awaitAccess("a", false)
}

func TestBadTenants(t *testing.T) {
	s := shared(t)
	for spec, cause := range map[string]string{
		"owners: [{kind: User}]":                      "spec.owners[0].name",
		`owners: [{kind: User, name: ""}]`:            "spec.owners[0].name",
		"namespaces: [kube-system]":                   "cannot belong to a tenant",
		"namespaces: [a, b], maxNamespaces: 1":        "more entries than maxNamespaces",
		`allowedNamespaceLabels: ["tenure.dev/*"]`:    "can never set",
		"namespaceMetadata: {labels: {version: 1.5}}": "version",
	} {
		s.fails(s.tryApply(tenant("@", spec)), cause)
	}
	owner := s.declareTenant(olivia, `namespaces: ["@-a"]`, objects(configMap("c", "k: v")))
	left := s.untouched("namespaces @-a", "configmaps @-a/c", "rolebindings @-a/tenure:owner:admin")
	s.apply(tenant("@-second", `namespaces: ["@-a", "@-second-a"]`, "ownerRoles: [admni]", objects(configMap("c", "k: second"))))
	problems := s.problemsOf(theTenant+"-second", v1alpha1.ReasonOwnedByAnother, v1alpha1.ReasonInvalid)
	s.contains(problems[0].Message, "namespace @-a belongs to the tenant @.")
	s.contains(problems[1].Message, `ClusterRole "admni"`)
	left()
	s.remove("namespaces @-a")
	s.await("namespaces @-a", tenantLabel, "@")
	owner.awaitAccess("a", true)

	s.apply(namespaceIn("@", "tenure-@", ""))
	owner.ownNamespace("later")
	s.expectAbsent("rolebindings tenure-@/tenure:namespace")
	s.apply(tenant("@-third", `namespaces: ["@-third-a"]`, objects(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: ten}}}`)))
	s.problemsOf(theTenant+"-third", v1alpha1.ReasonInvalid)
}
