// Package bench times Tenure beside the floor: bare, parallel server-side applies of the same
// objects to the same servers.
package bench

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	// parallel is as many requests as Tenure has in flight to one cluster.
	parallel     = 32
	objectsEach  = 5
	payloadBytes = 1024
	readyTimeout = int64(600)
)

var (
	namespaces = schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	placements = v1alpha1.GroupVersion.WithResource("placements")
	members    = v1alpha1.GroupVersion.WithResource("memberclusters")
	applying   = metav1.ApplyOptions{FieldManager: "bench", Force: true}
)

var tenureFlags = flag.String("tenure", "", "flags for tenure run, such as --pprof-bind-address")

type rig struct {
	*testing.B
	*harness.Cluster
	client     dynamic.Interface
	namespaces int
}

// startRig runs no controller manager, whose work on new namespaces would blur both timings.
func startRig(b *testing.B, name string, namespaceCount int, flags ...string) *rig {
	return startRigWith(b, name, namespaceCount, append(flags, "--no-controllers")...)
}

func startRigWith(b *testing.B, name string, namespaceCount int, flags ...string) *rig {
	r := &rig{B: b, Cluster: &harness.Cluster{Name: name, Dir: b.TempDir(), Flags: flags}, namespaces: namespaceCount}
	r.must(r.Start(b.Context()))
	b.Cleanup(func() { r.Stop() })
	config, err := r.Config()
	r.must(err)
	r.client = dynamic.NewForConfigOrDie(config)
	r.must(inParallel(namespaceCount, r.addNamespace))
	return r
}

func (r *rig) addNamespace(i int) error {
	return r.apply(namespaces, "", map[string]any{"apiVersion": "v1", "kind": "Namespace",
		"metadata": map[string]any{"name": namespace(i), "labels": map[string]any{"bench": "yes"}}})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) startTenure() *harness.Process {
	tenure, err := harness.StartTenure(r.Context(), r.OperatorKubeconfig(), strings.Fields(*tenureFlags)...)
	r.must(err)
	r.Cleanup(func() { tenure.Stop() })
	return tenure
}

func namespace(i int) string { return fmt.Sprintf("ns-%05d", i) }

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (r *rig) apply(resource schema.GroupVersionResource, namespace string, content map[string]any) error {
	object := &unstructured.Unstructured{Object: content}
	_, err := r.client.Resource(resource).Namespace(namespace).Apply(r.Context(), object.GetName(), object, applying)
	return err
}

func configMap(prefix string, i int, fill string) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"name": fmt.Sprint(prefix, i)}, "data": map[string]any{"payload": strings.Repeat(fill, payloadBytes)}}
}

func (r *rig) applyBare(fill string) error {
	return inParallel(r.namespaces*objectsEach, func(i int) error {
		return r.apply(configMaps, namespace(i/objectsEach), configMap("bare-", i%objectsEach, fill))
	})
}

func benchPlacement(fill string, targets map[string]any) map[string]any {
	var objects []any
	for i := range objectsEach {
		objects = append(objects, configMap("copy-", i, fill))
	}
	targets["namespaces"] = map[string]any{"selector": map[string]any{"matchLabels": map[string]any{"bench": "yes"}}}
	return map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "Placement",
		"metadata": map[string]any{"name": "bench"}, "spec": map[string]any{"targets": targets, "objects": objects}}
}

// place applies a Placement and returns when it says that this many copies are in sync.
func (r *rig) place(fill string, copies int, targets map[string]any) error {
	return r.placeReady(benchPlacement(fill, targets), func(synced int) bool { return synced == copies })
}

func (r *rig) placeReady(content map[string]any, isAll func(synced int) bool) error {
	err := r.apply(placements, "", content)
	if err != nil {
		return err
	}
	changes, err := r.client.Resource(placements).Watch(r.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=" + (&unstructured.Unstructured{Object: content}).GetName(), TimeoutSeconds: new(readyTimeout)})
	if err != nil {
		return err
	}
	defer changes.Stop()
	var placement v1alpha1.Placement
	for change := range changes.ResultChan() {
		if object, isObject := change.Object.(*unstructured.Unstructured); isObject {
			r.must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &placement))
		}
		if status := placement.Status; status.ObservedGeneration == placement.Generation &&
			meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && isAll(int(status.Summary.Synced)) {
			return nil
		}
	}
	return fmt.Errorf("the Placement never became ready: %+v", placement.Status)
}

func (r *rig) seconds(work func() error) float64 {
	start := time.Now()
	r.must(work())
	return time.Since(start).Seconds()
}

func (r *rig) compare(name string, floor, tenure float64) {
	r.ReportMetric(floor, name+"-floor-s")
	r.ReportMetric(tenure, name+"-tenure-s")
	r.ReportMetric(tenure/floor, name+"-x-floor")
}

// memoryMiB reads a line of Linux's process status, such as VmHWM.
func (r *rig) memoryMiB(process *harness.Process, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	if err != nil {
		r.Skip("memory is measured only on Linux")
	}
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	r.must(err)
	return kibibytes / 1024
}

// counting returns how many of Tenure's requests since now are of a sort. The cluster needs --audit.
func (r *rig) counting(counts func(harness.Request) bool) func() float64 {
	total := func() int {
		requests, err := r.TenureRequests()
		r.must(err)
		return len(slices.DeleteFunc(requests, func(request harness.Request) bool { return !counts(request) }))
	}
	before := total()
	return func() float64 { return float64(total() - before) }
}

// cpuSeconds is the processor time that a process has used. Linux counts it in hundredths of a second.
func (r *rig) cpuSeconds(pid int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		r.Skip("processor time is measured only on Linux")
	}
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	r.must(err)
	return (user + system) / 100
}
