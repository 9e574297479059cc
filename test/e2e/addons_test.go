package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/test/harness"
)

// addOn is a real chart, in a namespace of its name. CLUSTER in its values stands for a cluster's name.
type addOn struct{ name, values string }

// Kueue comes last: with no pod behind them, its webhooks refuse every later Job.
var addOns = []addOn{
	{"cert-manager", "{crds: {enabled: true}, podLabels: {cluster: CLUSTER}}"},
	{"metrics-server", "{tls: {type: helm}, apiService: {insecureSkipTLSVerify: false}, podLabels: {cluster: CLUSTER}}"},
	{"kueue", "{controllerManager: {manager: {podAnnotations: {cluster: CLUSTER}}},\n" +
		"managerConfig: {controllerManagerConfigYaml: '{kind: Configuration, integrations: {frameworks: [batch/job]}}'}}"},
}

func needsAddOns(t *testing.T) {
	if os.Getenv("TENURE_ADD_ONS") == "" {
		t.Skip("run it with make test-charts")
	}
}

func (s *scene) serveAddOns() (*harness.Repository, map[string]string) {
	repository, versions := s.serveCharts(), map[string]string{}
	for _, a := range addOns {
		chart, err := harness.RealChart(s.Context(), a.name)
		s.must(err)
		s.must(repository.Add(s.Context(), chart))
		versions[a.name] = chart.Identity().Version
	}
	return repository, versions
}

func (a addOn) entry(repository, version string) string {
	return fmt.Sprintf("charts: [{name: %[1]s, namespace: %[1]s, chart: %[1]s, repository: %q, version: %q, values: %s}]",
		a.name, repository, version, strings.ReplaceAll(a.values, "CLUSTER", `"$[[ target.cluster.name ]]"`))
}

func (s *scene) tryHelm(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, harness.Binary("helm/bin/helm"), args...)
	cmd.Env = []string{"HOME=" + s.cluster.Dir, "KUBECONFIG=" + s.cluster.Kubeconfig()}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %v: %w: %s", args, err, output)
	}
	return string(output), nil
}

func (s *scene) helmInstall(a addOn, repository *harness.Repository, version string) {
	values := s.file(strings.ReplaceAll(a.values, "CLUSTER", s.cluster.Name))
	var helm errgroup.Group
	helm.Go(func() error {
		_, err := s.tryHelm(s.Context(), "install", a.name, a.name, "--repo", repository.URL, "--version", version, "-n", a.name, "--create-namespace",
			"-f", values)
		return err
	})
	s.passHooks(a)
	s.must(helm.Wait())
}

func (s *scene) passHooks(a addOn) {
	if a.name == "cert-manager" {
		s.endJob("cert-manager/cert-manager-startupapicheck", true)
	}
}

// everything returns the objects of every kind that the add-ons have, by kind, namespace and name.
func (s *scene) everything() map[string]*unstructured.Unstructured {
	all := map[string]*unstructured.Unstructured{}
	for _, resource := range strings.Fields(`serviceaccounts secrets configmaps services deployments.apps jobs.batch poddisruptionbudgets.policy
roles.rbac.authorization.k8s.io rolebindings.rbac.authorization.k8s.io clusterroles.rbac.authorization.k8s.io clusterrolebindings.rbac.authorization.k8s.io
customresourcedefinitions.apiextensions.k8s.io apiservices.apiregistration.k8s.io flowschemas.flowcontrol.apiserver.k8s.io
validatingwebhookconfigurations.admissionregistration.k8s.io mutatingwebhookconfigurations.admissionregistration.k8s.io`) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(s.stub(resource + " x").GroupVersionKind())
		s.must(s.client.List(s.Context(), list))
		for _, object := range list.Items {
			isHelms := strings.HasPrefix(object.GetName(), "sh.helm.release")
			if !isHelms && object.GetNamespace() != "tenure-system" && object.GetLabels()["kube-aggregator.kubernetes.io/automanaged"] == "" {
				all[resource+" "+client.ObjectKeyFromObject(&object).String()] = &object
			}
		}
	}
	return all
}

// incidental is what a server or a chart makes up anew for each installation.
var incidental = fieldpath.MustParse("status", "metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.managedFields",
	"metadata.generation", "spec.clusterIP", "spec.clusterIPs")

