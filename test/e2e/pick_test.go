package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
)

const theWeb = "deployments.apps @-a/web"

func picking(pick string) string {
	return `targets: {clusters: {selector: {}, pick: {` + pick + `}}, namespaces: {names: ["@-a"]}}`
}

func (s *scene) awaitPicks(reference, picked, leaving string) *v1alpha1.OwnerStatus {
	s.Helper()
	return s.awaitStatus(reference, func(status *v1alpha1.OwnerStatus) bool {
		return strings.Join(status.Picked, " ") == picked && strings.Join(status.Leaving, " ") == leaving
	})
}

func (s *scene) addNode(name, ready string) {
	s.create(`{apiVersion: v1, kind: Node, metadata: {name: ` + name + `},
  status: {allocatable: {cpu: 1500m, memory: 2Gi}, conditions: [{type: Ready, status: "` + ready + `"}]}}`)
}

// threeMembers starts a (eu, cheap, two nodes), b (eu) and c (us).
func (s *scene) threeMembers() (a, b, c *scene) {
	var members []*scene
	for i, labels := range []string{"region: eu, cost: low", "region: eu", "region: us"} {
		name := string(rune('a' + i))
		member := s.newMember(name, "--no-controllers")
		if members = append(members, member); i == 0 {
			member.addNode("one", "True")
			member.addNode("two", "True")
			member.addNode("broken", "False")
		}
		s.enlist(name, s.read(member.cluster.OperatorKubeconfig()))
		s.patch(memberResource+name, "{metadata: {labels: {"+labels+"}}}")
	}
	return members[0], members[1], members[2]
}

// TestFleetOperations shares its four clusters among its parts, as starting them is most of its time.
func TestFleetOperations(t *testing.T) {
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	tenure, err := launch(t.Context(), hub.cluster.OperatorKubeconfig())
	hub.must(err)
	defer func() { hub.must(stopCleanly(tenure)) }()
	crash := func(meanwhile func()) {
		tenure.Kill()
		meanwhile()
		tenure, err = launch(t.Context(), hub.cluster.OperatorKubeconfig())
		hub.must(err)
	}
	a, b, c := hub.threeMembers()
	for _, part := range []struct {
		name string
		test func(hub, a, b, c *scene, crash func(meanwhile func()))
	}{{"pick and drain", pickAndDrain}, {"pace, fail and roll back", paceFailAndRollBack}} {
		hub.run(part.name, func(s *scene) { part.test(s, s.on(a.cluster), s.on(b.cluster), s.on(c.cluster), crash) })
	}
}

func pickAndDrain(hub, a, b, c *scene, crash func(meanwhile func())) {
	hub.await(memberResource+"a", "status.properties", `{"cpu":"3","memory":"4Gi","nodes":2}`)
	web := objects(deployment("web", "", "image: web:1"))
	const spread = "count: 2, spreadBy: [region], prefer: [{weight: 10, selector: {matchLabels: {cost: low}}}]"

	result, _ := hub.plan(placement("@", picking("count: 2, require: 'cluster.properties.nodes >= 2'"), web), "")
	hub.contains(fmt.Sprint(result.Picks, result.Changes), "[a] [{true among the best", "{false pick.require is false [b c]}", "Only 1 of 2 clusters")
	if result, _ = hub.plan(placement("@", picking("count: 1, require: cluster.nodes > 1"), web), ""); result.Summary[plan.Error] != 1 {
		hub.Errorf("a misspelt requirement: %+v", result)
	}
	hub.fails(hub.tryApply(placement("@", "targets: {namespaces: {selector: {}, pick: {count: 1}}}")), "pick")

	hub.place(picking(spread), web)
	hub.awaitPicks(thePlacement, "a c", "")
	hub.contains(hub.tenure("status placement/@"), "picked a: among the best candidates when it was picked (region=eu, weight 10)",
		"not picked b: a candidate, and enough others are picked (region=eu, weight 0)")
	a.makeHealthy("@-a/web")
	c.makeHealthy("@-a/web")
	stays := a.sameObjects(theWeb)

	// Neither a better cluster, a cordon, a restart nor a rename moves it.
	crash(func() {
		hub.patch(memberResource+"a", "{metadata: {labels: {cost: null}}, spec: {unschedulable: true}}")
		hub.patch(memberResource+"b", "{metadata: {labels: {cost: low}}}")
	})
	const renamed = "placements.tenure.dev @-renamed"
	hub.apply(placement("@-renamed", picking(spread), web, `replaces: ["@"]`))
	hub.remove(thePlacement)
	hub.awaitPicks(renamed, "a c", "")
	b.expectAbsent(theWeb)

	// The old cluster stays for as long as the new one, or any other that is picked, is not healthy.
	hub.fails(hub.awaitOutput("drain a --timeout 2s", "Waiting for b to be healthy, before it leaves a"), "exit status 1")
	hub.awaitPicks(renamed, "b c", "a")
	b.await(theWeb, "metadata.name", "web")
	crash(func() {
		c.must(c.tryPatchPart(theWeb, "status", "{status: {availableReplicas: 0, readyReplicas: 0}}"))
		b.makeHealthy("@-a/web")
	})
	hub.awaitMessage(renamed, "Waiting for c to be healthy, before it leaves a")
	stays()
	c.makeHealthy("@-a/web")
	hub.contains(hub.tenure("drain a"), "a is drained.")
	a.expectAbsent(theWeb)

	// With nowhere to go, a drain removes nothing, and uncordon undoes it.
	stays = b.sameObjects(theWeb)
	hub.tenure("drain b --timeout 0")
	hub.contains(hub.problemsOf(renamed, v1alpha1.ReasonUnschedulable)[0].Message, "Only 1 of 2 clusters can be picked. Passed over: drained (2).")
	hub.tenure("uncordon b")
	hub.tenure("uncordon a")
	hub.awaitPicks(renamed, "b c", "")
	hub.ready(renamed)
	stays()
	a.expectAbsent(theWeb)
	_, err := hub.tryTenure("drain nobody")
	hub.fails(err, "there is no member nobody")
	hub.remove(renamed)
}
