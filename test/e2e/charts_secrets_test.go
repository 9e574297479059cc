package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
)

func TestChartValuesFromSecretsAreNeverShown(t *testing.T) {
	s := shared(t, "a")
	repository := s.serveCharts(s.newChart("1.0.0", "settings.yaml",
		yamlConfigMap("settings", "url: db://{{ .Values.word }}", "size: {{ .Values.size | quote }}")))
	s.apply(in("a", secret("one", `stringData: {values.yaml: "word: SECRET"}`)) + "\n---\n" +
		in("a", secret("two", `stringData: {values.yaml: "word: other-SECRET"}`)))
	spec := func(from, size string, more ...string) []string {
		return append(more, onHub, release(repository.URL, "1.0.0", `valuesFrom: [{kind: Secret, namespace: "@-a", name: `+from+`}], values: {size: `+size+"}"))
	}
	s.place(spec("one", "1")...)
	result, _ := s.plan(placement("@", spec("two", "2")...), "")
	if len(result.Changes) != 1 || diffs(v1alpha1.Problem{Diffs: result.Changes[0].Diffs}) != `data.size:2>1 data.url:(hidden)>(hidden)` {
		t.Errorf("the plan is %s", diffs(v1alpha1.Problem{Diffs: result.Changes[0].Diffs}))
	}
	// Nothing in these specs says that the old value was secret.
	plain := objects(in("a", configMap("settings", "url: plain")))
	for next, flags := range map[string]string{
		release(repository.URL, "1.0.0", "values: {size: 1, word: plain}"): "--without-secrets", plain: "",
	} {
		result, _ = s.plan(placement("@", onHub, next), flags)
		s.contains(diffs(v1alpha1.Problem{Diffs: result.Changes[0].Diffs}), ">(hidden)")
	}
	s.declare(spec("two", "2", "suspend: true")...)
	s.contains(diffs(s.problem(v1alpha1.ReasonDiffers)), "data.url:(hidden)")
	s.declare(onHub, plain, "suspend: true")
	s.contains(diffs(s.problem(v1alpha1.ReasonDiffers)), "data.url:(hidden)")
	s.expect(settings, "data.size", "1")
}

const (
	fromSecret = `valuesFrom: [{kind: Secret, namespace: "@-a", name: one}]`
	hiddenURL  = "data.url:(hidden)>(hidden)"
	hiddenMark = `metadata.annotations["tenure.dev/hidden"]`
)

func frozenSettings(url string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, immutable: true, data: {url: " + url + "}}"
}

// placeSecretURL has a chart write a secret value where no later manifest can overwrite it. The chart's next version drops that object.
func placeSecretURL(t *testing.T, fields ...string) (s *scene, repository string) {
	s = shared(t, "a")
	repository = s.serveCharts(s.newChart("1.0.0", "settings.yaml", frozenSettings("'db://{{ .Values.word }}'")),
		s.newChart("2.0.0", "other.yaml", yamlConfigMap("other", "k: v"))).URL
	s.apply(in("a", secret("one", `stringData: {values.yaml: "word: SECRET"}`)))
	s.place(append(fields, onHub, release(repository, "1.0.0", fromSecret))...)
	return s, repository
}

// expectPlanHides goes by the old value alone, since a plan without Secrets may show the new one.
func (s *scene) expectPlanHides(manifest string) {
	s.Helper()
	for _, flags := range []string{"", "--without-secrets"} {
		result, _ := s.plan(manifest, flags)
		if flags != "" && strings.Contains(manifest, fromSecret) {
			s.contains(strings.Join(result.Unknown, " "), "since it reads Secrets")
			continue
		}
		at := slices.IndexFunc(result.Changes, func(change plan.Change) bool { return change.Name == "settings" })
		if at < 0 {
			s.Fatalf("the plan is %+v", result)
		}
		s.contains(diffs(v1alpha1.Problem{Diffs: result.Changes[at].Diffs}), "data.url:", ">(hidden)")
	}
}

func TestChartsOldSecretIsHiddenFromEveryLaterManifest(t *testing.T) {
	s, repository := placeSecretURL(t)
	plain := func(url string) string { return objects(in("a", frozenSettings(url))) }
	for _, fields := range [][]string{
		{release(repository, "1.0.0", "values: {word: first}")},
		{release(repository, "1.0.0", "values: {word: second}")},
		{release(repository, "2.0.0", fromSecret), plain("third")},
		{plain("fourth")},
		{plain("fifth")},
	} {
		s.expectPlanHides(placement("@", append(fields, onHub, "policy: {mode: Report}")...))
		s.declare(append(fields, onHub)...)
		s.expectDiffs(s.problem(v1alpha1.ReasonImmutable), hiddenURL)
	}
	s.place(onHub, plain("sixth"), "policy: {ignore: [data.url]}")
	s.expectPlanHides(placement("@", onHub, plain("sixth"), "policy: {mode: Report, ignore: []}"))

	s.place(onHub, plain("open"), "policy: {onImmutable: Recreate}")
	s.declare(onHub, plain("last"))
	s.expectDiffs(s.problem(v1alpha1.ReasonImmutable), "data.url:last>open")
}

