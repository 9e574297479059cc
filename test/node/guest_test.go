package node

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tenure/tenure/hack/release/image"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/test/harness"
)

const busybox = "localhost/apps/busybox:1"

// bob's clusters are in blue-infra, and their pods in blue-pods.
const blue = `{apiVersion: tenure.dev/v1alpha1, kind: Tenant, metadata: {name: blue}, spec: {owners: [{kind: User, name: bob}],
  namespaces: [blue-infra, blue-pods], namespaceMetadata: {labels: {pod-security.kubernetes.io/enforce: baseline}},
  rules: {registries: [localhost/apps]}, quota: {pods: "%d"}}}`

// guest is a virtual cluster of bob's, with workloads.
type guest struct {
	*node
	name, plane, kubeconfig string
}

func (n *node) welcomeBob(pods int) {
	n.load(image.Spec{Binary: "/bin/busybox", Programs: []string{"sh", "httpd", "wget", "cat", "sleep", "env"}, References: []string{busybox}})
	n.apply(fmt.Sprintf(blue, pods))
	n.tenure("status", "tenant/blue", "--wait")
}

func (n *node) asBob(manifests string) error {
	_, err := n.cluster.Kubectl(n.Context(), manifests, "--as=bob", "apply", "-f", "-")
	return err
}

func guestCluster(name, fields string) string {
	return fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: VirtualCluster, metadata: {name: %s, namespace: blue-infra},
  spec: {workloads: {namespace: blue-pods}, %s}}`, name, fields)
}

func (n *node) startGuest(name, fields string) *guest {
	n.must(n.asBob(guestCluster(name, fields)))
	g := &guest{node: n, name: name}
	g.awaitStatus("{.phase}", "^Running$")
	g.plane = n.kubectl("-n", "blue-infra", "get", "virtualcluster", name, "-o", "jsonpath={.status.controlPlaneNamespace}")
	g.useKubeconfig()
	g.awaitInside("(?m)^serviceaccount/default$", "get", "serviceaccounts", "-o", "name")
	n.await("dns +1/1", "-n", g.plane, "get", "deployments")
	return g
}

// in is the same cluster in another step.
func (g *guest) in(n *node) *guest { return &guest{n, g.name, g.plane, g.kubeconfig} }

func (g *guest) useKubeconfig(flags ...string) {
	content := g.tenure(append([]string{"kubeconfig", g.name, "-n", "blue-infra", "--as=bob"}, flags...)...)
	g.kubeconfig = "--kubeconfig=" + g.file(g.name+"-"+marks.Hash([]byte(content))+".yaml", content)
}

func (g *guest) awaitStatus(fields, pattern string) {
	g.Helper()
	g.await(pattern, "-n", "blue-infra", "get", "virtualcluster", g.name, "-o", "jsonpath="+strings.ReplaceAll(fields, "{.", "{.status."))
}

func (g *guest) inside(args ...string) string {
	g.Helper()
	return g.kubectl(append([]string{g.kubeconfig}, args...)...)
}

func (g *guest) awaitInside(pattern string, args ...string) {
	g.Helper()
	g.await(pattern, append([]string{g.kubeconfig, "--request-timeout=5s"}, args...)...)
}

func (g *guest) applyInside(manifests string) {
	g.Helper()
	_, err := g.cluster.Kubectl(g.Context(), manifests, g.kubeconfig, "apply", "--server-side", "-f", "-")
	g.must(err)
}

func (g *guest) installChart(name string, flags ...string) {
	g.Helper()
	g.run(harness.Binary("helm/bin/helm"), append(flags, g.kubeconfig, "install", name, "testdata/"+name, "--wait", "--timeout", patience.String())...)
}

// openShop installs the chart, on a volume of its own.
func (g *guest) openShop(greeting string) {
	g.offerVolume(g.name + "-orders")
	g.installChart("shop", "--set=greeting="+greeting)
}

func (g *guest) awaitInShop(pattern, script string) {
	g.Helper()
	g.await(pattern, g.kubeconfig, "exec", "deployment/shop", "--", "sh", "-c", script)
}

// copies returns a field of each of the cluster's objects of some kinds on the hub.
func (g *guest) copies(kinds, fields string) string {
	return g.kubectl("-n", "blue-pods", "get", kinds, "-l", virtual.Cluster(g.plane).Selector(), "-o", "jsonpath={range .items[*]}"+fields+" {end}")
}

// keepsPods returns a check that the same containers still run.
func (g *guest) keepsPods() func() {
	read := func() string {
		return g.copies("pods", "{.metadata.uid}{.metadata.deletionTimestamp}{.status.containerStatuses[*].state}")
	}
	before := read()
	return func() {
		g.Helper()
		if after := read(); after != before || !strings.Contains(after, "running") {
			g.Errorf("the pods were\n%s\nand are\n%s", before, after)
		}
	}
}

// objects identifies what a user has made, with its content.
func (g *guest) objects() string {
	return g.inside("get", "configmaps,secrets,services,deployments,replicasets,pods,pvc", "-o",
		`jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.uid} {.data} {.metadata.generation}{"\n"}{end}`)
}

// process returns the ID of the one in a container of the control plane.
func (g *guest) process(container string) int {
	g.Helper()
	id := g.kubectl("-n", g.plane, "get", "pods", "-l", "tenure.dev/control-plane", "-o",
		fmt.Sprintf(`jsonpath={.items[0].status['containerStatuses','initContainerStatuses'][?(@.name==%q)].containerID}`, container))
	text, err := os.ReadFile("/run/containerd/io.containerd.runtime.v2.task/k8s.io/" + strings.TrimPrefix(id, "containerd://") + "/init.pid")
	g.must(err)
	pid, err := strconv.Atoi(string(text))
	g.must(err)
	return pid
}

func (n *node) expect(text, pattern string) {
	n.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		n.Errorf("no match for %q in:\n%s", pattern, text)
	}
}

func sleeper(name, fields string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {terminationGracePeriodSeconds: 1,
  containers: [{name: c, image: %q, command: [sleep, "3600"]}], %s}}`, name, busybox, fields)
}
