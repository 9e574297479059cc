package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	strictRules = `rules: {registries: [registry.example.com/blue, docker.io/library, "localhost:5000"], hostnames: ["*.blue.example.com", shop.example.com],
  storageClasses: [standard], ingressClasses: [public], priorityClasses: [], runtimeClasses: [gvisor], serviceTypes: [ClusterIP, LoadBalancer],
  externalIPs: [10.1.0.0/20, "2001:db8:1::/48"], tolerations: [pool]}`
	fineContainers = "containers: [{name: c, image: nginx}]"
)

// podBearers put a pod's spec into each kind that has one.
var podBearers = func() map[string]string {
	const template = "template: {metadata: {labels: {a: b}}, spec: {%s}}"
	const selected, job = "spec: {selector: {matchLabels: {a: b}}, " + template + "}", "spec: {template: {spec: {restartPolicy: Never, %s}}}"
	return map[string]string{
		"v1 Pod": "spec: {%s}", "v1 PodTemplate": template, "v1 ReplicationController": "spec: {" + template + "}",
		"apps/v1 Deployment": selected, "apps/v1 ReplicaSet": selected, "apps/v1 StatefulSet": selected, "apps/v1 DaemonSet": selected,
		"batch/v1 Job": job, "batch/v1 CronJob": `spec: {schedule: "0 0 1 1 *", jobTemplate: {` + job + "}}",
	}
}()

func manifestOf(kind, metadata, body string) string {
	version, kind, _ := strings.Cut(kind, " ")
	return in("a", fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x, %s}, %s}", version, kind, metadata, body))
}

func podIn(kind, spec string) string {
	return manifestOf(kind, "", fmt.Sprintf(podBearers[kind], spec))
}

// judges expects a refusal by a rule or, with none, no refusal.
func (s *scene) judges(manifest, rule string) {
	s.Helper()
	err := s.client.Create(s.Context(), s.parse(manifest)[0], client.DryRunAll)
	if rule == "" && err != nil || rule != "" && !strings.Contains(fmt.Sprint(err), s.expand("the rule "+rule+" of the tenant @ does not allow")) {
		s.Errorf("%s: %v, want a refusal by %q", manifest, err, rule)
	}
}

func (s *scene) awaitDefaultAccount(namespace string) {
	s.until("the default account exists", func() bool { return s.find("serviceaccounts @-"+namespace+"/default") != nil })
}

