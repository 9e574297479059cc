package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

const (
	ownKind       = `api: {group: "@.example.com", kind: Shop}`
	theShop       = "shops.@.example.com @-a/prod"
	theDefinition = "customresourcedefinitions.apiextensions.k8s.io shops.@.example.com"
	shopFields    = `size: {type: integer, maximum: 10, description: How many tills it has.}, theme: {type: string, default: light}, note: {type: string}`
)

func shopBlueprint(name, properties string, fields ...string) string {
	return blueprint(name, append(fields, "variables: {type: object, required: [size], properties: {"+properties+"}}",
		`outputs: {uid: "$[[ live.c.metadata.uid ]]"}`,
		resources("id: c, template: "+configMap("$[[ topology.name ]]", `size: "$[[ string(vars.size) ]]"`)))...)
}

func shop(spec string) string {
	return in("a", `{apiVersion: "@.example.com/v1alpha1", kind: Shop, metadata: {name: prod}, spec: {`+spec+`}}`)
}

// bound returns a user who has one of the namespace roles in @-a.
func (s *scene) bound(role string) *scene {
	s.kubectl("", fmt.Sprintf("create rolebinding %s -n @-a --clusterrole %[1]s --user @-%[1]s", role))
	return s.as("@-" + role)
}

func TestAKindOfItsOwnIsATopologyInEveryCommand(t *testing.T) {
	s := shared(t, "a")
	const placed = "configmaps @-a/prod"
	foreseen, _ := s.plan(shopBlueprint("@", shopFields, ownKind)+"\n---\n"+shop("size: 1"), "")
	s.contains(fmt.Sprintf("%+v", foreseen), "Owner:Shop.@.example.com/@-a/prod Action:create")
	s.apply(shopBlueprint("@", shopFields, ownKind, "policy: {maxRemovals: 0}"))
	s.await(theBlueprint, readyReason, "Checked")
	editor, viewer, admin := s.bound("edit"), s.bound("view"), s.bound("admin")
	editor.eventually(func() error { return editor.tryApply(shop("size: 1")) })
	admin.eventually(func() error { return admin.tryApply(shop("size: 2")) })
	s.ready(theShop)
	viewer.awaitKubectl("get shops.@.example.com prod -n @-a")
	viewer.await(theShop, "status.outputs.uid", s.value(placed, "metadata.uid"))
	s.fails(viewer.tryApply(shop("size: 3")), "forbidden")
	s.fails(editor.tryApply(shop("size: 11")), "spec.size")
	s.fails(editor.tryApply(shop("size: 1, colour: red")), "colour")
	s.fails(editor.tryPatch(placed, `{data: {size: "9"}}`), "managed by Shop.@.example.com/@-a/prod")
	s.awaitKubectl("explain shops.spec.size --api-version @.example.com/v1alpha1")

	s.contains(s.tenure("status -n @-a --as @-view"), "shop.@.example.com/prod", "Ready")
	s.contains(s.tenure("status shops.@.example.com/prod -n @-a --wait"), "output uid", "1/1 synced")
	s.contains(s.tenure("who configmap/prod -n @-a"), "Shop.@.example.com/@-a/prod")
	if orphans, _ := s.tryTenure("orphans -n @-a"); strings.Contains(orphans, "prod") {
		t.Errorf("its object counts as an orphan:\n%s", orphans)
	}
	foreseen, _ = s.plan(shop("size: 4"), "")
	s.contains(diffs(v1alpha1.Problem{Diffs: foreseen.Changes[0].Diffs}), "data.size:4>2")
	_, err := s.cluster.Tenure(s.Context(), "plan", "-f", s.file(shop("size: 11")))
	s.fails(err, "size")
	s.until("it has an Event", func() bool { return strings.Contains(s.kubectl("", "get events -n @-a"), "shop/prod") })

	s.patch(theShop, `{spec: {suspend: true, size: 5}}`)
	s.problemsOf(theShop, v1alpha1.ReasonDiffers)
	s.patch(theShop, `{spec: {suspend: null}}`)
	s.await(placed, "data.size", "5")
	s.await(theBlueprint, "status.topologies", "1")
	s.fails(s.tryDelete(theBlueprint, client.DryRunAll), "in use")
	s.must(s.tryDelete(theShop))
	s.contains(s.problemsOf(theShop, v1alpha1.ReasonRemovalBlocked)[0].Message, "tenure approve shop.@.example.com/prod -n @-a")
	s.tenure("approve shop.@.example.com/prod -n @-a")
	s.awaitGone(theShop)
	s.expectAbsent(placed)
}

