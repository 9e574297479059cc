package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// replica is one of several controllers that share the members out.
type replica struct {
	*harness.Process
	metrics string
}

func (s *scene) startReplica(flags ...string) replica {
	s.Helper()
	address := freeAddress(s)
	process, err := harness.Start(s.Context(), "Tenure is sharing the members", harness.Binary("tenure"), append([]string{"run", "--leader-elect",
		"--cluster-shards=2", "--removal-delay=200ms", "-v=2", "--metrics-bind-address", address, "--kubeconfig", s.cluster.OperatorKubeconfig()}, flags...)...)
	s.must(err)
	s.Cleanup(func() {
		if process.Kill(); s.Failed() || leaks(process.Output()) || strings.Contains(process.Output(), "DATA RACE") {
			s.Error(process.Output())
		}
	})
	return replica{process, address}
}

// repairs counts those that it has made on a cluster.
func (r replica) repairs(cluster string) int {
	return len(regexp.MustCompile(`msg=Wrote .*cluster=`+cluster+` .*verb=Repaired`).FindAllString(r.Output(), -1))
}

func TestReplicasShareTheMembersAndTakeOverWithoutWriting(t *testing.T) {
	hub := private(t, "--no-controllers", "--audit")
	// Of two cluster shards, these names fall into one each.
	members := []*scene{hub.newMember("west", "--no-controllers", "--audit"), hub.newMember("east", "--no-controllers", "--audit")}
	hub.namespaces("a")
	first := hub.startReplica()
	hub.awaitMetric(first.metrics, "tenure_cluster_shards 2")
	hub.until("the leader has started", func() bool { return strings.Contains(first.Output(), "Tenure is running") })
	for _, member := range members {
		hub.enlist(member.cluster.Name, hub.read(member.cluster.OperatorKubeconfig()))
	}
	const c, everywhere = "configmaps @-a/c", `targets: {clusters: {selector: {}}, namespaces: {names: ["@-a"]}}`
	hub.apply(in("a", secret("s", "stringData: {k: SECRET}")))
	hub.place(everywhere, objects(configMap("c", "k: v")), `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`)
	unwritten := func() func() {
		checks := []func(){members[0].watchWrites(), members[1].watchWrites()}
		return func() { checks[0](); checks[1]() }
	}
	repair := func() {
		for _, member := range members {
			member.refused(member.as("@-alice").tryDelete(c))
			member.patch(c, `{data: {k: edited}}`)
			member.await(c, "data.k", "v")
		}
	}

	check := unwritten()
	second := hub.startReplica()
	for _, r := range []replica{first, second} {
		hub.awaitMetric(r.metrics, "tenure_cluster_shards 1")
	}
	hub.awaitSettled(members)
	check()
	repair()
	hub.until("each replica has repaired one member, and only that", func() bool {
		counts := func(r replica) []int {
			return []int{r.repairs(members[0].cluster.Name), r.repairs(members[1].cluster.Name)}
		}
		return slices.Equal(counts(first), []int{1, 0}) && slices.Equal(counts(second), []int{0, 1})
	})
	hub.place(everywhere, objects(configMap("c", "k: v"), configMap("d", "k: v")), `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`)

	// While nobody serves a member, a changed source is not there, and status must say so.
	hub.signal(second.Process, syscall.SIGSTOP)
	hub.patch("secrets @-a/s", `{data: {k: bmV3}}`)
	hub.awaitMessage(thePlacement, "No report yet from 1 member, starting with "+members[1].cluster.Name)
	hub.signal(second.Process, syscall.SIGCONT)
	hub.ready(thePlacement)
	members[1].expect("secrets @-a/s", "data.k", "bmV3")

	check = unwritten()
	first.Kill()
	hub.awaitMetric(second.metrics, "tenure_cluster_shards 2")
	hub.until("it leads", func() bool { return strings.Contains(second.Output(), "Tenure is running") })
	hub.awaitSettled(members)
	check()
	repair()

	hub.remove(thePlacement)
	hub.awaitGone(thePlacement)
	for _, member := range members {
		member.awaitGone(c)
		member.awaitGone("secrets @-a/s")
	}
	hub.until("no parcel of the Placement is left", func() bool {
		return !strings.Contains(hub.kubectl("", "get secrets -n tenure-system -l tenure.dev/parcel -o yaml"), "Placement")
	})
	if code := second.Stop(); code != 0 {
		t.Errorf("it exited with %d", code)
	}
}

