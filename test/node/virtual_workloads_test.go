package node

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	authentication "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/hack/release/image"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/test/harness"
)

func TestVirtualClusterWorkloads(t *testing.T) {
	n := startNode(t)
	n.install()
	n.welcomeBob(7)
	n.apply(clusterVersion("v1.37.2", ""))
	n.offerVolume("dev")
	dev := n.startGuest("dev", "clusterVersionName: v1-37, volumeRetention: Retain")
	on := func(name string, run func(*guest)) step { return step{name, func(n *node) { run(dev.in(n)) }} }
	n.play(
		on("a chart becomes available, and logs, exec and port-forward work", runShop),
		on("a pod finds Services and its own API server, and has nothing for the hub", findNeighbours),
		on("an operator with a webhook works, and no webhook reaches the hub", runOperator),
		on("the hub's rules refuse a pod, which says why", breakRules),
		on("nothing inside can name or select an object of the hub, and the copies are guarded", reachForTheHub),
		on("two clusters with the same names do not meet", addSecondCluster),
		on("pods outlast the syncer, the control plane and its data", loseControlPlane),
		on("deleting the cluster leaves no pod, and its namesake gets the claim", deleteAndMakeAgain),
	)
}

func runShop(g *guest) {
	g.openShop("hello")
	g.expect(g.inside("logs", "deployment/shop"), `serving as shop-\w+-\w+ in default`)
	g.awaitInShop("^open-sesame$", `echo kept >/orders/one; echo -n $PASSWORD`)
	echoed, err := g.cluster.Kubectl(g.Context(), "typed", g.kubeconfig, "exec", "-i", "deployment/shop", "--", "cat")
	g.must(err)
	g.expect(echoed, "^typed$")
	forward, err := harness.Start(g.Context(), "Forwarding from", harness.Binary("tenure-sandbox"),
		"kubectl", g.kubeconfig, "port-forward", "service/shop", "9080:80")
	g.must(err)
	defer forward.Stop()
	g.expect(g.run("/bin/busybox", "wget", "-qO-", "http://127.0.0.1:9080/"), "^hello$")
	g.awaitInside(`node +Ready`, "get", "nodes")
	g.awaitInside(`orders +Bound`, "get", "pvc")
	g.awaitInside(`Started +pod/shop-`, "get", "events")
}