// added returns what was not there before, without Tenure's and Helm's marks.
func added(before, after map[string]*unstructured.Unstructured) map[string]any {
	found := map[string]any{}
	for name, object := range after {
		if before[name] != nil {
			continue
		}
		object = object.DeepCopy()
		for _, path := range incidental {
			path.Remove(object.Object)
		}
		for _, path := range []string{"data[\"tls.crt\"]", "data[\"tls.key\"]", "spec.caBundle"} {
			if generated := fieldpath.MustParse(path)[0]; generated.First(object.Object) != nil {
				generated.Remove(object.Object)
				object.Object["has "+path] = true
			}
		}
		unmarked := func(all map[string]string) map[string]string {
			maps.DeleteFunc(all, func(key, _ string) bool {
				return strings.HasPrefix(key, "tenure.dev/") || strings.HasPrefix(key, "meta.helm.sh/") || key == "app.kubernetes.io/managed-by"
			})
			if len(all) == 0 {
				return nil
			}
			return all
		}
		object.SetLabels(unmarked(object.GetLabels()))
		object.SetAnnotations(unmarked(object.GetAnnotations()))
		found[name] = object.Object
	}
	return found
}

func TestAddOnsEqualWhatHelmInstalls(t *testing.T) {
	needsAddOns(t)
	hub := private(t, "--no-controllers", "--audit")
	repository, versions := hub.serveAddOns()
	tenure := hub.startTenure()
	var members []*scene
	var fresh []map[string]*unstructured.Unstructured
	for name, binaries := range map[string]string{"old": "kubernetes-1.30.3/bin", "middle": "kubernetes-1.34.3/bin", "new": ""} {
		cluster := &harness.Cluster{Name: name, Dir: t.TempDir(), Flags: []string{"--no-controllers", "--audit"}}
		if binaries != "" {
			cluster.Binaries = harness.Binary(binaries)
		}
		hub.must(cluster.Start(t.Context()))
		t.Cleanup(func() { cluster.Stop() })
		member := hub.on(cluster)
		hub.enlist(name, hub.read(cluster.OperatorKubeconfig()))
		members, fresh = append(members, member), append(fresh, member.everything())
	}
	for i, a := range addOns {
		hub.apply(placement(a.name, allMembersOnly, a.entry([]string{repository.URL, repository.OCI()}[i%2], versions[a.name])))
		for _, member := range members {
			member.passHooks(a)
		}
		hub.ready("placements.tenure.dev " + a.name)
	}
	if count := repository.Downloads.Load(); count != 3 {
		t.Errorf("three charts took %d downloads", count)
	}
	var byTenure []map[string]any
	for i, member := range members {
		byTenure = append(byTenure, added(fresh[i], member.everything()))
	}

	// Each owner is Ready under a new generation only once all its objects have been looked at again.
	repository.Close()
	hub.must(stopCleanly(tenure))
	writes := func() (all []harness.Request) {
		for _, cluster := range append(slices.Clone(members), hub) {
			requests, err := cluster.cluster.TenureRequests()
			hub.must(err)
			all = append(all, slices.DeleteFunc(requests, func(r harness.Request) bool {
				return !r.Writes() || cluster == hub && r.ObjectRef.Resource != "secrets" || r.ObjectRef.Resource == "leases"
			})...)
		}
		return all
	}
	before := writes()
	hub.startTenure()
	for _, a := range addOns {
		hub.patch("placements.tenure.dev "+a.name, "{spec: {policy: {maxRemovals: 1000}}}")
		hub.ready("placements.tenure.dev " + a.name)
	}
	if after := writes(); !reflect.DeepEqual(before, after) {
		t.Errorf("a restart wrote: %s", cmp.Diff(before, after))
	}

	for _, a := range slices.Backward(addOns) {
		hub.remove("placements.tenure.dev " + a.name)
	}
	repository, _ = hub.serveAddOns()
	for i, member := range members {
		member.kubectl("", "delete crds --all")
		if left := added(fresh[i], member.everything()); len(left) > 0 {
			t.Errorf("%s still has %v", member.cluster.Name, slices.Collect(maps.Keys(left)))
		}
		for _, a := range addOns {
			member.helmInstall(a, repository, versions[a.name])
		}
		if difference := cmp.Diff(added(fresh[i], member.everything()), byTenure[i]); difference != "" || len(byTenure[i]) < 100 {
			t.Errorf("%s has %d objects (-Helm +Tenure):\n%s", member.cluster.Name, len(byTenure[i]), difference)
		}
	}
}

