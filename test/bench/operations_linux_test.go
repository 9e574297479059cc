package bench

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/pick"
)

// BenchmarkOperations imports 1,000 stand-ins from Argo CD's Secrets, picks among them, and rolls a Placement on all of them back.
func BenchmarkOperations(b *testing.B) {
	count := *standInCount
	f := &largeFleet{rig: startRig(b, "hub", 0), members: make([]*standIn, count)}
	f.standIns, f.tenure = f.startStandIns(), f.startTenure()
	f.must(inParallel(count, f.listInArgoCD))
	b.ReportMetric(f.seconds(func() error {
		f.must(f.apply(v1alpha1.GroupVersion.WithResource("membersources"), "", f.parse(`{apiVersion: tenure.dev/v1alpha1, kind: MemberSource,
  metadata: {name: argo}, spec: {argoCD: {namespaces: [default]}, copyLabels: [region, zone]}}`)))
		return f.awaitAllReady(members, count)
	}), "import-s")
	for _, picked := range []int32{3, int32(count / 2)} {
		b.ReportMetric(1000*f.timePick(picked), fmt.Sprintf("pick-%d-ms", picked))
	}

	everywhere := func() map[string]any { return map[string]any{"clusters": map[string]any{"selector": map[string]any{}}} }
	change := func(fill string) error {
		owner := benchPlacement(fill, everywhere())
		f.must(unstructured.SetNestedField(owner, map[string]any{"names": []any{"default"}}, "spec", "targets", "namespaces"))
		return errors.Join(f.apply(placements, "", owner), f.awaitFill(fill))
	}
	f.must(change("a"))
	settle := func() { f.must(f.awaitAllReady(placements, 1)) }
	var changes, rollbacks []float64
	for _, fill := range []string{"b", "c", "d", "e"} {
		settle()
		changes = append(changes, f.seconds(func() error { return change(fill) }))
		settle()
		rollbacks = append(rollbacks, f.seconds(func() error { return errors.Join(f.rollBack(), f.awaitFill("a")) }))
	}
	f.compare("rollback", median(changes), median(rollbacks))
	b.ReportMetric(0, "ns/op")
}

func (f *largeFleet) listInArgoCD(i int) (err error) {
	name := fmt.Sprintf("member-%04d", i)
	if f.members[i], _, err = f.standIns.add(name); err != nil {
		return err
	}
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.standIns.Certificate().Raw}))
	return f.apply(corev1.SchemeGroupVersion.WithResource("secrets"), "default", f.parse(`{apiVersion: v1, kind: Secret,
  metadata: {name: %[1]s, labels: {argocd.argoproj.io/secret-type: cluster, region: r%d, zone: z%d}},
  stringData: {server: "%s/%[1]s", config: '{"bearerToken": "%[1]s", "tlsClientConfig": {"caData": "%[5]s"}}'}}`, name, i%10, i%3, f.standIns.URL, authority))
}

// timePick returns the median time to compile rules and make a first pick among the hub's members.
func (f *largeFleet) timePick(count int32) float64 {
	config, err := f.Config()
	f.must(err)
	hub, err := client.Connect(config)
	f.must(err)
	listed, err := stored.List(f.Context(), hub, members.Resource, &v1alpha1.MemberCluster{})
	f.must(err)
	in := pick.Input{Clusters: fleet.Clusters{}}
	for _, member := range listed {
		in.Clusters[member.Name] = fleet.Member(member)
	}
	var times []float64
	for range 9 {
		times = append(times, f.seconds(func() error {
			rules, err := pick.Compile(&v1alpha1.Selection{Selector: &v1alpha1.LabelSelector{}, Pick: &v1alpha1.Pick{
				Count: count, SpreadBy: []string{"region", "zone"}, Require: "cluster.properties.nodes >= 1",
				Prefer: []v1alpha1.Preference{{Weight: 10, Selector: v1alpha1.LabelSelector{MatchLabels: map[string]v1alpha1.LabelValue{"zone": "z0"}}}},
			}})
			if err == nil && len(rules.Pick(in).Picked) != int(count) {
				err = errors.New("too few were picked")
			}
			return err
		}))
	}
	return median(times)
}

// awaitFill returns once every member has the payload.
func (f *largeFleet) awaitFill(fill string) error {
	payload := []byte(strings.Repeat(fill, payloadBytes))
	return wait.PollUntilContextTimeout(f.Context(), 50*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(f.members, func(m *standIn) bool { return m.configMapsWith(payload) < objectsEach }), nil
	})
}

func (m *standIn) configMapsWith(payload []byte) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, object := range m.objects["configmaps"] {
		if bytes.Contains(object, payload) {
			count++
		}
	}
	return count
}

// rollBack goes to the first revision.
func (r *rig) rollBack() error {
	_, err := r.Tenure(r.Context(), "rollback", "placement/bench", "--to", "1")
	return err
}

// BenchmarkRollback times a rollback on three real members, from the start of the command to the first write.
func BenchmarkRollback(b *testing.B) {
	hub := startRig(b, "hub", 0)
	hub.startTenure()
	var first *rig
	for _, name := range []string{"c", "b", "a"} {
		first = startRig(b, name, 1)
		hub.register(first)
	}
	hub.must(hub.awaitAllReady(members, 3))
	place := func(fill string) {
		hub.must(hub.place(fill, 3*objectsEach, map[string]any{"clusters": map[string]any{"selector": map[string]any{}}}))
	}
	place("a")
	var times []float64
	for _, fill := range []string{"b", "c", "d", "e"} {
		place(fill)
		copies := first.client.Resource(configMaps).Namespace(namespace(0))
		now, err := copies.List(b.Context(), metav1.ListOptions{})
		hub.must(err)
		writes, err := copies.Watch(b.Context(), metav1.ListOptions{ResourceVersion: now.GetResourceVersion(), TimeoutSeconds: new(readyTimeout)})
		hub.must(err)
		var command errgroup.Group
		times = append(times, hub.seconds(func() error {
			command.Go(hub.rollBack)
			<-writes.ResultChan()
			return nil
		}))
		writes.Stop()
		hub.must(command.Wait())
	}
	b.ReportMetric(1000*median(times), "first-write-median-ms")
	b.ReportMetric(1000*slices.Max(times), "first-write-max-ms")
	b.ReportMetric(0, "ns/op")
}
