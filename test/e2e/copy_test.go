package e2e

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestCopyFollowsItsSourceAndNeverWritesIt(t *testing.T) {
	s := shared(t, "src", "a")
	const source, copied = "secrets @-src/pull", "secrets @-a/pull"
	s.create(`{apiVersion: v1, kind: Secret, stringData: {k: SECRET, text: "$[[ x ]]"}, metadata: {name: pull,
  namespace: "@-src", finalizers: [example.com/keep],
   labels: {team: x, app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: r, cert-manager.io/issuer-name: i, note: kept}}}`)
	left := s.untouched(source)
	s.place(`policy: {takeover: Always, coOwnership: true}`, `copy: [{apiVersion: v1, kind: Secret, namespace: "@-src", name: pull},
   {apiVersion: v1, kind: Secret, namespace: "@-src", name: pull, as: renamed}]`)
	left()
	s.expect(copied, "data", `{"k":"SECRET64","text":"JFtbIHggXV0="}`)
	s.expect("secrets @-src/renamed", "data.k", "SECRET64")
	metadata := s.value(copied, "metadata")
	if s.contains(metadata, `"team":"x"`, `"note":"kept"`); strings.Contains(strings.ToLower(metadata),
		"helm") || strings.Contains(metadata, "cert-manager") || strings.Contains(metadata, "finalizers") {
		t.Errorf("the copy keeps another tool's claim: %s", metadata)
	}

	s.patch(source, `{data: {text: null, k: bmV3}, metadata: {finalizers: null}}`)
	s.await(copied, "data", `{"k":"bmV3"}`)
	s.await("secrets @-a/renamed", "data", `{"k":"bmV3"}`)

	defer s.sameObjects(copied)()
	s.remove(source)
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
		return status.Summary.Synced == 0 && len(status.Problems) > 0 && status.Problems[0].Reason == v1alpha1.ReasonSourceMissing
	})
	s.expectAbsent(source)
	s.create(in("src", secret("pull", "stringData: {k: SECRET}")))
	s.await(copied, "data.k", "SECRET64")
}

func TestCopyBySelectorTracksMatchesAndNeverCopiesACopy(t *testing.T) {
	s := shared(t, "src", "a")
	for _, name := range []string{"one", "two"} {
		s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, namespace: "@-src", labels: {share: "@"}}, data: {k: v}}`)
	}
	s.place(`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-src", selector: {matchLabels: {share: "@"}}}]`)
	s.patch("configmaps @-src/two", `{metadata: {labels: null}}`)
	s.awaitGone("configmaps @-a/two")
	s.expect("configmaps @-a/one", "data.k", "v")

	s.patch(thePlacement, `[{op: replace, path: /spec/copy/0/namespace, value: misspelt}]`)
	s.problems(v1alpha1.ReasonSourceMissing, v1alpha1.ReasonSourceMissing)
	s.expect("configmaps @-a/one", "data.k", "v")

	s.apply(placement("@-again", `copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-a", selector: {matchLabels: {share: "@"}}},
   {apiVersion: v1, kind: ConfigMap, namespace: "@-a", name: one, as: third}]`, `targets: {namespaces: {names: ["@-src"]}}`))
	s.contains(s.problemsOf(thePlacement+"-again", v1alpha1.ReasonSourceMissing)[0].Message, "never a source")
}

func TestSourceOfOnePlacementIsNotTakenOverByAnother(t *testing.T) {
	s := shared(t, "src")
	s.create(in("src", configMap("c", "k: v")))
	left := s.untouched("configmaps @-src/c")
	s.place(`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-src", name: c}]`)
	s.apply(placement("@-other", objects(configMap("c", "k: other")), "policy: {takeover: Always}"))
	s.contains(s.problemsOf(thePlacement+"-other", v1alpha1.ReasonNotTakenOver)[0].Message, "Placement/@ copies from it")
	left()
	s.remove(thePlacement)
	s.ready(thePlacement + "-other")
}

const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: run}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app}]}}}}`

func TestCopiesAllocateTheirOwnValuesAndKeepThem(t *testing.T) {
	s := shared(t, "src", "a")
	s.create(in("src", `{apiVersion: v1, kind: Service, metadata: {name: open}, spec: {type: NodePort, ports: [{port: 80}]}}`))
	s.create(in("src", `{apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, ports: [{port: 80}]}}`))
	s.create(in("src", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, secrets: [{name: robot-token}]}`))
	s.create(in("src", job))
	s.place("policy: {compare: Full, authoritative: [spec]}", `copy: [{apiVersion: v1, kind: Service, namespace: "@-src", selector: {}},
   {apiVersion: v1, kind: ServiceAccount, namespace: "@-src", name: robot}, {apiVersion: batch/v1, kind: Job, namespace: "@-src", name: run}]`)
	s.expect("services @-a/headless", "spec.clusterIP", "None")
	s.expect("serviceaccounts @-a/robot", "secrets", "")
	for _, own := range [][2]string{{"services @-NS/open", "spec.clusterIP"}, {"services @-NS/open", "spec.ports[*].nodePort"},
		{"jobs @-NS/run", "spec.selector"}} {
		source, copied := strings.Replace(own[0], "NS", "src", 1), strings.Replace(own[0], "NS", "a", 1)
		if s.value(copied, own[1]) == s.value(source, own[1]) {
			t.Errorf("%s has its source's %s", copied, own[1])
		}
		defer s.keeps(own[1], copied)()
	}
	for _, changed := range []string{"services @-NS/open", "jobs @-NS/run"} {
		s.patch(strings.Replace(changed, "NS", "src", 1), `{metadata: {labels: {changed: x}}}`)
		s.await(strings.Replace(changed, "NS", "a", 1), "metadata.labels.changed", "x")
	}
	s.ready(thePlacement)
}