func TestAKindIsNeverTakenOrLost(t *testing.T) {
	s := shared(t, "a")
	s.apply(widgets)
	s.stub(theWidget)
	const other = "blueprints.tenure.dev @-other"
	for api, cause := range map[string]string{
		`group: "@.example.com", kind: Shop`:      "it has the CRD widgets.@.example.com",
		"group: networking.k8s.io, kind: Ingress": "networking.k8s.io belongs to Kubernetes",
		"group: tenure.dev, kind: Shop":           "tenure.dev belongs to Kubernetes or to Tenure",
	} {
		s.apply(shopBlueprint("@", shopFields, "api: {"+api+"}"))
		s.awaitMessage(theBlueprint, cause)
	}
	s.apply(shopBlueprint("@", shopFields+", suspend: {type: boolean}", ownKind))
	s.awaitMessage(theBlueprint, "spec.suspend")
	s.expectAbsent(theDefinition)
	s.remove("customresourcedefinitions.apiextensions.k8s.io widgets.@.example.com")
	s.apply(shopBlueprint("@", shopFields, ownKind))
	s.await(theBlueprint, readyReason, "Checked")
	s.eventually(func() error { return s.tryApply(shop("size: 8, note: mine")) })
	s.ready(theShop)
	defer s.sameObjects(theShop, theDefinition, "configmaps @-a/prod")()
	s.apply(shopBlueprint("@-other", shopFields, ownKind))
	s.awaitMessage(other, "the Blueprint @ has the kind")

	for edit, cause := range map[string]string{
		shopBlueprint("@", strings.Replace(shopFields, "10", "5", 1), ownKind):       "@-a/prod. The first: variables.size",
		shopBlueprint("@", strings.Replace(shopFields, "note", "memo", 1), ownKind):  "@-a/prod. The first: it would lose note",
		shopBlueprint("@", shopFields):                                               "while it has objects: @-a/prod",
		shopBlueprint("@", shopFields, strings.Replace(ownKind, "Shop", "Store", 1)): "the kind Shop cannot be changed",
		shopBlueprint("@", "size: {type: nonsense}", ownKind):                        "nonsense",
	} {
		s.apply(edit)
		s.await(theBlueprint, "status.observedGeneration", s.value(theBlueprint, "metadata.generation"))
		s.awaitMessage(theBlueprint, cause)
		s.expect(theShop, "spec.note", "mine")
	}
	s.apply(shopBlueprint("@", shopFields+", owner: {type: string}", ownKind))
	s.await(theBlueprint, readyReason, "Checked")
	s.apply(shopBlueprint("@", shopFields+", owner: {type: string, default: us}", ownKind, "rollout: {maxUnavailable: 1}"))
	s.awaitMessage(theBlueprint, "ahead of the rollout")
	// The last version that passed goes on working.
	s.apply(shop("size: 9"))
	s.ready(theShop)
	s.expect("configmaps @-a/prod", "data.size", "9")
	// A default is nobody's setting, so it may go.
	s.apply(shopBlueprint("@", "size: {type: integer}, floors: {type: integer}", ownKind))
	s.await(theBlueprint, readyReason, "Checked")
	s.eventually(func() error { return s.tryApply(shop("size: 11, floors: 2")) })
	s.await("configmaps @-a/prod", "data.size", "11")
	s.remove("clusterroles tenure:api:shops.@.example.com:view")
	s.await("clusterroles tenure:api:shops.@.example.com:view", "rules[*].resources[*]", "shops")

	// Someone forces the Blueprint's deletion past its guard.
	s.eventually(func() error {
		return errors.Join(s.tryPatchPart(theBlueprint, "status", `{status: {topologies: 0}}`), s.tryDelete(theBlueprint))
	})
	s.patch(theBlueprint, `{metadata: {finalizers: null}}`)
	s.await(other, readyReason, "Invalid")
	s.awaitMessage(other, "@-a/prod. The first: it would lose floors")
	s.problemsOf(theShop, v1alpha1.ReasonSourceMissing)
	s.apply(shopBlueprint("@-other", "size: {type: integer}, floors: {type: integer}", ownKind))
	s.ready(theShop)
}

