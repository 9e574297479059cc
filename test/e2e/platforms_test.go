package e2e

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

// deny refuses what matches a rule and a condition, dry runs too, and returns once a manifest is refused.
func (s *scene) deny(rule, condition, refused string) {
	s.Helper()
	s.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: platform}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], ` + rule + `}]},
  validations: [{expression: "!(` + condition + `)", message: the platform forbids it}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: platform},
  spec: {policyName: platform, validationActions: [Deny]}}`)
	s.awaitRefusal(refused, "the platform forbids it")
}

func TestGuardIsProvedWhereSystemNamespacesAreClosed(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	s.deny(`resources: [configmaps, secrets, serviceaccounts, roles, rolebindings, events], scope: Namespaced`, "request.namespace.startsWith('kube-')",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: kube-system}}`)
	s.startTenure()
	s.place(objects(configMap("c", "k: v")))
	s.refused(s.as("@-alice").tryDelete("configmaps @-a/c"))
	s.lock("apiVersion: v1, kind: ConfigMap", "immutable: [data]")
}

func TestOpenShiftsControllersPassAndItsUsersAreAssigned(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	s.startTenure()
	s.place(objects(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}`))
	const controller, pullSecret = "system:serviceaccount:openshift-infra:serviceaccount-pull-secrets-controller", `{imagePullSecrets: [{name: pull}]}`
	s.kubectl("", "create clusterrole accounts --verb get,update,patch --resource serviceaccounts")
	s.kubectl("", "create clusterrolebinding accounts --clusterrole accounts --user "+controller)
	s.kubectl("", "create rolebinding impostor -n @-a --clusterrole accounts --user "+controller+"-not")
	s.eventually(func() error { return s.as(controller).tryPatch("serviceaccounts @-a/robot", pullSecret) })
	s.fails(s.as(controller+"-not").tryPatch("serviceaccounts @-a/robot", `{imagePullSecrets: null}`), "forbidden")

	s.patch("namespaces @-a", `{metadata: {annotations: {openshift.io/sa.scc.uid-range: 1000650000/10000}}}`)
	s.apply(clusterVersion("v1.37.2"))
	s.apply(virtualCluster(""))
	s.await(theVirtualCluster, "status.phase", "Pending")
	plane := "deployments.apps " + s.value(theVirtualCluster, "status.controlPlaneNamespace") + "/control-plane"
	s.await(plane, "spec.template.spec.securityContext", `{"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}}`)
	s.patch("clusterversions.tenure.dev @", `{spec: {runAsUser: 7}}`)
	s.await(plane, "spec.template.spec.securityContext.runAsUser", "7")
}

func TestAPIThatRefusesACreateWithAVersionIsPlacedInAndNeverOverwritten(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a", "b")
	proxy := s.startProxy()
	s.startTenureWith(proxy.kubeconfig)
	var squat sync.Once
	proxy.answer(func(r *http.Request) bool {
		return r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/configmaps")
	}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"resourceVersion":"1"`)) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = io.WriteString(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 422, "reason": "Invalid",
  "message": "error with field Metadata.ResourceVersion = '1' (field must not be set for a Create request)"}`)
			return
		}
		if strings.Contains(r.URL.Path, s.expand("@-b")) {
			squat.Do(func() { _ = s.tryCreate(in("b", configMap("c", "k: theirs"))) })
		}
		proxy.forward.ServeHTTP(w, r)
	})
	s.declare(objects(configMap("c", "k: v")))
	s.problem(v1alpha1.ReasonNotTakenOver)
	s.expect("configmaps @-b/c", "data.k", "theirs")
	s.refused(s.as("@-alice").tryDelete("configmaps @-a/c"))
	s.remove(thePlacement)
	s.expectAbsent("configmaps @-a/c")
}

func TestTenureKnowsItselfUnderANewSessionName(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	const role = "arn:aws:sts::111122223333:assumed-role/tenure/"
	proxy := s.startProxy()
	var sessions atomic.Int32
	proxy.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Impersonate-User", fmt.Sprint(role, sessions.Add(1)))
		r.Header.Set("Impersonate-Group", "system:masters")
		return false
	}))
	s.startTenureWith(proxy.kubeconfig, "--never-exempt", "Group:system:masters")
	s.place(objects(configMap("c", "k: one")))
	s.place(objects(configMap("c", "k: two")))
	s.refused(s.as(strings.TrimSuffix(role, "/")+"-other/1", "system:masters").tryDelete("configmaps @-a/c"))
}

