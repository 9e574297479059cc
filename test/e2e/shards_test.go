package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

func freeAddress(s *scene) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	s.must(err)
	defer listener.Close()
	return listener.Addr().String()
}

func (s *scene) awaitMetric(address string, lines ...string) (page string) {
	s.Helper()
	s.eventually(func() error {
		request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
		s.must(err)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		page = string(body)
		for _, line := range lines {
			if !strings.Contains(page, "\n"+line) {
				return fmt.Errorf("no %s among %q", line, regexp.MustCompile(`(?m)^tenure_.*`).FindAllString(page, -1))
			}
		}
		return err
	})
	return page
}

func TestShardsAndTheirMetrics(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a", "b")
	mainMetrics, blueMetrics := freeAddress(s), freeAddress(s)
	first := s.startTenure("--leader-elect", "--metrics-bind-address", mainMetrics)
	const c, synced = "configmaps @-a/c", `tenure_objects{kind="Placement",state="synced"} `
	s.place(objects(configMap("c", "k: v")))
	s.awaitMetric(mainMetrics, synced+"2", `tenure_writes_total{action="Created",kind="Placement"} 2`, `tenure_converge_seconds_count{kind="Placement"} 1`)
	s.startTenure("--leader-elect", "--shard", "blue", "--metrics-bind-address", blueMetrics)
	if s.value("leases.coordination.k8s.io tenure-system/tenure-blue", "spec.holderIdentity") == "" {
		s.Error("the shard has no lease of its own")
	}

	untouched := s.untouched(c, "configmaps @-b/c")
	s.patch(thePlacement, `{metadata: {labels: {tenure.dev/shard: blue}}}`)
	s.awaitMetric(mainMetrics, synced+"0")
	s.patch(thePlacement, `{spec: {policy: {compare: Managed}}}`)
	s.ready(thePlacement)
	s.awaitMetric(blueMetrics, synced+"2")
	untouched()

	own := `{apiVersion: tenure.dev/v1alpha1, kind: Topology, metadata: {name: t, namespace: "@-a", labels: {tenure.dev/shard: none}}, spec: {blueprint: b}}`
	s.as("@-alice").awaitRefusal(own, "only a cluster admin may change the label")

	first.Stop()
	s.patch(c, `{data: {k: edited}}`)
	s.await(c, "data.k", "v")
	s.refused(s.as("@-alice").tryDelete(c))
	page := s.awaitMetric(blueMetrics, "tenure_repairs_total 1", `tenure_requests_total{code="200",method="patch"}`,
		`leader_election_master_status{name="tenure-blue"} 1`)

	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		for _, name := range regexp.MustCompile(`tenure_[a-z_]+`).FindAllString(string(s.read("../../charts/tenure/files/"+file)), -1) {
			if name != "tenure_members" && !strings.Contains(page, "\n"+name) && !strings.HasPrefix(name, "tenure_converge_seconds") {
				s.Errorf("%s uses %s, which is not served", file, name)
			}
		}
	}
}

func TestThrottledWritesWaitAsTheServerAsks(t *testing.T) {
	s := private(t, "--no-controllers")
	for i := range 100 {
		s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-%d", labels: {test: "@"}}}`, i))
	}
	p := s.startProxy()
	var mu sync.Mutex
	asked, retries, early, atOnce := map[string]time.Time{}, 0, 0, 0
	p.answer(func(r *http.Request) bool {
		return r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/c")
	}, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if last, again := asked[r.URL.Path]; again {
			if retries++; time.Since(last) < time.Second {
				early++
			}
		}
		asked[r.URL.Path], atOnce = time.Now(), len(asked)+1
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	s.startTenureWith(p.kubeconfig)
	s.declare(objects(configMap("c", "k: v")))
	s.eventually(func() error {
		mu.Lock()
		defer mu.Unlock()
		if retries < 40 {
			return fmt.Errorf("%d retries", retries)
		}
		if early > 0 || atOnce > 33 {
			s.Errorf("%d retries came early, and %d objects were tried at once", early, atOnce)
		}
		return nil
	})
	p.heal()
	s.ready(thePlacement)
}
