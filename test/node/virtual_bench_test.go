package node

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/internal/render/workload"
	"github.com/tenure/tenure/test/harness"
)

// BenchmarkVirtualWorkloads compares pods that are made inside a virtual cluster with the same ones made on the hub.
func BenchmarkVirtualWorkloads(b *testing.B) {
	const starts, burst, senders, rest = 9, 500, 16, 30 * time.Second
	n := startNode(b)
	n.install()
	n.welcomeBob(1)
	n.kubectl("patch", "tenant", "blue", "--type=merge", "-p", `{"spec": {"quota": null}}`)
	n.apply(clusterVersion("v1.37.2", ""))
	n.offerVolume("dev")
	g := n.startGuest("dev", "clusterVersionName: v1-37")
	hub, inside := n.podsOf(n.cluster.Kubeconfig(), "blue-pods"), n.podsOf(strings.TrimPrefix(g.kubeconfig, "--kubeconfig="), "default")
	// timed creates pods on one side, and waits until as many are seen on another.
	timed := func(from, to typed.PodInterface, prefix, fields string, count int, isThere func(*corev1.Pod) bool) float64 {
		now, err := to.List(n.Context(), metav1.ListOptions{Limit: 1})
		n.must(err)
		// A busy server ends a watch that falls behind.
		changes, err := watchtools.NewRetryWatcherWithContext(n.Context(), now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: to.Watch})
		n.must(err)
		defer changes.Stop()
		pods := make(chan *corev1.Pod, count)
		for i := range count {
			pod := &corev1.Pod{}
			n.must(yaml.Unmarshal([]byte(sleeper(fmt.Sprint(prefix, "-", i), fields)), pod))
			pods <- pod
		}
		close(pods)
		var sending errgroup.Group
		start, seen := time.Now(), sets.New[string]()
		for range senders {
			sending.Go(func() error {
				for pod := range pods {
					if _, err := from.Create(n.Context(), pod, metav1.CreateOptions{}); err != nil {
						changes.Stop()
						return err
					}
				}
				return nil
			})
		}
		for change := range changes.ResultChan() {
			if pod := change.Object.(*corev1.Pod); strings.HasPrefix(pod.Name, prefix+"-") && isThere(pod) && seen.Insert(pod.Name).Len() == count {
				break
			}
		}
		took := time.Since(start).Seconds()
		if n.must(sending.Wait()); seen.Len() != count {
			b.Fatalf("only %d of %d pods came", seen.Len(), count)
		}
		return took
	}
	var direct, synced []float64
	for i := range starts {
		direct = append(direct, timed(hub, hub, fmt.Sprint("hub", i), "", 1, workload.IsReady))
		synced = append(synced, timed(inside, inside, fmt.Sprint("inside", i), "", 1, workload.IsReady))
	}
	slices.Sort(direct)
	slices.Sort(synced)
	b.ReportMetric(direct[starts/2]*1000, "hub-start-ms")
	b.ReportMetric((synced[starts/2]-direct[starts/2])*1000, "start-extra-ms")

	// One node cannot run so many, so these fit none.
	const nowhere = "nodeSelector: {pool: none}"
	exists := func(*corev1.Pod) bool { return true }
	allJudged := func(flags ...string) {
		n.until("each pod is known not to fit", func() bool {
			return strings.Count(n.kubectl(append(flags, "get", "pods", "-o", "jsonpath={..reason}")...), "Unschedulable") == burst
		})
	}
	floor := timed(hub, hub, "direct", nowhere, burst, exists)
	allJudged("-n", "blue-pods")
	n.must(hub.DeleteCollection(n.Context(), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "spec.nodeName="}))
	b.ReportMetric(floor, "hub-500-s")
	b.ReportMetric(timed(inside, hub, "burst", nowhere, burst, exists)/floor, "500-ratio")
	allJudged(g.kubeconfig)

	writes := func() (count int) {
		requests, err := n.cluster.RequestsOf("tenure-syncer")
		n.must(err)
		return len(slices.DeleteFunc(requests, func(r harness.Request) bool { return !r.Writes() }))
	}
	versions := func() []string {
		return strings.Fields(g.inside("get", "pods,nodes,services", "-o", "jsonpath={.items[*].metadata.resourceVersion}"))
	}
	writesBefore, versionsBefore := writes(), versions()
	time.Sleep(rest)
	b.ReportMetric(float64(writes()-writesBefore+sets.New(versions()...).Delete(versionsBefore...).Len()), "writes-at-rest")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.process("syncer")))
	n.must(err)
	for field, name := range map[string]string{"VmHWM": "syncer-peak-MiB", "VmRSS": "syncer-MiB", "RssAnon": "syncer-heap-MiB"} {
		kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
		n.must(err)
		b.ReportMetric(kilobytes/1024, name)
	}
	b.ReportMetric(0, "ns/op")
}

func (n *node) podsOf(kubeconfig, namespace string) typed.PodInterface {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	n.must(err)
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config).CoreV1().Pods(namespace)
}
