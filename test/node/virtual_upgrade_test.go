package node

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure/tenure/hack/release/image"
	"github.com/tenure/tenure/test/harness"
)

// offerRelease loads a real release of Kubernetes, and of the etcd that goes with it.
func (n *node) offerRelease(kubernetes, etcd string) {
	loaders, err := filepath.Glob("/lib*/ld-linux*")
	n.must(err)
	for _, program := range []string{"kube-apiserver", "kube-controller-manager"} {
		n.load(image.Spec{Binary: harness.Binary("kubernetes-" + kubernetes + "/bin/" + program), Programs: []string{program},
			Loaders: loaders, References: []string{repository + "/" + program + ":v" + kubernetes}})
	}
	n.load(image.Spec{Binary: harness.Binary("etcd-" + etcd), Programs: []string{"etcd"}, References: []string{repository + "/etcd:" + etcd + "-0"}})
}

func release(name, kubernetes, more string) string {
	return strings.Replace(clusterVersion("v"+kubernetes, more), "v1-37", name, 1)
}

func TestVirtualClusterUpgrade(t *testing.T) {
	n := startNode(t)
	n.offerRelease("1.33.4", "3.5.24")
	n.offerRelease("1.34.3", "3.6.5")
	var dev *guest
	n.play(
		step{"a cluster of the first release keeps its data, its pod and its newer etcd", inheritCluster},
		step{"one whose image does not start goes back by itself", func(n *node) {
			n.welcomeBob(7)
			n.apply(release("v1-33", "1.33.4", ""))
			n.offerVolume("dev")
			dev = n.startGuest("dev", "clusterVersionName: v1-33")
			dev.openShop("hello")
			failUpgrade(dev)
		}},
		step{"an upgrade keeps every object and pod, and etcd skips no minor release", func(n *node) { upgradeInSteps(dev.in(n)) }},
	)
}

// The first release ran etcd 3.7 from Kubernetes 1.34 on, which cannot go back to today's 3.6.
func inheritCluster(n *node) {
	old, err := harness.Start(n.Context(), "Tenure is running", harness.Binary("release-5e1bd19"), "run", "--kubeconfig", n.cluster.OperatorKubeconfig())
	n.must(err)
	defer old.Stop()
	n.offerVolume("old")
	n.apply(clusterVersion("v1.34.3", ""))
	inside := n.createVirtualCluster()
	n.kubectl(inside, "create", "configmap", "kept", "--from-literal=k=still-here")
	pods := []string{"get", "pods", "-A", "-l", "tenure.dev/control-plane", "-o", "jsonpath={.items[*].metadata.uid}"}
	pod := n.kubectl(pods...)
	old.Stop()
	n.install("--skip-crds")
	n.await("^Running 3.7$", "get", "virtualcluster", "dev", "-o", "jsonpath={.status.phase} {.status.etcdVersion}")
	n.expect(n.kubectl(pods...), "^"+pod+"$")
	n.expect(n.kubectl(inside, "get", "configmap", "kept", "-o", "yaml"), "still-here")
	n.kubectl("delete", "virtualcluster", "dev")
}

const versions = "{.phase} {.kubernetesVersion} {.etcdVersion} {.upgradingTo}"

// The last container fails, so the new etcd and API server have both been at the data.
func failUpgrade(g *guest) {
	defer g.keepsPods()()
	before := g.objects()
	g.apply(release("v1-34", "1.34.3", "controllerManager: {image: localhost/absent:1}"))
	g.must(g.asBob(guestCluster("dev", "clusterVersionName: v1-33, upgradeTo: v1-34")))
	g.awaitStatus("{.problems}", "went back: kube-controller-manager does not start from the image localhost/absent:1")
	g.awaitStatus(versions, `^Running v1.33.4 3.5$`)
	g.awaitInside("Server Version: v1.33", "version")
	g.expect(g.objects(), "^"+regexp.QuoteMeta(before)+"$")
}

func upgradeInSteps(g *guest) {
	defer g.keepsPods()()
	before := g.objects()
	g.apply(release("v1-34", "1.34.3", "etcd: {image: "+repository+"/etcd:3.7.0-0}"))
	g.awaitStatus(versions, `^\w+ v1.33.4 3.6 v1-34$`)
	g.awaitStatus(versions+"{.problems}", `^Running v1.34.3 3.7$`)
	g.awaitInside("Server Version: v1.34", "version")
	g.expect(g.objects(), "^"+regexp.QuoteMeta(before)+"$")
	g.awaitInShop("^hello$", "wget -qO- http://shop")
	g.await("deleted", "delete", "clusterversion", "v1-33")
}