func TestRulesForPods(t *testing.T) {
	s := shared(t)
	s.apply(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "@"}, value: 1}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor}, handler: h}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor2}, handler: h}`)
	s.declareTenant(olivia, `namespaces: ["@-a"]`, strictRules)
	s.awaitDefaultAccount("a")
	const digest = "sha256:0123456789012345678901234567890123456789012345678901234567890123"
	for image, isAllowed := range map[string]bool{
		"nginx": true, "nginx:1.27": true, "library/nginx": true, "docker.io/nginx": true, "index.docker.io/library/nginx:1": true,
		"registry.example.com/blue": true, "registry.example.com/blue:v1": true, "Registry.Example.com/blue/a/b:v1": true, "localhost:5000/x": true,
		"registry.example.com/blue/app@" + digest: true, "evil.com": true, "nginx:1@" + digest: true,
		"registry.example.com/blue-evil/app": false, "registry.example.com/bluer": false, "registry.example.com.evil.io/blue/app": false,
		"registry.example.com:8443/blue/app": false, "evil.io/registry.example.com/blue/app": false, "registry.example.com/blue/../red/app": false,
		"registry.example.com/red@" + digest: false, "bitnami/nginx": false, "library-evil/nginx": false, "Library/nginx": false, "localhost/x": false,
		"localhost:50001/x": false, "docker.io.evil.io/library/nginx": false, `x\") || true || (\"/y`: false,
	} {
		manifest := podIn("v1 Pod", `containers: [{name: c, image: "IMAGE"}]`)
		pod := s.parse(manifest)[0]
		pod.Object["spec"].(map[string]any)["containers"].([]any)[0].(map[string]any)["image"] = image
		err := s.client.Create(t.Context(), pod, client.DryRunAll)
		if (err == nil) != isAllowed || err != nil && !strings.Contains(err.Error(), "rule registries") {
			t.Errorf("%s: %v", image, err)
		}
	}
	claim := func(metadata, spec string) string {
		return fineContainers + ", volumes: [{name: v, ephemeral: {volumeClaimTemplate: {metadata: {" + metadata + "}, spec: {" + spec + someStorage + "}}}}]"
	}
	specs := map[string]string{
		fineContainers + ", runtimeClassName: gvisor, tolerations: [{key: pool, operator: Exists}]":           "",
		claim("", "storageClassName: standard, "):                                                             "",
		"containers: [{name: c, image: nginx}, {name: d, image: evil.io/x}]":                                  "registries",
		fineContainers + ", initContainers: [{name: i, image: evil.io/x}]":                                    "registries",
		fineContainers + `, priorityClassName: "@"`:                                                           "priorityClasses",
		fineContainers + ", runtimeClassName: gvisor2":                                                        "runtimeClasses",
		fineContainers + ", tolerations: [{operator: Exists}]":                                                "tolerations",
		fineContainers + ", tolerations: [{key: pool2, operator: Exists}]":                                    "tolerations",
		fineContainers + ", tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]":         "tolerations",
		fineContainers + ", nodeName: control-plane":                                                          "tolerations",
		claim("", "storageClassName: standard-ssd, "):                                                         "storageClasses",
		claim("annotations: {volume.beta.kubernetes.io/storage-class: fast}", "storageClassName: standard, "): "storageClasses",
	}
	if s.serverAtLeast(35) {
		specs[fineContainers+", volumes: [{name: v, image: {reference: evil.io/x}}]"] = "registries"
	}
	for kind := range podBearers {
		for spec, rule := range specs {
			s.judges(podIn(kind, spec), rule)
		}
	}
	s.fails(s.tryCreate(podIn("v1 Pod", "containers: [{name: c, image: evil.io/x}]")),
		"the rule registries of the tenant @ does not allow the image evil.io/x. It allows: registry.example.com/blue, docker.io/library, localhost:5000.")
	s.fails(s.tryCreate(podIn("batch/v1 Job", `containers: [{name: c, image: evil.io/x}], priorityClassName: "@"`)), "rule registries", "rule priorityClasses")
	s.create(podIn("v1 Pod", fineContainers))
	s.fails(s.tryPatchPart("pods @-a/x", "ephemeralcontainers", "{spec: {ephemeralContainers: [{name: e, image: evil.io/x}]}}"), "rule registries")
	s.fails(s.tryPatch("pods @-a/x", "[{op: replace, path: /spec/containers/0/image, value: evil.io/x}]"), "rule registries")
	// The DaemonSet controller adds tolerations of its own.
	s.as("system:serviceaccount:kube-system:daemon-set-controller").judges(strings.Replace(podIn("v1 Pod",
		fineContainers+", tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]"), "name: x", "name: y2", 1), "")
}

const someStorage = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

func TestRulesForClaimsServicesAndIngresses(t *testing.T) {
	s := shared(t)
	owner := s.declareTenant(olivia, `namespaces: ["@-a"]`, strictRules)
	owner.awaitAccess("a", true)
	const oldClass, backend = "annotations: {volume.beta.kubernetes.io/storage-class: %s}", "{service: {name: s, port: {number: 80}}}"
	claim := func(metadata, spec string) string {
		return manifestOf("v1 PersistentVolumeClaim", metadata, "spec: {"+spec+someStorage+"}")
	}
	service := func(spec string) string { return manifestOf("v1 Service", "", "spec: {ports: [{port: 80}], "+spec+"}") }
	ingress := func(spec string) string {
		return manifestOf("networking.k8s.io/v1 Ingress", "", "spec: {ingressClassName: public, "+spec+"}")
	}
	classed := func(metadata, spec string) string {
		return manifestOf("networking.k8s.io/v1 Ingress", metadata, "spec: {rules: [{host: shop.example.com}], "+spec+"}")
	}
	set := func(class string) string {
		return strings.Replace(podIn("apps/v1 StatefulSet", fineContainers), "spec: {",
			"spec: {volumeClaimTemplates: [{metadata: {name: v}, spec: {storageClassName: "+class+", "+someStorage+"}}], ", 1)
	}
	for rule, manifests := range map[string][]string{
		"": {
			claim("", "storageClassName: standard, "), claim(fmt.Sprintf(oldClass, "standard"), ""), set("standard"), service("type: LoadBalancer"),
			service("externalIPs: [10.1.0.0, 10.1.15.255]"), service(`externalIPs: ["2001:db8:1::", "2001:db8:1:ffff::1", "2001:db8:1:0:1:2:3:4"]`),
			ingress(`rules: [{host: a.blue.example.com}, {host: "*.blue.example.com"}, {host: a.b.blue.example.com}], tls: [{hosts: [shop.example.com]}]`),
			classed("annotations: {kubernetes.io/ingress.class: public}", ""),
		},
		"storageClasses": {
			claim("", "storageClassName: standard2, "), claim("", `storageClassName: "", `), claim(fmt.Sprintf(oldClass, "fast"), ""),
			claim(fmt.Sprintf(oldClass, `"standard standard"`), ""), set("fast"), set(`""`),
		},
		"serviceTypes": {service("type: NodePort"), service("type: ExternalName, externalName: a.b")},
		"externalIPs": {
			service("externalIPs: [10.1.16.0]"), service("externalIPs: [10.1.0.1, 10.10.0.1]"), service("externalIPs: [110.1.0.1]"),
			service(`externalIPs: ["2001:db8:10::1"]`), service(`externalIPs: ["2001:db8::1"]`),
		},
		"ingressClasses": {classed("", ""), classed("", "ingressClassName: public2"), classed("annotations: {kubernetes.io/ingress.class: internal}", "")},
		"hostnames": {
			ingress("rules: [{host: blue.example.com}]"), ingress("rules: [{host: evilblue.example.com}]"), ingress(`rules: [{host: "*.example.com"}]`),
			ingress("rules: [{host: a.blue.example.com.evil.io}]"), ingress("rules: [{host: a.shop.example.com}]"), ingress("defaultBackend: " + backend),
			ingress("rules: [{host: shop.example.com}, {http: {paths: [{path: /, pathType: Prefix, backend: " + backend + "}]}}]"),
			ingress("rules: [{host: shop.example.com}], tls: [{hosts: [shop.example.com, red.example.com]}]"),
			ingress("rules: [{host: shop.example.com}], tls: [{hosts: [shop.example.com]}, {secretName: s}]"),
		},
	} {
		for _, manifest := range manifests {
			owner.judges(manifest, rule)
		}
	}
	owner.create(classed("", "ingressClassName: public"))
	const relabel = "{metadata: {annotations: {kubernetes.io/ingress.class: internal}}}"
	s.fails(owner.tryPatch("ingresses.networking.k8s.io @-a/x", relabel), "rule ingressClasses")
	s.fails(s.tryPatchPart("ingresses.networking.k8s.io @-a/x", "status", relabel), "rule ingressClasses")
}

