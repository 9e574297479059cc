package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

func TestPlacesIntoEverySelectedNamespaceWithOneRequestEach(t *testing.T) {
	s := shared(t, "a", "b")
	status := s.place(objects(configMap("settings",
		`home: "$[[ target.namespace.name ]].$[[ target.cluster.name ]]", plain: "${HOME} $(V) {{ x }} $$[[ y ]]"`)))
	if *status.Summary != (v1alpha1.Summary{Desired: 2, Synced: 2, Healthy: 2}) || len(status.Clusters) != 1 || status.Clusters[0].Name != "hub" {
		t.Errorf("status: %+v", status)
	}
	s.expect("configmaps @-a/settings", "data", `{"home":"@-a.hub","plain":"${HOME} $(V) {{ x }} $[[ y ]]"}`)
	s.expect("configmaps @-b/settings", ownerRef, "Placement/@")
	s.expect("configmaps @-b/settings", origin, "created")
	s.expect("configmaps @-b/settings", "metadata.ownerReferences", "")
	s.patch(thePlacement, `[{op: add, path: /spec/objects/0/data/more, value: x}]`)
	s.ready(thePlacement)
	if requests := s.requests(func(harness.Request) bool { return true }); len(requests) != 4 {
		t.Errorf("two creates and two updates took %d requests: %+v", len(requests), requests)
	}
	s.contains(s.kubectl("", "get tplace @"), "READY", "DESIRED", "True", "Synced")
	s.eventually(func() error {
		if events := s.kubectl("", "events -n tenure-system --for placement/@"); !strings.Contains(events, "Created ConfigMap") {
			return fmt.Errorf("events: %s", events)
		}
		return nil
	})
}

func TestRelabellingANamespacePlacesAndPrunes(t *testing.T) {
	s := shared(t, "a", "b")
	s.place(objects(configMap("c", "k: v")))
	defer s.untouched("configmaps @-a/c")()
	s.patch("namespaces @-b", `{metadata: {labels: {test: null}}}`)
	s.awaitGone("configmaps @-b/c")
	s.patch("namespaces @-b", `{metadata: {labels: {test: "@"}}}`)
	s.await("configmaps @-b/c", "data.k", "v")
}

func TestNamespaceDeletedAndMadeAgainGetsItsCopiesAndOthersStay(t *testing.T) {
	s := shared(t, "a", "b")
	s.place(objects(configMap("c", "k: v")))
	defer s.untouched("configmaps @-a/c")()
	s.remove("namespaces @-b")
	if writes := s.writesTo("configmaps"); writes != 2 {
		t.Errorf("%d writes; the terminating namespace should have had none", writes)
	}
	s.namespaces("b")
	s.await("configmaps @-b/c", "data.k", "v")
}

func TestNamesAndSelectorAddUpAndEmptyNamesMatchNothing(t *testing.T) {
	s := shared(t, "a", "ab", "c")
	s.patch("namespaces @-c", `{metadata: {labels: {pick: "@"}}}`)
	s.place(objects(configMap("c", "k: v")), `targets: {namespaces: {names: ["@-a"], selector: {matchLabels: {pick: "@"}}}}`)
	s.expect("configmaps @-a/c", "data.k", "v")
	s.expect("configmaps @-c/c", "data.k", "v")
	s.expectAbsent("configmaps @-ab/c")
	s.place(objects(configMap("c", "k: v")), `targets: {namespaces: {names: []}}`)
	s.expectAbsent("configmaps @-a/c")
}

func TestWithoutTargetsObjectsKeepTheirNamespaceAndPrerequisitesComeFirst(t *testing.T) {
	s := shared(t)
	s.place(`targets: {}`, objects(in("a", widget("size: 1")), in("a", configMap("c", `tier: "$[[ target.namespace.labels.tier ]]"`)), widgets,
		`{apiVersion: v1, kind: Namespace, metadata: {name: "@-a", labels: {tier: gold}}}`))
	s.expect(theWidget, "spec.size", "1")
	s.expect("configmaps @-a/c", "data.tier", "gold")

	s.remove(thePlacement)
	s.expectAbsent(theWidget)
	for _, released := range []string{"namespaces @-a", "customresourcedefinitions widgets.@.example.com"} {
		s.expect(released, "metadata.deletionTimestamp", "")
		s.expect(released, ownerLabel, "")
		s.sameObjects(released)
	}
}

