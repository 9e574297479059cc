package node

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

func clusterVersion(release, more string) string {
	return fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: ClusterVersion, metadata: {name: v1-37}, spec: `+
		`{kubernetesVersion: %s, imageRepository: %s, %s}}`, release, repository, more)
}

const virtualCluster = `{apiVersion: tenure.dev/v1alpha1, kind: VirtualCluster, metadata: {name: dev, namespace: default}, spec: {clusterVersionName: v1-37}}`

// createVirtualCluster returns the flag that makes kubectl use it, once it answers.
func (n *node) createVirtualCluster() string {
	n.apply(virtualCluster)
	n.await(`Running`, "get", "virtualcluster", "dev")
	inside := "--kubeconfig=" + n.file("dev.yaml", n.tenure("kubeconfig", "dev"))
	n.await("kube-system", inside, "get", "namespaces", "--request-timeout=2s")
	return inside
}

func runVirtualCluster(n *node) {
	n.offerVolume("one")
	n.apply(clusterVersion("v1.37.2", "etcd: {image: localhost/absent:1}"))
	n.apply(virtualCluster)
	n.await(`Error .*etcd does not start from the image localhost/absent:1`, "get", "virtualcluster", "dev", "-o", "wide")
	n.apply(clusterVersion("v1.37.2", ""))
	inside := n.createVirtualCluster()
	n.kubectl(inside, "create", "configmap", "kept", "--from-literal=k=still-here")
	n.await("(?m)^serviceaccount/default$", inside, "get", "serviceaccounts", "-o", "name")
	plane := n.kubectl("get", "virtualcluster", "dev", "-o", "jsonpath={.status.controlPlaneNamespace}")

	address := n.kubectl("-n", plane, "get", "pods", "-o", "jsonpath={.items[0].status.podIP}")
	if connection, err := (&net.Dialer{Timeout: time.Second}).DialContext(n.Context(), "tcp", address+":2379"); !errors.Is(err, syscall.ECONNREFUSED) {
		n.Errorf("etcd can be reached from outside its pod: %v %v", connection, err)
	}

	n.kubectl("-n", plane, "delete", "pods", "--all")
	n.await("still-here", inside, "get", "configmap", "kept", "-o", "yaml", "--request-timeout=2s")

	n.apply(clusterVersion("v1.37.3", ""))
	n.await(`Running +v1.37.3`, "get", "virtualcluster", "dev")
	n.await(`^\S+kube-apiserver:v1.37.3$`, "-n", plane, "get", "pods", "-o", "jsonpath={.items[*].spec.initContainers[1].image}")
	n.await("still-here", inside, "get", "configmap", "kept", "-o", "yaml", "--request-timeout=2s")

	n.tenure("join", "dev", "--member-kubeconfig", strings.TrimPrefix(inside, "--kubeconfig="))
	n.apply(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: inside}, spec: {targets: {clusters: {names: [dev]}},
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: placed, namespace: default}}]}}`)
	n.await("Placement/inside", inside, "get", "configmap", "placed", "-o", "yaml")
}

// BenchmarkVirtualCluster times the first one on a node, from its creation until it answers kubectl.
func BenchmarkVirtualCluster(b *testing.B) {
	n := startNode(b)
	n.install()
	n.offerVolume("one")
	n.apply(clusterVersion("v1.37.2", ""))
	n.await("^0$", "get", "clusterversion", "v1-37", "-o", "jsonpath={.status.virtualClusters}")
	start := time.Now()
	n.createVirtualCluster()
	b.ReportMetric(time.Since(start).Seconds(), "answers-s")
	b.ReportMetric(0, "ns/op")
}
