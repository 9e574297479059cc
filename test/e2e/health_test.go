package e2e

import (
	"fmt"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

const (
	gadgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.@.example.com}, spec: {group: "@.example.com",
  scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
	gadget    = `{apiVersion: "@.example.com/v1", kind: Gadget, metadata: {name: g, namespace: "@-a"}}`
	theGadget = "gadgets.@.example.com @-a/g"
)

func TestReadyWaitsForHealthOnlyWhenAsked(t *testing.T) {
	s := withoutControllers(t)
	web := objects(deployment("web", "", "image: one"), configMap("c", "k: v"))
	if status := s.place(web); status.Summary.Healthy != 1 || isTrue(status, v1alpha1.ConditionHealthy) {
		t.Errorf("the status is %+v", status)
	}
	s.contains(s.tenure("status placement/@"), "not healthy: 1 of 2", "Deployment @-a/web")
	_, err := s.tryTenure("status placement/@ --wait --healthy --timeout 1s")
	s.fails(err, "is not Healthy after 1s")

	s.declare(web, "policy: {readiness: Healthy}")
	s.awaitMessage(thePlacement, "Deployment @-a/web")
	s.makeHealthy("@-a/web")
	s.tenure("status placement/@ --wait --healthy")
	s.must(s.tryPatchPart("deployments.apps @-a/web", "status",
		`{status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}}`))
	s.contains(s.problem(v1alpha1.ReasonUnhealthy).Message, "deadline")
	if status := s.place(web); isTrue(status, v1alpha1.ConditionHealthy) {
		t.Errorf("the status is %+v", status)
	}
}

func TestHealthOfOtherKinds(t *testing.T) {
	s := shared(t, "a")
	policy := func(ready string) string {
		return fmt.Sprintf(`policy: {readiness: Healthy,
  health: [{apiVersion: "@.example.com/v1", kind: Gadget, ready: %q, failed: "status.phase == 'Lost'"}]}`, ready)
	}
	s.declare(onHub, objects(gadgets, gadget), policy("status.phase == 'Up'"))
	s.awaitMessage(thePlacement, "Gadget @-a/g")
	s.must(s.tryPatchPart(theGadget, "status", "{status: {phase: Up}}"))
	s.ready(thePlacement)
	s.must(s.tryPatchPart(theGadget, "status", "{status: {phase: Lost}}"))
	s.problem(v1alpha1.ReasonUnhealthy)
	s.declare(onHub, objects(gadgets, gadget), policy("status.phase =="))
	s.contains(s.problem(invalid).Message, "policy.health")
}

func TestOwnersWaitForThoseTheyDependOn(t *testing.T) {
	hub := withoutControllers(t)
	east, west := hub.addMember("east"), hub.addMember("west")
	const (
		dependent = thePlacement + "-app"
		web       = "deployments.apps @-a/web"
		needs     = `dependsOn: [{kind: Placement, name: "@"}]`
	)
	chart := release(hub.serveCharts(hub.newChart("1.0.0", "settings.yaml", yamlConfigMap("settings", "k: v"))).URL, "1.0.0")
	held := `{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "@-a", finalizers: [example.com/hold]}}`
	hub.apply(placement("@-app", allMembersOnly, needs, chart, objects(held)))
	const waits = v1alpha1.ReasonDependencyNotReady
	hub.contains(hub.problemsOf(dependent, waits, waits)[0].Message, "Placement/@", "not placed")

	operator := objects(in("a", deployment("web", "", "image: one")))
	hub.place(allMembersOnly, operator)
	east.makeHealthy("@-a/web")
	east.await(settings, "data.k", "v")
	if problem := hub.problemsOf(dependent, waits)[0]; problem.Cluster != "west" {
		t.Errorf("the problem is %+v", problem)
	}
	west.expectAbsent(settings)
	west.expectAbsent("configmaps @-a/c")
	west.makeHealthy("@-a/web")
	hub.ready(dependent)

	hub.declare(allMembersOnly, operator, `dependsOn: [{kind: Placement, name: "@-app"}]`)
	hub.awaitMessage(thePlacement, "cycle")
	hub.place(allMembersOnly, operator)

	hub.must(hub.tryDelete(thePlacement))
	hub.awaitMessage(thePlacement, "Placement/@-app, which depends on it")
	hub.must(hub.tryDelete(dependent))
	hub.awaitMessage(dependent, "ConfigMap @-a/c to go")
	east.patch("configmaps @-a/c", "{metadata: {finalizers: null}}")
	east.awaitGone(web)
	west.expect(web, "metadata.name", "web")
	west.patch("configmaps @-a/c", "{metadata: {finalizers: null}}")
	hub.awaitGone(thePlacement)
	west.expectAbsent(web)
}

const allMembersOnly = "targets: {clusters: {selector: {}}}"

func TestOperatorOutlivesItsCustomResources(t *testing.T) {
	s := shared(t, "a")
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: operator}}`
	s.place(onHub, objects(gadgets, gadget, in("a", role), in("a", deployment("operator", "", "image: one"))), "policy: {protect: None}")
	s.patch(theGadget, "{metadata: {finalizers: [example.com/clean-up]}}")
	operator := s.sameObjects("deployments.apps @-a/operator", "roles.rbac.authorization.k8s.io @-a/operator")
	s.must(s.tryDelete(thePlacement))
	s.awaitMessage(thePlacement, "Gadget @-a/g to go")
	operator()
	s.patch(theGadget, "{metadata: {finalizers: null}}")
	s.awaitGone(thePlacement)
	s.expectAbsent("deployments.apps @-a/operator")
}

func TestInjectorsAndOwnAccountsMayWrite(t *testing.T) {
	s := shared(t, "a")
	const (
		hooks  = "validatingwebhookconfigurations.admissionregistration.k8s.io @"
		bundle = "webhooks[name=a.example.com].clientConfig.caBundle"
	)
	s.place(onHub, "policy: {exempt: [{kind: OwnServiceAccounts}]}", objects(in("a", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}"),
		in("a", configMap("c", "k: v")), `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: "@", annotations: {cert-manager.io/inject-ca-from: a/b}},
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: a, name: b}}}]}`))
	s.kubectl("", "create clusterrole @ --verb patch --resource configmaps,validatingwebhookconfigurations")
	s.kubectl("", `create clusterrolebinding @ --clusterrole @ --user @-injector --serviceaccount @-a:own --serviceaccount @-a:other`)
	s.eventually(func() error {
		return s.as("@-injector").tryPatch(hooks, `[{op: add, path: /webhooks/0/clientConfig/caBundle, value: Y2E=}]`)
	})
	s.refused(s.as("@-injector").tryPatch(hooks, `[{op: add, path: /webhooks/0/failurePolicy, value: Ignore}]`))
	s.refused(s.as("system:serviceaccount:@-a:other").tryPatch("configmaps @-a/c", "{data: {k: w}}"))
	s.must(s.as("system:serviceaccount:@-a:own").tryPatch("configmaps @-a/c", "{data: {k: w}}"))
	s.recheck()
	s.expect(hooks, bundle, "Y2E=")
}
