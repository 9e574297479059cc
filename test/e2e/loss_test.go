package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/bundle"
)

const removalBlocked = v1alpha1.ReasonRemovalBlocked

func TestBlueprintEditThatReleasesAndDropsAResourceReleasesIt(t *testing.T) {
	s := shared(t, "a")
	stays, goes := `id: stays, template: `+configMap("stays", ""), `id: goes, template: `+configMap("goes", "")
	s.apply(blueprint("@", resources(stays, goes)))
	s.build("")
	defer s.sameObjects("configmaps @-a/goes")()
	s.apply(blueprint("@", "policy: {onRemove: Release}", resources(stays)))
	s.await("configmaps @-a/goes", ownerLabel, "")
}

func TestBlueprintEditThatReleasesAndRenamesAResourceReleasesIt(t *testing.T) {
	s := shared(t, "a")
	s.apply(blueprint("@", resources(`id: c, template: `+configMap("old", ""))))
	s.build("")
	defer s.sameObjects("configmaps @-a/old")()
	s.apply(blueprint("@", resources(`id: c, policy: {onRemove: Release}, template: `+configMap("new", ""))))
	s.await("configmaps @-a/old", ownerLabel, "")
}

func TestNetworkPolicyIsKeptForAnInvalidSuccessorAndNotForASquatter(t *testing.T) {
	s := shared(t, "a")
	renamed := strings.Replace(denyAll, "name: deny", "name: new", 1)
	s.place(objects(denyAll))
	kept := s.untouched("networkpolicies @-a/deny")
	s.declare(objects(strings.Replace(renamed, "Ingress", "Ingres", 1)))
	s.problem(invalid)
	kept()
	s.as("@-alice").create(in("a", renamed))
	s.awaitGone("networkpolicies @-a/deny")
}

func TestTopologyKeepsItsRemovalLimitWhateverIsBroken(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	tenure := s.startTenure()
	s.apply(blueprint("@", poolSchema, "policy: {maxRemovals: 1}", resources(`id: pool, `+eachPool+`, template: `+configMap("$[[ item.name ]]", ""))))
	s.build("pools: [{name: a}, {name: b}, {name: c}]")
	kept := s.untouched("configmaps @-a/a", "configmaps @-a/b", "configmaps @-a/c")
	s.apply(topology("@", "pools: 7"))
	s.problemsOf(theTopology, invalid)
	s.must(stopCleanly(tenure))
	s.startTenure()
	s.must(s.tryDelete(theTopology))
	s.contains(s.problemsOf(theTopology, removalBlocked, removalBlocked, removalBlocked)[0].Message, "maxRemovals is 1")
	s.patch(theTopology, `{spec: {blueprint: missing}}`)
	s.awaitMessage(theTopology, "Blueprint missing, which is missing")
	kept()
	s.patch(theTopology, `{spec: {blueprint: "@"}}`)
	s.awaitStatus(theTopology, func(status *v1alpha1.OwnerStatus) bool { return len(status.Approvals) == 1 })
	s.tenure("approve topology/prod -n @-a")
	s.awaitGone(theTopology)
	s.expectAbsent("configmaps @-a/a")
}

func TestNoKindWritesASource(t *testing.T) {
	s := shared(t, "b")
	owner := s.declareTenant(olivia, `namespaces: ["@-a"]`)
	owner.deployer("a")
	s.create(in("a", configMap("source", "k: original")))
	s.create(in("a", configMap("own", "k: original")))
	defer s.untouched("configmaps @-a/source", "configmaps @-a/own")()
	s.place(`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-a", name: source}]`, `targets: {namespaces: {names: ["@-b"]}}`)
	const takes = "policy: {takeover: Always}"
	s.apply(tenant("@", olivia, `namespaces: ["@-a"]`, takes, objects(configMap("source", "k: baseline"))))
	s.awaitMessage(theTenant, "Placement/@")
	s.declareTenant(olivia, `namespaces: ["@-a"]`)

	owner.awaitAccess("a", true)
	owner.apply(ownPlacement("copier", wholeTenant, `copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-a", name: own}]`))
	owner.ready("tenantplacements.tenure.dev @-a/copier")
	owner.declareOwn(wholeTenant, takes, objects(configMap("own", "k: other")))
	s.awaitMessage(theOwnPlacement, "TenantPlacement/@-a/copier")
}

