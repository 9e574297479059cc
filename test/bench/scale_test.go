package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

func smallPlacement(name, inNamespace string, count int) map[string]any {
	var objects []any
	for i := range count {
		objects = append(objects, configMap(name+"-", i, "a"))
	}
	return map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "Placement", "metadata": map[string]any{"name": name},
		"spec": map[string]any{"targets": map[string]any{"namespaces": map[string]any{"names": []any{inNamespace}}}, "objects": objects}}
}

// BenchmarkTenTimes places 5,000 copies on one server and 50,000 on another. During the second, an admin
// deletes a copy each second: in turn one of a small owner, and one that the large owner has already placed.
func BenchmarkTenTimes(b *testing.B) {
	small := startRig(b, "small", fanOutNamespaces)
	tenure := small.startTenure()
	base := small.timePlacing("a")
	tenure.Stop()
	small.Stop()

	r := startRig(b, "hub", 10*fanOutNamespaces)
	tenure = r.startTenure()
	r.must(r.apply(placements, "", smallPlacement("small", "default", 1)))
	r.awaitPayload("default", "small-0", "a")
	took := make(chan float64)
	go func() { took <- r.timePlacing("a") }()
	var repairs []float64
	for round := 0; ; round++ {
		select {
		case seconds := <-took:
			b.ReportMetric(base, "5000-s")
			b.ReportMetric(seconds, "50000-s")
			b.ReportMetric(seconds/base, "x-5000")
			b.ReportMetric(r.memoryMiB(tenure, "VmHWM"), "peak-MiB")
			b.ReportMetric(1000*median(repairs), "repair-median-ms")
			b.ReportMetric(1000*slices.Max(repairs), "repair-max-ms")
			b.ReportMetric(0, "ns/op")
			return
		case <-time.After(time.Second):
		}
		inNamespace, name := "default", "small-0"
		if _, err := r.client.Resource(configMaps).Namespace(namespace(round)).Get(b.Context(), "copy-0", metav1.GetOptions{}); err == nil && round%2 == 0 {
			inNamespace, name = namespace(round), "copy-0"
		}
		if repairs = append(repairs, r.timeRepair(inNamespace, name, true)); repairs[round] > 1 {
			b.Logf("repair %d, of %s/%s, took %.1f s", round, inNamespace, name, repairs[round])
		}
	}
}

// BenchmarkManyPlacements applies 1,000 Placements of 5 objects. Its floor is the 5,000 objects alone.
func BenchmarkManyPlacements(b *testing.B) {
	r := startRig(b, "hub", fanOutNamespaces)
	floor := r.seconds(func() error { return r.applyBare("a") })
	tenure := r.startTenure()
	r.compare("create", floor, r.seconds(r.placeMany))
	b.ReportMetric(r.cpuSeconds(tenure.PID()), "controller-cpu-s")
	b.ReportMetric(r.memoryMiB(tenure, "VmHWM"), "peak-MiB")
	b.ReportMetric(r.timeCommand("placement/p999", "status"), "status-s")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkUnrelatedSecrets compares the peak memory of a controller that places one Secret, before and after
// 20,000 others of 10 KiB exist.
func BenchmarkUnrelatedSecrets(b *testing.B) {
	const count, size = 20_000, 10 << 10
	r := startRig(b, "hub", 100)
	peak := func(value string) float64 {
		tenure := r.startTenure()
		defer tenure.Stop()
		r.must(r.apply(placements, "", r.parse(`{apiVersion: tenure.dev/v1alpha1, kind: Placement, metadata: {name: bench},
  spec: {objects: [{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, stringData: {k: %s}}]}}`, value)))
		r.timeCommand("1/1 synced", "status", "placement/bench", "--wait")
		return r.memoryMiB(tenure, "VmHWM")
	}
	peak("first")
	before, payload := peak("second"), strings.Repeat("x", size)
	r.must(inParallel(count, func(i int) error {
		return r.apply(corev1.SchemeGroupVersion.WithResource("secrets"), namespace(i%100),
			map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": fmt.Sprint("s", i)},
				"stringData": map[string]any{"k": payload}})
	}))
	b.ReportMetric(peak("third")-before, "added-MiB")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkRequestsOfManyPlacements counts what each owner costs besides one write for each of its objects.
func BenchmarkRequestsOfManyPlacements(b *testing.B) {
	r := startRig(b, "hub", fanOutNamespaces, "--audit")
	r.startTenure()
	requests := r.counting(func(harness.Request) bool { return true })
	r.must(r.placeMany())
	// Events follow the status.
	time.Sleep(5 * time.Second)
	b.ReportMetric(requests()/fanOutNamespaces-objectsEach, "more-requests/owner")
	b.ReportMetric(0, "ns/op")
}

func (r *rig) placeMany() error {
	r.must(inParallel(r.namespaces, func(i int) error {
		return r.apply(placements, "", smallPlacement(fmt.Sprint("p", i), namespace(i), objectsEach))
	}))
	return r.awaitAllReady(placements, r.namespaces)
}