func TestJoinThroughAProxyWithItsOwnTokens(t *testing.T) {
	hub := private(t, "--no-controllers")
	member := hub.newMember("eu")
	hub.startTenure()
	const prefix = "/k8s/clusters/c-1"
	proxy := member.startProxy()
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer unused" {
			withStatus(http.StatusUnauthorized)(w, r)
			return
		}
		r.Header.Del("Authorization")
		http.StripPrefix(prefix, proxy.forward).ServeHTTP(w, r)
	}))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	defer front.CloseClientConnections()
	kubeconfig := strings.Replace(string(hub.read(proxy.kubeconfig)), proxy.server.URL, front.URL+prefix, 1)
	_, err := hub.tryTenure("join eu --member-kubeconfig " + hub.file(kubeconfig))
	hub.fails(err, "refuses the token", "nothing was stored", "apply a MemberCluster")
	hub.expectAbsent("secrets tenure-system/member-eu")

	hub.enlist("eu", []byte(kubeconfig))
	hub.place(allMembers, objects(configMap("c", "k: v")))
	member.expect("configmaps @-a/c", "data.k", "v")
	hub.tenure("leave eu")
}

func TestLeaveAndUninstallFinishPastADeadConversionWebhook(t *testing.T) {
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	member := hub.newMember("eu", "--no-controllers")
	tenure := hub.startTenure()
	hub.enlist("eu", hub.read(member.cluster.OperatorKubeconfig()))
	for _, s := range []*scene{hub, member} {
		s.apply(widgets)
		s.stub(theWidget)
	}
	hub.place(`targets: {clusters: {names: [hub, eu]}, namespaces: {names: ["@-a"]}}`, objects(configMap("c", ""), widget("size: 1")))
	for _, s := range []*scene{hub, member} {
		s.patch(widgetsCRD, `{spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: `+
			`{url: "https://`+freeAddress(s)+`"}}}}}`)
	}
	hub.contains(hub.tenure("leave eu"), "has left", "Widget.@.example.com")
	member.expect("configmaps @-a/c", ownerLabel, "")
	hub.must(stopCleanly(tenure))
	hub.contains(hub.tenure("uninstall --yes"), "Widget.@.example.com", "Removed the CRDs")
	hub.expect("configmaps @-a/c", ownerLabel, "")
}

func TestControllerThatWritesAnnotationsWithStatus(t *testing.T) {
	s := shared(t, "a")
	const controller = "system:serviceaccount:@-a:balancer"
	service := objects(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`)
	s.place(service)
	s.kubectl("", "create rolebinding balancer -n @-a --clusterrole cluster-admin --user "+controller)
	announce := func(key string) error {
		return s.as(controller).tryPatchPart("services @-a/web", "status",
			`{metadata: {annotations: {`+key+`: pool}}, status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}`)
	}
	s.eventually(func() error { return announce("metallb.io/ip-allocated-from-pool") })
	const entry = "{kind: ServiceAccount, namespace: @-a, name: balancer}"
	s.fails(announce("example.com/pool"), entry, "policy.exempt")
	s.place(service, "policy: {exempt: ["+entry+"]}")
	s.must(announce("example.com/pool"))
}

func TestWatchesThatAServerMishandles(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a")
	proxy, address := s.startProxy(), freeAddress(s)
	proxy.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if query := r.URL.Query(); query.Has("sendInitialEvents") {
			query.Del("sendInitialEvents")
			query.Del("resourceVersionMatch")
			r.URL.RawQuery = query.Encode()
		}
		return false
	}))
	tenure := s.startTenureWith(proxy.kubeconfig, "--metrics-bind-address", address)
	s.place(objects(configMap("c", "k: v")))

	proxy.answer(func(r *http.Request) bool { return r.URL.Query().Has("watch") }, withStatus(http.StatusTooManyRequests))
	proxy.server.CloseClientConnections()
	s.until("it is logged", func() bool { return strings.Contains(tenure.Output(), "A watch failed") })
	if page := s.awaitMetric(address, "tenure_watch_failures_total "); strings.Contains(page, "tenure_watch_failures_total 0\n") {
		t.Error("it is not counted")
	}
	proxy.heal()
	s.place(objects(configMap("c", "k: w")))

	// An informer left to itself would by now sleep longer after each break than a test waits.
	for i := range 8 {
		proxy.server.CloseClientConnections()
		s.place(objects(configMap("c", fmt.Sprint("k: v", i))))
	}
}

func TestMembersCachesOutliveABlip(t *testing.T) {
	hub := private(t, "--no-controllers")
	member := hub.newMember("eu", "--no-controllers")
	proxy := member.startProxy()
	hub.startTenure()
	hub.enlist("eu", hub.read(proxy.kubeconfig))
	hub.place(allMembers, objects(configMap("c", "k: one")))
	var failing atomic.Bool
	var lists atomic.Int32
	failing.Store(true)
	proxy.answer(func(r *http.Request) bool {
		if r.URL.Path == "/api/v1/configmaps" {
			lists.Add(1)
		}
		return failing.Load()
	}, withStatus(http.StatusBadGateway))
	hub.await(memberResource+"eu", readyReason, "Unreachable")
	hub.declare(allMembers, objects(configMap("c", "k: two")))
	hub.problem(v1alpha1.ReasonUnreachable)
	failing.Store(false)
	member.await("configmaps @-a/c", "data.k", "two")
	if lists.Load() > 0 {
		t.Error("the ConfigMaps were listed again")
	}
}
