package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

func TestRestarts(t *testing.T) {
	s := private(t, "--audit", "--single-identity")
	s.namespaces("a", "b", "doomed")
	tenure := s.startTenure()
	web := deployment("web", "replicas: 1", "image: app, resources: {limits: {cpu: 1000m}}")
	all := objects(configMap("c", "k: v"), secret("s", "stringData: {k: SECRET}"), web)
	s.create(in("a", web))
	s.place(all, "policy: {takeover: Always, authoritative: [spec]}")

	s.run("a namespace goes when all controllers share one identity", func(s *scene) {
		s.remove("namespaces @-doomed")
		s.await(thePlacement, "status.summary.desired", "6")
	})

	s.run("a restart writes nothing", func(s *scene) {
		s.apply(placement("@-sentinel", objects(configMap("sentinel", "k: v"))))
		s.ready(thePlacement + "-sentinel")
		s.eventually(func() error {
			if policy := s.kubectl("", "get validatingadmissionpolicies -o yaml"); strings.Contains(policy, "doomed") {
				return fmt.Errorf("the guard still lists the deleted namespace")
			}
			return nil
		})
		s.must(stopCleanly(tenure))
		before, err := s.cluster.TenureRequests()
		s.must(err)
		tenure = s.startTenure()
		// The dry runs show that the objects that need most thought have been looked at.
		s.eventually(func() error {
			requests, err := s.cluster.TenureRequests()
			if !slices.ContainsFunc(requests[len(before):], func(r harness.Request) bool { return r.Verb == "update" && r.ObjectRef.Namespace == s.id+"-b" }) {
				return fmt.Errorf("no dry run yet (%w)", err)
			}
			return nil
		})
		s.patch("configmaps @-a/sentinel", `{data: {k: edited}}`)
		s.await("configmaps @-a/sentinel", "data.k", "v")
		s.must(stopCleanly(tenure))
		requests, err := s.cluster.TenureRequests()
		s.must(err)
		for _, request := range requests[len(before):] {
			if request.Writes() && !strings.Contains(request.ObjectRef.Name, "sentinel") && request.ObjectRef.Resource != "events" {
				s.Errorf("after the restart: %s %s", request.Verb, request.RequestURI)
			}
		}
	})

	s.run("the guard outlives Tenure and a restart of the API server", func(s *scene) {
		s.cluster.Stop()
		s.must(s.cluster.Start(s.Context()))
		alice := s.as("@-alice")
		alice.create(in("a", configMap("unrelated", "k: v")))
		s.refused(alice.tryPatch("configmaps @-a/c", `{data: {k: mine}}`))
		s.refused(alice.tryPatchPart("deployments.apps @-a/web", "scale", `{spec: {replicas: 2}}`))
	})

	s.run("what was dropped while Tenure was stopped is pruned at the next start", func(s *scene) {
		s.declare(objects(configMap("c", "k: v")), `targets: {namespaces: {names: ["@-a"]}}`)
		defer s.untouched("configmaps @-a/c")()
		s.startTenure()
		s.ready(thePlacement)
		s.expectAbsent("configmaps @-b/c")
		s.expectAbsent("secrets @-a/s")
		s.expect("deployments.apps @-a/web", "spec.replicas", "1")
		s.expect(thePlacement, "status.inventory", `[{"cluster":"hub","kinds":["ConfigMap"]}]`)
	})

	s.run("objects survive the deletion of Tenure's CRDs and are owned again", func(s *scene) {
		s.startTenure()
		left := s.untouched("configmaps @-a/c", "configmaps @-a/sentinel")
		s.kubectl("", "delete -f ../../internal/operator/install/crds")
		s.refused(s.as("@-alice").tryDelete("configmaps @-a/c"))
		s.kubectl("", "apply --server-side -f ../../internal/operator/install/crds")
		s.eventually(func() error {
			return s.tryApply(placement("@", objects(configMap("c", "k: v")), `targets: {namespaces: {names: ["@-a"]}}`))
		})
		s.ready(thePlacement)
		left()
		s.remove(thePlacement)
		s.expectAbsent("configmaps @-a/c")
	})
}

