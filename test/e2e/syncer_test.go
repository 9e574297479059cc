package e2e

import (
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
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
	"github.com/tenure/tenure/internal/syncer"
	"github.com/tenure/tenure/test/harness"
)

const syncedCluster, syncerAgent = virtual.Cluster("tenure-vc-dev"), "syncer"

func TestSyncerAndTheQuota(t *testing.T) {
	s := private(t, "--audit")
	s.namespaces("pods")
	const share = "resourcequotas @-pods/" + v1alpha1.ShareName
	s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: ` + v1alpha1.ShareName + `, namespace: "@-pods"},
  spec: {hard: {pods: "4", services: "9", secrets: "99", configmaps: "9", requests.storage: 1Gi}}}`)
	inside, hub := s.on(startCluster(t, "inside", "--no-controllers")), s.startProxy()
	counted := []string{"pods", "secrets", "configmaps", "services"}
	holdWatches := hub.holdable(counted)
	s.runSyncer(hub, inside)
	inside.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}`)
	addPod := func(name, spec string) {
		inside.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default}, spec: {containers: [{name: c, image: i}], %s}}`, name, spec))
	}
	addPod("first", "")
	// Only a syncer whose caches are filled gets so far.
	s.await(share, "status.used.pods", "1")

	s.run("each copy is charged once, while the syncer's cache of the hub is behind", func(s *scene) {
		want := map[string]string{}
		for _, resource := range counted {
			used, err := strconv.Atoi(s.value(share, "status.used."+resource))
			s.must(err)
			want[resource] = strconv.Itoa(used + 1)
		}
		defer holdWatches(counted...)()
		inside.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: page, namespace: default}}`)
		inside.apply(`{apiVersion: v1, kind: Service, metadata: {name: web, namespace: default}, spec: {ports: [{port: 80}]}}`)
		addPod("web", "volumes: [{name: v, configMap: {name: page}}]")
		copied := syncedCluster.Name("default", "web")
		for _, resource := range []string{"pods", "services"} {
			s.await(resource+" @-pods/"+copied, "metadata.name", copied)
			inside.patch(resource+" default/web", `{metadata: {labels: {seen: again}}}`)
			s.until("the syncer has come back to its "+resource, func() bool { return s.syncerRequests(resource, copied) > 2 })
		}
		for resource, count := range want {
			s.expect(share, "status.used."+resource, count)
		}
	})
	s.run("a pod that got in just after a refusal has its token", func(s *scene) {
		release := sync.OnceFunc(holdWatches("pods"))
		defer release()
		addPod("late", "")
		tokens := "secrets @-pods/" + syncedCluster.Name("default", workload.TokensPrefix+inside.value("pods default/late", "metadata.uid"))
		s.await("pods @-pods/"+syncedCluster.Name("default", "late"), "status.phase", "Pending")
		// The syncer learns of its own note of a refusal before it learns of the copy that the next try has made.
		s.must(inside.tryPatchPart("pods default/late", "status", `{status: {reason: RefusedByHub}}`))
		s.awaitGone(tokens)
		release()
		inside.await("pods default/late", "status.reason", "")
		s.await(tokens, "type", "Opaque")
	})
	s.run("a claim still asks for room after many pods were refused", func(s *scene) {
		// An event recorder drops what it hears of one object after the first 25.
		for i := range 30 {
			addPod(fmt.Sprint("many-", i), "")
		}
		inside.await("pods default/many-29", "status.reason", "RefusedByHub")
		inside.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`)
		s.until("the hub hears of the claim", func() bool {
			return strings.Contains(s.kubectl("", "get events -n @-pods --field-selector reason=FailedCreate"), "requested: requests.storage=2Gi")
		})
	})
}

// runSyncer copies from any cluster into @-pods, until the test ends.
func (s *scene) runSyncer(hub *proxy, inside *scene) {
	s.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: ` + syncedCluster.Account() + `, namespace: "@-pods"}}`)
	config, err := clientcmd.BuildConfigFromFlags("", hub.kubeconfig)
	s.must(err)
	config.UserAgent, config.QPS = syncerAgent, -1
	sockets, err := os.MkdirTemp("", "") //nolint:usetesting // A test's own folder has too long a path for a socket.
	s.must(err)
	ended := make(chan error)
	go func() {
		ended <- syncer.Run(s.Context(), syncer.Options{
			Hub: config, Inside: inside.config, Tunnel: filepath.Join(sockets, "tunnel"), Kubelet: &tls.Config{}, Log: logr.Discard(),
			Translator: workload.Translator{
				Cluster: syncedCluster, Namespace: s.expand("@-pods"), Domain: "cluster.local", APIAddress: "127.0.0.1", DNSAddress: "127.0.0.1",
			},
		})
	}()
	s.Cleanup(func() {
		if err := <-ended; s.Failed() {
			s.Log("The syncer ended with:", err)
		}
		s.must(os.RemoveAll(sockets))
	})
}

func (s *scene) syncerRequests(resource, name string) int {
	requests, err := s.cluster.RequestsOf(syncerAgent)
	s.must(err)
	return len(slices.DeleteFunc(requests, func(r harness.Request) bool { return r.ObjectRef.Resource != resource || r.ObjectRef.Name != name }))
}
