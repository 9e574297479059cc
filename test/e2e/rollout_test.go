package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

// awaitStages waits for the states of the stages, the last one included.
func (s *scene) awaitStages(states string) *v1alpha1.OwnerStatus {
	s.Helper()
	return s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		var have []string
		for i := 0; status.Rollout != nil && i < len(status.Rollout.Stages); i++ {
			have = append(have, string(status.Rollout.Stages[i].State))
		}
		return strings.Join(have, " ") == states && strings.Contains(states, "AwaitingApproval") == (len(status.Approvals) > 0)
	})
}

func (s *scene) awaitRevisions(count int) {
	s.Helper()
	s.eventually(func() error {
		if names := strings.Fields(s.kubectl("", "get secrets -n tenure-system -l tenure.dev/revision -o name")); len(names) != count {
			return fmt.Errorf("revisions: %v", names)
		}
		return nil
	})
}

func TestFleetRollout(t *testing.T) {
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	canary, prod := hub.newMember("canary", "--no-controllers"), hub.newMember("prod", "--no-controllers")
	tenure := hub.startTenure()
	root := hub
	restart := func() {
		root.must(stopCleanly(tenure))
		tenure = root.startTenure()
	}
	hub.register("canary", hub.read(canary.cluster.OperatorKubeconfig()))
	hub.register("prod", hub.read(prod.cluster.OperatorKubeconfig()))
	hub.create(in("a", secret("s", "stringData: {k: SECRET}")))
	const (
		c, s     = "configmaps @-a/c", "secrets @-a/s"
		copied   = `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`
		awaiting = "Done AwaitingApproval Waiting"
	)
	stages := func(soak string) string {
		return `rollout: {stages: [{name: canary, clusters: {names: [canary]}, soak: ` + soak + `}, {name: prod, clusters: {selector: {}}, manual: true}]}`
	}
	declare := func(value, soak string, more ...string) {
		root.declare(allMembers, copied, stages(soak), objects(append(more, configMap("c", "k: "+value))...))
	}
	approve := func(hub *scene) {
		hub.awaitStages(awaiting)
		hub.contains(hub.tenure("approve placement/@"), "into stage prod (1 cluster)")
		hub.ready(thePlacement)
	}
	hub.place(allMembers, copied, objects(configMap("c", "k: one")))
	canary.await(c, "data.k", "one")
	prod.await(c, "data.k", "one")

	hub.run("a change made along with the stages soaks, and a held stage is kept to its revision", func(hub *scene) {
		declare("two", "1h")
		hub.contains(readyMessage(hub.awaitStages("Soaking Waiting Waiting")), "canary")
		canary.expect(c, "data.k", "two")
		soakGoesOn := hub.keeps("status.rollout.stages[name=canary].healthySince", thePlacement)
		restart()
		prod.patch(c, `{data: {k: edited}}`)
		prod.await(c, "data.k", "one")
		prod.namespaces("new")
		prod.await("configmaps @-new/c", "data.k", "one")
		prod.await("secrets @-new/s", "data.k", "SECRET64")
		soakGoesOn()
		hub.awaitRevisions(2)
		_, err := hub.tryTenure("approve placement/@")
		hub.fails(err, "nothing waits for approval")
	})

	hub.run("a manual stage waits for approval after the soak", func(hub *scene) {
		declare("two", "1s")
		hub.contains(readyMessage(hub.awaitStages(awaiting)), "tenure approve placement/@")
		prod.expect(c, "data.k", "one")
		restart()
		approve(hub)
		prod.expect(c, "data.k", "two")
		hub.awaitHistory(2)
	})

	hub.run("an unhealthy stage holds the change, and reverting rolls back", func(hub *scene) {
		defer prod.untouched(c)()
		declare("three", "0s", deployment("web", "replicas: 1", "image: app"))
		hub.awaitMessage(thePlacement, "Deployment @-a/web is not healthy")
		hub.awaitStages("Progressing Waiting Waiting")
		hub.must(canary.tryPatchPart("deployments.apps @-a/web", "status",
			`{status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
   conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}`))
		hub.awaitStages(awaiting)
		declare("two", "1h")
		hub.ready(thePlacement)
		canary.expect(c, "data.k", "two")
		canary.expectAbsent("deployments.apps @-a/web")
	})

	hub.run("a changed source is staged too, and an approval holds for one revision", func(hub *scene) {
		declare("two", "0s")
		hub.ready(thePlacement)
		hub.patch(s, `{data: {k: bmV3}}`)
		first := hub.awaitStages(awaiting).Approvals[0].ID
		canary.expect(s, "data.k", "bmV3")
		hub.patch(s, `{data: {k: bmV3ZXI=}}`)
		canary.await(s, "data.k", "bmV3ZXI=")
		hub.patch(thePlacement, `{metadata: {annotations: {tenure.dev/approved: `+first+`}}}`)
		hub.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
			return len(status.Approvals) == 1 && status.Approvals[0].ID != first
		})
		prod.expect(s, "data.k", "SECRET64")
		approve(hub)
		prod.expect(s, "data.k", "bmV3ZXI=")
	})

	hub.run("dropping a cluster from the targets is staged", func(hub *scene) {
		defer prod.untouched(c)()
		hub.patch(thePlacement, `{spec: {targets: {clusters: {selector: {matchLabels: {misspelt: x}}}}}}`)
		hub.awaitStages(awaiting)
		canary.expectAbsent(c)
		declare("two", "0s")
		hub.ready(thePlacement)
	})

	hub.run("a stage that names no member holds the change", func(hub *scene) {
		defer prod.untouched(c)()
		hub.declare(allMembers, copied, objects(configMap("c", "k: typo")), `rollout: {stages: [{name: canary, clusters: {names: [canray]}}]}`)
		hub.contains(hub.problem(v1alpha1.ReasonUnreachable).Message, "rollout.stages[0]")
		declare("two", "0s")
		hub.ready(thePlacement)
	})

	hub.run("an approval of one stage's removals does not cover the next", func(hub *scene) {
		const other = thePlacement + "-other"
		rest := []string{`targets: {clusters: {selector: {}}, namespaces: {names: ["@-a"]}}`, "policy: {maxRemovals: 0}",
			`rollout: {stages: [{name: canary, clusters: {names: [canary]}}]}`}
		hub.apply(placement("@-other", append(rest, objects(configMap("other", "")))...))
		hub.ready(other)
		hub.apply(placement("@-other", rest...))
		for _, cluster := range []string{"canary", "prod"} {
			hub.await(other, "status.problems[reason=RemovalBlocked].cluster", cluster)
			prod.expect("configmaps @-a/other", origin, "created")
			hub.tenure("approve placement/@-other")
		}
		hub.ready(other)
		hub.remove(other)
	})

	hub.run("a held stage is spared an unapproved onRemove, and waits for a successor's revision", func(hub *scene) {
		const other, targets = thePlacement + "-other", `targets: {clusters: {selector: {}}, namespaces: {names: ["@-a"]}}`
		prod.create(in("a", configMap("adopted", "")))
		hub.apply(placement("@-old", targets, objects(configMap("handed", ""))))
		hub.apply(placement("@-other", targets, objects(configMap("adopted", "")), "policy: {takeover: Always}"))
		hub.ready(thePlacement + "-old")
		hub.ready(other)
		defer prod.sameObjects("configmaps @-a/adopted")()
		left := prod.untouched("configmaps @-a/handed")
		hub.apply(placement("@-other", targets, stages("0s"), objects(configMap("adopted", ""), configMap("handed", "")),
			`replaces: ["@-old"]`, "policy: {takeover: Always, onRemove: Delete}"))
		hub.await(other, readyReason, "AwaitingApproval")
		hub.must(hub.tryDelete(thePlacement + "-old"))
		hub.awaitMessage(thePlacement+"-old", "-other to take over")
		left()
		hub.remove(other)
		canary.expectAbsent("configmaps @-a/adopted")
	})

	hub.run("maxRemovals counts across clusters, and deleting removes the revisions", func(hub *scene) {
		hub.patch(thePlacement, `{spec: {policy: {maxRemovals: 5}}}`)
		hub.ready(thePlacement)
		hub.must(hub.tryDelete(thePlacement))
		hub.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return status.Summary.Problems == 6 })
		canary.expect(c, "data.k", "two")
		hub.contains(hub.tenure("approve placement/@"), "deleting 6 objects")
		hub.awaitGone(thePlacement)
		prod.expectAbsent(c)
		hub.awaitRevisions(0)
	})
}