func findNeighbours(g *guest) {
	for _, host := range []string{"shop", "shop.default.svc.cluster.local", "first.peers:8080"} {
		g.awaitInShop("^hello$", "wget -qO- http://"+host)
	}
	g.awaitInShop("bad address", "wget -qO- http://tenure-metrics.tenure-system.svc 2>&1; true")
	// Any answer shows that the name leads to an API server. The operator's step shows that it is the right one.
	g.awaitInShop("400 Bad Request", "wget -O- http://kubernetes.default:443 2>&1; true")
	token := g.inside("exec", "deployment/shop", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token")
	for kubeconfig, answer := range map[string]string{
		strings.TrimPrefix(g.kubeconfig, "--kubeconfig="): "^system:serviceaccount:default:default<nil>$", g.cluster.Kubeconfig(): "^Unauthorized$",
	} {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		g.must(err)
		config = rest.AnonymousClientConfig(config)
		config.BearerToken = token
		review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().
			Create(g.Context(), &authentication.SelfSubjectReview{}, metav1.CreateOptions{})
		g.expect(review.Status.UserInfo.Username+fmt.Sprint(err), answer)
	}
	if volumes := g.copies("pods", "{.spec.volumes}"); strings.Contains(volumes, "serviceAccountToken") {
		g.Errorf("the pod has a token for the hub: %s", volumes)
	}
	if variables := g.inside("exec", "deployment/shop", "--", "env"); strings.Contains(variables, "10.96.0.1\n") {
		g.Errorf("the pod is told of the hub's API server: %s", variables)
	}
}

func runOperator(g *guest) {
	g.load(image.Spec{Binary: harness.Binary("operator"), Programs: []string{"operator"}, References: []string{"localhost/apps/operator:1"}})
	g.installChart("operator", "--namespace=ops", "--create-namespace")
	g.awaitInside("hello=world", "get", "replicasets", "--show-labels")
	hooked := []string{"run", "hooked", "--image=" + busybox, "--labels=hooked=yes", "--dry-run=server", "-o", "yaml"}
	g.awaitInside("example-mutating-admission-webhook: foo", hooked...)
	g.inside("patch", "mutatingwebhookconfiguration", "operator", "-p",
		`{"webhooks": [{"name": "pods.example.com", "clientConfig": {"service": null, "url": "https://10.96.0.1/"}}]}`)
	g.until("a webhook at the hub's address is refused", func() bool {
		_, err := g.cluster.Kubectl(g.Context(), "", append(hooked, g.kubeconfig)...)
		return err != nil && strings.Contains(err.Error(), "403 Forbidden")
	})
	g.inside("delete", "namespace", "ops", "--wait=false")
	g.awaitInside("No resources", "-n", "ops", "get", "pods")
}

func breakRules(g *guest) {
	for _, c := range [][3]string{
		{"privileged", strings.Replace(sleeper("privileged", ""), "name: c,", "name: c, securityContext: {privileged: true},", 1), "PodSecurity.*privileged"},
		{"path", sleeper("path", "volumes: [{name: v, hostPath: {path: /}}]"), "PodSecurity.*hostPath"},
		{"pinned", sleeper("pinned", "nodeName: node"), "cannot choose its node"},
		{"registry", strings.Replace(sleeper("registry", ""), busybox, repository+"/pause:1", 1), "localhost/kubernetes/pause:1"},
		{"share", sleeper("share", "volumes: [{name: v, nfs: {server: files.test, path: /}}]"), "does not support the type of the volume v"},
	} {
		g.applyInside(c[1])
		g.awaitInside("^RefusedByHub .*"+c[2], "get", "pod", c[0], "-o", "jsonpath={.status.reason} {.status.message}")
		g.inside("delete", "pod", c[0])
	}
	g.inside("create", "deployment", "many", "--image="+busybox, "--replicas=12", "--", "sh", "-c", "trap exit TERM; sleep 3600 & wait")
	// Six fit beside the shop. Kubernetes may admit more, if it recounts from a cache that lags while the share grows.
	g.awaitInside(`many +([6-9]|1[01])/12`, "get", "deployments")
	g.awaitInside("exceeded quota", "get", "pods", "-o", "jsonpath={.items[*].status.message}")
	g.inside("delete", "deployment", "many", "--cascade=foreground")
}

func reachForTheHub(g *guest) {
	g.kubectl("-n", "blue-pods", "create", "secret", "generic", "hubs", "--from-literal=k=of-the-hub")
	// The quota may still count the pods of the step before.
	g.await("pod/hubs created", "-n", "blue-pods", "run", "hubs", "--image="+busybox, "--labels=app=shop", "--grace-period=1",
		"--command", "--", "sleep", "3600")
	g.kubectl("-n", "blue-pods", "expose", "pod", "hubs", "--port=80")
	g.applyInside(sleeper("thief", "volumes: [{name: v, secret: {secretName: hubs}}], initContainers: "+
		`[{name: i, image: "`+busybox+`", volumeMounts: [{name: v, mountPath: /v}]}]`))
	g.awaitInside(`FailedMount .*secret "hubs" not found`, "get", "events")
	_, err := g.cluster.Kubectl(g.Context(), "", g.kubeconfig, "logs", "thief")
	g.expect(fmt.Sprint(err), `: container "c" in pod "thief" is waiting`)
	g.await(`(?s)(\d+\.){3}\d+`, "-n", "blue-pods", "get", "endpointslices", "-l", "kubernetes.io/service-name=hubs")
	for service, pod := range map[string]string{"hubs": "^hubs$", virtual.Cluster(g.plane).Name("default", "shop"): `^shop-\S+$`} {
		g.await(pod, "-n", "blue-pods", "get", "endpointslices", "-l", "kubernetes.io/service-name="+service, "-o", "jsonpath={..targetRef.name}")
	}
	g.inside("delete", "pod", "thief")
	g.kubectl("-n", "blue-pods", "delete", "pod", "hubs", "--grace-period=1")

	page := virtual.Cluster(g.plane).Name("default", "page")
	_, err = g.cluster.Kubectl(g.Context(), "", "--as=bob", "-n", "blue-pods", "patch", "configmap", page, "-p", `{"data": {"index.html": "edited"}}`)
	g.expect(fmt.Sprint(err), "copies from a virtual cluster")
	g.kubectl("-n", "blue-pods", "patch", "configmap", page, "-p", `{"data": {"index.html": "edited"}}`)
	g.await("index.html: hello", "-n", "blue-pods", "get", "configmap", page, "-o", "yaml")
}

func addSecondCluster(g *guest) {
	g.offerVolume("test")
	other := g.startGuest("test", "clusterVersionName: v1-37, volumeRetention: Delete")
	other.openShop("other")
	for range 5 {
		g.expect(g.inside("exec", "deployment/shop", "--", "wget", "-qO-", "http://shop"), "^hello$")
	}
	other.awaitInShop("^other$", "wget -qO- http://shop")
	long := strings.Repeat("x", 252)
	other.applyInside("---\n" + sleeper(long+"a", "") + "\n---\n" + sleeper(long+"b", ""))
	other.awaitInside(`(?s)xa +1/1 +Running.*xb +1/1 +Running`, "get", "pods")
	defer g.keepsPods()()
	g.kubectl("--as=bob", "-n", "blue-infra", "delete", "virtualcluster", "test", "--timeout", patience.String())
	g.until("nothing of it is left", func() bool { return other.copies("pods,services,configmaps,secrets,pvc", "{.metadata.name}") == "" })
}

func loseControlPlane(g *guest) {
	samePods := g.keepsPods()
	kill := func(container string, signal syscall.Signal) { g.must(syscall.Kill(g.process(container), signal)) }
	g.applyInside(sleeper("brief", ""))
	g.awaitInside(`brief +1/1`, "get", "pods")
	// A pod that goes while the syncer is away is found all the same.
	kill("syncer", syscall.SIGSTOP)
	g.inside("delete", "pod", "brief", "--force")
	kill("syncer", syscall.SIGKILL)
	g.until("its copy is gone", func() bool {
		return !strings.Contains(g.copies("pods,secrets", "{.metadata.name}{.metadata.annotations}"), "brief")
	})

	shop := strings.TrimSpace(g.copies("pods", "{.metadata.name}"))
	server := g.process("kube-apiserver")
	g.must(syscall.Kill(server, syscall.SIGSTOP))
	g.expect(g.kubectl("-n", "blue-pods", "exec", shop, "--", "wget", "-qO-", "http://shop"), "^hello$")
	g.must(syscall.Kill(server, syscall.SIGKILL))
	g.awaitInShop("^kept", "cat /orders/one")
	samePods()

	// A control plane that has lost its data lists nothing, and is right.
	const data = "/var/lib/volumes/dev/etcd"
	restartWith := func(change func() error) {
		kill("etcd", syscall.SIGSTOP)
		g.must(change())
		g.kubectl("-n", g.plane, "delete", "pods", "-l", "tenure.dev/control-plane", "--grace-period=1")
	}
	restartWith(func() error { return os.Rename(data, data+".aside") })
	g.await("(?s)A copy is kept.*kind=Pod", "-n", g.plane, "logs", "deployment/control-plane", "-c", "syncer")
	samePods()
	restartWith(func() error { return errors.Join(os.RemoveAll(data), os.Rename(data+".aside", data)) })
	g.awaitInShop("^kept", "cat /orders/one")
	samePods()
}

func deleteAndMakeAgain(g *guest) {
	g.kubectl("--as=bob", "-n", "blue-infra", "delete", "virtualcluster", "dev", "--timeout", patience.String())
	g.expect(g.kubectl("-n", "blue-pods", "get", "pods,pvc,configmaps,secrets", "-o", "name"),
		`^persistentvolumeclaim/orders-default-\w+\nconfigmap/kube-root-ca.crt\nsecret/hubs\n?$`)
	again := g.startGuest("dev", "clusterVersionName: v1-37")
	again.awaitInside(`shop-\S+ +1/1 +Running`, "get", "pods")
	again.awaitInShop("^kept", "cat /orders/one")
	again.applyInside(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}},
  template: {metadata: {labels: {app: agent}}, spec: {terminationGracePeriodSeconds: 1,
    containers: [{name: c, image: "` + busybox + `", command: [sleep, "3600"]}]}}}}`)
	again.awaitInside(`agent-\S+ +1/1 +Running`, "get", "pods")
	again.run(harness.Binary("helm/bin/helm"), again.kubeconfig, "uninstall", "shop")
	again.inside("delete", "pods", "-l", "app!=agent")

	// The node's stand-in goes with its last copy, so nobody but the syncer would remove the DaemonSet's pod.
	syncer := again.process("syncer")
	g.must(syscall.Kill(syncer, syscall.SIGSTOP))
	g.kubectl("-n", "blue-pods", "delete", "pods", "--all", "--force")
	g.must(syscall.Kill(syncer, syscall.SIGKILL))
	again.awaitInside("No resources", "get", "pods")
	g.until("the claim has gone with its original", func() bool { return again.copies("pods,services,configmaps,secrets,pvc", "{.metadata.name}") == "" })
}
