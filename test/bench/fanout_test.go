package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/test/harness"
)

const fanOutNamespaces = 1000

// BenchmarkFanOut puts 5 ConfigMaps of 1 KiB into 1,000 namespaces, then changes them all. It does so on three new servers.
// Tenure's time runs from applying the Placement to its Ready status, and includes installing the guard.
func BenchmarkFanOut(b *testing.B) {
	const servers = 3
	var r *rig
	var tenure *harness.Process
	var creates, updates, createFloors, updateFloors, cpu []float64
	for i := range servers {
		if i > 0 {
			tenure.Stop()
			r.Stop()
		}
		r = startRig(b, "hub", fanOutNamespaces)
		createFloors = append(createFloors, r.seconds(func() error { return r.applyBare("a") }))
		updateFloors = append(updateFloors, r.seconds(func() error { return r.applyBare("b") }))
		tenure = r.startTenure()
		used := r.cpuSeconds(tenure.PID())
		creates, updates = append(creates, r.timePlacing("a")), append(updates, r.timePlacing("b"))
		cpu = append(cpu, r.cpuSeconds(tenure.PID())-used)
	}
	r.compare("create", median(createFloors), median(creates))
	r.compare("update", median(updateFloors), median(updates))
	b.ReportMetric(median(cpu), "controller-cpu-s")
	b.ReportMetric(r.memoryMiB(tenure, "VmHWM"), "peak-MiB")

	owner, err := r.client.Resource(placements).Get(b.Context(), "bench", metav1.GetOptions{})
	r.must(err)
	status, err := json.Marshal(owner.Object["status"])
	r.must(err)
	b.ReportMetric(float64(len(status)), "status-bytes")

	changed, err := json.Marshal(benchPlacement("z", map[string]any{}))
	file := filepath.Join(b.TempDir(), "placement.json")
	r.must(errors.Join(err, os.WriteFile(file, changed, 0o600)))
	b.ReportMetric(r.timeCommand("5000/5000", "status", "placement/bench"), "status-s")
	b.ReportMetric(r.timeCommand("5000 to change", "plan", "-f", file), "plan-s")
	b.ReportMetric(0, "ns/op")
}

func fill(round int) string { return string(rune('b' + round)) }

func (r *rig) timePlacing(fill string) float64 {
	return r.seconds(func() error { return r.place(fill, r.namespaces*objectsEach, map[string]any{}) })
}

func (r *rig) timeCommand(shows string, args ...string) float64 {
	return r.seconds(func() error {
		if output, _ := r.Tenure(r.Context(), args...); !strings.Contains(output, shows) {
			return fmt.Errorf("tenure %v printed: %s", args, output)
		}
		return nil
	})
}

// BenchmarkRequests counts them in the server's audit log, which would slow the other benchmarks.
func BenchmarkRequests(b *testing.B) {
	const copies, rest = fanOutNamespaces * objectsEach, 35 * time.Second
	r := startRig(b, "hub", fanOutNamespaces, "--audit")
	tenure := r.startTenure()
	all := r.counting(func(harness.Request) bool { return true })
	r.timePlacing("a")
	b.ReportMetric(all()/copies, "requests/copy")

	forObjects := func(request harness.Request) bool {
		return request.ObjectRef.Resource != "" && request.ObjectRef.Resource != "events" && request.Verb != "watch"
	}
	atRest, logged := r.counting(forObjects), len(tenure.Output())
	time.Sleep(rest)
	b.ReportMetric(atRest(), "requests-at-rest")
	b.ReportMetric(float64(len(tenure.Output())-logged), "log-bytes-at-rest")

	forCopies := r.counting(func(request harness.Request) bool { return request.ObjectRef.Resource == "configmaps" })
	r.must(r.addNamespace(fanOutNamespaces))
	r.awaitPayload(namespace(fanOutNamespaces), "copy-0", "a")
	time.Sleep(2 * time.Second)
	b.ReportMetric(forCopies(), "requests/new-namespace")

	tenure.Stop()
	writes := r.counting(harness.Request.Writes)
	r.startTenure()
	time.Sleep(rest / 3)
	b.ReportMetric(writes(), "writes-after-restart")
	b.ReportMetric(0, "ns/op")
}