func TestMaxRemovalsBlocksAllOfALargeRemovalUntilApproved(t *testing.T) {
	s := shared(t, "a", "b")
	const policy, blocked = "policy: {maxRemovals: 2, takeover: Always}", v1alpha1.ReasonRemovalBlocked
	s.create(in("a", configMap("adopted", "")))
	all := objects(configMap("c", "k: v"), configMap("d", ""), configMap("e", ""), configMap("adopted", ""))
	s.place(all, policy)
	s.place(objects(configMap("c", "k: v"), configMap("d", ""), configMap("adopted", "")), policy)
	s.expectAbsent("configmaps @-a/e")

	left := s.untouched("configmaps @-a/d", "configmaps @-b/d", "configmaps @-b/adopted")
	s.declare(objects(configMap("c", "k: v2")), policy)
	s.contains(s.problems(blocked, blocked, blocked)[0].Message, "one of 3 objects", "tenure approve placement/@")
	s.expect("configmaps @-a/c", "data.k", "v2")
	s.expect("configmaps @-a/adopted", ownerLabel, "")
	left()
	s.contains(s.tenure("approve placement/@"), "deleting 3 objects")
	s.ready(thePlacement)
	s.expectAbsent("configmaps @-b/d")

	// The approval is spent: the same number again, with no change to the spec, is blocked again.
	s.place(all, policy)
	s.patch("namespaces @-b", `{metadata: {labels: {test: null}}}`)
	s.problems(blocked, blocked, blocked, blocked)
	s.tenure("approve placement/@")
	s.awaitGone("configmaps @-b/c")
	s.namespaces("b")
	s.await(thePlacement, "status.summary", `{"desired":8,"healthy":8,"problems":0,"synced":8}`)
	s.patch("namespaces @-b", `{metadata: {labels: {test: null}}}`)
	s.problems(blocked, blocked, blocked, blocked)
	s.namespaces("b")
	s.ready(thePlacement)
}