func TestObjectMovedByOneApplyKeepsItsUIDInEitherOrder(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	s.startTenure("--removal-delay=1m")
	s.place(objects(configMap("stays", "k: one"), configMap("moves", "")))
	defer s.sameObjects("configmaps @-a/moves")()
	s.declare(objects(configMap("stays", "k: two")))
	s.await("configmaps @-a/stays", "data.k", "two")
	s.apply(placement("new", `replaces: ["@"]`, objects(configMap("moves", ""))))
	s.await("configmaps @-a/moves", ownerRef, "Placement/new")
	s.ready(thePlacement)
}

func TestTwoRenamesKeepTheObjectsOfAHeldCluster(t *testing.T) {
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	prod := hub.newMember("prod", "--no-controllers")
	tenure := hub.startTenure()
	hub.enlist("prod", hub.read(prod.cluster.OperatorKubeconfig()))
	const (
		c      = "configmaps @-a/c"
		both   = `targets: {clusters: {names: [hub, prod]}, namespaces: {selector: {matchLabels: {test: "@"}}}}`
		stages = `rollout: {stages: [{name: first, clusters: {names: [hub]}}, {name: prod, clusters: {names: [prod]}, manual: true}]}`
	)
	content := objects(configMap("c", "k: v"))
	hub.apply(placement("a", both, content))
	hub.ready("placements.tenure.dev a")
	defer prod.sameObjects(c)()
	for _, rename := range [][2]string{{"a", "b"}, {"b", "c"}} {
		hub.apply(placement(rename[1], both, stages, content, "replaces: ["+rename[0]+"]"))
		hub.await(c, ownerRef, "Placement/"+rename[1])
		hub.must(hub.tryDelete("placements.tenure.dev " + rename[0]))
	}
	hub.awaitGone("placements.tenure.dev b")
	hub.must(stopCleanly(tenure))
	hub.startTenure()
	hub.awaitMessage("placements.tenure.dev a", "Placement/c to take over")
	hub.awaitMessage("placements.tenure.dev c", "tenure approve")
	hub.tenure("approve placement/c")
	prod.await(c, ownerRef, "Placement/c")
	hub.awaitGone("placements.tenure.dev a")
}

func TestBackupRestoredIntoAnotherNamespaceIsReleased(t *testing.T) {
	s := shared(t, "a", "restored")
	s.place(`targets: {namespaces: {names: ["@-a"]}}`, objects(configMap("c", "k: v")))
	backup := s.find("configmaps @-a/c")
	managers := backup.GetManagedFields()
	backup.SetNamespace(s.expand("@-restored"))
	backup.SetResourceVersion("")
	backup.SetUID("")
	s.must(s.client.Create(s.Context(), backup))
	// Velero puts the manager entries back in a second request.
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": managers}})
	s.must(err)
	s.must(s.client.Patch(s.Context(), backup, client.RawPatch(types.MergePatchType, patch)))
	s.await("configmaps @-restored/c", ownerLabel, "")
	s.expect("configmaps @-restored/c", "metadata.uid", string(backup.GetUID()))
}