func ownKindsOnMembers(hub, member *scene) {
	owner := hub.declareTenant(olivia, onHubAndProd, `namespaces: ["@-b"]`, `namespaceMetadata: {labels: {test: "@"}}`)
	owner.ownNamespace("a")
	member.namespaces("a")
	member.patch("namespaces @-a", `{metadata: {labels: {tenure.dev/tenant: "@"}}}`)
	hub.apply(shopBlueprint("@", shopFields, ownKind, "clusterSelector: {}"))
	hub.await(theBlueprint, readyReason, "Checked")
	owner.eventually(func() error { return owner.tryApply(shop("size: 1, clusters: {names: [m]}")) })
	owner.ready(theShop)
	uid := member.value("configmaps @-a/prod", "metadata.uid")
	owner.expect(theShop, "status.outputs.uid", uid)
	owner.apply(shop("size: 1, clusters: {names: [m, hub]}"))
	owner.ready(theShop)
	owner.expect(theShop, "status.outputs.uid", hub.value("configmaps @-a/prod", "metadata.uid"))
	owner.expect(theShop, "status.clusterOutputs.m.uid", uid)
	owner.remove(theShop)
	member.expectAbsent("configmaps @-a/prod")
}

func TestAddOnsMakeAClusterOfMachineDeployments(t *testing.T) {
	needsAddOns(t)
	s := withoutControllers(t)
	const cluster, pool = "workloadclusters.platform.example.com clusters/eu", "machinedeployments.cluster.x-k8s.io clusters/eu-"
	const domain = "spec.template.spec.failureDomain"
	s.installCRD("cluster-api", "core/config/crd/bases/cluster.x-k8s.io_clusters.yaml")
	s.installCRD("cluster-api", "core/config/crd/bases/cluster.x-k8s.io_machinedeployments.yaml")
	s.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: clusters, labels: {tier: clusters}}}`)
	s.kubectl("", "apply -f ../../examples/workers/blueprint.yaml")
	s.kubectl("", "wait blueprint/workload-cluster --for condition=Ready --timeout "+patience.String())
	s.awaitKubectl("apply -f ../../examples/workers/cluster.yaml")
	s.awaitMessage(cluster, "Cluster clusters/eu to be ready")
	s.expectAbsent(pool + "system")
	s.patch("clusters.cluster.x-k8s.io clusters/eu", `{spec: {controlPlaneEndpoint: {host: eu.example.com, port: 6443}}}`)
	s.must(s.tryPatchPart("clusters.cluster.x-k8s.io clusters/eu", "status", `{status: {initialization: {infrastructureProvisioned: true}}}`))
	s.ready(cluster)
	s.expect(cluster, "status.outputs.endpoint", "https://eu.example.com:6443")
	s.expect(pool+"system", domain, "zone-1")

	s.kubectl("", "scale machinedeployment eu-batch -n clusters --replicas 7")
	s.apply(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: eu-system, namespace: clusters},
  spec: {template: {spec: {failureDomain: zone-1}}}}`, client.FieldOwner("other"))
	s.patch(cluster, `{spec: {version: v1.35.0, pools: [{name: system, replicas: 3}, {name: batch}]}}`)
	s.ready(cluster)
	s.expect(pool+"system", domain, "")
	s.expect(pool+"batch", "spec.template.spec.version", "v1.35.0")
	s.expect(pool+"batch", "spec.replicas", "7")
	s.remove(cluster)
	s.expectAbsent("clusters.cluster.x-k8s.io clusters/eu")
}

func TestAKindOutlastsItsDefinitionAndTenure(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	tenure := s.startTenure()
	const placed = "configmaps @-a/prod"
	s.apply(shopBlueprint("@", shopFields, ownKind))
	s.await(theBlueprint, readyReason, "Checked")
	s.eventually(func() error { return s.tryApply(shop("size: 1")) })
	s.ready(theShop)
	defer s.sameObjects(placed)()

	s.remove(theDefinition)
	s.await(theBlueprint, "status.topologies", "0")
	s.eventually(func() error { return s.tryApply(shop("size: 2")) })
	s.await(placed, "data.size", "2")
	s.ready(theShop)

	s.must(stopCleanly(tenure))
	s.tenure("uninstall --yes")
	s.expect(theShop, "spec.size", "2")
	s.remove(theShop)
	s.expect(placed, ownerLabel, "")
}
