package e2e

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/test/harness"
)

const chartDir = "../../charts/tenure"

// toolPath skips the test unless make has fetched the other projects' programs.
func (s *scene) toolPath(name string) string {
	dir := os.Getenv("TENURE_TOOLS")
	if dir == "" {
		s.Skip("run it with make test-tools")
	}
	return filepath.Join(dir, name)
}

func (s *scene) tool(input, name string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), s.toolPath(name), args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(input), &stderr, []string{"HOME=" + s.TempDir(), "KUBECONFIG=" + s.cluster.Kubeconfig(), "REGION=eu"}
	output, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s %v: %v\n%s%s", name, args, err, output, &stderr)
	}
	return string(output)
}

// documented returns the example of a page that holds a text.
func (s *scene) documented(page, text string) string {
	s.Helper()
	for _, block := range yamlBlock.FindAllStringSubmatch(string(s.read("../../docs/"+page)), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	s.Fatalf("%s has no example with %q", page, text)
	return ""
}

func TestToolsPrometheusScrapesAndEveryQueryFindsItsMetrics(t *testing.T) {
	prometheus := newScene(t, sharedCluster).toolPath("prometheus")
	s := private(t, "--no-controllers")
	alerts, err := filepath.Abs(chartDir + "/files/alerts.yaml")
	s.must(err)
	s.tool("", "promtool", "test", "rules", "testdata/alerts.yaml")

	s.namespaces("a")
	metrics, web := freeAddress(s), freeAddress(s)
	s.startTenure("--leader-elect", "--metrics-secure", "--metrics-bind-address", metrics)
	s.place(objects(configMap("c", "k: v")))
	s.register("broken", []byte("nonsense"))
	s.kubectl("", "create serviceaccount scraper -n @-a")
	s.kubectl("", "create clusterrole scraper --verb get --non-resource-url /metrics")
	s.kubectl("", "create clusterrolebinding scraper --clusterrole scraper --serviceaccount @-a:scraper")
	config := s.file(fmt.Sprintf(`{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q], scrape_configs: [{job_name: tenure, scheme: https,
  tls_config: {insecure_skip_verify: true}, bearer_token: %q, static_configs: [{targets: [%q]}]}]}`, alerts, s.kubectl("",
		"create token scraper -n @-a"), metrics))
	server, err := harness.Start(t.Context(), "Server is ready", prometheus, "--config.file", config,
		"--storage.tsdb.path", t.TempDir(), "--web.listen-address", web)
	s.must(err)
	defer server.Stop()
	query := func(expression string) string {
		return strings.TrimSpace(s.tool("", "promtool", "query", "instant", "http://"+web, expression))
	}
	s.until("the member's alert is pending", func() bool { return strings.Contains(query("ALERTS"), "TenureMemberIsAway") })
	s.until("no other is", func() bool { return query(`ALERTS{alertname!="TenureMemberIsAway"}`) == "" })

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	s.must(stdjson.Unmarshal(s.read(chartDir+"/files/dashboard.json"), &dashboard))
	used := string(s.read(alerts))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query(strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
			used += " " + target.Expr
		}
	}
	names := sets.New(regexp.MustCompile(`\b(tenure|leader|process|go|workqueue)_\w+`).FindAllString(used, -1)...)
	for name := range names {
		if query(name+`{job="tenure"}`) == "" {
			t.Errorf("%s is not scraped", name)
		}
	}
	if len(names) < 8 {
		t.Errorf("only %v are used", names)
	}
}

