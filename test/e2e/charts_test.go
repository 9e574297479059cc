package e2e

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/test/harness"
)

const (
	settings = "configmaps @-a/settings"
	login    = "secrets @-a/login"
)

func TestChartYieldsOrdinaryObjects(t *testing.T) {
	s := shared(t, "a")
	account := "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: app"
	kept := "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kept\n  annotations: {helm.sh/resource-policy: keep}"
	values := yamlConfigMap("settings", "size: {{ .Values.size | quote }}", "where: {{ .Values.where }}", "own: {{ .Values.own }}",
		"release: {{ .Release.Namespace }}/{{ .Release.Name }}/{{ .Release.Revision }}", `text: "$[[ 1 + ]]"`, "patched: no-one",
		`found: {{ (lookup "v1" "ConfigMap" .Release.Namespace "given").data.k }}`, `api: "{{ .Capabilities.APIVersions.Has "batch/v1/Job" }}"`)
	one := s.newChart("1.0.0", "values.yaml", "{size: 1, own: default}", "settings.yaml", values, "account.yaml", account, "kept.yaml", kept,
		"old.yaml", yamlConfigMap("old", "k: v"), "NOTES.txt", "Thanks: {{ .Release.Name }}: bye", "test.yaml", hookJob("check", "test", 0, ""))
	two := s.newChart("2.0.0", "values.yaml", "{size: 1, own: default}", "settings.yaml", values, "account.yaml", account)
	repository := s.serveCharts(one, two)
	s.apply(in("a", configMap("given", "k: there")) + "\n---\n" + in("a", configMap("file", `values.yaml: "{size: 2, own: file}"`)))
	spec := func(version string) []string {
		return []string{onHub, release(repository.URL, version, `values: {size: 3, where: "$[[ target.cluster.name ]]"}`,
			`valuesFrom: [{kind: ConfigMap, namespace: "@-a", name: file}]`), `overrides: [{clusters: {names: [hub]}, values: {app: {size: 1000000}}},
  {clusters: {names: [other]}, values: {app: {size: 5}}}, {object: {name: settings}, patch: [{op: replace, path: data.patched, value: override}]}]`}
	}
	status := s.place(spec("1.0.0")...)
	s.expect(settings, "data", `{"api":"true","found":"there","own":"file","patched":"override",`+
		`"release":"@-a/app/1","size":"1e+06","text":"$[[ 1 + ]]","where":"hub"}`)
	if status.Summary.Healthy != 4 || len(status.Charts) != 1 || !strings.HasPrefix(status.Charts[0].Digest, "sha256:") {
		t.Errorf("the status is %+v", status)
	}
	s.contains(s.tenure("status placement/@"), "release app: chart app 1.0.0, sha256:")
	s.expectAbsent("jobs.batch @-a/check")

	s.refused(s.as("@-alice").tryPatch(settings, `{data: {size: "9"}}`))
	s.kubectl("", "create rolebinding app -n @-a --clusterrole cluster-admin --serviceaccount @-a:app")
	s.eventually(func() error {
		return s.as("system:serviceaccount:@-a:app").tryPatch(settings, `{data: {size: "9", state: mine}}`)
	})
	s.await(settings, "data.size", "1e+06")

	s.patch("configmaps @-a/file", `{data: {values.yaml: "own: changed"}}`)
	s.await(settings, "data.own", "changed")
	s.place(spec("2.0.0")...)
	s.expect(settings, "data.release", "@-a/app/3")
	s.awaitGone("configmaps @-a/old")
	s.await("configmaps @-a/kept", ownerLabel, "")
	s.expect("configmaps @-a/kept", "metadata.name", "kept")
	s.remove(thePlacement)
	s.expectAbsent(settings)
	if count := repository.Downloads.Load(); count != 2 {
		t.Errorf("two charts took %d downloads", count)
	}
}