func TestAddOnsAreAdoptedFromHelmAndHandedBack(t *testing.T) {
	needsAddOns(t)
	s := private(t, "--no-controllers")
	repository, versions := s.serveAddOns()
	s.startTenure()
	// Without its lookup, the chart makes a new certificate at each render.
	adopted := []addOn{addOns[0], {"metrics-server", "{tls: {type: helm, helm: {lookup: false}}, apiService: {insecureSkipTLSVerify: false}}"}}
	fresh := s.everything()
	for _, a := range adopted {
		s.helmInstall(a, repository, versions[a.name])
	}
	installed := s.everything()
	same := func(when string) {
		now := s.everything()
		for name, before := range installed {
			after := now[name]
			// A Deployment's generation also counts its annotations, so its spec stands for its pods.
			if fresh[name] == nil && (after == nil || after.GetUID() != before.GetUID() ||
				!reflect.DeepEqual([]any{before.Object["spec"], before.Object["data"]}, []any{after.Object["spec"], after.Object["data"]})) {
				t.Errorf("%s, %s has changed", when, name)
			}
		}
	}
	for _, a := range adopted {
		owner, entry := "placements.tenure.dev "+a.name, a.entry(repository.URL, versions[a.name])
		s.apply(placement(a.name, onHub, entry))
		s.contains(s.problemsOf(owner, v1alpha1.ReasonNotTakenOver)[0].Message, "Helm has a release of that name", "policy.takeover")
		if a.name == "metrics-server" {
			wrong := addOn{a.name, strings.Replace(a.values, "{", "{replicas: 5, ", 1)}
			s.apply(placement(a.name, onHub, wrong.entry(repository.URL, versions[a.name]), "policy: {takeover: IfNoDiff}"))
			s.expectDiffs(s.problemsOf(owner, v1alpha1.ReasonNotTakenOver)[0], "spec.replicas:5>1")
		}
		adopting := placement(a.name, onHub, entry, "policy: {takeover: IfNoDiff}")
		if result, _ := s.plan(adopting, ""); result.Summary[plan.Adopt] == 0 ||
			result.Summary[plan.Blocked]+result.Summary[plan.Run]+result.Summary[plan.Create] > 0 {
			t.Errorf("the plan is %+v", result)
		}
		s.apply(adopting)
		s.ready(owner)
		_, err := s.tryHelm(t.Context(), "uninstall", a.name, "-n", a.name)
		s.fails(err, "not found")
	}
	same("after the adoption")

	for _, a := range adopted {
		s.remove("placements.tenure.dev " + a.name)
		s.kubectl("", fmt.Sprintf("label secrets -n %[1]s -l owner=tenure,name=%[1]s owner=helm --overwrite", a.name))
	}
	same("after the handing back")
	_, err := s.tryHelm(t.Context(), "upgrade", "metrics-server", "metrics-server", "--repo", repository.URL, "-n", "metrics-server", "--reuse-values",
		"--set", "replicas=2", "--take-ownership", "--force-conflicts")
	s.must(err)
	s.expect("deployments.apps metrics-server/metrics-server", "spec.replicas", "2")
}

func TestAddOnsFromAKustomization(t *testing.T) {
	needsAddOns(t)
	hub := withoutControllers(t)
	member := hub.addMember("prod")
	hub.kubectl("", "label membercluster prod env=prod")
	module, err := harness.ModuleOf(t.Context(), "metrics-server")
	hub.must(err)
	importAll := func(folder string) (string, error) {
		return hub.cluster.Tenure(t.Context(), "bundle", "import", "--name=metrics", "--all", "--cluster-selector=env=prod",
			"--component=main="+filepath.Join(module, folder))
	}
	imported, err := importAll("manifests/overlays/release-ha-1.21+")
	hub.must(err)
	_, err = hub.cluster.Kubectl(t.Context(), imported, "apply", "--server-side", "-f", "-")
	hub.must(err)
	if status := hub.ready("bundles.tenure.dev metrics"); status.Summary.Synced != 10 || isTrue(status, v1alpha1.ConditionHealthy) {
		t.Errorf("the status is %+v", status)
	}
	member.expect("deployments.apps kube-system/metrics-server", "spec.replicas", "2")
	hub.expectAbsent("deployments.apps kube-system/metrics-server")
	_, err = importAll("manifests")
	hub.fails(err, "name the one folder")
}
