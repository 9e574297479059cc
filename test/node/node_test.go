// Package node tests the image and the chart on a one-node cluster with a real kubelet and containerd.
// It runs only inside isolate.sh, through make test-node.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/hack/release/image"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/test/harness"
)

const patience = 2 * time.Minute

// repository is where the locally built control plane images pretend to be.
const repository = "localhost/kubernetes"

type node struct {
	testing.TB
	cluster *harness.Cluster
	dir     string
	// cause is why the test gave up. Its steps share it.
	cause *string
}

const containerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "` + repository + `/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "/run/cni"
`

// Point-to-point links have the node route, and so translate, traffic between pods too.
const networkConfig = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
resolvConf: ""
evictionHard: {memory.available: 10Mi}
imageGCHighThresholdPercent: 100
authorization: {mode: AlwaysAllow}
authentication: {x509: {clientCAFile: %q}}
`

type step struct {
	name string
	run  func(*node)
}

// play runs steps that share a node, which takes a while to start. Each builds on the one before.
func (n *node) play(steps ...step) {
	for _, step := range steps {
		if !n.TB.(*testing.T).Run(step.name, func(t *testing.T) { step.run(&node{t, n.cluster, n.dir, n.cause}) }) {
			return
		}
	}
}

func startNode(t testing.TB) *node {
	address, stock := os.Getenv("TENURE_NODE_ADDRESS"), os.Getenv("TENURE_SERVER_BINARIES")
	if address == "" {
		t.Skip("run it with make test-node")
	}
	n := &node{TB: t, dir: t.TempDir(), cause: new("")}
	// This comes after all the logs, where a reader of the output's end will see it.
	t.Cleanup(func() {
		if *n.cause != "" {
			t.Logf("the test gave up because %.1000s", *n.cause)
		}
	})
	n.cluster = &harness.Cluster{Name: "hub", Dir: n.dir, Flags: []string{"--has-node", "--audit",
		"--apiserver-flag=--bind-address=0.0.0.0", "--apiserver-flag=--advertise-address=" + address, "--apiserver-flag=--endpoint-reconciler-type=lease"}}
	// An aggregated server trusts the API server's word for who asks.
	for _, flag := range []string{"requestheader-client-ca-file=" + n.cluster.File("etcd-ca.crt"), "requestheader-username-headers=X-Remote-User",
		"requestheader-group-headers=X-Remote-Group", "requestheader-extra-headers-prefix=X-Remote-Extra-",
		"proxy-client-cert-file=" + n.cluster.File("etcd.crt"), "proxy-client-key-file=" + n.cluster.File("etcd.key"),
		"allow-privileged=true",
		// It reaches the kubelet for logs, exec and port-forward.
		"kubelet-preferred-address-types=InternalIP", "kubelet-client-certificate=" + n.cluster.File("apiserver.crt"),
		"kubelet-client-key=" + n.cluster.File("apiserver.key")} {
		n.cluster.Flags = append(n.cluster.Flags, "--apiserver-flag=--"+flag)
	}
	n.must(n.cluster.Start(t.Context()))
	t.Cleanup(func() { n.cluster.Stop() })
	n.must(os.MkdirAll("/run/cni", 0o755))
	n.must(os.WriteFile("/run/cni/pods.conflist", []byte(networkConfig), 0o644))
	n.start("containerd", "--config", n.file("containerd.toml", containerdConfig))
	n.loadImages()
	kubeconfig := "--kubeconfig=" + n.cluster.Kubeconfig()
	n.start(filepath.Join(stock, "kubelet"), kubeconfig, "--hostname-override=node", "--node-ip="+address,
		"--config="+n.file("kubelet.yaml", fmt.Sprintf(kubeletConfig, n.cluster.File("ca.crt"))))
	n.start(filepath.Join(stock, "kube-scheduler"), kubeconfig, "--leader-elect=false", "--secure-port=0")
	// With these at zero it leaves the machine's connection tracking as it is.
	n.start(filepath.Join(stock, "kube-proxy"), kubeconfig, "--hostname-override=node", "--proxy-mode=iptables", "--iptables-localhost-nodeports=false",
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0")
	n.await(`node +Ready`, "get", "nodes")
	// The sandbox runs no node controller to do this.
	_, _ = n.cluster.Kubectl(t.Context(), "", "taint", "node", "node", "node.kubernetes.io/not-ready-")
	return n
}

func (n *node) loadImages() {
	planes := image.Spec{Binary: harness.Binary("tenure-sandbox"), Programs: []string{"pause", "etcd", "kube-apiserver", "kube-controller-manager"}}
	for _, name := range []string{"pause:1", "etcd:3.7.0-0", "kube-apiserver:v1.37.2", "kube-controller-manager:v1.37.2",
		"kube-apiserver:v1.37.3", "kube-controller-manager:v1.37.3"} {
		planes.References = append(planes.References, repository+"/"+name)
	}
	n.load(planes)
	n.run("ctr", "--namespace", "k8s.io", "images", "import", harness.Binary("tenure-image.tar"))
}

// load keeps each archive for as long as its program stays the same, since packing takes longer than the import.
func (n *node) load(spec image.Spec) {
	spec.Architecture = goruntime.GOARCH
	program, err := os.Stat(spec.Binary)
	n.must(err)
	archive := harness.Binary("node-image-" + marks.Hash(fmt.Append(nil, spec))[:8] + ".tar")
	if packed, err := os.Stat(archive); err != nil || packed.ModTime().Before(program.ModTime()) {
		n.must(spec.Write(archive))
	}
	n.run("ctr", "--namespace", "k8s.io", "images", "import", archive)
}

func (n *node) must(err error) {
	n.Helper()
	if err != nil {
		*n.cause = err.Error()
		n.Fatal(err)
	}
}

func (n *node) giveUp(format string, args ...any) {
	n.Helper()
	*n.cause = fmt.Sprintf(format, args...)
	n.Fatalf("%s\n%s", *n.cause, n.describePods())
}

func (n *node) file(name, content string) string {
	file := filepath.Join(n.dir, name)
	n.must(os.WriteFile(file, []byte(content), 0o600))
	return file
}

// start runs a daemon until the test ends, and shows the end of its log if that failed.
func (n *node) start(program string, args ...string) {
	name := n.file(filepath.Base(program)+".log", "")
	output, err := os.OpenFile(name, os.O_WRONLY, 0)
	n.must(err)
	cmd := exec.CommandContext(n.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	n.must(cmd.Start())
	n.Cleanup(func() {
		_, _ = cmd.Wait(), output.Close() // It was killed.
		if text, _ := os.ReadFile(name); n.Failed() {
			n.Logf("%s ends with:\n%s", program, text[max(0, len(text)-3000):])
		}
	})
}

func (n *node) run(program string, args ...string) string {
	n.Helper()
	cmd := exec.CommandContext(n.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+n.cluster.Kubeconfig(), "HOME="+n.dir)
	output, err := cmd.CombinedOutput()
	if err != nil {
		n.giveUp("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func (n *node) describePods() string {
	pods, _ := n.cluster.Kubectl(n.Context(), "", "get", "pods,resourcequotas,events", "--all-namespaces", "-o", "wide")
	logs, _ := filepath.Glob("/var/log/pods/tenure-vc-*/*/*.log")
	for _, name := range logs {
		text, _ := os.ReadFile(name)
		pods += fmt.Sprintf("\n%s ends with:\n%s", name, text[max(0, len(text)-1000):])
	}
	return pods
}

func (n *node) kubectl(args ...string) string {
	n.Helper()
	output, err := n.cluster.Kubectl(n.Context(), "", args...)
	n.must(err)
	return output
}

func (n *node) apply(manifests string) {
	n.Helper()
	_, err := n.cluster.Kubectl(n.Context(), manifests, "apply", "--server-side", "--force-conflicts", "-f", "-")
	n.must(err)
}

// await runs kubectl until its output, or its error, matches.
func (n *node) await(pattern string, args ...string) {
	n.Helper()
	var output string
	if wait.PollUntilContextTimeout(n.Context(), 300*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		output, _ = n.cluster.Kubectl(n.Context(), "", args...)
		return regexp.MustCompile(pattern).MatchString(output), nil
	}) != nil {
		n.giveUp("kubectl %v never matched %q:\n%s", args, pattern, output)
	}
}

func (n *node) until(what string, holds func() bool) {
	n.Helper()
	if wait.PollUntilContextTimeout(n.Context(), 300*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		n.giveUp("it never happened that %s", what)
	}
}

func (n *node) helm(args ...string) string {
	n.Helper()
	return n.run(harness.Binary("helm/bin/helm"), append(args, "--namespace", "tenure-system", "--wait", "--timeout", patience.String())...)
}

func (n *node) tenure(args ...string) string {
	n.Helper()
	return n.run(harness.Binary("tenure"), args...)
}

func (n *node) install(flags ...string) string {
	n.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: tenure-system, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
	return n.helm(append([]string{"install", "tenure", chart}, flags...)...)
}

// offerVolume stands in for a provisioner.
func (n *node) offerVolume(name string) {
	folder := "/var/lib/volumes/" + name
	n.must(errors.Join(os.MkdirAll(folder, 0o755), os.Chmod(folder, 0o777)))
	n.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: `+
		`4Gi}, accessModes: [ReadWriteOnce], hostPath: {path: %s}}}`, name, folder))
}