func TestChartCRDsAreUpgradedAndNeverDeleted(t *testing.T) {
	s := shared(t)
	const crd = "customresourcedefinitions.apiextensions.k8s.io gadgets.@.example.com"
	chart := func(version string) harness.Chart {
		return s.newChart(version, "crds/gadget.yaml", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: gadgets.@.example.com, labels: {version: `+version+`}},
  spec: {group: "@.example.com", scope: Namespaced, names: {kind: Gadget, plural: gadgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
			"gadget.yaml", "{{ if .Capabilities.APIVersions.Has \"@.example.com/v1/Gadget\" }}\n"+
				"apiVersion: \"@.example.com/v1\"\nkind: Gadget\nmetadata:\n  name: g\n{{ end }}")
	}
	repository := s.serveCharts(chart("1.0.0"), chart("2.0.0"))
	s.place(onHub, release(repository.OCI(), "1.0.0"), "policy: {onRemove: Delete}")
	s.expect("gadgets.@.example.com @-a/g", "metadata.name", "g")
	s.place(onHub, release(repository.OCI(), "2.0.0"), "policy: {onRemove: Delete}")
	s.expect(crd, "metadata.labels.version", "2.0.0")
	unharmed := s.sameObjects(crd, "namespaces @-a")
	s.remove(thePlacement)
	s.expectAbsent("gadgets.@.example.com @-a/g")

	// It takes them back, and no policy deletes them when a version drops them.
	s.place(onHub, release(repository.OCI(), "2.0.0"), "policy: {onRemove: Release}")
	s.must(repository.Add(t.Context(), s.newChart("3.0.0")))
	s.place(onHub, release(repository.OCI(), "3.0.0"), "overrides: [{policy: {onRemove: Delete}}]")
	s.await(crd, ownerLabel, "")
	unharmed()
}

func TestChartGoesToEachTargetNamespace(t *testing.T) {
	s := shared(t, "a", "b")
	role := "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: \"@-shared\""
	repository := s.serveCharts(s.newChart("1.0.0", "role.yaml", role, "login.yaml", generatedSecret, "settings.yaml",
		yamlConfigMap("settings", "for: {{ .Values.name }}")+`{{ if lookup "v1" "ConfigMap" .Release.Namespace "mistake" }}{{ fail "no" }}{{ end }}`))
	s.place(fmt.Sprintf(`charts: [{name: app, repository: %q, chart: app, version: 1.0.0, values: {name: "$[[ target.namespace.name ]]"}}]`, repository.URL))
	s.expect("configmaps @-b/settings", "data.for", "@-b")
	if s.value(login, "data.password") == s.value("secrets @-b/login", "data.password") {
		t.Error("two releases share a password")
	}
	same := s.untouched(login, "clusterroles.rbac.authorization.k8s.io @-shared")

	// One namespace's mistake keeps nothing from going elsewhere.
	s.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-c"}}` + "\n---\n" + in("c", configMap("mistake", "")))
	s.namespaces("c", "d")
	s.contains(s.problem(invalid).Message, "release @-c/app", "settings.yaml")
	s.await("configmaps @-d/settings", "data.for", "@-d")
	s.patch("namespaces @-b", `{metadata: {labels: {test: null}}}`)
	s.awaitGone("configmaps @-b/settings")
	same()
}

func TestChartKeepsWhatItGenerated(t *testing.T) {
	s := private(t, "--no-controllers", "--audit")
	optional := `{{ if .Capabilities.APIVersions.Has "@.example.com/v1" }}` + "\n" + yamlConfigMap("optional", "k: v") + "{{ end }}"
	repository := s.serveCharts(s.newChart("1.0.0", "login.yaml", generatedSecret, "optional.yaml", optional))
	tenure := s.startTenure()
	chart := release(repository.URL, "1.0.0")
	digest := s.place(onHub, chart).Charts[0].Digest
	samePassword, untouched := s.keeps("data.password", login), s.untouched(login)
	repository.Close()

	if result, exit := s.plan(placement("@", onHub, chart), ""); exit != 0 || result.Summary[plan.Unchanged] != 1 {
		t.Errorf("the plan is %+v", result)
	}
	s.must(stopCleanly(tenure))
	tenure = s.startTenure()
	s.place(onHub, release(repository.URL, "1.0.0", "digest: "+digest))
	untouched()

	// A version that cannot be had stops no repair, also after a restart.
	s.declare(onHub, release(repository.URL, "2.0.0"), "policy: {protect: None}")
	s.contains(s.problem(v1alpha1.ReasonUnreachable).Message, "chart app 2.0.0", "What is placed stays")
	s.must(stopCleanly(tenure))
	tenure = s.startTenure()
	s.await(login, guardLabel, "")
	s.remove(login)
	s.until("it is back", func() bool { return s.find(login) != nil })
	samePassword()

	// An API that the chart asks for has it rendered again.
	s.place(onHub, chart)
	s.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.@.example.com}, spec: {group: "@.example.com",
  scope: Cluster, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.stub("gadgets.@.example.com g")
	s.must(stopCleanly(tenure))
	tenure = s.startTenure()
	s.await("configmaps @-a/optional", "data.k", "v")
	samePassword()

	// Even without its record, the values are taken from the objects.
	s.must(stopCleanly(tenure))
	s.kubectl("", "delete secrets -n tenure-system -l tenure.dev/release-on")
	s.startTenure()
	s.recheck()
	samePassword()

	// Only one owner has a release, and a rename keeps it.
	again := s.serveCharts(s.newChart("1.0.0", "login.yaml", generatedSecret, "optional.yaml", optional))
	s.apply(placement("@-new", onHub, release(again.URL, "1.0.0")))
	s.contains(s.problemsOf(thePlacement+"-new", v1alpha1.ReasonOwnedByAnother)[0].Message, "Placement/@", "spec.replaces")
	sameObject := s.sameObjects(login)
	s.apply(placement("@-new", onHub, release(again.URL, "1.0.0"), `replaces: ["@"]`))
	s.remove(thePlacement)
	s.ready(thePlacement + "-new")
	s.expect(login, ownerRef, "Placement/@-new")
	samePassword()
	sameObject()
	s.remove(thePlacement + "-new")
	s.expectAbsent(login)
	if s.storedSecrets() > 0 {
		t.Errorf("%d Secrets are left on the hub", s.storedSecrets())
	}
}

func TestChartLogins(t *testing.T) {
	s := shared(t, "a")
	repository := harness.NewRepository()
	repository.StartTLS()
	defer repository.Close()
	for _, version := range []string{"1.0.0", "2.0.0"} {
		s.must(repository.Add(t.Context(), s.newChart(version, "settings.yaml", yamlConfigMap("settings", "v: {{ .Chart.Version }}"))))
	}
	repository.Login.Store(new(s.expand("me:right-SECRET")))
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: repository.Certificate().Raw})
	give := func(data string) {
		s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: "@", namespace: tenure-system}, stringData: {%s}}`, data))
	}
	s.declare(onHub, release(repository.URL, "1.0.0", `secretRef: {name: "@"}`))
	s.contains(s.problem(v1alpha1.ReasonSourceMissing).Message, "there is no Secret @ in tenure-system")
	give("username: me, password: SECRET")
	s.contains(s.problem(v1alpha1.ReasonUnreachable).Message, "certificate")
	give(fmt.Sprintf("username: me, password: SECRET, ca.crt: %q", authority))
	s.contains(s.problem(v1alpha1.ReasonForbidden).Message, "chart app 1.0.0", "401")
	give(fmt.Sprintf(`username: me, password: "right-SECRET\n", ca.crt: %q`, authority))
	s.ready(thePlacement)

	s.remove("secrets tenure-system/@")
	give(fmt.Sprintf(`.dockerconfigjson: '{"auths": {%q: {"username": "me", "password": "right-SECRET"}}}', ca.crt: %q`, repository.Listener.Addr(), authority))
	s.place(onHub, release(repository.OCI(), "2.0.0", `secretRef: {name: "@"}`))
	s.expect(settings, "data.v", "2.0.0")
}

func TestChartImport(t *testing.T) {
	s := shared(t, "a")
	chart := s.newChart("1.0.0", "settings.yaml", "\ufeff"+strings.ReplaceAll(yamlConfigMap("settings", "v: {{ .Chart.Version }}"), "\n", "\r\n"))
	folder, archive := t.TempDir(), filepath.Join(t.TempDir(), "app.tgz")
	s.must(os.Mkdir(folder+"/templates", 0o700))
	for name, text := range chart {
		s.must(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	s.must(os.WriteFile(archive, chart.Archive(), 0o600))
	imported := s.tenure("chart import " + folder + " --name @ -n @-a")
	if imported != s.tenure("chart import "+archive+" --name @ -n @-a") {
		t.Error("a folder and its archive differ")
	}
	s.contains(s.tenure("chart import "+folder), "# charts:", "#   digest: sha256:")
	if result, _ := s.plan(imported, ""); result.Summary[plan.Create] != 1 {
		t.Errorf("the plan is %+v", result)
	}
	s.apply(imported)
	s.ready(thePlacement)
	s.expect(settings, "data.v", "1.0.0")
	_, err := s.tryTenure("chart import " + t.TempDir())
	s.fails(err, "Chart.yaml")
}

func TestChartAdoptsWhatNoHelmRecordNames(t *testing.T) {
	s := shared(t, "a")
	repository := s.serveCharts(s.newChart("1.0.0", "login.yaml", generatedSecret, "wipe.yaml", hookJob("wipe", "pre-delete", 0, ""),
		"settings.yaml", yamlConfigMap("settings", "k: {{ .Values.k }}")+yamlConfigMap("new", "k: v")))
	s.create(in("a", secret("login", "stringData: {password: SECRET}")))
	s.create(in("a", configMap("settings", "k: right")))
	unchanged := []func(){s.keeps("data", login, settings), s.sameObjects(login, settings)}
	s.declare(onHub, release(repository.URL, "1.0.0", "values: {k: wrong}"))
	s.problems(v1alpha1.ReasonNotTakenOver, v1alpha1.ReasonNotTakenOver)
	s.declare(onHub, release(repository.URL, "1.0.0", "values: {k: wrong}"), "policy: {takeover: IfNoDiff}")
	s.expectDiffs(s.problem(v1alpha1.ReasonNotTakenOver), "data.k:wrong>right")
	s.place(onHub, release(repository.URL, "1.0.0", "values: {k: right}"), "policy: {takeover: Always}")
	if count := len(s.requests(func(r harness.Request) bool { return r.Writes() && r.ObjectRef.Name == "settings" })); count > 2 {
		t.Errorf("adopting took %d writes, so the wrong value went in", count)
	}
	s.remove(thePlacement)
	s.expectAbsent("configmaps @-a/new")
	s.expectAbsent("jobs.batch @-a/wipe")

	// What it released, it takes back with no takeover.
	s.place(onHub, release(repository.URL, "1.0.0", "values: {k: right}"))
	for _, check := range unchanged {
		check()
	}
}
