package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
	"github.com/tenure/tenure/internal/syncer"
	"github.com/tenure/tenure/test/harness"
)

const syncedCluster, syncerAgent = virtual.Cluster("tenure-vc-dev"), "syncer"

func TestSyncerWithCachesThatLag(t *testing.T) {
	s := private(t, "--audit")
	s.namespaces("pods")
	const share = "resourcequotas @-pods/" + v1alpha1.ShareName
	s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: ` + v1alpha1.ShareName + `, namespace: "@-pods"},
  spec: {hard: {pods: "7", services: "9", secrets: "99", configmaps: "9", requests.storage: 1Gi}}}`)
	s.await(share, "status.used.pods", "0")
	inside := s.on(startCluster(t, "inside", "--no-controllers"))
	hubProxy, insideProxy := s.startProxy(), inside.startProxy()
	counted := []string{"pods", "secrets", "configmaps", "services"}
	holdHub, holdInside := hubProxy.holdable(counted), insideProxy.holdable(counted)
	stopSyncer := s.runSyncer(hubProxy, insideProxy)
	add := func(kind, name, fields string) {
		inside.apply(fmt.Sprintf(`{apiVersion: v1, kind: %s, metadata: {name: %s, namespace: default}, %s}`, kind, name, fields))
	}
	addPod := func(name, spec string) { add("Pod", name, "spec: {containers: [{name: c, image: i}], "+spec+"}") }
	addService := func(name string) { add("Service", name, "spec: {ports: [{port: 80}]}") }
	copyOf := func(resource, name string) string { return resource + " @-pods/" + syncedCluster.Name("default", name) }
	awaitCopy := func(s *scene, resource, name string) { s.await(copyOf(resource, name), "metadata.namespace", "@-pods") }
	const mountsPage = "volumes: [{name: v, configMap: {name: page}}]"
	add("ServiceAccount", "default", "")
	addPod("first", "")
	awaitCopy(s, "pods", "first")

	s.run("each copy is charged to the quota once", func(s *scene) {
		want := map[string]string{}
		for _, resource := range counted {
			used, err := strconv.Atoi(s.value(share, "status.used."+resource))
			s.must(err)
			want[resource] = strconv.Itoa(used + 1)
		}
		defer holdHub(counted...)()
		add("ConfigMap", "page", "data: {k: old}")
		addPod("web", "enableServiceLinks: false, "+mountsPage)
		addService("web")
		for _, resource := range []string{"pods", "services"} {
			awaitCopy(s, resource, "web")
			inside.patch(resource+" default/web", `{metadata: {labels: {seen: again}}}`)
			s.until("the syncer has come back to its "+resource, func() bool {
				return s.syncerRequests(func(r harness.Request) bool {
					return r.ObjectRef.Resource == resource && r.ObjectRef.Name == syncedCluster.Name("default", "web")
				}) > 2
			})
		}
		for resource, count := range want {
			s.expect(share, "status.used."+resource, count)
		}
	})
	s.run("a pod that got in just after a refusal has its token", func(s *scene) {
		release := holdHub("pods")
		defer release()
		addPod("late", "")
		tokens := copyOf("secrets", workload.TokensPrefix+inside.value("pods default/late", "metadata.uid"))
		awaitCopy(s, "pods", "late")
		// The syncer learns of its own note of a refusal before it learns of the copy that the next try has made.
		s.must(inside.tryPatchPart("pods default/late", "status", `{status: {reason: RefusedByHub}}`))
		s.awaitGone(tokens)
		release()
		s.await(tokens, "type", "Opaque")
	})
	s.run("a new pod mounts what was written before it", func(s *scene) {
		// Once this has come through, the syncer's cache has the copy.
		add("ConfigMap", "page", "data: {k: older}")
		s.await(copyOf("configmaps", "page"), "data.k", "older")
		defer holdInside("configmaps")()
		add("ConfigMap", "page", "data: {k: new}")
		addPod("fresh", mountsPage)
		awaitCopy(s, "pods", "fresh")
		s.expect(copyOf("configmaps", "page"), "data.k", "new")
	})
	s.run("a new pod has the variables of an earlier Service, and starts without one that is refused", func(s *scene) {
		release := holdHub("services")
		defer release()
		add("Service", "refused", "spec: {ports: [{port: 80}], externalIPs: [192.0.2.1]}")
		addService("db")
		awaitCopy(s, "services", "db")
		addPod("linked", "")
		addPod("unlinked", "enableServiceLinks: false")
		awaitCopy(s, "pods", "unlinked")
		release()
		s.await(copyOf("pods", "linked"), "spec.containers[name=c].env[name=DB_SERVICE_HOST].value", s.value(copyOf("services", "db"), "spec.clusterIP"))
	})
	s.run("a copy that came and went unseen is made again", func(s *scene) {
		defer holdHub("services")()
		addService("brief")
		awaitCopy(s, "services", "brief")
		s.remove(copyOf("services", "brief"))
		awaitCopy(s, "services", "brief")
	})
	s.run("refused pods keep asking for room, and do not silence a claim", func(s *scene) {
		for i := range 30 {
			addPod(fmt.Sprint("many-", i), "")
		}
		// Left to itself, an event recorder passes 25 about one object, and then one in five minutes.
		s.until("the hub hears of the pods again", func() bool {
			return s.syncerRequests(func(r harness.Request) bool { return r.Writes() && r.ObjectRef.Resource == "events" }) > 25
		})
		add("PersistentVolumeClaim", "data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}")
		s.until("the hub hears of the claim", func() bool {
			return strings.Contains(s.kubectl("", "get events -n @-pods --field-selector reason=FailedCreate"), "requested: requests.storage=2Gi")
		})
	})
	s.run("a node's stand-in that went while the syncer was away comes back", func(s *scene) {
		s.create(`{apiVersion: v1, kind: Binding, metadata: {name: ` + syncedCluster.Name("default", "first") + `, namespace: "@-pods"}, target: {name: one}}`)
		inside.await("pods default/first", "spec.nodeName", "one")
		stopSyncer()
		inside.remove("nodes one")
		s.runSyncer(hubProxy, insideProxy)
		inside.await("nodes one", "metadata.name", "one")
	})
}

// runSyncer copies from any cluster into @-pods, at most until the test ends.
func (s *scene) runSyncer(hub, inside *proxy) (stop func()) {
	s.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: ` + syncedCluster.Account() + `, namespace: "@-pods"}}`)
	through := func(p *proxy) *rest.Config {
		config, err := clientcmd.BuildConfigFromFlags("", p.kubeconfig)
		s.must(err)
		config.UserAgent, config.QPS = syncerAgent, -1
		return config
	}
	sockets, err := os.MkdirTemp("", "") // A test's own folder has too long a path for a socket.
	s.must(err)
	options := syncer.Options{
		Hub: through(hub), Inside: through(inside), Tunnel: filepath.Join(sockets, "tunnel"), Kubelet: &tls.Config{}, Log: logr.Discard(),
		Translator: workload.Translator{
			Cluster: syncedCluster, Namespace: s.expand("@-pods"), Domain: "cluster.local", APIAddress: "127.0.0.1", DNSAddress: "127.0.0.1",
		},
	}
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan error)
	go func() { ended <- syncer.Run(ctx, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; s.Failed() {
			s.Log("The syncer ended with:", err)
		}
		s.must(os.RemoveAll(sockets))
	})
	s.Cleanup(stop)
	return stop
}

func (s *scene) syncerRequests(accept func(harness.Request) bool) int {
	requests, err := s.cluster.RequestsOf(syncerAgent)
	s.must(err)
	return len(slices.DeleteFunc(requests, func(r harness.Request) bool { return !accept(r) }))
}
