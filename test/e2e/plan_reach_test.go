package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
)

// doubts checks that a plan does not pass for whole, and says why.
func (s *scene) doubts(manifests, flags, cause string) {
	s.Helper()
	if result, exit := s.plan(manifests, flags); exit != 1 || !strings.Contains(fmt.Sprint(result.Unknown), s.expand(cause)) {
		s.Errorf("it exits with %d, and should doubt %q: %+v", exit, cause, result)
	}
}

func (s *scene) plansToDelete(manifests, kind, name string) {
	s.Helper()
	result, _ := s.plan(manifests, "")
	if !slices.ContainsFunc(result.Changes, func(c plan.Change) bool { return c.Action == plan.Delete && c.Kind == kind && c.Name == name }) {
		s.Errorf("the %s %s is not deleted: %+v", kind, name, result)
	}
}

func TestPlanFollowsADroppedAnnotation(t *testing.T) {
	s := shared(t)
	namespace := func(name, annotations string) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: "` + name + `", labels: {test: "@"}, annotations: {` + annotations + "}}}"
	}
	home := func(annotations string) string {
		return placement("@-home", onHub, objects(namespace("@-y", annotations)))
	}
	s.kubectl(namespace("@-x", "team: blue"), "apply -f -")
	s.apply(home("team: red"))
	s.place(objects(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "c-$[[ target.namespace.annotations[?'team'].orValue('none') ]]"}}`))
	s.await("configmaps @-y/c-red", "metadata.name", "c-red")
	s.plansToDelete(namespace("@-x", ""), "ConfigMap", "c-blue")
	s.plansToDelete(home(""), "ConfigMap", "c-red")
}

func TestPlanDeletesTheOwnersInANamespaceThatAnOwnerDeletes(t *testing.T) {
	s := shared(t)
	const policy = "policy: {onRemove: Delete}"
	s.place(onHub, policy, objects(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-a", labels: {test: "@"}}}`))
	s.apply(blueprint("@", resources("id: c, template: "+configMap("c", "k: v"))))
	s.build("")
	if result, _ := s.plan(placement("@", onHub, policy), ""); !slices.ContainsFunc(result.Settings, func(c plan.Change) bool {
		return c.Kind == "Topology" && c.Action == plan.Delete
	}) {
		s.Errorf("the Topology stays: %+v", result)
	}
}

func TestPlanDoubtsAChangeToARef(t *testing.T) {
	s := shared(t, "a")
	environment := func(data string) string { return in("a", configMap("environment", data)) }
	s.kubectl(environment("region: eu, zone: one"), "apply -f -")
	s.apply(blueprint("@", envRef, resources("id: c, template: "+configMap("c", `k: "$[[ refs.env.data.region ]]"`))))
	s.build("")
	if result, exit := s.plan(environment("region: eu, zone: one"), ""); exit != 0 {
		s.Errorf("the same file exits with %d: %+v", exit, result)
	}
	const reader = "Topology/@-a/prod"
	s.doubts(environment("region: us, zone: one"), "", reader)
	s.doubts(environment("region: eu"), "", reader)
	s.doubts(placement("@", "policy: {takeover: Always}", objects(configMap("environment", "region: us"))), "", reader)
}

func TestPlanDoubtsAFollowerInTheMiddleOfARollout(t *testing.T) {
	s := shared(t, "a")
	const held = "rollout: {stages: [{name: prod, clusters: {names: [hub]}, manual: true}]}"
	s.declare(held, objects(configMap("c", "k: v")))
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return status.Rollout != nil })
	const relabelled = `{apiVersion: v1, kind: Namespace, metadata: {name: "@-a", labels: {ring: canary}}}`
	s.doubts(relabelled, "", "Placement/@ would do, since its clusters")
	s.declare(held, "policy: {mode: Report}")
	s.await(thePlacement, "status.rollout.stages[name=prod].state", "Done")
	s.ready(thePlacement)
	if result, _ := s.plan(relabelled, ""); len(result.Unknown) > 0 {
		s.Errorf("an audit, which passes every stage at once, is doubted: %v", result.Unknown)
	}
}

func TestPlanDoubtsWhatItDoesNotRead(t *testing.T) {
	s := shared(t, "a")
	s.doubts(placement("@", `copy: [{apiVersion: v1, kind: Secret, namespace: default, selector: {}}]`), "--without-secrets", "do to Secrets")
	s.doubts("", "--removed "+s.file(in("a", aService)), "deleting Service @-a/web")
}