func TestToolsArgoCDReadsTheHealthOfOwners(t *testing.T) {
	s := shared(t, "a")
	s.toolPath("argocd")
	settings := s.file(s.documented("gitops.md", "health.lua"))
	expect := func(reference, want string) {
		s.Helper()
		encoded, err := s.find(reference).MarshalJSON()
		s.must(err)
		s.contains(s.tool("", "argocd", "admin", "settings", "resource-overrides", "health", s.file(string(encoded)), "--argocd-cm-path", settings),
			"STATUS: "+want)
	}
	s.place(objects(configMap("c", "k: v")))
	expect(thePlacement, "Healthy")
	s.place(objects(deployment("web", "", "image: one")))
	expect(thePlacement, "Progressing")
	s.place(objects(deployment("web", "progressDeadlineSeconds: 1", "image: two")))
	s.await(thePlacement, "status.conditions[type=Healthy].reason", "Unhealthy")
	expect(thePlacement, "Degraded")
	s.place(objects(configMap("c", "k: v")))
	s.declare(objects(configMap("c", "k: w")), "rollout: {stages: [{name: all, clusters: {names: [hub]}, manual: true}]}")
	s.awaitMessage(thePlacement, "tenure approve")
	expect(thePlacement, "Suspended")
	s.declare(objects(configMap("c", `k: "$[[ 1 + ]]"`)))
	s.problem(invalid)
	expect(thePlacement, "Degraded")
	s.create(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: "@-unseen", labels: {tenure.dev/shard: none}}, spec: {}}`)
	expect(thePlacement+"-unseen", "Progressing")
	s.apply(clusterVersion("v1.37.2"))
	s.await("clusterversions.tenure.dev @", "status.observedGeneration", "1")
	expect("clusterversions.tenure.dev @", "Healthy")
	s.apply(blueprint("@", resources(`id: c, template: `+configMap("$[[ 1 + ]]", ""))))
	s.await(theBlueprint, readyReason, "Invalid")
	expect(theBlueprint, "Degraded")
}

func TestToolsFluxLeavesExpressionsAsTheyAre(t *testing.T) {
	s := shared(t, "a")
	s.toolPath("flux")
	dir, owner := t.TempDir(), s.documented("gitops.md", "${REGION}")
	s.must(errors.Join(os.WriteFile(filepath.Join(dir, "owner.yaml"), []byte(owner), 0o600),
		os.WriteFile(filepath.Join(dir, "release.yaml"), []byte(s.documented("gitops.md", "HelmRelease")), 0o600)))
	built := s.tool("", "flux", "build", "kustomization", "platform", "--dry-run", "--path", dir,
		"--kustomization-file", s.file(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: platform, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./, sourceRef: {kind: GitRepository, name: platform}, postBuild: {substitute: {REGION: eu}}}`))
	for _, text := range []string{built, s.tool(owner, "flux", "envsubst", "--strict")} {
		for _, object := range s.parse(text) {
			if object.GetKind() == "HelmRelease" {
				values, err := json.Marshal(object.Object["spec"].(map[string]any)["values"])
				s.must(err)
				s.contains(s.tool(string(values), "helm", "template", "tenure", chartDir, "-n", "tenure-system", "--kube-version", "1.30.0", "-f", "-"),
					"--never-exempt=ServiceAccount:flux-system")
				continue
			}
			manifests, err := json.Marshal(object.Object["spec"].(map[string]any)["objects"])
			s.must(err)
			s.place("objects: " + string(manifests))
			s.expect("configmaps @-a/where", "data", `{"literal":"$[[ stays ]]","namespace":"@-a","region":"eu"}`)
		}
	}
}

func TestToolsHelmInstallsOverCRDsThatTheControllerApplied(t *testing.T) {
	newScene(t, sharedCluster).toolPath("helm")
	s := private(t)
	tenure := s.startTenure()
	owner := s.declareTenant(olivia)
	s.must(stopCleanly(tenure))

	later := filepath.Join(t.TempDir(), "tenure")
	s.must(os.CopyFS(later, os.DirFS(chartDir)))
	crd := filepath.Join(later, "crds", "tenure.dev_placements.yaml")
	s.must(os.WriteFile(crd, bytes.Replace(s.read(crd), []byte("description: "), []byte("title: later\n        description: "), 1), 0o600))
	values := s.file(`{replicas: 0, podLabels: {azure.workload.identity/use: "true", app.kubernetes.io/name: other}, extraArgs: [--removal-delay=30s],
  env: [{name: HTTPS_PROXY, value: "http://proxy.example.com"}], envFrom: [{secretRef: {name: cloud}}], podSecurityContext: {runAsUser: 7},
  initContainers: [{name: plugins, image: plugins}], volumes: [{name: plugins, emptyDir: {}}], volumeMounts: [{name: plugins, mountPath: /plugins}]}`)
	for _, chart := range []string{later, chartDir} {
		s.tool("", "helm", "upgrade", "--install", "tenure", chart, "-n", "tenure-system", "--server-side=true", "-f", values)
	}
	s.expect("customresourcedefinitions placements.tenure.dev", "spec.versions[*].schema.openAPIV3Schema.title", "later")
	s.contains(s.value("deployments.apps tenure-system/tenure", "spec.template"), `"azure.workload.identity/use":"true"`, `"app.kubernetes.io/name":"tenure"`,
		"--removal-delay=30s", "HTTPS_PROXY", `"secretRef"`, `"runAsUser":7`, `"initContainers"`, `"mountPath":"/plugins"`)

	s.startTenure()
	empty := t.TempDir()
	s.must(os.WriteFile(filepath.Join(empty, "Chart.yaml"), []byte("{apiVersion: v2, name: empty, version: 1.0.0}"), 0o600))
	owner.ownNamespace("app")
	s.tool("", "helm", "install", "app", empty, "-n", s.expand("@-app"), "--create-namespace", "--kube-as-user", s.expand("@-olivia"))
}