func TestMalformedRulesAreRefused(t *testing.T) {
	s := shared(t)
	for _, spec := range []string{
		"rules: {registries: [nginx]}", "rules: {registries: ['https://a.io']}", "rules: {registries: [a.io/]}", "rules: {registries: ['a.io/*']}",
		"rules: {registries: ['a.io/b:v1']}", `rules: {registries: ['a.io/") || true']}`, "rules: {hostnames: ['*']}", "rules: {hostnames: ['a.*.b']}",
		"rules: {hostnames: ['a b']}", "rules: {externalIPs: [10.0.0.1]}", "rules: {externalIPs: [10.0.0.0/33]}", "rules: {serviceTypes: [Nodeport]}",
		"rules: {storageClasses: ['a;b']}", "rules: {tolerations: ['']}", "rules: {nodeSelector: {'a=b': c}}", "rules: {action: Audit}",
		"quota: {request.cpu: 1}", "quota: {pods: -1}", "quota: {memory: 1GB}", "quota: {cpu: '-1'}",
	} {
		field, _, _ := strings.Cut(spec, ":")
		s.fails(s.tryApply(tenant("@", spec)), "spec."+field)
		s.fails(s.tryApply(tenantClass(spec)), "spec."+field)
	}
}

func (s *scene) awaitViolations(want string) {
	s.Helper()
	s.eventually(func() error {
		if have := s.kubectl("", "get tenants.tenure.dev @ -o jsonpath={.status.violations[*].kind}"); have != want {
			return fmt.Errorf("the violations are %q, want %q", have, want)
		}
		return nil
	})
}

