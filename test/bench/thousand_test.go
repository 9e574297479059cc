package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const fleetOwners, fleetObjects = 20, 10

var standInCount = flag.Int("stand-ins", 1000, "the members of BenchmarkThousandMembers")

// largeFleet is a real hub whose members are stand-ins.
type largeFleet struct {
	*rig
	standIns *standIns
	members  []*standIn
	tenure   *harness.Process
	// restingCores is what the controller uses when it has nothing to do.
	restingCores float64
}

func (f *largeFleet) join(i int) error {
	name := fmt.Sprintf("member-%04d", i)
	member, kubeconfig, err := f.standIns.add(name)
	if f.members[i] = member; err != nil {
		return err
	}
	if err := f.apply(corev1.SchemeGroupVersion.WithResource("secrets"), v1alpha1.SystemNamespace, map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": name}, "stringData": map[string]any{"kubeconfig": string(kubeconfig)},
	}); err != nil {
		return err
	}
	return f.apply(members, "", f.parse(`{apiVersion: tenure.dev/v1alpha1, kind: MemberCluster, metadata: {name: %[1]s, labels: {fleet: a}},
  spec: {kubeconfigSecretRef: {name: %[1]s}}}`, name))
}

// awaitSummaries returns the size of the largest status once each Placement has this count.
func (f *largeFleet) awaitSummaries(field string, count int) (largest int) {
	var have int64
	var behind v1alpha1.Placement
	err := wait.PollUntilContextTimeout(f.Context(), time.Second, 10*time.Minute, true, func(ctx context.Context) (bool, error) {
		for i := range fleetOwners {
			owner, err := f.client.Resource(placements).Get(ctx, fmt.Sprint("p", i), metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			if have, _, _ = unstructured.NestedInt64(owner.Object, "status", "summary", field); have != int64(count) {
				return false, runtime.DefaultUnstructuredConverter.FromUnstructured(owner.Object, &behind)
			}
			status, _ := json.Marshal(owner.Object["status"])
			largest = max(largest, len(status))
		}
		return true, nil
	})
	if err != nil {
		f.Fatalf("%s of %s is %d, not %d: %v\n%+v\n%+v\n%s",
			field, behind.Name, have, count, err, behind.Status.Conditions, behind.Status.Problems, f.tenure.Output())
	}
	return largest
}

// cost reports the processor time of a change beyond that of rest, and the requests that it causes to the other members.
func (f *largeFleet) cost(name string, member int, change func()) {
	others := func() (requests int64) {
		for i, other := range f.members {
			if i != member && other != nil {
				requests += other.work.Load()
			}
		}
		return requests
	}
	requests, used, start := others(), f.cpuSeconds(f.tenure.PID()), time.Now()
	change()
	f.ReportMetric(f.cpuSeconds(f.tenure.PID())-used-f.restingCores*time.Since(start).Seconds(), name+"-cpu-s")
	f.ReportMetric(float64(others()-requests), name+"-requests-to-others")
}

func (f *largeFleet) timeRepair(member *standIn) float64 {
	member.deleteConfigMap("p0-0")
	return f.seconds(func() error {
		return wait.PollUntilContextTimeout(f.Context(), time.Millisecond, time.Minute, true,
			func(context.Context) (bool, error) { return member.configMaps() == fleetOwners*fleetObjects, nil })
	})
}

// BenchmarkThousandMembers keeps 20 Placements of 10 ConfigMaps of 1 KiB on each of 1,000 stand-ins.
func BenchmarkThousandMembers(b *testing.B) {
	const rest = time.Minute
	count, hanging := *standInCount, *standInCount/10
	f := &largeFleet{rig: startRig(b, "hub", 0), members: make([]*standIn, count+1)}
	f.standIns = f.startStandIns()
	f.tenure = f.startTenure()
	b.ReportMetric(f.seconds(func() error {
		f.must(inParallel(count, f.join))
		return f.awaitAllReady(members, count)
	}), "join-s")

	b.ReportMetric(f.seconds(func() error {
		for i := range fleetOwners {
			owner := smallPlacement(fmt.Sprint("p", i), "default", fleetObjects)
			f.must(unstructured.SetNestedField(owner, "a", "spec", "targets", "clusters", "selector", "matchLabels", "fleet"))
			f.must(f.apply(placements, "", owner))
		}
		f.awaitSummaries("synced", count*fleetObjects)
		return nil
	}), "place-s")

	time.Sleep(rest / 4)
	used := f.cpuSeconds(f.tenure.PID())
	time.Sleep(rest)
	f.restingCores = (f.cpuSeconds(f.tenure.PID()) - used) / rest.Seconds()
	b.ReportMetric(f.restingCores, "cores-at-rest")
	b.ReportMetric(f.memoryMiB(f.tenure, "VmRSS"), "resting-MiB")

	f.cost("one-more", count, func() {
		f.must(f.join(count))
		f.awaitSummaries("synced", (count+1)*fleetObjects)
	})
	f.cost("relabelled", 0, func() {
		_, err := f.client.Resource(members).Patch(b.Context(), f.members[0].name, types.MergePatchType,
			[]byte(`{"metadata": {"labels": {"note": "x"}}}`), metav1.PatchOptions{})
		f.must(err)
		time.Sleep(3 * time.Second)
	})

	// The repairs span the time in which Tenure notices the hang, gives the members up, and dials them again.
	for _, member := range f.members[:hanging] {
		member.hangs.Store(true)
	}
	var repairs []float64
	for i := range 200 {
		repairs = append(repairs, f.timeRepair(f.members[hanging+i%(count-hanging)]))
		time.Sleep(250 * time.Millisecond)
	}
	b.ReportMetric(1000*median(repairs), "repair-median-ms")
	b.ReportMetric(1000*slices.Max(repairs), "repair-max-ms")
	b.ReportMetric(float64(f.awaitSummaries("problems", hanging)), "status-bytes")
	b.ReportMetric(f.memoryMiB(f.tenure, "VmHWM"), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
