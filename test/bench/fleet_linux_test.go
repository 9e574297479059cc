package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/test/harness"
)

func (r *rig) register(member *rig) {
	r.Helper()
	_, err := r.Kubectl(r.Context(), "", "create", "secret", "generic", member.Cluster.Name, "-n",
		v1alpha1.SystemNamespace, "--from-file=kubeconfig="+member.OperatorKubeconfig())
	r.must(err)
	r.must(r.apply(members, "", map[string]any{"apiVersion": v1alpha1.GroupVersion.String(), "kind": "MemberCluster",
		"metadata": map[string]any{"name": member.Cluster.Name}, "spec": map[string]any{"kubeconfigSecretRef": map[string]any{"name": member.Cluster.Name}}}))
	r.must(r.awaitCondition(member, "GuardInForce", "NotNeeded"))
}

func (r *rig) awaitCondition(member *rig, condition, reason string) error {
	path := fieldpath.MustParse("status.conditions[type=" + condition + "].reason")[0]
	return wait.PollUntilContextTimeout(r.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		object, err := r.client.Resource(members).Get(ctx, member.Cluster.Name, metav1.GetOptions{})
		return err == nil && path.First(object.Object) == reason, err
	})
}

// BenchmarkFleet changes 5 ConfigMaps of 1 KiB in 200 namespaces on each of 5 members. It also
// measures what the members add to the controller's resident memory before anything is placed.
func BenchmarkFleet(b *testing.B) {
	const memberCount, namespaceCount, rounds = 5, 200, 3
	hub := startRig(b, "hub", 0)
	var fleet []*rig
	for i := range memberCount {
		fleet = append(fleet, startRig(b, fmt.Sprint("member-", i), namespaceCount))
	}
	bare := func(fill string) error {
		var group errgroup.Group
		for _, member := range fleet {
			group.Go(func() error { return member.applyBare(fill) })
		}
		return group.Wait()
	}
	hub.must(bare("a"))
	tenure := hub.startTenure()
	alone := hub.memoryMiB(tenure, "VmRSS")
	for _, member := range fleet {
		hub.register(member)
	}
	b.ReportMetric((hub.memoryMiB(tenure, "VmRSS")-alone)/memberCount, "MiB/idle-member")

	place := func(fill string) error {
		return hub.place(fill, memberCount*namespaceCount*objectsEach, map[string]any{"clusters": map[string]any{"selector": map[string]any{}}})
	}
	hub.must(place("a"))
	var floor, placed float64
	for round := range rounds {
		fill := string(rune('b' + round))
		floor += hub.seconds(func() error { return bare(fill) }) / rounds
		placed += hub.seconds(func() error { return place(fill) }) / rounds
	}
	hub.compare("change", floor, placed)
	b.ReportMetric(0, "ns/op")
}

// BenchmarkNewMembers puts 5 ConfigMaps of 1 KiB into 100 namespaces on each of 3 members that have just joined.
// Tenure's time includes reading their schemas and installing the guard.
func BenchmarkNewMembers(b *testing.B) {
	const memberCount, namespaceCount, rounds = 3, 100, 3
	var floors, placings []float64
	for range rounds {
		hub := startRig(b, "hub", 0)
		var fleet []*rig
		for i := range memberCount {
			fleet = append(fleet, startRig(b, fmt.Sprint("member-", i), namespaceCount))
		}
		floors = append(floors, hub.seconds(func() error { return inParallel(memberCount, func(i int) error { return fleet[i].applyBare("a") }) }))
		tenure := hub.startTenure()
		for _, member := range fleet {
			hub.register(member)
		}
		placings = append(placings, hub.seconds(func() error {
			return hub.place("a", memberCount*namespaceCount*objectsEach, map[string]any{"clusters": map[string]any{"selector": map[string]any{}}})
		}))
		tenure.Stop()
		for _, r := range append(fleet, hub) {
			r.Stop()
		}
	}
	(&rig{B: b}).compare("create", median(floors), median(placings))
	b.ReportMetric(0, "ns/op")
}

// BenchmarkMemberFaults times how long each fault takes to show in a member's status.
func BenchmarkMemberFaults(b *testing.B) {
	hub := startRig(b, "hub", 0)
	hub.startTenure()
	member := &rig{B: b, Cluster: &harness.Cluster{Name: "member", Dir: b.TempDir()}}
	hub.must(member.Start(b.Context()))
	b.Cleanup(func() { member.Stop() })
	join := func() {
		_, err := hub.Tenure(b.Context(), "join", member.Cluster.Name, "--member-kubeconfig", member.Kubeconfig())
		hub.must(err)
	}
	measure := func(name, reason string) {
		b.ReportMetric(hub.seconds(func() error { return hub.awaitCondition(member, "Ready", reason) }), name+"-s")
	}
	join()
	_, err := member.Kubectl(b.Context(), "", "delete", "secrets", "--all", "-n", v1alpha1.SystemNamespace)
	hub.must(err)
	measure("revoked", "Forbidden")
	join()

	// A stopped process still has its connections accepted, by the kernel.
	signalServers := func(signal syscall.Signal) {
		children, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", member.PID()))
		hub.must(err)
		for _, file := range children {
			ids, err := os.ReadFile(file)
			hub.must(err)
			for id := range strings.FieldsSeq(string(ids)) {
				pid, err := strconv.Atoi(id)
				hub.must(errors.Join(err, syscall.Kill(pid, signal)))
			}
		}
	}
	signalServers(syscall.SIGSTOP)
	measure("silent", "Unreachable")
	signalServers(syscall.SIGCONT)
	hub.must(hub.awaitCondition(member, "Ready", "Connected"))
	member.Stop()
	measure("stopped", "Unreachable")
	b.ReportMetric(0, "ns/op")
}
