package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tenure/tenure/internal/operator/install"
	"github.com/tenure/tenure/test/harness"
)

func (s *scene) signal(process *harness.Process, signal syscall.Signal) {
	s.must(syscall.Kill(process.PID(), signal))
}

func (s *scene) awaitExit(process *harness.Process) {
	s.Helper()
	select {
	case <-process.Exited():
	case <-time.After(patience):
		s.Fatal("the process still runs")
	}
}

func TestLeaderThatWasFrozenPastItsLeaseWritesNothing(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	proxy := s.startProxy()
	first, err := launch(s.Context(), proxy.kubeconfig, "--leader-elect")
	s.must(err)
	defer first.Kill()
	var manifests, references []string
	for i := range 40 {
		manifests, references = append(manifests, configMap(fmt.Sprint("c", i), "")), append(references, fmt.Sprint("configmaps @-a/c", i))
	}
	s.place(objects(manifests...))
	defer s.sameObjects(references...)()

	// The leader is frozen while it waits to send its deletions again.
	var asked atomic.Int32
	proxy.answer(func(r *http.Request) bool { return r.Method == http.MethodDelete }, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
		asked.Add(1)
	})
	s.declare(objects())
	s.until("it is deleting", func() bool { return asked.Load() >= 32 })
	s.signal(first, syscall.SIGSTOP)
	s.declare(objects(manifests...))
	s.startTenure("--leader-elect")
	s.ready(thePlacement)
	proxy.heal()
	s.signal(first, syscall.SIGCONT)
	s.awaitExit(first)
	s.contains(first.Output(), "lease")
}

func TestOnlyTheLeaderInstallsCRDsAndNeverOlderOverNewer(t *testing.T) {
	s := private(t, "--no-controllers", "--audit")
	const (
		crd    = "customresourcedefinitions placements.tenure.dev"
		schema = `metadata.annotations["tenure.dev/schema"]`
	)
	leader := s.startTenure("--leader-elect")
	s.patch(crd, `{metadata: {annotations: {tenure.dev/schema: null}}}`)
	s.await(crd, schema, strconv.Itoa(install.Schema))

	s.must(stopCleanly(leader))
	s.patch("customresourcedefinitions tenants.tenure.dev", `{metadata: {annotations: {tenure.dev/schema: "1000"}}}`)
	leader = s.startTenure("--leader-elect")
	s.expect("customresourcedefinitions tenants.tenure.dev", schema, "1000")

	s.patch("customresourcedefinitions tenants.tenure.dev", fmt.Sprintf(`{metadata: {annotations: {tenure.dev/schema: "%d"}}}`, install.Schema))
	s.patch(crd, `{spec: {names: {shortNames: [edited]}}}`)
	probes := freeAddress(s)
	standby, err := harness.Start(s.Context(), "", harness.Binary("tenure"), "run", "--kubeconfig",
		s.cluster.OperatorKubeconfig(), "--leader-elect", "--metrics-bind-address", probes)
	s.must(err)
	defer standby.Stop()
	s.awaitMetric(probes, `leader_election_master_status{name="tenure"} 0`)
	s.expect(crd, "spec.names.shortNames", `["edited"]`)
	s.must(stopCleanly(leader))
	s.until("the new leader has installed its CRDs", func() bool { return s.value(crd, "spec.names.shortNames") != `["edited"]` })
}

func TestANewerCRDThatComesDuringTheInstallStays(t *testing.T) {
	s := private(t, "--no-controllers")
	const crd = "customresourcedefinitions tenants.tenure.dev"
	s.must(stopCleanly(s.startTenure()))
	proxy := s.startProxy()
	// The first check reads only metadata. This read is the one before the write.
	proxy.answer(func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/tenants.tenure.dev") && !strings.Contains(r.Header.Get("Accept"), "Metadata")
	}, func(w http.ResponseWriter, r *http.Request) {
		proxy.heal()
		if err := s.tryPatch(crd, `{metadata: {annotations: {tenure.dev/schema: "1000"}}}`); err != nil {
			t.Error(err)
		}
		proxy.forward.ServeHTTP(w, r)
	})
	s.startTenureWith(proxy.kubeconfig)
	s.expect(crd, `metadata.annotations["tenure.dev/schema"]`, "1000")
}

func TestMembersAreRepairedWithoutTheHubOnlyIfNoOtherCanLead(t *testing.T) {
	hub := private(t, "--no-controllers")
	member, proxy := hub.newMember("eu", "--no-controllers"), hub.startProxy()
	leader, err := launch(hub.Context(), proxy.kubeconfig, "--leader-elect")
	hub.must(err)
	defer leader.Kill()
	hub.enlist("eu", hub.read(member.cluster.OperatorKubeconfig()))
	hub.place(allMembers, objects(configMap("c", "k: v")))
	cutOff := func() {
		proxy.answer(func(*http.Request) bool { return true }, withStatus(http.StatusServiceUnavailable))
		proxy.server.CloseClientConnections()
	}
	cutOff()
	hub.awaitExit(leader)
	hub.refused(member.as("@-alice").tryDelete("configmaps @-a/c"))

	proxy.heal()
	hub.startTenureWith(proxy.kubeconfig)
	hub.place(allMembers, objects(configMap("c", "k: w")))
	cutOff()
	member.patch("configmaps @-a/c", `{data: {k: edited}}`)
	member.await("configmaps @-a/c", "data.k", "w")
}