func TestClusterScopedObjectIsPlacedOnce(t *testing.T) {
	s := shared(t, "a", "b")
	status := s.place(objects(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "@-r", namespace: stray}}`))
	if status.Summary.Desired != 1 {
		t.Errorf("desired %d", status.Summary.Desired)
	}
	s.expect("clusterroles @-r", ownerRef, "Placement/@")
}

func TestOverridesPatchChangePolicyAndSkipInOrder(t *testing.T) {
	s := shared(t, "a", "b", "c")
	s.place(objects(configMap("c", "k: v"), configMap("other", "k: v")), `overrides: [
   {object: {kind: ConfigMap, name: c}, patch: [{op: add, path: /data/where, value: "$[[ target.namespace.name ]]"}]},
   {namespaces: {names: ["@-b"]}, object: {name: c}, patch: [{op: replace, path: /data/where, value: last}], policy: {protect: None, onRemove: Release}},
   {namespaces: {names: ["@-c"]}, skip: true}]`)
	s.expect("configmaps @-a/c", "data.where", "@-a")
	s.expect("configmaps @-b/c", "data.where", "last")
	s.expect("configmaps @-a/other", "data.where", "")
	s.expectAbsent("configmaps @-c/c")
	s.must(s.as("@-alice").tryPatch("configmaps @-b/c", `{data: {mine: x}}`))

	s.place(objects())
	s.expectAbsent("configmaps @-a/c")
	s.expect("configmaps @-b/c", "data.k", "v")
	s.expect("configmaps @-b/c", ownerLabel, "")
}

func TestAdminsEditsAndDeletionsAreRepaired(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("c", "k: v")))
	const c = "configmaps @-a/c"
	label := s.value(c, ownerLabel)
	for _, edit := range []string{
		`{data: {k: edited}}`, `{data: null}`,
		`{metadata: {labels: null, annotations: null}, data: {extra: x}}`, `{metadata: {labels: {tenure.dev/owner: other}}}`,
	} {
		s.patch(c, edit)
		s.await(c, "data.k", "v")
		s.await(c, ownerLabel, label)
	}
	s.expect(c, "data.extra", "x")
	s.remove(c)
	s.await(c, "data", `{"k":"v"}`)
}

func TestHoldReportsDriftUntilTheManifestChanges(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("c", "k: v"), secret("s", "stringData: {k: SECRET}")), "policy: {onDrift: Hold}")
	s.patch("configmaps @-a/c", `{data: {k: hotfix}}`)
	s.patch("secrets @-a/s", `{stringData: {k: hotfix}}`)
	s.expectDiffs(s.problems(v1alpha1.ReasonDrifted, v1alpha1.ReasonDrifted)[0], "data.k:v>hotfix")
	held := s.untouched("secrets @-a/s")
	s.declare(objects(configMap("c", "k: v2"), secret("s", "stringData: {k: SECRET}")), "policy: {onDrift: Hold}")
	s.problem(v1alpha1.ReasonDrifted)
	s.expect("configmaps @-a/c", "data.k", "v2")
	held()
	s.place(objects(secret("s", "stringData: {k: new}")), "policy: {onDrift: Hold}")
	s.expect("secrets @-a/s", "data.k", "bmV3")
}

func TestSuspendStopsWritesAndKeepsTheGuard(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(configMap("c", "k: v"), configMap("dropped", "k: v")))
	kept := s.untouched("configmaps @-a/c", "configmaps @-a/dropped")
	s.declare(objects(configMap("c", "k: v2"), configMap("new", "k: v")), "suspend: true")
	s.contains(s.problems(v1alpha1.ReasonDiffers, v1alpha1.ReasonDiffers, v1alpha1.ReasonMissing)[0].Message, "suspend")
	s.refused(s.as("@-alice").tryDelete("configmaps @-a/c"))
	s.must(s.tryDelete(thePlacement))
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return status.Summary.Problems == 2 })
	kept()
	s.patch(thePlacement, `{spec: {suspend: false}}`)
	s.awaitGone(thePlacement)
	s.expectAbsent("configmaps @-a/c")
}

func TestUnsupportedKind(t *testing.T) {
	s := shared(t, "a")
	both := objects(configMap("c", "k: v"), widget("size: 1"))
	s.declare(both, "policy: {onUnsupported: Fail}")
	s.problems(v1alpha1.ReasonUnsupported, v1alpha1.ReasonMissing)
	s.expectAbsent("configmaps @-a/c")

	s.declare(both)
	s.contains(s.problem(v1alpha1.ReasonUnsupported).Message, "Widget", "@.example.com/v1")
	s.expect("configmaps @-a/c", "data.k", "v")
	s.expect(thePlacement, "status.conditions[type=Degraded].status", "True")

	s.contains(readyMessage(s.place(both, "policy: {onUnsupported: Skip}")), "Skipped", "Widget")

	s.apply(widgets)
	s.await(theWidget, "spec.size", "1")
}

func TestNewAPIVersionIsTheSameObject(t *testing.T) {
	s := shared(t, "a")
	s.apply(widgets)
	s.place(objects(widget("size: 1")))
	defer s.sameObjects(theWidget)()
	s.place(objects(strings.Replace(widget("size: 2"), "/v1", "/v2", 1)))
	s.expect(theWidget, "spec.size", "2")
}

func TestOwnerCanBeDeletedAfterTheCRDOfItsObjects(t *testing.T) {
	s := shared(t, "a")
	s.apply(widgets)
	s.place(objects(widget("size: 1")))
	s.remove("customresourcedefinitions widgets.@.example.com")
	s.problem(v1alpha1.ReasonUnsupported)
	s.remove(thePlacement)
}

func TestStatusListsAHundredProblemsAndCountsAll(t *testing.T) {
	s := shared(t, "a")
	var many []string
	for i := range 120 {
		many = append(many, configMap(fmt.Sprintf("c%03d", i), ""))
	}
	s.declare(objects(many...), "policy: {mode: Report}")
	status := s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return status.Summary.Problems == 120 })
	if len(status.Problems) != 100 || status.Problems[0].Name != "c000" || status.Problems[99].Name != "c099" {
		t.Errorf("%d problems, from %s", len(status.Problems), status.Problems[0].Name)
	}
}

func TestASchemaThatIsPublishedLateIsNoProblem(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	proxy := s.startProxy()
	s.startTenureWith(proxy.kubeconfig)
	s.declare(objects(widget("size: 1")))
	s.problem(v1alpha1.ReasonUnsupported)
	noSchemas := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"paths": {}}`) }
	complains := func(status *v1alpha1.OwnerStatus) bool {
		return strings.Contains(fmt.Sprint(status.Problems), "not published")
	}

	// One that never comes is a problem, and does not use up the time of the next.
	proxy.answer(func(r *http.Request) bool { return r.URL.Path == "/openapi/v3" }, noSchemas)
	s.apply(widgets)
	s.awaitStatus(thePlacement, complains)
	s.kubectl(widgets, "delete -f -")
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return !complains(status) })

	// Tenure looks four times a second after a CRD has changed.
	var looks atomic.Int32
	proxy.answer(func(r *http.Request) bool { return r.URL.Path == "/openapi/v3" && looks.Add(1) <= 8 }, noSchemas)
	s.apply(widgets)
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		if complains(status) {
			t.Fatal(status.Problems)
		}
		return isTrue(status, v1alpha1.ConditionReady)
	})
}