func TestFailuresOfTheServer(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a", "b", "src")
	proxy := s.startProxy()
	s.create(`{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: "@-src", labels: {share: x}}, stringData: {k: SECRET}}`)
	const copied = `copy: [{apiVersion: v1, kind: Secret, namespace: "@-src", selector: {matchLabels: {share: x}}}]`
	reads := func(suffix string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, suffix) }
	}

	s.run("a server that is too old, or gives too few rights, stops tenure run", func(s *scene) {
		proxy.answer(reads("/version"), func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"gitVersion": "v1.29.15-eks-1"}`)
		})
		_, err := s.cluster.Tenure(s.Context(), "run", "--kubeconfig", proxy.kubeconfig)
		s.fails(err, "exit status 2", "v1.29.15", "1.30 or later")
		proxy.heal()
		_, err = s.cluster.Tenure(s.Context(), "run", "--as", "nobody")
		s.fails(err, "exit status 2", `"nobody"`, "cluster-admin")
		s.expectAbsent("customresourcedefinitions placements.tenure.dev")
	})

	tenure := s.startTenureWith(proxy.kubeconfig)
	s.place(objects(configMap("c", "k: v")), copied)
	s.must(stopCleanly(tenure))
	for _, c := range []struct {
		name, path string
		respond    http.HandlerFunc
		reason     v1alpha1.Reason
	}{
		{"namespaces give 500", "/api/v1/namespaces", withStatus(500), v1alpha1.ReasonUnreachable},
		{"namespaces give 403", "/api/v1/namespaces", withStatus(403), v1alpha1.ReasonForbidden},
		{"namespaces never answer", "/api/v1/namespaces", neverAnswer, v1alpha1.ReasonUnreachable},
		{"sources give 500", "-src/secrets", withStatus(500), v1alpha1.ReasonUnreachable},
		{"sources give 403", "-src/secrets", withStatus(403), v1alpha1.ReasonForbidden},
		{"sources time out", "-src/secrets", withStatus(504), v1alpha1.ReasonUnreachable},
		{"placed objects give 403", "/api/v1/configmaps", withStatus(403), v1alpha1.ReasonForbidden},
		{"discovery gives 500", "/api/v1", withStatus(500), v1alpha1.ReasonUnreachable},
	} {
		s.run("nothing is deleted when "+c.name, func(s *scene) {
			defer s.untouched("configmaps @-a/c", "secrets @-a/s", "secrets @-b/s")()
			proxy.answer(reads(c.path), c.respond)
			s.startTenureWith(proxy.kubeconfig)
			s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool {
				return len(status.Problems) > 0 && status.Problems[0].Reason == c.reason && !strings.Contains(readyMessage(status), "in sync")
			})
			proxy.heal()
			s.ready(thePlacement)
		})
	}

	s.run("an object that appears just before the create is not overwritten", func(s *scene) {
		s.startTenureWith(proxy.kubeconfig)
		proxy.answer(func(r *http.Request) bool {
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/raced") {
				_ = s.tryCreate(in("a", configMap("raced", "k: mine")))
			}
			return false
		}, nil)
		s.declare(objects(configMap("raced", "k: v")), `targets: {namespaces: {names: ["@-a"]}}`)
		s.problem(v1alpha1.ReasonNotTakenOver)
		s.expect("configmaps @-a/raced", "data.k", "mine")
	})
}

func TestStartWhileItsCRDsAreBeingDeleted(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	tenure := s.startTenure()
	s.place(objects(configMap("c", "k: v")))
	defer s.untouched("configmaps @-a/c")()
	tenure.Stop()
	const definition = "customresourcedefinitions placements.tenure.dev"
	s.must(s.tryDelete(definition))
	s.startTenure()
	s.awaitGone(definition)
}
