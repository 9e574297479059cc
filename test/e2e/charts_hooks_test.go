package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/test/harness"
)

const hookImage = "spec.template.spec.containers[name=main].image"

func (s *scene) hookedChart(version string) harness.Chart {
	return s.newChart(version, "settings.yaml", yamlConfigMap("settings", "v: {{ .Chart.Version }}"), "hooks.yaml",
		hookJob("a-second", "pre-install,pre-upgrade", 5, "")+hookJob("b-first", "pre-install", -5, "hook-succeeded")+
			hookJob("after", "post-install,post-upgrade", 0, "before-hook-creation,hook-succeeded")+
			hookJob("leaving", "pre-delete", 0, "hook-succeeded")+hookJob("left", "post-delete", 0, "hook-succeeded"))
}

func TestChartHooksRunInTheirPhaseAndOrder(t *testing.T) {
	s := withoutControllers(t)
	repository := s.serveCharts(s.hookedChart("1.0.0"), s.hookedChart("2.0.0"))
	mirror := `overrides: [{object: {kind: Job, name: after}, patch: [{op: replace, path: "` + hookImage + `", value: mirrored}]}]`
	s.declare(onHub, release(repository.URL, "1.0.0"), "overrides: [{clusters: {names: [hub]}, policy: {mode: Report}}]")
	s.problem(v1alpha1.ReasonMissing)
	s.expectAbsent("jobs.batch @-a/b-first")
	s.declare(onHub, release(repository.URL, "1.0.0"), mirror)
	s.awaitMessage(thePlacement, "the pre-install hook Job @-a/b-first")
	s.expectAbsent("jobs.batch @-a/a-second")
	s.endJob("@-a/b-first", true)
	s.awaitMessage(thePlacement, "the pre-install hook Job @-a/a-second")
	s.expectAbsent(settings)
	s.endJob("@-a/a-second", true)
	s.await("jobs.batch @-a/after", hookImage, "mirrored")
	s.expect(settings, "data.v", "1.0.0")
	s.endJob("@-a/after", true)
	s.ready(thePlacement)
	s.expectAbsent("jobs.batch @-a/b-first")
	s.expectAbsent("jobs.batch @-a/after")
	once := s.sameObjects("jobs.batch @-a/a-second")
	s.recheck()
	once()

	s.declare(onHub, release(repository.URL, "2.0.0"))
	s.await("jobs.batch @-a/a-second", hookImage, "tool:2.0.0")
	s.endJob("@-a/a-second", false)
	s.contains(s.problem(v1alpha1.ReasonHookFailed).Message, "chart app 2.0.0", "pre-upgrade hook Job @-a/a-second", "hooks.yaml", "it gave up",
		"delete that Job")
	s.expect(settings, "data.v", "1.0.0")
	s.refused(s.as("@-alice").tryDelete(settings))
	s.kubectl("", "delete job a-second -n @-a")
	s.endJob("@-a/a-second", true)
	s.endJob("@-a/after", true)
	s.ready(thePlacement)
	s.expect(settings, "data.v", "2.0.0")

	s.must(s.tryDelete(thePlacement))
	s.awaitMessage(thePlacement, "the pre-delete hook Job @-a/leaving")
	s.expect(settings, "data.v", "2.0.0")
	s.endJob("@-a/leaving", true)
	s.awaitMessage(thePlacement, "the post-delete hook Job @-a/left")
	s.expectAbsent(settings)
	s.endJob("@-a/left", true)
	s.awaitGone(thePlacement)
}