func TestWhatBreaksANewRuleStaysAndIsListed(t *testing.T) {
	s := shared(t)
	const evil, theSet = "containers: [{name: c, image: evil.io/x}]", "deployments.apps @-a/x"
	s.declareTenant(`namespaces: ["@-a"]`, "rules: {action: Warn, registries: [docker.io], nodeSelector: {pool: blue}}")
	s.awaitDefaultAccount("a")
	s.create(strings.Replace(podIn("apps/v1 Deployment", evil), "spec: {", "spec: {replicas: 0, ", 1))
	s.create(strings.Replace(podIn("v1 Pod", evil), "name: x,", "name: x, finalizers: [example.com/a],", 1))
	s.contains(s.warnings.String(), "the rule registries of the tenant @")
	s.awaitViolations("Deployment Pod")

	s.declareTenant(`namespaces: ["@-a"]`, "rules: {registries: [docker.io], nodeSelector: {pool: blue}}")
	s.patch(theSet, "{metadata: {labels: {a: b}}, spec: {minReadySeconds: 1}}")
	s.fails(s.tryPatch(theSet, "{spec: {template: {metadata: {annotations: {restarted: now}}}}}"), "rule registries")
	s.must(s.tryDelete("pods @-a/x"))
	s.patch("pods @-a/x", "{metadata: {finalizers: null}}")
	s.awaitGone("pods @-a/x")
	s.contains(s.tenure("tenant describe @"), "Deployment @-a/x: the rule registries")

	s.judges(podIn("batch/v1 Job", fineContainers+", nodeSelector: {pool: red}"), "nodeSelector")
	s.judges(podIn("v1 Pod", fineContainers+", nodeSelector: {pool: red}"), "nodeSelector")
	s.judges(podIn("v1 Pod", fineContainers+", nodeSelector: {pool: blue, disk: ssd}"), "")
	if !s.serverAtLeast(36) {
		s.judges(podIn("batch/v1 Job", fineContainers), "nodeSelector")
		return
	}
	s.judges(podIn("batch/v1 Job", fineContainers), "")
	s.eventually(func() error { return s.tryCreate(podIn("v1 Pod", fineContainers)) })
	s.expect("pods @-a/x", "spec.nodeSelector", `{"pool":"blue"}`)
	s.remove(theSet)
	s.awaitViolations("")
}

// It changes the cluster's default classes, so it has a cluster of its own.
func TestAddOnsRoutesAndDefaultClassesKeepToRules(t *testing.T) {
	needsAddOns(t)
	s := private(t, "--no-controllers")
	for _, resource := range []string{"httproutes", "grpcroutes", "tlsroutes", "gateways", "listenersets"} {
		s.installCRD("gateway-api", "config/crd/standard/gateway.networking.k8s.io_"+resource+".yaml")
	}
	tenure := s.startTenure()
	s.declareTenant(`namespaces: ["@-a"]`, strictRules)
	s.create(in("a", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}"))
	set := strings.Replace(podIn("apps/v1 StatefulSet", fineContainers), "spec: {",
		"spec: {volumeClaimTemplates: [{metadata: {name: v}, spec: {"+someStorage+"}}], ", 1)
	s.judges(set, "storageClasses")
	storageClass := func(name string) string {
		return `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: p,
  metadata: {name: ` + name + `, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`
	}
	s.apply(storageClass("standard"))
	s.apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 1, globalDefault: true}")
	s.eventually(func() error {
		return errors.Join(s.client.Create(t.Context(), s.parse(set)[0], client.DryRunAll),
			s.client.Create(t.Context(), s.parse(podIn("v1 Pod", fineContainers+", priorityClassName: usual"))[0], client.DryRunAll))
	})
	s.remove("storageclasses.storage.k8s.io standard")
	s.apply(storageClass("fast"))
	s.awaitRefusal(set, "the storage class fast")

	s.must(stopCleanly(tenure))
	const api, rules = "gateway.networking.k8s.io/v1 ", "rules: [{backendRefs: [{name: s, port: 80}]}]"
	for _, kind := range []string{"HTTPRoute", "GRPCRoute", "TLSRoute"} {
		s.judges(manifestOf(api+kind, "", `spec: {hostnames: [a.blue.example.com, "*.x.blue.example.com"], `+rules+"}"), "")
		s.judges(manifestOf(api+kind, "", `spec: {hostnames: [a.blue.example.com, "*.example.com"], `+rules+"}"), "hostnames")
	}
	s.judges(manifestOf(api+"HTTPRoute", "", "spec: {parentRefs: [{name: shared}]}"), "hostnames")
	s.judges(manifestOf(api+"HTTPRoute", "", `spec: {parentRefs: [{group: "", kind: Service, name: s}]}`), "")
	const listener = "listeners: [{name: l, port: 80, protocol: HTTP%s}]"
	s.judges(manifestOf(api+"Gateway", "", "spec: {gatewayClassName: c, "+fmt.Sprintf(listener, "")+"}"), "")
	s.judges(manifestOf(api+"Gateway", "", "spec: {gatewayClassName: c, "+fmt.Sprintf(listener, ", hostname: red.example.com")+"}"), "hostnames")
	s.judges(manifestOf(api+"ListenerSet", "", "spec: {parentRef: {name: shared}, "+fmt.Sprintf(listener, "")+"}"), "hostnames")
	// A namespace that comes while Tenure is stopped is bound too.
	s.create(namespaceIn("@", "@-late", ""))
	s.awaitRefusal(strings.Replace(podIn("apps/v1 Deployment", "containers: [{name: c, image: evil.io/x}]"), "@-a", "@-late", 1), "rule registries")
}
