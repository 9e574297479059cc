package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

// waysRound are edits of Tenure's marks, which no level of protection allows.
var waysRound = map[string]string{
	"remove the owner label":          `{metadata: {labels: {tenure.dev/owner: null}}}`,
	"change the owner label":          `{metadata: {labels: {tenure.dev/owner: other}}}`,
	"remove both labels with an edit": `{metadata: {labels: null}, data: {k: mine}}`,
	"remove the guard label":          `{metadata: {labels: {tenure.dev/guard: null}}}`,
	"change the origin":               `{metadata: {annotations: {tenure.dev/origin: adopted}}}`,
	"add a mark":                      `{metadata: {annotations: {tenure.dev/on-remove: Release}}}`,
	"clear managedFields":             `{metadata: {managedFields: [{}]}}`,
	"take a field out of the entry":   `[{op: remove, path: "/metadata/managedFields/0/fieldsV1/f:data"}]`,
	"add a dangling owner reference":  `{metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}}`,
	"change a declared field":         `{data: {k: mine}}`,
	"remove a declared field":         `{data: null}`,
	"edit behind a malformed entry": `[{op: replace, path: /data/k, value: mine},
   {op: add, path: /metadata/managedFields/-, value: {manager: x, operation: Update, apiVersion: a/b/c, fieldsType: FieldsV1, fieldsV1: {}}}]`,
}

var additions = map[string]string{
	"add a key": `{data: {mine: x}}`, "add a label": `{metadata: {labels: {mine: x}}}`,
	"add an annotation": `{metadata: {annotations: {mine: x}}}`, "make it immutable": `{immutable: true}`,
}

func TestGuardTable(t *testing.T) {
	for _, protect := range []string{"Object", "Fields"} {
		t.Run(protect, func(t *testing.T) {
			s := shared(t, "a")
			const c = "configmaps @-a/c"
			s.place(objects(configMap("c", "k: v"), secret("s", "stringData: {k: SECRET}")), "policy: {authoritative: [binaryData], protect: "+protect+"}")
			alice := s.as("@-alice")
			left := s.untouched(c, "secrets @-a/s")
			for name, patch := range waysRound {
				alice.run(name, func(alice *scene) {
					// Two policies object to a changed owner label, and either may answer.
					alice.fails(alice.tryPatch(c, patch), "forbidden", "ValidatingAdmissionPolicy 'tenure-")
				})
			}
			s.refused(alice.tryDelete(c))
			s.refused(alice.tryPatch(c, `{binaryData: {b: eA==}}`))
			s.refused(alice.tryApply(in("a", secret("s", "stringData: {k: mine}"))))
			s.fails(alice.tryApply(in("a", configMap("c", "k: mine")), client.FieldOwner("tenure")), "forbidden")
			s.refused(alice.tryPatch(c, `{data: {k: mine}}`, client.DryRunAll))
			s.must(alice.tryPatch(c, `{data: {k: mine}}`, client.DryRunAll, client.FieldOwner("tenure")))
			left()
			alice.patch(c, `{metadata: {finalizers: [example.com/mine]}}`)
			alice.patch(c, `{metadata: {finalizers: null}}`)
			for name, patch := range additions {
				alice.run(name, func(alice *scene) {
					if err := alice.tryPatch(c, patch, client.DryRunAll); protect == "Object" {
						alice.refused(err)
					} else {
						alice.must(err)
					}
				})
			}
		})
	}
}

func TestGuardIsInForceBeforeTheFirstCopyExists(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	created, err := kubernetes.NewForConfigOrDie(s.config).AppsV1().Deployments(s.expand("@-a")).Watch(t.Context(),
		metav1.ListOptions{TimeoutSeconds: new(int64(patience.Seconds()))})
	s.must(err)
	defer created.Stop()
	alice.stub("deployments.apps @-a/web")
	// The exempt user makes this a rule set that no other test has had installed.
	s.declare(objects(deployment("web", "replicas: 0", "image: app")), `policy: {exempt: [{kind: User, name: "@"}]}`)
	if event := <-created.ResultChan(); event.Type != watch.Added {
		t.Fatalf("event %+v", event)
	}
	s.refused(alice.tryDelete("deployments.apps @-a/web"))
	s.refused(alice.tryPatchPart("deployments.apps @-a/web", "scale", `{spec: {replicas: 2}}`))
}

