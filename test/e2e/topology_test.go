package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

const (
	theBlueprint = "blueprints.tenure.dev @"
	theTopology  = "topologies.tenure.dev @-a/prod"
	poolSchema   = `variables: {type: object, properties: {note: {type: string}, extra: {type: boolean, default: false},
  pools: {type: array, default: [], x-kubernetes-validations: [{rule: "self.all(p, p.name != 'bad')", message: "no pool may be named bad"}],
    items: {type: object, required: [name], properties: {name: {type: string}, size: {type: string, default: small,
      enum: [small, large, huge]}, failureDomain: {type: string}}}}}}`
	eachPool = `forEach: "$[[ vars.pools ]]", key: "$[[ item.name ]]"`
)

func blueprint(name string, fields ...string) string {
	return `{apiVersion: tenure.dev/v1alpha1, kind: Blueprint, metadata: {name: "` + name +
		`"}, spec: {namespaceSelector: {matchLabels: {test: "@"}}, ` + strings.Join(fields, ", ") + `}}`
}

func resources(entries ...string) string {
	return "resources: [{" + strings.Join(entries, "}, {") + "}]"
}

func topology(blueprint, variables string) string {
	return in("a", `{apiVersion: tenure.dev/v1alpha1, kind: Topology, metadata: {name: prod}, spec: {blueprint: "`+blueprint+`", variables: {`+variables+`}}}`)
}

func (s *scene) build(variables string) {
	s.Helper()
	s.apply(topology("@", variables))
	s.ready(theTopology)
}

var pools = resources(
	`id: pool, `+eachPool+`, template: `+configMap("$[[ topology.name ]]-$[[ item.name ]]",
		`machine: "$[[ resources.machine[item.name].metadata.name ]]", note: "$[[ vars.?note ]]"`),
	`id: machine, rotate: {keep: 2}, `+eachPool+`, template: `+secret("machine-$[[ item.name ]]", `stringData: {size: "$[[ item.size ]]"}`),
	`id: unserved, when: "$[[ false ]]", template: {apiVersion: none.example.com/v1, kind: Thing, metadata: {name: x}}`,
	`id: extra, when: "$[[ vars.extra ]]", policy: {onRemove: Release}, template: `+configMap("extra", ""))

func TestTopologyExpandsRotatesAndPrunes(t *testing.T) {
	s := shared(t, "a")
	const pool, hostile = "configmaps @-a/prod-a", `x\n---\nkind: Secret\nmetadata: {namespace: kube-system}\n$[[ 1 ]]`
	s.apply(blueprint("@", poolSchema, pools))
	s.build(`pools: [{name: a}, {name: b}], extra: true, note: "` + hostile + `"`)
	s.expect(theTopology, "status.summary.desired", "5")
	s.expect(pool, "data.note", strings.ReplaceAll(hostile, `\n`, "\n"))
	machine := func() string { return "secrets @-a/" + s.value(pool, "data.machine") }
	first := machine()
	s.expect(first, "data.size", "c21hbGw=")

	s.build("pools: [{name: a, size: large}]")
	second := machine()
	s.expect(second, "data.size", "bGFyZ2U=")
	s.expect(first, "data.size", "c21hbGw=")
	s.expect(pool, "data.note", "")
	s.expectAbsent("configmaps @-a/prod-b")
	s.expect("configmaps @-a/extra", "metadata.labels", "")
	s.sameObjects("configmaps @-a/extra")

	// After a rollback, the older object is the one that was last in use.
	s.build("pools: [{name: a}]")
	s.build("pools: [{name: a, size: huge}]")
	s.expectAbsent(second)
	s.expect(first, "data.size", "c21hbGw=")
	s.remove(theTopology)
	if left := s.kubectl("", "get secrets -n @-a -o name"); left != "" {
		t.Errorf("left: %s", left)
	}
}

func TestWrongVariablesAndBrokenBlueprintsLeaveObjectsAlone(t *testing.T) {
	s := shared(t, "a")
	s.apply(blueprint("@", poolSchema, pools))
	s.build("pools: [{name: a}]")
	defer s.untouched("configmaps @-a/prod-a")()
	for variables, cause := range map[string]string{
		"pools: [{name: a, size: SECRET}]":                    "variables.pools[0].size",
		"pools: [{size: small}]":                              "variables.pools[0].name",
		"pools: [{name: 1}]":                                  "variables.pools[0].name",
		"pools: [{name: a, sise: small}]":                     "pools[0].sise",
		"pools: [" + strings.Repeat("1, ", 5001) + "]":        "limit of 5000 values",
		"pools: [{name: bad}]":                                "no pool may be named bad",
		"pools: [{name: a}, {name: a}]":                       "no other item has",
		"pools: [{name: ../other/x}]":                         "metadata.name",
		"pools: [" + strings.Repeat("{name: a}, ", 501) + "]": "limit of 500",
	} {
		s.apply(topology("@", variables))
		s.contains(s.problemsOf(theTopology, v1alpha1.ReasonInvalid)[0].Message, cause)
		s.build("pools: [{name: a}]")
	}
	one := func(id, data string) string { return "id: " + id + ", template: " + configMap(id, data) }
	for broken, cause := range map[string]string{
		poolSchema + ", " + resources(one("x", `k: "$[[ vars.nots ]]"`)):                                 "undefined field 'nots'",
		poolSchema + ", " + resources(eachPool+", "+one("x", `k: "$[[ item.size + 1 ]]"`)):               "no matching overload",
		poolSchema + ", " + resources(`forEach: "$[[ vars.note ]]", key: k, `+one("x", "")):              "yields a list",
		resources(one("x", `k: "$[[ resources.z.kind ]]"`), one("z", `k: "$[[ resources['x'].kind ]]"`)): "x -> z -> x",
		resources(one("x", `k: "$[[ resources.?nope.kind ]]"`)):                                          "resources.nope",
		"variables: {type: object, propertys: {}}":                                                       "propertys",
		"variables: {type: object, properties: {count: {type: integer, default: x}}}":                    "count",
		"variables: {type: object, x-kubernetes-validations: [{rule: self.nope}]}":                       "nope",
	} {
		s.apply(blueprint("@", broken))
		s.awaitMessage(theBlueprint, cause)
		s.contains(s.problemsOf(theTopology, v1alpha1.ReasonInvalid)[0].Message, "Blueprint @ is broken")
	}
}

