package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	theOwnPlacement = "tenantplacements.tenure.dev @-a/shared"
	wholeTenant     = "targets: {namespaces: {selector: {}}}"
)

// deployer makes the account @-a/deployer an admin of some namespaces.
func (s *scene) deployer(namespaces ...string) {
	s.Helper()
	s.awaitAccess("a", true)
	s.apply(in("a", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}`))
	for _, namespace := range namespaces {
		s.awaitAccess(namespace, true)
		s.create(in(namespace, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: deployer},
   roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, namespace: "@-a", name: deployer}]}`))
	}
}

func ownPlacement(name string, fields ...string) string {
	return in("a", `{apiVersion: tenure.dev/v1alpha1, kind: TenantPlacement, metadata: {name: `+
		name+`}, spec: {serviceAccountName: deployer, `+strings.Join(fields, ", ")+`}}`)
}

// declareOwn retries, as the role admin gains TenantPlacements a moment after Tenure starts.
func (s *scene) declareOwn(fields ...string) {
	s.Helper()
	s.eventually(func() error { return s.tryApply(ownPlacement("shared", fields...)) })
}

func TestTenantPlacementActsAsItsAccountAndIsGuardedEvenFromIt(t *testing.T) {
	s := shared(t, "outside")
	owner := s.declareTenant(olivia, `namespaces: ["@-a", "@-b"]`)
	owner.deployer("a", "b")
	s.deployer("outside")
	owner.create(in("a", secret("s", "stringData: {k: SECRET}")))
	const copied = `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`
	owner.declareOwn(wholeTenant, copied, objects(configMap("c", `k: "$[[ target.tenant.name ]]"`)))
	owner.ready(theOwnPlacement)
	s.expect("secrets @-b/s", "data.k", "SECRET64")
	s.expect("configmaps @-b/c", "data.k", "@")
	s.expectAbsent("secrets @-outside/s")
	for _, request := range s.requests(func(r harness.Request) bool {
		return r.ObjectRef.Resource == "secrets" || r.ObjectRef.Resource == "configmaps"
	}) {
		if request.ImpersonatedUser.Username != s.expand("system:serviceaccount:@-a:deployer") {
			t.Errorf("with Tenure's own rights: %s %s", request.Verb, request.RequestURI)
		}
	}

	config := rest.AnonymousClientConfig(s.config)
	config.BearerToken = owner.kubectl("", "create token deployer -n @-a")
	account := (&scene{T: t, id: s.id, cluster: s.cluster}).connect(config)
	for _, user := range []*scene{owner, account} {
		s.fails(user.tryPatch("secrets @-b/s", `{stringData: {k: mine}}`), "managed by TenantPlacement/@-a/shared")
		s.fails(user.tryDelete("configmaps @-b/c"), "managed by TenantPlacement/@-a/shared")
	}
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{UserName: s.expand("system:serviceaccount:@-a:deployer"),
		Extra: map[string][]string{"tenure.dev/owner": {s.value("secrets @-b/s", ownerLabel)}}}
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets(s.expand("@-b")).Get(t.Context(), "s", metav1.GetOptions{})
	s.fails(err, "cannot impersonate resource", "userextras")

	s.patch("configmaps @-b/c", `{data: {k: edited}}`)
	s.await("configmaps @-b/c", "data.k", "@")

	kept := s.sameObjects("secrets @-b/s")
	owner.apply(ownPlacement("renamed", wholeTenant, copied, "replaces: [shared]"))
	owner.remove(theOwnPlacement)
	kept()
	s.expect("secrets @-b/s", ownerRef, "TenantPlacement/@-a/renamed")
	s.expectAbsent("configmaps @-b/c")
}

func TestTenantPlacementGainsNoRights(t *testing.T) {
	s := shared(t)
	gainsNoRights(s, s)
}

