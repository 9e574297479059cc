package node

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	chart          = "../../charts/tenure"
	namespaceCount = 150
)

func placement(value string) string {
	return fmt.Sprintf(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: base},
  spec: {targets: {namespaces: {selector: {matchLabels: {tier: app}}}},
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {k: %s}}]}}`, value)
}

func (n *node) copies(field string) string {
	return n.kubectl("get", "configmaps", "-A", "--field-selector", "metadata.name=settings", "-o", "jsonpath={.items[*]."+field+"}")
}

func (n *node) leader() string {
	pod, _, _ := strings.Cut(n.kubectl("-n", "tenure-system", "get", "lease", "tenure", "-o", "jsonpath={.spec.holderIdentity}"), "_")
	return pod
}

func (n *node) isGuarded() bool {
	_, err := n.cluster.Kubectl(n.Context(), "", "--as", "alice", "-n", "app-0", "delete", "configmap", "settings", "--dry-run=server")
	return err != nil && strings.Contains(err.Error(), "managed by Placement/base")
}

func TestOnARealNode(t *testing.T) {
	startNode(t).play([]step{
		{"helm install, and a Placement is guarded", installAndPlace},
		{"metrics need a token with the right", scrapeMetrics},
		{"the other replica finishes the leader's change", loseTheLeader},
		{"helm upgrade rewrites nothing and never drops the guard", upgrade},
		{"a VirtualCluster runs as a pod", runVirtualCluster},
		{"a real add-on gets healthy, a bad image holds its rollout, and Helm's release is adopted", runAddOn},
		{"a web app waits for its database and its migration", runWebApp},
		{"helm uninstall deletes nothing, and the plain manifest takes over", uninstallAndApply},
	}...)
}

func installAndPlace(n *node) {
	if notes := n.install(); !strings.Contains(notes, "tenure uninstall") {
		n.Errorf("the notes: %s", notes)
	}
	manifests := []string{placement("one")}
	for i := range namespaceCount {
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: app-%d, labels: {tier: app}}}`, i))
	}
	n.apply("---\n" + strings.Join(manifests, "\n---\n"))
	n.kubectl("-n", "app-0", "create", "rolebinding", "alice", "--clusterrole=admin", "--user=alice")
	n.await(fmt.Sprintf(`True +%d +%[1]d`, namespaceCount), "get", "placement", "base")
	if !n.isGuarded() {
		n.Error("the namespace's admin may delete the copy")
	}
}

func scrapeMetrics(n *node) {
	address := n.kubectl("-n", "tenure-system", "get", "pod", n.leader(), "-o", "jsonpath={.status.podIP}")
	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	scrape := func(token string) (int, string) {
		request, err := http.NewRequestWithContext(n.Context(), http.MethodGet, "https://"+address+":8443/metrics", nil)
		n.must(err)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		reply, err := scraper.Do(request)
		n.must(err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		n.must(err)
		return reply.StatusCode, string(body)
	}
	token := n.kubectl("-n", "app-0", "create", "token", "default")
	for given, want := range map[string]int{"": 401, "wrong": 401, token: 403} {
		if code, _ := scrape(given); code != want {
			n.Errorf("a token of %d characters got %d, want %d", len(given), code, want)
		}
	}
	n.kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=tenure-metrics-reader", "--serviceaccount=app-0:default")
	n.await("^yes", "auth", "can-i", "get", "/metrics", "--as", "system:serviceaccount:app-0:default")
	if _, body := scrape(token); !strings.Contains(body, fmt.Sprintf(`tenure_objects{kind="Placement",state="synced"} %d`, namespaceCount)) {
		n.Errorf("the metrics:\n%s", body)
	}
}

func loseTheLeader(n *node) {
	first := n.leader()
	config, err := n.cluster.Config()
	n.must(err)
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	selection := metav1.ListOptions{FieldSelector: "metadata.name=settings"}
	before, err := core.ConfigMaps("").List(n.Context(), selection)
	n.must(err)
	// The last namespace refuses the change for now, so it is certain to be unfinished when the leader goes.
	n.apply(`{apiVersion: tenure.dev/v1alpha1, kind: FieldLock, metadata: {name: hold}, spec: {immutable: [data], match: {apiVersion: v1, kind: ConfigMap,
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: app-99, tier: app}, matchExpressions: [{key: go, operator: DoesNotExist}]}}}}`)
	n.tenure("status", "fieldlock/hold", "--wait")
	selection.ResourceVersion = before.ResourceVersion
	changes, err := core.ConfigMaps("").Watch(n.Context(), selection)
	n.must(err)
	defer changes.Stop()
	n.apply(placement("two"))
	<-changes.ResultChan()
	n.kubectl("-n", "tenure-system", "delete", "pod", first)
	n.kubectl("label", "namespace", "app-99", "go=yes")
	n.await(fmt.Sprintf(`^(two ?){%d}$`, namespaceCount), "get", "configmaps", "-A", "--field-selector",
		"metadata.name=settings", "-o", "jsonpath={.items[*].data.k}")
	if n.await(`base +True`, "get", "placement", "base"); n.leader() == first {
		n.Error("the deleted pod still leads")
	}
}

func upgrade(n *node) {
	versions, first := n.copies("metadata.resourceVersion"), n.leader()
	var trying sync.WaitGroup
	var done atomic.Bool
	trying.Go(func() {
		for !done.Load() && n.Context().Err() == nil {
			if !n.isGuarded() && n.Context().Err() == nil {
				n.Error("the guard was down")
			}
		}
	})
	defer trying.Wait()
	defer done.Store(true)
	n.helm("upgrade", "tenure", chart, "--set", "podAnnotations.release=next", "--set", "metrics.dashboard.enabled=true", "--set", "neverExempt={User:gitops}")
	n.kubectl("-n", "tenure-system", "wait", "--for=delete", "pod/"+first, "--timeout", patience.String())
	n.await(`^next next$`, "-n", "tenure-system", "get", "pods", "-o",
		"jsonpath={range .items[*]}{.metadata.annotations.release}{.metadata.deletionTimestamp} {end}")
	// Once the new leader has made this Ready, it has looked at every copy.
	n.kubectl("patch", "placement", "base", "--type=merge", "-p", `{"spec": {"policy": {"compare": "Managed"}}}`)
	if n.tenure("status", "placement/base", "--wait"); n.copies("metadata.resourceVersion") != versions {
		n.Error("the upgrade wrote to copies")
	}
}

func uninstallAndApply(n *node) {
	versions := n.copies("metadata.resourceVersion")
	n.helm("uninstall", "tenure")
	n.await("No resources", "-n", "tenure-system", "get", "pods")
	if n.copies("metadata.resourceVersion") != versions || !n.isGuarded() {
		n.Error("the copies changed or lost their guard")
	}
	n.kubectl("apply", "-f", "../../deploy/tenure.yaml")
	n.apply(placement("three"))
	n.tenure("status", "placement/base", "--wait")
}