// awaitSettled waits until each member has had two pings with no other request between them, and the Placement is ready.
func (s *scene) awaitSettled(members []*scene) {
	for _, member := range members {
		member.awaitQuiet(member)
	}
	s.ready(thePlacement)
}

func TestVerbosityExplainsWritesAndDecisions(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	const kept = "secrets @-a/s"
	line := func(message, verb, reason string) string {
		return s.expand(fmt.Sprintf(`msg=%s owner=Placement/@ cluster=hub object="Secret @-a/s" verb=%s reason=%q`, message, verb, reason))
	}
	wrote := []string{line("Wrote", "Created", "it does not exist"), line("Wrote", "Repaired", "someone changed it"),
		line("Wrote", "Deleted", "it is no longer wanted")}
	for _, level := range []int{0, 2, 4} {
		tenure := s.startTenure("-v", fmt.Sprint(level))
		s.place(objects(secret("s", "stringData: {k: SECRET}")))
		s.patch(kept, `{stringData: {k: edited}}`)
		s.await(kept, "data.k", "SECRET64")
		s.remove(thePlacement)
		s.awaitGone(thePlacement)
		s.must(stopCleanly(tenure))
		for _, text := range wrote {
			if count := strings.Count(tenure.Output(), text); count != min(level/2, 1) {
				t.Errorf("at -v %d, the log has %d of %s", level, count, text)
			}
		}
		if strings.Contains(tenure.Output(), line("Decided", "Keep", "it is in sync")) != (level == 4) {
			t.Errorf("at -v %d, the decisions are wrong in:\n%s", level, tenure.Output())
		}
	}
}

func TestParcelsThatAreLostOrOutOfDateLoseNothing(t *testing.T) {
	hub := private(t, "--no-controllers")
	member := hub.newMember("east", "--no-controllers", "--audit")
	sharded := []string{"--leader-elect", "--cluster-shards=1"}
	tenure := hub.startTenure(sharded...)
	hub.enlist("east", hub.read(member.cluster.OperatorKubeconfig()))
	const onMember, parcels = `targets: {clusters: {names: [east]}, namespaces: {names: ["@-a"]}}`, " secrets -n tenure-system -l tenure.dev/parcel"
	hub.place(onMember, objects(configMap("old", "k: v")))
	stored := func(sort string) string { return hub.kubectl("", "get"+parcels+sort+" -o name") }
	for _, sort := range []string{"=reports", "=assignments"} {
		before := stored(sort)
		hub.kubectl("", "delete"+parcels+sort+" --wait=false")
		hub.until("it is back", func() bool { return before != "" && stored(sort) == before })
	}
	hub.ready(thePlacement)
	hub.must(stopCleanly(tenure))
	old := hub.kubectl("", "get"+parcels+" -o json")

	tenure = hub.startTenure()
	if left := stored(""); left != "" {
		t.Errorf("without cluster shards, these are left: %s", left)
	}
	hub.place(onMember, objects(configMap("old", "k: v"), configMap("added", "k: v")))
	hub.must(stopCleanly(tenure))

	// A release that knows nothing of parcels would have left them, and would lead while the next one starts.
	hub.kubectl(regexp.MustCompile(`"resourceVersion": "\d*"`).ReplaceAllString(old, `"resourceVersion": ""`), "create -f -")
	const lease = "leases.coordination.k8s.io tenure-system/tenure"
	hub.patch(lease, `{spec: {holderIdentity: another, leaseDurationSeconds: 600}}`)
	defer member.untouched("configmaps @-a/old", "configmaps @-a/added")()
	next := hub.startReplica("--cluster-shards=1")
	hub.awaitMetric(next.metrics, "tenure_cluster_shards 1")
	member.awaitQuiet(member)
	hub.patch(lease, `{spec: {holderIdentity: ""}}`)
	hub.until("it leads", func() bool { return strings.Contains(next.Output(), "Tenure is running") })
	hub.place(onMember, objects(configMap("old", "k: v"), configMap("added", "k: v"), configMap("more", "k: v")))

	hub.startReplica("--cluster-shards=3")
	hub.until("the leader says that they disagree", func() bool { return strings.Contains(next.Output(), "a different --cluster-shards") })
}