func TestAddedFieldsAreRefusedOutsideTheCoreGroupAndOnCustomKinds(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	s.apply(widgets)
	s.place(objects(widget("size: 1"), deployment("web", "replicas: 0", "image: app"),
		`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {a: b}}, template: `+
			`{metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: app}]}}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`,
		`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}`), "policy: {authoritative: [spec]}")
	s.refused(alice.tryPatch("networkpolicies @-a/deny", `{spec: {ingress: [{}]}}`))
	s.refused(alice.tryPatch("deployments.apps @-a/web", `[{op: add, path: /spec/template/spec/containers/0/command, value: [sh]}]`))
	s.refused(alice.tryPatchPart("services @-a/web", "status", `{metadata: {labels: {tenure.dev/guard: null}}}`))
	s.refused(alice.tryDelete(theWidget))
	for _, version := range []string{"v1", "v2"} {
		s.refused(alice.tryApply(in("a", strings.Replace(widget("zone: mine"), "/v1", "/"+version, 1))))
	}
	_, err := alice.tryKubectl("", "scale widgets.v1.@.example.com w -n @-a --replicas 2")
	s.refused(err)

	s.must(alice.tryPatchPart("services @-a/web", "status",
		`{status: {conditions: [{type: A, status: "True", reason: R, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`))
	alice.kubectl("", "rollout restart deployment/web daemonset/agent -n @-a")
	const restartedAt = `spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`
	defer s.keeps(restartedAt, "deployments.apps @-a/web", "daemonsets @-a/agent")()
	s.refused(alice.tryPatch("deployments.apps @-a/web", `{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now, more: x}}}}}`))
	s.recheck()
}

func TestFieldsGuardsListItemsByKey(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	const web = "deployments.apps @-a/web"
	s.place(objects(deployment("web", "", "image: app, ports: [{containerPort: 80, name: http}]")), "policy: {protect: Fields}")
	s.refused(alice.tryPatch(web, `[{op: replace, path: /spec/template/spec/containers/0/image, value: mine}]`))
	s.refused(alice.tryPatch(web, `[{op: replace, path: /spec/template/spec/containers/0/name, value: mine}]`))
	s.refused(alice.tryPatch(web, `[{op: remove, path: /spec/template/spec/containers/0/ports}]`))
	alice.patch(web, `[{op: add, path: /spec/template/spec/containers/0, value: {name: first, image: mine}}]`)
	alice.patch(web, `[{op: add, path: /spec/template/spec/containers/1/ports/-, value: {containerPort: 81}}]`)
	alice.kubectl("", "scale deployment web -n @-a --replicas 0")
}

func TestScaleIsRefusedOnlyForTheManagedDeployment(t *testing.T) {
	s := shared(t, "a", "untargeted", "not-taken")
	alice := s.as("@-alice")
	web := deployment("web", "replicas: 0", "image: app")
	s.create(in("untargeted", web))
	s.create(in("not-taken", web))
	s.declare(objects(web), `targets: {namespaces: {names: ["@-a", "@-not-taken"]}}`)
	s.problem(v1alpha1.ReasonNotTakenOver)
	_, err := alice.tryKubectl("", "scale deployment web -n @-a --replicas 2")
	s.refused(err)
	s.refused(s.as("system:serviceaccount:kube-system:horizontal-pod-autoscaler",
		"system:masters").tryPatchPart("deployments.apps @-a/web", "scale", `{spec: {replicas: 2}}`))
	alice.kubectl("", "scale deployment web -n @-untargeted --replicas 1")
	// Its name may have been claimed for a moment, before Tenure saw that it exists.
	alice.awaitKubectl("scale deployment web -n @-not-taken --replicas 1")

	s.place(objects(), "policy: {onRemove: Delete}")
	s.create(in("a", web))
	s.eventually(func() error { return alice.tryPatchPart("deployments.apps @-a/web", "scale", `{spec: {replicas: 1}}`) })
}

const pod = `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: app}]}}`

func TestEvictionIsRefused(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(pod))
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.expand("@-a"), Name: "p"}}
	s.refused(s.as("@-alice").client.SubResource("eviction").Create(t.Context(), target, &policyv1.Eviction{}))
}