func TestChartHooksTouchNothingElse(t *testing.T) {
	s := shared(t, "a")
	hooked := func(kind, name, rest string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {name: %s, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', "+
			"helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}}, %s}\n", kind, name, rest)
	}
	repository := s.serveCharts(s.newChart("1.0.0", "settings.yaml", yamlConfigMap("settings", "k: {{ .Values.k }}"), "hooks.yaml",
		hooked("ConfigMap", "theirs", "data: {k: hook}")+hookJob("wipe", "pre-delete", 0, "")+
			hooked("PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")))
	s.create(in("a", configMap("theirs", "k: mine")))
	theirs := s.untouched("configmaps @-a/theirs")
	s.declare(onHub, release(repository.URL, "1.0.0", "values: {k: one}"))
	s.contains(s.problem(v1alpha1.ReasonHookFailed).Message, "ConfigMap @-a/theirs", "did not make it")
	const skip = "overrides: [{object: {name: theirs}, skip: true}]"
	s.place(onHub, release(repository.URL, "1.0.0", "values: {k: one}"), skip)
	data := s.sameObjects("persistentvolumeclaims @-a/data", settings)
	s.place(onHub, release(repository.URL, "1.0.0", "values: {k: two}"), skip, "policy: {onRemove: Release}")
	s.expect("persistentvolumeclaims @-a/data", "metadata.deletionTimestamp", "")

	// An owner that deletes nothing runs no delete hook.
	s.remove(thePlacement)
	s.expectAbsent("jobs.batch @-a/wipe")
	theirs()
	data()
}

func TestChartVersionGoesThroughStages(t *testing.T) {
	hub := private(t, "--no-controllers", "--audit")
	chart := func(version string) harness.Chart {
		return hub.newChart(version, "settings.yaml", yamlConfigMap("settings", "v: {{ .Chart.Version }}-{{ .Values.on }}"),
			"hook.yaml", hookJob("migrate", "pre-upgrade", 0, ""))
	}
	repository := hub.serveCharts(chart("1.0.0"), chart("2.0.0"))
	tenure := hub.startTenure()
	canary, prod := hub.addMember("canary"), hub.addMember("prod")
	spec := func(version string) []string {
		return []string{allMembersOnly, release(repository.OCI(), version, `values: {"on": "$[[ target.cluster.name ]]"}`),
			"rollout: {stages: [{name: canary, clusters: {names: [canary]}}]}"}
	}
	hub.place(spec("1.0.0")...)

	stored, untouched := hub.storedSecrets(), []func(){canary.untouched(settings), prod.untouched(settings)}
	result, _ := hub.plan(placement("@", spec("2.0.0")...), "")
	var lines []string
	for _, change := range result.Changes {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(change.Cluster, " ", change.Action, " ", change.Name, " ",
			diffs(v1alpha1.Problem{Diffs: change.Diffs}))))
	}
	want := `canary run migrate; canary change settings data.v:2.0.0-canary>1.0.0-canary; prod run migrate; prod change settings data.v:2.0.0-prod>1.0.0-prod`
	if have := strings.Join(lines, "; "); have != want || result.Summary[plan.Run] != 2 || hub.storedSecrets() != stored {
		t.Errorf("the plan is %s", have)
	}
	for _, check := range untouched {
		check()
	}
	canary.expectAbsent("jobs.batch @-a/migrate")

	hub.declare(spec("2.0.0")...)
	canary.endJob("@-a/migrate", false)
	hub.problem(v1alpha1.ReasonHookFailed)
	prod.expectAbsent("jobs.batch @-a/migrate")
	canary.kubectl("", "delete job migrate -n @-a")
	canary.endJob("@-a/migrate", true)
	hub.awaitMessage(thePlacement, "pre-upgrade hook")
	prod.await("jobs.batch @-a/migrate", hookImage, "tool:2.0.0")
	canary.expect(settings, "data.v", "2.0.0-canary")
	prod.expect(settings, "data.v", "1.0.0-prod")

	// A restart runs no hook again.
	once := []func(){canary.sameObjects("jobs.batch @-a/migrate"), prod.sameObjects("jobs.batch @-a/migrate")}
	hub.must(stopCleanly(tenure))
	prod.endJob("@-a/migrate", true)
	hub.startTenure()
	prod.await(settings, "data.v", "2.0.0-prod")
	hub.ready(thePlacement)
	for _, check := range once {
		check()
	}
}
