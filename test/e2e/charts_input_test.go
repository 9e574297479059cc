package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestBadChartsLoseNothing(t *testing.T) {
	s := shared(t, "a")
	good := yamlConfigMap("settings", "k: v")
	repository := s.serveCharts(s.newChart("1.0.0", "settings.yaml", good))
	spec := func(version string, fields ...string) []string {
		return []string{onHub, release(repository.URL, version, fields...), "policy: {protect: None}"}
	}
	s.place(spec("1.0.0")...)
	s.apply(in("a", secret("values", `stringData: {values.yaml: "word: SECRET", broken: "a: b\n SECRET: ["}`)))
	const fromSecret = `valuesFrom: [{kind: Secret, namespace: "@-a", name: values}]`
	noise := make([]byte, 3<<20)
	noisy := func() string {
		_, _ = rand.Read(noise) // It never fails.
		return strings.ReplaceAll(string(noise), "@", "a")
	}
	same := s.sameObjects(settings)
	for i, c := range []struct {
		name   string
		files  []string
		fields string
		reason v1alpha1.Reason
		says   string
	}{
		{name: "an unknown version", reason: v1alpha1.ReasonSourceMissing, says: "no such version; its list begins with 1.0.0"},
		{"a wrong digest", []string{}, "digest: sha256:" + strings.Repeat("0", 64), invalid, "not the one that is pinned"},
		{"values that fail the schema", []string{"values.schema.json", `{"properties": {"word": {"pattern": "^x"}}}`}, fromSecret, invalid,
			`app/values.schema.json: values.word: it breaks the rule "pattern"`},
		{"a file of values that is missing", []string{}, `valuesFrom: [{kind: Secret, namespace: "@-a", name: none}]`, v1alpha1.ReasonSourceMissing,
			"@-a/none"},
		{"a file of values that is broken", []string{}, `valuesFrom: [{kind: Secret, namespace: "@-a", name: values, key: broken}]`, invalid, "at line 2"},
		{"an expression that fails", []string{}, `values: {a: "$[[ target.cluster.labels.none ]]"}`, invalid, "charts[0].values.a"},
		{"a template that fails", []string{"bad.yaml", "\n\n{{ fail .Values.word }}"}, fromSecret, invalid, "app/templates/bad.yaml:3"},
		{"a template that does not parse", []string{"bad.yaml", "\n{{ if }}"}, "", invalid, "app/templates/bad.yaml:2"},
		{"a template that yields no YAML", []string{"bad.yaml", "a: b\n {{ .Values.word }}: ["}, fromSecret, invalid, "app/templates/bad.yaml"},
		{"a template that reads the environment", []string{"bad.yaml", `{{ env "HOME" }}`}, "", invalid, `"env" not defined`},
		{"a template that reads Tenure's Secrets", []string{"bad.yaml", `{{ range (lookup "v1" "Secret" "tenure-system" "").items }}{{ fail "found" }}{{ end }}
{{ fail "none" }}`}, "", invalid, "none"},
		{"a template that yields too much", []string{"bad.yaml", `{{ repeat 400000000 "x" }}`}, "", invalid, "MiB"},
		{"a newer Kubernetes", []string{"Chart.yaml", `{apiVersion: v2, name: app, version: VERSION, kubeVersion: ">=9"}`}, "", v1alpha1.ReasonUnsupported,
			">=9"},
		{"a path outside the archive", []string{"../../outside", "x"}, "", invalid, "parent directory"},
		{"an archive that is too large", []string{"x/1", noisy(), "x/2", noisy(), "x/3", noisy()}, "", invalid, "limit of 8 MiB"},
	} {
		s.run(c.name, func(s *scene) {
			version := fmt.Sprintf("2.%d.0", i)
			if c.files != nil {
				chart := s.newChart(version, c.files...)
				chart["Chart.yaml"] = strings.Replace(chart["Chart.yaml"], "VERSION", version, 1)
				s.must(repository.Add(s.Context(), chart))
			}
			s.declare(spec(version, c.fields)...)
			s.awaitMessage(thePlacement, "chart app "+version)
			s.contains(s.problem(c.reason).Message, "chart app "+version, c.says, "What is placed stays.")
		})
	}
	s.patch(settings, "{data: {k: edited}}")
	s.await(settings, "data.k", "v")
	s.declare(onHub, release(repository.URL, "1.0.0"), "overrides: [{values: {ap: {a: b}}}]")
	s.contains(s.problem(invalid).Message, "names the release ap")
	s.place(spec("1.0.0")...)
	same()
	s.fails(s.tryApply(placement("@", onHub, release(repository.URL, "^1.0"))), "exact version")
}

func TestChartThatNeverEndsDelaysNoOtherOwner(t *testing.T) {
	s := shared(t, "a", "b")
	repository := s.serveCharts(s.newChart("1.0.0", "settings.yaml", yamlConfigMap("settings", "k: v")),
		s.newChart("2.0.0", "loop.yaml", "{{ range 100000000000 }}{{ end }}"))
	spec := []string{onHub, "policy: {protect: None}"}
	s.place(append(spec, release(repository.URL, "1.0.0"))...)
	s.declare(append(spec, release(repository.URL, "2.0.0"))...)
	s.await(thePlacement, "status.charts[name=app].version", "2.0.0")

	s.apply(placement("@-other", onHub, strings.Replace(release(repository.URL, "1.0.0"), "@-a", "@-b", 1)))
	s.ready(thePlacement + "-other")
	s.patch(settings, "{data: {k: edited}}")
	s.await(settings, "data.k", "v")
	s.contains(s.problem(invalid).Message, "chart app 2.0.0", "did not end within the limit")
	s.remove(thePlacement)
}