// gainsNoRights writes TenantPlacements on the hub for one cluster, which may be the hub too.
func gainsNoRights(hub, s *scene) {
	both, there := "clusters: {names: [hub, "+s.cluster.Name+"]}", "clusters: {names: ["+s.cluster.Name+"]}"
	hub.apply(tenant("@-other", both, `namespaces: ["@-theirs"]`))
	owner := hub.declareTenant(olivia, both, `namespaces: ["@-a", "@-closed"]`)
	hub.ready(theTenant + "-other")
	for _, cluster := range slices.Compact([]*scene{hub, s}) {
		cluster.as("@-olivia").deployer("a")
		// Even an account that RBAC lets into another tenant stays out of it.
		cluster.deployer("theirs")
		for _, namespace := range []string{"theirs", "closed"} {
			cluster.create(in(namespace, configMap("private", "k: SECRET")))
		}
	}
	s.patch("namespaces @-closed", `{metadata: {annotations: {private: SECRET}}}`)
	declare := func(spec string) {
		if !strings.Contains(spec, "targets: {") {
			spec += ", targets: {}"
		}
		owner.declareOwn(strings.Replace(spec, "targets: {", "targets: {"+there+", ", 1))
	}
	const closed = `targets: {namespaces: {names: ["@-closed"]}}, `
	for _, spec := range []string{
		objects(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "@-mine"}}`),
		objects(in("theirs", configMap("private", "k: v"))) + ", policy: {takeover: Always}",
		`targets: {namespaces: {names: ["@-theirs"]}}, ` + objects(configMap("private", "k: v")),
		`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-theirs", name: private}], targets: {namespaces: {names: ["@-a"]}}`,
		`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-closed", selector: {}}], targets: {namespaces: {names: ["@-a"]}}`,
		`copy: [{apiVersion: v1, kind: Namespace, name: "@-theirs", as: "@-copy"}]`,
		closed + objects(configMap("private", "k: v")) + ", policy: {mode: Report}",
		closed + objects(configMap("absent", "k: v")) + ", policy: {mode: Report}",
		objects(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: up},
   roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: friend}]}`),
	} {
		declare(spec)
		if problem := owner.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)[0]; problem.ObservedGeneration != nil || len(problem.Diffs) > 0 {
			s.Errorf("%s: the problem tells of the object: %+v", spec, problem)
		}
	}
	declare(closed + objects(configMap("private", `k: "$[[ target.namespace.labels[target.namespace.annotations.private] ]]"`)))
	owner.problemsOf(theOwnPlacement, v1alpha1.ReasonInvalid)
	s.expectAbsent("clusterroles @-mine")
	s.expectAbsent("rolebindings @-a/up")
	s.expectAbsent("configmaps @-a/private")
	if requests := s.requests(func(r harness.Request) bool {
		return r.ObjectRef.Namespace == s.id+"-theirs" && r.ObjectRef.Resource == "configmaps"
	}); len(requests) > 0 {
		s.Errorf("in the other tenant: %+v", requests)
	}
}

func TestTenantPlacementNeedsATenantAndAnAuthorWhoMayImpersonate(t *testing.T) {
	s := shared(t, "a")
	s.kubectl("", "create role writer -n @-a --resource tenantplacements --verb create,patch,get")
	s.kubectl("", "create rolebinding writer -n @-a --role writer --user @-writer")
	s.deployer("a")
	writer := s.as("@-writer")
	writer.awaitRefusal(ownPlacement("shared"), "you may not impersonate deployer")
	s.as("@-alice").declareOwn(objects(configMap("c", "k: v")))
	s.fails(writer.tryPatch(theOwnPlacement, `{spec: {suspend: true}}`), "you may not impersonate")
	s.contains(s.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)[0].Message, "belongs to no Tenant")
	s.expectAbsent("configmaps @-a/c")
	s.declareTenant(`namespaces: ["@-a"]`)
	s.await("configmaps @-a/c", "data.k", "v")
}

func TestTenantPlacementReleasesWhatItMayNoLongerDelete(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-a", "@-revoked"]`)
	owner.ownNamespace("moved")
	owner.deployer("a", "revoked", "moved")
	owner.declareOwn(wholeTenant, objects(configMap("c", "k: v")))
	owner.ready(theOwnPlacement)
	defer s.sameObjects("configmaps @-revoked/c", "configmaps @-moved/c")()
	s.patch("namespaces @-moved", `{metadata: {labels: {tenure.dev/tenant: null}}}`)
	s.await("configmaps @-moved/c", ownerLabel, "")
	owner.remove("rolebindings @-revoked/deployer")
	s.as("system:serviceaccount:@-a:deployer").awaitAccess("revoked", false)
	owner.remove(theOwnPlacement)
	s.expect("configmaps @-revoked/c", ownerLabel, "")
	s.expectAbsent("configmaps @-a/c")
}

func TestSuspendedTenantPlacementDoesNotHoldItsNamespace(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-b"]`)
	owner.ownNamespace("a")
	owner.deployer("a", "b")
	owner.declareOwn(wholeTenant, objects(configMap("c", "k: v")))
	owner.ready(theOwnPlacement)
	owner.patch(theOwnPlacement, `{spec: {suspend: true}}`)
	s.must(owner.tryDelete("namespaces @-a"))
	s.awaitGone(theOwnPlacement)
	s.expect("configmaps @-b/c", ownerLabel, "")
}

func TestWaitingOutlastsAStallThatATenantEnds(t *testing.T) {
	s := private(t)
	s.namespaces("a")
	first := s.startTenure()
	s.deployer("a")
	s.as("@-alice").declareOwn(objects(configMap("c", "k: v")))
	s.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)
	_, err := s.tryTenure("status --wait")
	s.fails(err, "is stalled", "belongs to no Tenant")

	s.must(stopCleanly(first))
	s.apply(tenant("@", `namespaces: ["@-a"]`))
	_, err = s.tryTenure("status --wait --timeout 1s")
	s.fails(err, "exit status 1", "tenant/@ is not Ready after 1s", "; tenantplacement/shared is stalled")
	waiting, err := harness.Start(t.Context(), "synced", harness.Binary("tenure"), "status", "--wait", "--kubeconfig", s.cluster.Kubeconfig())
	s.must(err)
	second := s.startTenure()
	s.awaitExit(waiting)
	if waiting.Stop() != 0 {
		t.Errorf("the wait failed: %s", waiting.Output())
	}

	// A stall that the Tenant does not end is reported without the timeout, which here is longer than the tests'.
	s.as("@-alice").declareOwn(objects(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-mine"}}`))
	s.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)
	waiting, err = harness.Start(t.Context(), "synced", harness.Binary("tenure"), "status", "--wait", "--kubeconfig", s.cluster.Kubeconfig())
	s.must(err)
	s.awaitExit(waiting)
	s.contains(waiting.Output(), "tenantplacement/shared is stalled")

	// A stall of another reason does not wait for a Tenant at all.
	s.as("@-alice").declareOwn(objects(configMap("c", `k: "$[[ target.namespace.labels.absent ]]"`)))
	s.problemsOf(theOwnPlacement, v1alpha1.ReasonInvalid)
	s.must(stopCleanly(second))
	s.apply(tenant("@-new"))
	_, err = s.tryTenure("status --wait --timeout 30s")
	if s.fails(err, "tenantplacement/shared is stalled"); strings.Contains(fmt.Sprint(err), "after 30s") {
		t.Errorf("it waited: %v", err)
	}
}
