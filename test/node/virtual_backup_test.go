package node

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// It runs the oldest etcd, which is furthest from the library that restores.
func TestVirtualClusterBackup(t *testing.T) {
	n := startNode(t)
	n.offerRelease("1.33.4", "3.5.24")
	n.install()
	n.welcomeBob(7)
	n.apply(release("v1-33", "1.33.4", ""))
	n.offerVolume("dev")
	dev := n.startGuest("dev", "clusterVersionName: v1-33")
	dev.openShop("hello")
	snapshot := filepath.Join(n.dir, "dev.snapshot")
	n.tenure("backup", "dev", "-n", "blue-infra", "-f", snapshot)
	n.play(
		step{"a damaged or foreign snapshot is refused before anything is replaced", func(n *node) { refuseSnapshots(dev.in(n), snapshot) }},
		step{"a backup restores to the same objects, and deletes no claim", func(n *node) { restoreSnapshot(dev.in(n), snapshot) }},
		step{"after a revocation the old kubeconfig fails, and pods go on", func(n *node) { revoke(dev.in(n)) }},
	)
}

func refuseSnapshots(g *guest, snapshot string) {
	g.offerVolume("other")
	other, foreign := g.startGuest("other", "clusterVersionName: v1-33"), filepath.Join(g.dir, "other.snapshot")
	g.tenure("backup", other.name, "-n", "blue-infra", "-f", foreign)
	g.kubectl("-n", "blue-infra", "delete", "virtualcluster", other.name)
	whole, err := os.ReadFile(snapshot)
	g.must(err)
	flipped := slices.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	server := g.process("kube-apiserver")
	for file, cause := range map[string]string{
		g.file("flipped", string(flipped)): "damaged", g.file("cut", string(whole[:len(whole)/2])): "damaged", foreign: "another cluster, blue-infra/other",
	} {
		_, err := g.cluster.Tenure(g.Context(), "restore", "dev", "-n", "blue-infra", "--yes", "-f", file)
		g.expect(fmt.Sprint(err), cause)
	}
	if g.process("kube-apiserver") != server {
		g.Error("the control plane was restarted")
	}
}

func restoreSnapshot(g *guest, snapshot string) {
	samePods, before := g.keepsPods(), g.objects()
	g.inside("patch", "configmap", "page", "-p", `{"data": {"index.html": "later"}}`)
	g.inside("delete", "service", "shop")
	g.applyInside("---\n" + sleeper("later", "") + `
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: later}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	g.awaitInside(`later +1/1`, "get", "pods")
	g.tenure("restore", "dev", "-n", "blue-infra", "--yes", "-f", snapshot)
	g.awaitInside("shop", "get", "services")
	g.expect(g.objects(), "^"+regexp.QuoteMeta(before)+"$")
	g.until("the later pod is gone", func() bool { return !strings.Contains(g.copies("pods", "{.metadata.name}"), "later") })
	g.expect(g.copies("pvc", "{.metadata.name}{.metadata.deletionTimestamp}"), `^later-default-\w+ orders-default-\w+ ?$`)
	g.awaitInShop("^hello$", "wget -qO- http://shop")
	revision := func() string {
		return g.inside("create", "namespace", strings.ToLower(rand.Text()), "-o", "jsonpath={.metadata.resourceVersion}")
	}
	seen := revision()
	g.tenure("restore", "dev", "-n", "blue-infra", "--yes", "-f", snapshot)
	if g.awaitInside("shop", "get", "services"); revision() <= seen {
		g.Error("a second restore went back behind what clients have seen")
	}
	samePods()
}

func revoke(g *guest) {
	defer g.keepsPods()()
	old := g.kubeconfig
	// The syncer, which carries exec, starts after the API server.
	g.awaitInShop("^up$", "echo up")
	token := g.inside("exec", "deployment/shop", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token")
	// The restore is not done again when the pod restarts.
	g.inside("create", "configmap", "since-the-restore")
	g.useKubeconfig("--revoke")
	g.awaitInside("since-the-restore", "get", "configmaps")
	_, err := g.cluster.Kubectl(g.Context(), "", old, "get", "configmaps")
	g.expect(fmt.Sprint(err), "Unauthorized|must be logged in")
	g.expect(g.kubectl(old, "--token="+token, "auth", "whoami"), "system:serviceaccount:default:default")
	g.awaitInShop("^hello$", "wget -qO- http://shop")
}
