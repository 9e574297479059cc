package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
)

const clusterWide = "targets: {}"

func TestJobWithATimeToLiveRunsOnce(t *testing.T) {
	s := private(t, "--audit")
	s.namespaces("a")
	tenure := s.startTenure()
	const theJob = "jobs.batch @-a/run"
	// With no completions to wait for, it finishes without a node.
	expiring := strings.Replace(job, "spec: {template", "spec: {ttlSecondsAfterFinished: 1, completions: 0, template", 1)
	ranAndWent := func(times int) {
		s.until("it has run", func() bool { return s.writesTo("jobs") >= times })
		s.awaitGone(theJob)
		s.recheck()
		if writes := s.writesTo("jobs"); writes != times {
			s.Errorf("the Job was written %d times, want %d", writes, times)
		}
	}
	s.place(objects(expiring))
	ranAndWent(1)
	s.must(stopCleanly(tenure))
	s.startTenure()
	ranAndWent(1)
	s.place(objects(strings.Replace(expiring, "image: app", "image: newer", 1)))
	ranAndWent(2)
}

func TestEmptyValueThatMeansUnsetIsLeftToOthers(t *testing.T) {
	s := shared(t)
	const hooks = "validatingwebhookconfigurations @"
	s.place(clusterWide, objects(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: "@"},
  webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: "", service: {name: x, namespace: x}}}]}`))
	s.patch(hooks, `[{op: add, path: /webhooks/0/clientConfig/caBundle, value: aW5qZWN0ZWQ=}]`)
	s.recheck()
	s.expect(hooks, "webhooks[*].clientConfig.caBundle", "aW5qZWN0ZWQ=")
}

func TestPastedObjectIsPlacedAsItsCopyWouldBe(t *testing.T) {
	s := shared(t, "a", "b", "c")
	s.create(in("a", `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`))
	s.create(in("a", strings.Replace(job, "spec: {template", "spec: {suspend: true, template", 1)))
	s.place(`targets: {namespaces: {names: ["@-b", "@-c"]}}`,
		objects(s.kubectl("", "get service web -n @-a -o json"), s.kubectl("", "get job run -n @-a -o json")))
	if addresses := sets.New(s.value("services @-a/web", "spec.clusterIP"), s.value("services @-b/web", "spec.clusterIP"),
		s.value("services @-c/web", "spec.clusterIP")); len(addresses) != 3 {
		t.Errorf("the addresses are %v", addresses)
	}
	defer s.untouched("services @-b/web")()
	s.recheck()
}

func TestCopyKeepsANullAndWhatPeopleWrote(t *testing.T) {
	s := shared(t, "a", "b")
	s.apply(strings.Replace(widgets, "default: grey", "default: grey, nullable: true", 1))
	s.stub(theWidget)
	s.create(in("a", widget("colour: null")))
	s.create(in("a", `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web,
  labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: web, helm.sh/chart: web-1},
  annotations: {cert-manager.io/cluster-issuer: prod, meta.helm.sh/release-name: web}},
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`))
	s.create(in("a", `{apiVersion: v1, kind: Secret, metadata: {name: repo, labels: {argocd.argoproj.io/secret-type: `+
		`repository}, annotations: {argocd.argoproj.io/tracking-id: x}}}`))
	s.place(`copy: [{apiVersion: "@.example.com/v1", kind: Widget, namespace: "@-a", name: w},
  {apiVersion: networking.k8s.io/v1, kind: Ingress, namespace: "@-a", name: web}, {apiVersion: v1, kind: Secret, namespace: "@-a", name: repo}]`)
	s.expect("widgets.@.example.com @-b/w", "spec", `{"colour":null}`)
	s.expect("ingresses @-b/web", `metadata.annotations["cert-manager.io/cluster-issuer"]`, "prod")
	s.expect("ingresses @-b/web", `metadata.annotations["meta.helm.sh/release-name"]`, "")
	s.expect("ingresses @-b/web", `metadata.labels["app.kubernetes.io/instance"]`, "")
	s.expect("secrets @-b/repo", `metadata.labels["argocd.argoproj.io/secret-type"]`, "repository")
	s.expect("secrets @-b/repo", `metadata.annotations["argocd.argoproj.io/tracking-id"]`, "")
}

func TestRecreateKnowsEachWayOfSayingImmutable(t *testing.T) {
	for _, c := range []struct{ resource, manifest, path, before, after string }{
		{
			"services @-a/@", in("a",
				`{apiVersion: v1, kind: Service, metadata: {name: "@"}, spec: {type: NodePort, clusterIP: VALUE, ports: [{port: 80, nodePort: 30011}]}}`),
			"spec.clusterIP", "NET.11", "NET.12",
		},
		{"storageclasses @", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "@"}, provisioner: ` +
			`example.com/x, parameters: {type: VALUE}}`, "parameters.type", "hdd", "ssd"},
		{"priorityclasses @", `{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "@"}, value: VALUE}`, "value", "1", "2"},
		{"runtimeclasses @", `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: "@"}, handler: VALUE}`, "handler", "a", "b"},
		{"clusterrolebindings @", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ` +
			`"@"}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: VALUE}}`, "roleRef.name", "a", "b"},
		{"statefulsets.apps @-a/web", in("a",
			strings.Replace(deployment("web", "replicas: 0, serviceName: VALUE", "image: app"), "Deployment", "StatefulSet", 1)), "spec.serviceName", "a", "b"},
		{"configmaps @-a/c", in("a", `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, immutable: true, data: {k: VALUE}}`), "data.k", "a", "b"},
	} {
		t.Run(strings.Fields(c.resource)[0], func(t *testing.T) {
			s := shared(t, "a")
			network := strings.TrimSuffix(s.value("services default/kubernetes", "spec.clusterIP"), ".1")
			for _, value := range []string{c.before, c.after} {
				value = strings.Replace(value, "NET", network, 1)
				s.place(clusterWide, "policy: {onImmutable: Recreate}", objects(strings.Replace(c.manifest, "VALUE", value, 1)))
				s.expect(c.resource, c.path, value)
			}
			s.remove(thePlacement)
		})
	}
}

func TestPlanAndTheControllerAgreeOnARepeatedItem(t *testing.T) {
	s := shared(t, "a")
	repeated := placement("@", objects(deployment("web", "replicas: 0", "image: app, env: [{name: A, value: x}, {name: A, value: z}]")))
	result, _ := s.plan(repeated, "")
	s.apply(repeated)
	if problem := s.problem(invalid); len(result.Changes) != 1 || result.Changes[0].Message != problem.Message {
		t.Errorf("the plan has %+v, and the controller says %q", result.Changes, problem.Message)
	}
}

func TestPlanOfAnAppliedSourceAndItsPlacementShowsNoChange(t *testing.T) {
	s := shared(t, "a", "b")
	file := in("a", secret("s", "stringData: {k: SECRET}")) + "\n---\n" + in("a",
		`{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}]}}`) + "\n---\n" +
		placement("@", `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}, {apiVersion: v1, kind: Service, namespace: "@-a", name: s}]`)
	s.apply(file)
	s.ready(thePlacement)
	if result, exit := s.plan(file, ""); exit != 0 {
		t.Errorf("the plan has %+v", result.Changes)
	}
}

func TestOwnerTakesBackWhatItReleasedIfUnchanged(t *testing.T) {
	s := shared(t, "a")
	content := []string{clusterWide, "policy: {onRemove: Release}", objects(widgets, in("a", configMap("c", "k: v")))}
	s.place(content...)
	defer s.sameObjects(widgetsCRD, "configmaps @-a/c")()
	s.remove(thePlacement)
	s.place(content...)
	s.remove(thePlacement)
	s.patch("configmaps @-a/c", `{data: {k: changed}}`)
	s.apply(placement("@-other", clusterWide, objects(widgets)))
	s.problemsOf(thePlacement+"-other", v1alpha1.ReasonNotTakenOver)
	s.remove(thePlacement + "-other")
	s.declare(content...)
	if problem := s.problem(v1alpha1.ReasonNotTakenOver); problem.Name != "c" {
		t.Errorf("%+v", problem)
	}
}

func TestEmptyKubeconfigIsNamedAsTheCause(t *testing.T) {
	s := shared(t)
	for _, command := range []string{"plan -f " + s.file(placement("@")), "status", "run"} {
		_, err := s.tryTenure(command + " --kubeconfig " + s.file(""))
		s.fails(err, "no cluster is configured")
	}
}