func TestTopologyStaysInItsOwnSelectedNamespace(t *testing.T) {
	s := shared(t, "a", "b")
	for template, cause := range map[string]string{
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "@-r"}}`: "cluster-scoped",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "$[[ vars.note ]]"}}`:  "only in its own namespace",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, "$[[ 'ki' + 'nd' ]]": Secret}`:   "no other key has",
	} {
		s.apply(blueprint("@", poolSchema, resources("id: x, template: "+template)))
		s.apply(topology("@", `note: "@-b"`))
		s.awaitMessage(theTopology, cause)
	}
	s.expectAbsent("configmaps @-b/c")
	s.patch("namespaces @-a", `{metadata: {labels: {test: null}}}`)
	s.problemsOf(theTopology, v1alpha1.ReasonForbidden)
	s.apply(blueprint("@", poolSchema, resources("id: x, template: "+configMap("c", "k: v"))))
	s.await(theBlueprint, readyReason, "Checked")
	s.expectAbsent("configmaps @-a/c")
	s.namespaces("a")
	s.await("configmaps @-a/c", "data.k", "v")

	// Wrong variables do not keep a Blueprint alive that has been withdrawn.
	s.apply(topology("@", "unknown: x"))
	s.problemsOf(theTopology, v1alpha1.ReasonInvalid)
	s.patch(theBlueprint, `{spec: {namespaceSelector: {matchLabels: {test: elsewhere}}}}`)
	s.await(theTopology, "status.summary.desired", "0")
}

func TestUpgradingHealthAndTheProtectionOfBlueprints(t *testing.T) {
	s := shared(t, "a")
	const health = "status.conditions[type=Healthy].status"
	s.apply(blueprint("@", "immutable: true", resources("id: web, template: "+deployment("web", "replicas: 0", "image: one"))))
	s.apply(blueprint("@-v2", resources("id: web, template: "+deployment("web", "replicas: 1", "image: two"))))
	s.build("")
	s.await(theTopology, health, "True")
	s.await(theBlueprint, "status.topologies", "1")
	s.eventually(func() error {
		if err := s.tryDelete(theBlueprint, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "in use") {
			return fmt.Errorf("deleting it: %w", err)
		}
		return nil
	})
	s.fails(s.tryPatch(theBlueprint, `[{op: replace, path: /spec/resources/0/template/spec/replicas, value: 2}]`), "immutable")
	s.fails(s.tryPatch(theBlueprint, `{spec: {immutable: false}}`), "immutable")

	defer s.sameObjects("deployments.apps @-a/web")()
	s.apply(topology("@-v2", ""))
	s.ready(theTopology)
	s.expect("deployments.apps @-a/web", "spec.template.spec.containers[*].image", "two")
	s.await(theTopology, health, "False")
	s.await(theBlueprint, "status.topologies", "0")
	s.remove(theBlueprint)
}

func TestFailureDomainOfARealMachineDeployment(t *testing.T) {
	s := shared(t, "a")
	s.applyReal("cluster-api/machinedeployments.crd.yaml")
	const machines, domain = "machinedeployments.cluster.x-k8s.io @-a/prod-a", "spec.template.spec.failureDomain"
	const putBack = `{spec: {template: {spec: {failureDomain: zone-2}}}}`
	s.apply(blueprint("@", poolSchema, resources(`id: pool, `+eachPool+`, template: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment,
  metadata: {name: "$[[ topology.name ]]-$[[ item.name ]]"}, spec: {clusterName: c, selector: {matchLabels: {pool: p}}, template: {spec: {clusterName: c,
    failureDomain: "$[[ item.?failureDomain ]]", bootstrap: {dataSecretName: b}, infrastructureRef: {apiGroup: example.com, kind: Machine, name: m}}}}}`)))
	s.build("pools: [{name: a, failureDomain: zone-1}]")
	s.expect(machines, domain, "zone-1")
	s.apply(in("a", `{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: prod-a}, spec: `+
		`{template: {spec: {failureDomain: zone-1}}}}`), client.FieldOwner("other"))
	s.build("pools: [{name: a}]")
	s.expect(machines, domain, "")

	alice := s.as("@-alice")
	s.fails(alice.tryPatch(machines, putBack), "managed by Topology/@-a/prod")
	alice.kubectl("", "scale machinedeployments prod-a -n @-a --replicas 5")
	s.patch(machines, putBack)
	s.await(machines, domain, "")
	s.expect(machines, "spec.replicas", "5")
}