func TestPruningGoesOnWhileASourceKeepsChanging(t *testing.T) {
	s := private(t, "--no-controllers")
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint("n", i))
	}
	s.namespaces(names...)
	proxy := s.startProxy()
	s.startTenureWith(proxy.kubeconfig)
	s.create(in("n0", secret("s", "")))
	const copied = `copy: [{apiVersion: v1, kind: Secret, namespace: "@-n0", name: s}]`
	s.place(copied, objects(configMap("old", "")))
	// Each copy that is written changes the source again, so the owner never comes to rest.
	var changes atomic.Int32
	source := s.stub("secrets @-n0/s")
	change := func() {
		_ = s.client.Patch(s.Context(), source.DeepCopy(),
			client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"stringData": {"k": "%d"}}`, changes.Add(1))))
	}
	proxy.answer(func(r *http.Request) bool {
		return r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "/secrets/s")
	}, func(w http.ResponseWriter, r *http.Request) {
		change()
		proxy.forward.ServeHTTP(w, r)
	})
	defer proxy.heal()
	change()
	s.until("the source keeps changing", func() bool { return changes.Load() > 80 })
	s.declare(copied)
	s.awaitGone("configmaps @-n39/old")
}

func TestOwnerWithNoRoomForItsProblemsIsNotReady(t *testing.T) {
	s := shared(t, "a")
	var manifests []string
	for i := range 100 {
		manifests = append(manifests, configMap(fmt.Sprint("c", i), "k: "+strings.Repeat("v", 15_200)))
		s.create(in("a", configMap(fmt.Sprint("c", i), "k: "+strings.Repeat("w", 2000))))
	}
	s.create(placement("@", "targets: {namespaces: {names: []}}", objects(manifests...)))
	s.ready(thePlacement)
	s.patch(thePlacement, `{spec: {targets: {namespaces: {names: ["@-a"]}}}}`)
	status := s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return status.Summary.Problems == 100 })
	if isTrue(status, v1alpha1.ConditionReady) || len(status.Problems) == 0 || len(status.Problems) == 100 {
		t.Errorf("it lists %d problems, and says %q", len(status.Problems), readyMessage(status))
	}
	s.remove(thePlacement)
}

func TestApprovalCoversOnlyTheRemovalsThatWereShown(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a", "b")
	tenure := s.startTenure()
	s.place("policy: {maxRemovals: 1}", objects(configMap("c", ""), configMap("d", "")))
	const deselect = `{metadata: {labels: {test: null}}}`
	s.patch("namespaces @-a", deselect)
	s.problems(removalBlocked, removalBlocked)
	s.must(stopCleanly(tenure))
	s.tenure("approve placement/@")
	s.namespaces("a")
	s.patch("namespaces @-b", deselect)
	defer s.untouched("configmaps @-b/c", "configmaps @-b/d")()
	s.startTenure()
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		return len(status.Problems) == 2 && status.Problems[0].Namespace == s.expand("@-b")
	})
}

func TestRenamedPolicyStaysUntilItsSuccessorIsAccepted(t *testing.T) {
	renamed := strings.ReplaceAll(widgetRules, "@-size", "@-new")
	refused := strings.Replace(renamed, "< 10", "<", 1)
	t.Run("Bundle", func(t *testing.T) {
		s := shared(t)
		s.applyOutput(s.importing("admission", widgetRules))
		s.ready(theBundle)
		kept := s.untouched(sizePolicy, sizeBinding)
		s.applyOutput(s.importing("admission", refused))
		s.awaitStatus(theBundle, func(status *v1alpha1.OwnerStatus) bool { return isTrue(status, v1alpha1.ConditionStalled) })
		kept()
		s.applyOutput(s.importing("admission", renamed))
		s.ready(theBundle)
		s.expectAbsent(sizeBinding)
	})
	t.Run("library", func(t *testing.T) {
		s := shared(t)
		s.ensure(bundle.Options{}, "a.yaml", widgetRules)
		kept := s.untouched(sizePolicy, sizeBinding)
		s.ensure(bundle.Options{}, "a.yaml", refused)
		kept()
		s.ensure(bundle.Options{}, "a.yaml", renamed)
		s.expectAbsent(sizeBinding)
	})
}

func TestGuardThatWasDeletedIsProvedAgainBeforeTheNextWrite(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	proxy := s.startProxy()
	s.startTenureWith(proxy.kubeconfig)
	s.place(objects(configMap("c", "k: v")))
	binding := "tenure-" + s.value("configmaps @-a/c", guardLabel)
	var tries atomic.Int32
	proxy.answer(func(r *http.Request) bool {
		return r.Method != http.MethodGet && strings.HasSuffix(r.URL.Path, "bindings/"+binding)
	}, func(w http.ResponseWriter, r *http.Request) {
		tries.Add(1)
		withStatus(http.StatusServiceUnavailable)(w, r)
	})
	s.remove("validatingadmissionpolicybindings " + binding)
	s.until("Tenure has missed the binding", func() bool { return tries.Load() > 0 })
	s.namespaces("b")
	before := tries.Load()
	s.until("it has tried twice more", func() bool { return tries.Load() > before+1 })
	s.expectAbsent("configmaps @-b/c")
	proxy.heal()
	s.await("configmaps @-b/c", "data.k", "v")
	s.refused(s.as("@-alice").tryDelete("configmaps @-b/c"))
}
