package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
)

const invalid = v1alpha1.ReasonInvalid

func TestWhatACRDAcceptsStopsNoOtherOwner(t *testing.T) {
	s := private(t)
	s.namespaces("x")
	tenure := s.startTenure()
	owner := s.declareTenant(olivia, `namespaces: ["@-a"]`)
	owner.deployer("a")
	owner.declareOwn(wholeTenant, objects(configMap("c", "k: v")))
	owner.ready(theOwnPlacement)
	kept := s.untouched("configmaps @-a/c")
	owner.declareOwn(wholeTenant, objects(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, Labels: {version: 1}}}`))
	// The schema's pattern for a quantity lets this through, and the Go type does not.
	s.apply(strings.Replace(clusterVersion("v1.37.2"), "spec: {", `spec: {etcd: {resources: {limits: {cpu: "1e1.5"}}}, `, 1))
	s.apply(strings.Replace(virtualCluster(""), "@-a", "@-x", 1))
	s.must(stopCleanly(tenure))
	s.startTenure()

	s.contains(s.problemsOf(theOwnPlacement, invalid)[0].Message, "Labels")
	s.contains(s.problemsOf("virtualclusters.tenure.dev @-x/dev", invalid)[0].Message, "ClusterVersion @", "spec.etcd")
	s.place(objects(configMap("c", "k: v")))
	s.contains(s.tenure("status"), "tenantplacement/shared")
	if _, exit := s.plan(placement("@", objects(configMap("c", "k: v"))), ""); exit != 0 {
		t.Errorf("plan exits with %d", exit)
	}
	kept()
	s.remove(theOwnPlacement)
	s.expectAbsent("configmaps @-a/c")
}

func TestNullItemIsInvalidAndLeavesTheObject(t *testing.T) {
	s := shared(t, "a")
	pulling := func(secrets string) string {
		return objects(strings.Replace(deployment("web", "replicas: 0", "image: app"), "spec: {containers",
			"spec: {imagePullSecrets: "+secrets+", containers", 1))
	}
	s.place(pulling("[{name: x}]"))
	s.declare(pulling("[{}]"))
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return !isTrue(status, v1alpha1.ConditionReconciling) })
	defer s.keeps("metadata.generation", "deployments.apps @-a/web")()
	s.declare(pulling("[null]"))
	s.contains(s.problem(invalid).Message, "imagePullSecrets")
}

// exhausting are manifests that are small enough to store, and that would take gigabytes or hours to handle.
func exhausting() map[string]string {
	var entries []string
	for i := range 40_000 {
		entries = append(entries, fmt.Sprintf("k%x: 1", i))
	}
	inData := func(text string) string { return configMap("c", `k: "`+text+`"`) }
	return map[string]string{
		"a long key above many values": widget(`? ` + strings.Repeat("k", 100_000) + ` : {` + strings.Join(entries, ",") + `}`),
		"many expressions":             inData(strings.Repeat("$[[1]]", 230_000)),
		"a type that doubles":          inData("$[[ size([1]" + strings.Repeat(".map(a, {a: a})", 30) + ") ]]"),
		"a text that doubles":          inData("$[[ size(['x']" + strings.Repeat(".map(a, a + a)", 40) + "[0]) ]]"),
		"a list that doubles":          inData("$[[ [[1]]" + strings.Repeat(".map(a, a + a)", 40) + "[0].all(x, x == 1) ? 'a' : 'b' ]]"),
	}
}

func TestManifestsThatWouldExhaustTheControllerAreRefused(t *testing.T) {
	s := shared(t, "a")
	s.apply(widgets)
	s.stub(theWidget)
	for name, manifest := range exhausting() {
		s.run(name, func(s *scene) {
			s.create(placement("@", objects(manifest)))
			if message := s.problem(invalid).Message; !strings.Contains(message, "limit") && !strings.Contains(message, "costs more") {
				s.Error(message)
			}
			s.remove(thePlacement)
		})
	}
}

func TestRequestsThatHangForOneOwnerDelayNoOther(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	proxy := s.startProxy()
	s.startTenureWith(proxy.kubeconfig)
	s.place(objects(configMap("c", "k: v")))
	var hanging, ended atomic.Int32
	proxy.answer(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/stuck-") }, func(w http.ResponseWriter, r *http.Request) {
		hanging.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		neverAnswer(w, r)
		ended.Add(1)
	})
	var stuck []string
	for i := range 200 {
		stuck = append(stuck, configMap(fmt.Sprint("stuck-", i), ""))
	}
	s.apply(placement("other", objects(stuck...)))
	s.until("32 requests hang", func() bool { return hanging.Load() >= 32 })
	s.patch("configmaps @-a/c", `{data: {k: edited}}`)
	s.await("configmaps @-a/c", "data.k", "v")
	if ended.Load() > 0 {
		t.Error("the repair waited until a hanging request had timed out")
	}
}

func TestPoliciesDoNotFollowWhatTenantsWrite(t *testing.T) {
	s := shared(t, "a")
	s.apply(blueprint("@", "variables: {type: object, properties: {key: {type: string}}}", "policy: {protect: Fields}",
		resources(`id: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "$[[ topology.name ]]"}, data: "$[[ {vars.key: 'v'} ]]"}`)))
	rules := sets.New[string]()
	for i := range 20 {
		s.apply(strings.Replace(topology("@", fmt.Sprint("key: k", i)), "prod", fmt.Sprint("c", i), 1))
	}
	for i := range 20 {
		s.ready(fmt.Sprint("topologies.tenure.dev @-a/c", i))
		rules.Insert(s.value(fmt.Sprint("configmaps @-a/c", i), guardLabel))
	}
	if len(rules) != 1 {
		t.Errorf("20 sets of keys have %d rule sets", len(rules))
	}
	alice := s.as("@-alice")
	s.fails(alice.tryPatch("configmaps @-a/c3", `{data: {k3: mine}}`), "managed by Topology/@-a/c3")
	alice.patch("configmaps @-a/c3", `{data: {k4: mine}}`)
}

func TestReadyTenantLetsItsOwnerInAtOnce(t *testing.T) {
	s := shared(t)
	for _, name := range []string{"@-p", "@-q", "@-r"} {
		s.apply(tenant(name, `owners: [{kind: User, name: "`+name+`"}]`))
		s.ready("tenants.tenure.dev " + name)
		s.as(name).create(namespaceIn(name, name+"-new", ""))
	}
}

func TestTenantsRenderPastItsBudgetChangesNothing(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-a"]`)
	owner.deployer("a")
	owner.declareOwn(wholeTenant, objects(configMap("c", "k: v")))
	owner.ready(theOwnPlacement)
	defer s.untouched("configmaps @-a/c")()
	var large []string
	for i := range 50 {
		large = append(large, configMap(fmt.Sprint("large", i), `k: "$[[ '`+strings.Repeat("x", 850)+`'.replace('x', '`+strings.Repeat("y", 850)+`') ]]"`))
	}
	owner.declareOwn(wholeTenant, objects(large...))
	s.contains(s.problemsOf(theOwnPlacement, invalid)[0].Message, "limit of 32 MiB")
	s.expectAbsent("configmaps @-a/large0")
}