func TestChartsOldSecretIsHiddenFromOtherOwners(t *testing.T) {
	s, _ := placeSecretURL(t, "policy: {onRemove: Release}")
	const other = "placements @-other"
	plain := objects(in("a", frozenSettings("plain")))
	successor := placement("@-other", onHub, plain, `replaces: ["@"]`, "policy: {mode: Report}")
	s.expectPlanHides(successor)
	s.apply(successor)
	s.expectDiffs(s.problemsOf(other, v1alpha1.ReasonDiffers)[0], hiddenURL)
	s.remove(other)

	s.remove(thePlacement)
	s.apply(placement("@-other", onHub, plain, "policy: {takeover: IfNoDiff}"))
	s.expectDiffs(s.problemsOf(other, v1alpha1.ReasonNotTakenOver)[0], hiddenURL)
}

func TestChartsObjectWithoutFingerprintsGetsThem(t *testing.T) {
	s, _ := placeSecretURL(t, "policy: {protect: None}")
	defer s.sameObjects(settings)()
	fingerprints := s.value(settings, hiddenMark)
	if len(fingerprints) != 3 {
		t.Fatalf("its one secret text has the fingerprints %q", fingerprints)
	}
	s.patch(settings, `{metadata: {annotations: {tenure.dev/hidden: null}}}`)
	s.await(settings, hiddenMark, fingerprints)
}

func TestChartsSecretIsHiddenOnAnObjectWithoutFingerprints(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	repository := s.serveCharts(s.newChart("1.0.0", "settings.yaml", yamlConfigMap("settings", "url: db://{{ .Values.word }}")))
	s.apply(in("a", secret("one", `stringData: {values.yaml: "word: SECRET"}`)))
	tenure := s.startTenure()
	s.place(onHub, "policy: {protect: None}", release(repository.URL, "1.0.0", fromSecret))
	s.must(stopCleanly(tenure))
	s.patch(settings, `{metadata: {annotations: {tenure.dev/hidden: null}}}`)
	// A suspended owner cannot write the fingerprints again.
	suspendWith := func(url string) {
		s.declare(onHub, "suspend: true", objects(in("a", configMap("settings", "url: "+url))))
	}

	suspendWith("first")
	tenure = s.startTenure()
	s.contains(diffs(s.problem(v1alpha1.ReasonDiffers)), hiddenURL)

	// With a damaged record, nothing says which values are secret.
	s.must(stopCleanly(tenure))
	record := s.kubectl("", "get secrets -n tenure-system -l tenure.dev/release-on -o jsonpath={.items[0].metadata.name}")
	s.patch("secrets tenure-system/"+record, `{stringData: {state: damaged}}`)
	suspendWith("second")
	s.startTenure()
	s.contains(diffs(s.problems(v1alpha1.ReasonInvalid, v1alpha1.ReasonDiffers)[1]), "data.url:second>(hidden)")
	s.expect(settings, hiddenMark, "")
}

func TestChartsSecretIsHiddenWhereverItCameToBe(t *testing.T) {
	s := shared(t, "a")
	const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}}, data: {url: 'db://{{ .Values.word }}'}}"
	repository := s.serveCharts(s.newChart("1.0.0", "hook.yaml", hook, "settings.yaml",
		yamlConfigMap("settings", "url: db://{{ .Values.word }}", "edited: first", "size: {{ .Values.size | quote }}"))).URL
	const policy = "policy: {ignore: [data.edited], onRemove: Release}"
	s.apply(in("a", secret("one", `stringData: {values.yaml: "word: SECRET"}`)))
	s.place(onHub, policy, release(repository, "1.0.0", "values: {size: 1, word: SECRET}"))
	s.expect(settings, hiddenMark, "")

	s.place(onHub, policy, release(repository, "1.0.0", "values: {size: 1}, "+fromSecret))
	s.until("the value that has moved into a Secret is noted", func() bool { return s.value(settings, hiddenMark) != "" })
	s.patch(settings, `{data: {edited: "with SECRET in it"}}`)
	s.place(onHub, policy, release(repository, "1.0.0", "values: {size: 2}, "+fromSecret))
	s.remove(thePlacement)

	s.declare(onHub, "policy: {takeover: IfNoDiff}",
		objects(in("a", configMap("hook", "url: plain")), in("a", configMap("settings", "edited: plain, url: plain"))))
	problems := s.problems(v1alpha1.ReasonNotTakenOver, v1alpha1.ReasonNotTakenOver)
	s.contains(diffs(problems[0]), hiddenURL)
	s.contains(diffs(problems[1]), hiddenURL, "data.edited:(hidden)>(hidden)")
}