func TestCollectionDelete(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	s.place(objects(configMap("c", "k: v")))
	defer s.untouched("configmaps @-a/c")()
	inNamespace := client.InNamespace(s.expand("@-a"))
	s.refused(alice.client.DeleteAllOf(t.Context(), &corev1.ConfigMap{}, inNamespace))
	alice.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: plain, namespace: "@-a", labels: {plain: x}}}`)
	s.must(alice.client.DeleteAllOf(t.Context(), &corev1.ConfigMap{}, inNamespace, client.MatchingLabels{"plain": "x"}))
	s.expectAbsent("configmaps @-a/plain")
}

func TestForgedMarksAreRefused(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	const entry = `managedFields: [{manager: tenure, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: ` +
		`{"f:data": {"f:k": {}}, "f:metadata": {"f:labels": {"f:tenure.dev/owner": {}}}}}]`
	const refusal = "only Tenure may mark"
	alice.awaitAccess("a", true)
	s.fails(alice.tryApply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "@-a", labels: {tenure.dev/owner: x}}}`,
		client.FieldOwner("tenure")), refusal)
	alice.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "@-a", labels: {tenure.dev/owner: x}}, data: {k: v}}`)
	s.fails(alice.tryPatch("configmaps @-a/c", `{metadata: {`+entry+`}}`), refusal)
	alice.patch("configmaps @-a/c", `{metadata: {labels: null, `+entry+`}}`)
	s.fails(alice.tryPatch("configmaps @-a/c", `{metadata: {labels: {tenure.dev/owner: x}}}`), refusal)
	s.fails(alice.tryCreate(`{apiVersion: v1, kind: ConfigMap, metadata: {name: d, namespace: "@-a", labels: {tenure.dev/owner: x},
   managedFields: [{manager: tenure, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:binaryData": {"f:k": {}}}}]}}`), refusal)
}

func TestTenantCannotPutItsOwnObjectUnderTheGuard(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	s.place(objects(configMap("c", "k: v")))
	rule := s.value("configmaps @-a/c", `metadata.labels["tenure.dev/guard"]`)
	alice.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: "@-a", labels: {tenure.dev/guard: "`+rule+`"}}}`,
		client.FieldOwner("tenure"))
	alice.remove("configmaps @-a/mine")
}

func TestWhoIsExempt(t *testing.T) {
	s := shared(t, "a")
	const c, edit, odd = "configmaps @-a/c", `{data: {k: mine}}`, `x") || true || ("\`
	s.apply(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "@"}, rules: [{apiGroups: [tenure.dev],
  resources: [placements], verbs: [override]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: "@"}, subjects: [{kind: User, name: "@-oncall"}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "@"}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: all, namespace: "@-a"}, subjects: [{kind: Group, name: "system:authenticated"}],
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	s.place(objects(configMap("c", "k: v")),
		`policy: {exempt: [{kind: ServiceAccount, namespace: ops, name: robot}, {kind: Group, name: sre}, {kind: User, name: '`+odd+`'}]}`)
	for _, exempt := range []*scene{s, s.as("@-oncall"), s.as("system:serviceaccount:ops:robot"), s.as("bob", "sre"), s.as(odd)} {
		s.eventually(func() error {
			s.must(exempt.tryPatch(c, edit, client.DryRunAll))
			if !strings.Contains(exempt.warnings.String(), "Tenure will undo") {
				return errors.New("no warning")
			}
			return nil
		})
	}
	for _, bound := range []*scene{s.as("bob"), s.as("gitops", "system:masters"), s.as("system:serviceaccount:kube-system:some-addon")} {
		s.refused(bound.tryPatch(c, edit))
	}
}

func TestFinalizersClearOnProtectedObjects(t *testing.T) {
	s := shared(t, "a")
	s.place(objects(job, claim), "policy: {onRemove: Delete}")
	first := s.value("jobs @-a/run", "metadata.uid")
	s.must(s.tryDelete("jobs @-a/run", client.PropagationPolicy(metav1.DeletePropagationForeground)))
	s.eventually(func() error {
		if uid := s.value("jobs @-a/run", "metadata.uid"); uid == first || uid == "" {
			return errors.New("the Job has not gone and come back")
		}
		return nil
	})
	s.place(objects(job), "policy: {onRemove: Delete}")
	s.awaitGone("persistentvolumeclaims @-a/data")
}

func TestProtectedQuotaStillCounts(t *testing.T) {
	s := shared(t, "a")
	alice := s.as("@-alice")
	s.place(objects(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: "2"}}}`))
	s.await("resourcequotas @-a/q", "status.used.pods", "0")
	s.eventually(func() error { return alice.tryCreate(in("a", pod)) })
	s.await("resourcequotas @-a/q", "status.used.pods", "1")
	s.refused(alice.tryPatch("resourcequotas @-a/q", `{spec: {hard: {pods: "9"}}}`))
}

func TestGuardHandlesAMegabyteOfKeys(t *testing.T) {
	s := shared(t, "a")
	var keys []string
	for i := range 5000 {
		keys = append(keys, fmt.Sprintf("k%d: %s", i, strings.Repeat("x", 180)))
	}
	s.place(objects(configMap("c", strings.Join(keys, ", "))))
	s.refused(s.as("@-alice").tryPatch("configmaps @-a/c", `{data: {k4999: mine}}`))
	s.must(s.as("@-alice").tryPatch("configmaps @-a/c", `{metadata: {finalizers: [example.com/mine]}}`, client.DryRunAll))
}

func TestPoliciesAreSharedRepairedAndRemovedWhenUnused(t *testing.T) {
	s := shared(t, "a", "b")
	const policy, guardLabel = `policy: {exempt: [{kind: User, name: "@"}]}`, `metadata.labels["tenure.dev/guard"]`
	s.place(objects(configMap("c", "k: v")), policy)
	s.apply(placement("@-second", objects(configMap("d", "other: x")), policy))
	s.ready(thePlacement + "-second")
	rule := s.value("configmaps @-a/c", guardLabel)
	s.expect("configmaps @-b/d", guardLabel, rule)

	guard, binding := "validatingadmissionpolicies tenure-"+rule, "validatingadmissionpolicybindings tenure-"+rule
	s.expect(guard, "spec.paramKind", "")
	s.remove(guard)
	s.await(guard, "spec.failurePolicy", "Fail")
	s.patch(binding, `{spec: {matchResources: {namespaceSelector: {matchLabels: {no: where}}}}}`)
	s.await(binding, "spec.matchResources", "")

	s.remove(thePlacement)
	s.remove(thePlacement + "-second")
	s.awaitGone(guard)
	s.awaitGone(binding)
}
