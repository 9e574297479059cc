package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const webImage = "spec.template.spec.containers[name=app].image"

func (s *scene) awaitHistory(count int) []v1alpha1.FinishedRevision {
	s.Helper()
	return s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return len(status.History) == count }).History
}

func paceFailAndRollBack(hub, a, b, c *scene, crash func(meanwhile func())) {
	declare := func(image, onFailure, deadline string) {
		hub.declare(allMembers, objects(deployment("web", "", "image: "+image)), `rollout: {onFailure: `+onFailure+`,
  stages: [{name: prod, clusters: {selector: {}}, maxUnavailable: 50%, deadline: `+deadline+`, manual: true}]}`)
		hub.awaitStages("AwaitingApproval Waiting")
		hub.tenure("approve placement/@")
	}
	inTurn := func(image string, members ...*scene) {
		for i, member := range members {
			member.await(theWeb, webImage, image)
			hub.awaitMessage(thePlacement, "Stage prod is progressing: "+member.cluster.Name)
			for _, later := range members[i+1:] {
				if later.value(theWeb, webImage) == image {
					hub.Fatalf("%s has %s before %s is healthy", later.cluster.Name, image, member.cluster.Name)
				}
			}
			member.makeHealthy("@-a/web")
		}
		hub.ready(thePlacement)
	}
	declare("web:1", "Hold", "10m")
	inTurn("web:1", a, b, c)

	// A cluster that waits for its turn is still repaired, also after a restart.
	declare("web:bad", "Hold", "2s")
	_, err := hub.tryTenure("status placement/@ --wait")
	hub.fails(err, "is stalled: Stage prod was not healthy within 2s: a: ", "tenure rollback placement/@")
	hub.awaitStages("Failed Waiting")
	crash(func() { c.remove(theWeb) })
	c.await(theWeb, webImage, "web:1")
	c.makeHealthy("@-a/web")
	b.expect(theWeb, webImage, "web:1")
	hub.expect(thePlacement, "status.conditions[type=Stalled].reason", "RolloutFailed")

	hub.contains(hub.tenure("rollback placement/@"), "Rolling back to 1")
	a.await(theWeb, webImage, "web:1")
	hub.await(thePlacement, readyReason, "RolledBack")

	// A change ends the rollback, and begins with the cluster that is ill.
	a.makeHealthy("@-a/web")
	b.must(b.tryPatchPart(theWeb, "status", "{status: {availableReplicas: 0, readyReplicas: 0}}"))
	hub.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		return status.Clusters[0].Healthy+status.Clusters[2].Healthy == 2 && status.Clusters[1].Healthy == 0
	})
	declare("web:2", "Rollback", "10m")
	inTurn("web:2", b, a, c)
	hub.awaitHistory(2)
	hub.contains(hub.tenure("history placement/@"), "prod: admin", "changed Deployment web: spec.template.spec.containers[0].image")

	declare("web:worse", "Rollback", "2s")
	hub.awaitMessage(thePlacement, "It is rolled back until the spec or a source changes")
	a.await(theWeb, webImage, "web:2")
	hub.expect(thePlacement, "status.conditions[type=Stalled].reason", "RolloutFailed")
	hub.tenure("rollback placement/@ --cancel")
	hub.awaitStages("AwaitingApproval Waiting")

	// An older revision goes everywhere with no approval and no turns.
	hub.tenure("rollback placement/@ --to 1")
	for _, member := range []*scene{a, b, c} {
		member.await(theWeb, webImage, "web:1")
	}
	hub.remove(thePlacement)
	hub.awaitRevisions(0)
}

func TestRollbackOfACopiedSecretHoldsUntilTheSourceChanges(t *testing.T) {
	s := shared(t, "a", "b")
	const theCopy = "secrets @-b/s"
	rotate := func(value string) { s.apply(in("a", secret("s", "stringData: {k: "+value+"}"))) }
	spec := []string{`targets: {namespaces: {names: ["@-b"]}}`, `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`}
	rotate("SECRET")
	s.place(spec...)
	s.awaitHistory(1)
	_, err := s.tryTenure("rollback placement/@")
	s.fails(err, "no earlier revision is kept")
	rotate("bad")
	s.awaitHistory(2)
	s.contains(s.tenure("rollback placement/@"), "changed Secret @-a/s: data.k")
	s.await(theCopy, "data.k", "SECRET64")
	s.awaitHistory(3)
	if history := s.tenure("history placement/@") + s.tenure("history placement/@ -o yaml"); leaks(history) {
		t.Error("the history shows a Secret")
	} else {
		s.contains(history, "changed Secret @-a/s: data.k", "rolled back to 1 by admin", "It is rolled back to 1.")
	}

	// A GitOps tool that applies the spec again, and drops annotations that are not in it, changes nothing. Nor does a missing source.
	s.patch(thePlacement, "{metadata: {annotations: null}}")
	bad := s.value(thePlacement, "status.revision")
	s.remove("secrets @-a/s")
	s.until("the source is missed", func() bool { return s.value(thePlacement, "status.revision") != bad })
	rotate("bad")
	s.await(thePlacement, "status.revision", bad)
	_, err = s.tryTenure("rollback placement/@")
	s.fails(err, "no earlier revision")
	s.place(append(spec, "rollout: {historyLimit: 2}")...)
	s.awaitHistory(2)
	s.expect(theCopy, "data.k", "SECRET64")
	result, exit := s.plan(placement("@", append(spec, "rollout: {historyLimit: 2}")...), "")
	if exit != 0 || !strings.Contains(fmt.Sprint(result.Notes), "is rolled back") {
		t.Errorf("the plan: %+v", result)
	}

	// The next rollback goes to what last ran, and not to what was rolled back from.
	rotate("next")
	s.await(theCopy, "data.k", base64.StdEncoding.EncodeToString([]byte("next")))
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		return status.Rollback == nil && status.History[1].Number == 4
	})
	s.contains(s.tenure("rollback placement/@"), "Rolling back to 3")
	s.await(theCopy, "data.k", "SECRET64")
	for command, cause := range map[string]string{
		"placement/@ --to 1": "has no revision 1", "placement/@ --to 0": "has no revision 0", "tenant/@": "has no revisions",
	} {
		_, err = s.tryTenure("rollback " + command)
		s.fails(err, cause)
	}
}

func TestRollbackOfAChartNeedsNoRepository(t *testing.T) {
	s := shared(t, "a")
	version := func(number string) harness.Chart {
		return s.newChart(number, "c.yaml", yamlConfigMap("c", "version: {{ .Chart.Version }}"))
	}
	repository := s.serveCharts(version("1.0.0"), version("2.0.0"))
	s.place(onHub, release(repository.URL, "1.0.0"))
	s.awaitHistory(1)
	s.place(onHub, release(repository.URL, "2.0.0", "values: {password: SECRET}"))
	changes := s.awaitHistory(2)[1].Changes
	if s.expand("[changed release @-a/app: chart app 1.0.0 to app 2.0.0 added values of release @-a/app]") != fmt.Sprint(changes) {
		t.Error(changes)
	}
	repository.Close()
	s.declare(onHub, release(repository.URL, "3.0.0"))
	s.problem(v1alpha1.ReasonUnreachable)
	s.tenure("rollback placement/@ --to 1")
	s.await("configmaps @-a/c", "data.version", "1.0.0")
	s.await(thePlacement, readyReason, "RolledBack")
	s.contains(s.tenure("status placement/@"), "chart app 1.0.0", "rolled back to 1")
}
