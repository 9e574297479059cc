package node

import (
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/hack/release/image"
	"github.com/tenure/tenure/test/harness"
)

const addOnImage = "localhost/metrics-server"

// addOnValues have the API server check the certificate that the chart makes.
func addOnValues(tag string) string {
	return fmt.Sprintf(`{image: {repository: %s, tag: %s, pullPolicy: Never}, args: [--kubelet-insecure-tls], tls: {type: helm},
  apiService: {insecureSkipTLSVerify: false}, readinessProbe: {initialDelaySeconds: 1, periodSeconds: 1}}`, addOnImage, tag)
}

// runAddOn has the controller, in its pod, take metrics-server from a repository.
func runAddOn(n *node) {
	archive := filepath.Join(n.dir, "add-on.tar")
	n.must(image.Spec{
		Binary: harness.Binary("metrics-server"), Programs: []string{"metrics-server"}, References: []string{addOnImage +
			":good"}, Architecture: goruntime.GOARCH,
	}.Write(archive))
	n.run("ctr", "--namespace", "k8s.io", "images", "import", archive)
	chart, err := harness.RealChart(n.Context(), "metrics-server")
	n.must(err)
	repository := n.serve(chart)

	later := &harness.Cluster{Name: "later", Dir: n.dir, Flags: []string{"--no-controllers", "--apiserver-flag=--bind-address=0.0.0.0"}}
	n.must(later.Start(n.Context()))
	defer later.Stop()
	n.register(later)
	declare := func(tag, clusters string) {
		n.apply(fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: metrics}, spec: {targets: {clusters: {names: [%s]}},
  policy: {takeover: IfNoDiff, onRemove: Delete}, rollout: {stages: [{name: canary, clusters: {names: [hub]}}]},
  charts: [{name: metrics-server, namespace: metrics, repository: %q, chart: metrics-server, version: %q, values: %s}]}}`,
			clusters, repository.URL, chart.Identity().Version, addOnValues(tag)))
	}
	isHealthy := func() {
		n.tenure("status", "placement/metrics", "--wait", "--healthy", "--timeout", patience.String())
		n.await(`node +\d+m`, "top", "nodes")
	}
	declare("good", "hub")
	isHealthy()

	declare("good", "hub, later")
	deployed := func() string {
		found, _ := later.Kubectl(n.Context(), "", "get", "deployment", "metrics-server", "-n", "metrics", "-o", "jsonpath={..image}")
		return found
	}
	n.await(`later`, "get", "placement", "metrics", "-o", "jsonpath={.status.clusters[?(@.synced>0)].name}")
	n.until("the later stage has the Deployment", func() bool { return deployed() == addOnImage+":good" })
	declare("bad", "hub, later")
	n.await(`Unhealthy .*ErrImageNeverPull`, "get", "placement", "metrics", "-o", "jsonpath={range .status.problems[*]}{.reason} {.message}{end}")
	n.await(`^\w+ Waiting$`, "get", "placement", "metrics", "-o", "jsonpath={.status.rollout.stages[*].state}")
	if have := deployed(); have != addOnImage+":good" {
		n.Errorf("the later stage has the image %q", have)
	}
	n.kubectl("delete", "placement", "metrics", "--timeout", patience.String())
	n.kubectl("delete", "membercluster", "later", "--timeout", patience.String())

	n.run(harness.Binary("helm/bin/helm"), "install", "metrics-server", "metrics-server", "--repo", repository.URL, "-n", "metrics", "--wait",
		"-f", n.file("values.yaml", addOnValues("good")))
	running := func() string {
		return n.kubectl("get", "pods", "-n", "metrics", "-o", "jsonpath={..metadata.uid} {..restartCount}") +
			n.kubectl("get", "secret", "metrics-server", "-n", "metrics", "-o", "jsonpath={.data}")
	}
	n.await(`^pod/\S+\s*$`, "get", "pods", "-n", "metrics", "-o", "name")
	before := running()
	declare("good", "hub")
	if isHealthy(); running() != before {
		n.Error("the adoption restarted the pod, or changed the certificate")
	}
	n.kubectl("delete", "placement", "metrics", "--timeout", patience.String())
}

// register makes a cluster a member at the node's address, which the controller's pod can reach.
func (n *node) register(member *harness.Cluster) {
	config, err := clientcmd.LoadFromFile(member.OperatorKubeconfig())
	n.must(err)
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = strings.Replace(cluster.Server, "127.0.0.1", os.Getenv("TENURE_NODE_ADDRESS"), 1), "localhost"
	}
	file := filepath.Join(n.dir, member.Name+".kubeconfig")
	n.must(clientcmd.WriteToFile(*config, file))
	n.kubectl("create", "secret", "generic", member.Name, "-n", "tenure-system", "--from-file=kubeconfig="+file)
	n.apply(fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: MemberCluster, metadata: {name: %s}, spec: {kubeconfigSecretRef: {name: %[1]s}}}`,
		member.Name))
	n.kubectl("wait", "membercluster/"+member.Name, "--for=condition=Ready", "--timeout", patience.String())
}
