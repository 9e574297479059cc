package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	aService = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}`
	aJob     = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: main, image: "$[[ vars.image ]]"}]}}}}`
	imageSchema = `variables: {type: object, properties: {image: {type: string, default: one}, replicas: {type: integer}, note: {type: string}}}`
	envRef      = `refs: [{id: env, apiVersion: v1, kind: ConfigMap, name: environment}]`
	appImage    = "spec.template.spec.containers[*].image"
	waiting     = v1alpha1.ReasonWaiting
)

// gate is a ConfigMap that is ready while someone has set its key open.
func gate(id string, fields ...string) string {
	return strings.Join(append(fields, "id: "+id, `readyWhen: "$[[ self.data.open == 'yes' ]]"`, "template: "+configMap(id, "k: v")), ", ")
}

func TestObjectsWaitForEachOtherAndGoInReverse(t *testing.T) {
	s := withoutControllers(t)
	const app = "deployments.apps @-a/app"
	const outputs = `outputs: {address: "$[[ live.service.spec.clusterIP ]]", ready: "$[[ live.app.status.readyReplicas ]]"}`
	declared := blueprint("@", imageSchema, outputs, resources(
		`id: app, after: [migrate], template: `+deployment("app", `replicas: "$[[ vars.?replicas.orValue(unmanaged()) ]]"`,
			`image: "$[[ vars.image ]]", env: [{name: ADDRESS, value: "$[[ live.service.spec.clusterIP ]]"}]`),
		"id: migrate, policy: {onImmutable: Recreate}, template: "+aJob, "id: service, template: "+aService))

	foreseen, _ := s.plan(declared+"\n---\n"+topology("@", ""), "")
	s.contains(fmt.Sprint(foreseen.Summary), "create:3", "error:0", "blocked:0")
	for _, change := range foreseen.Changes {
		if change.Kind == "Deployment" {
			s.contains(change.Message+diffs(v1alpha1.Problem{Diffs: change.Diffs}), "waits for Job @-a/migrate to be ready", "value:(known after apply)>-")
		}
	}

	s.apply(declared)
	s.apply(topology("@", ""))
	s.contains(s.problemsOf(theTopology, waiting)[0].Message, "It waits for Job @-a/migrate to be ready")
	s.expect(theTopology, "status.conditions[type=Degraded].status", "False")
	s.contains(s.tenure("status topology/prod -n @-a"), "Deployment @-a/app: Waiting", "it has not completed", "output address")
	s.expectAbsent(app)
	s.endJob("@-a/migrate", true)
	address := s.value("services @-a/web", "spec.clusterIP")
	s.await(app, "spec.template.spec.containers[*].env[*].value", address)
	s.makeHealthy("@-a/app")
	s.ready(theTopology)
	s.expect(theTopology, "status.outputs", `{"address":"`+address+`","ready":1}`)

	s.run("unmanaged() leaves the replicas to others, until they are given", func(s *scene) {
		alice := s.as("@-alice")
		alice.kubectl("", "scale deployment app -n @-a --replicas 4")
		s.apply(topology("@", "replicas: 2"))
		s.await(app, "spec.replicas", "2")
		s.eventually(func() error {
			if alice.tryPatch(app, `{spec: {replicas: 5}}`, client.DryRunAll) == nil {
				return errors.New("the replicas are not guarded")
			}
			return nil
		})
		s.apply(topology("@", "note: autoscaled"))
		s.eventually(func() error { return alice.tryPatch(app, `{spec: {replicas: 2}, metadata: {labels: {a: b}}}`) })
		s.eventually(func() error { return alice.tryPatch(app, `{spec: {replicas: 1}}`) })
		s.makeHealthy("@-a/app")
		s.ready(theTopology)
		s.expect(app, "spec.replicas", "1")
	})

	s.run("a failed migration keeps the new image from the app", func(s *scene) {
		s.apply(topology("@", "image: two"))
		s.await("jobs.batch @-a/migrate", appImage, "two")
		s.endJob("@-a/migrate", false)
		s.await(theTopology, "status.conditions[type=Healthy].status", "False")
		s.problemsOf(theTopology, waiting)
		s.expect(app, appImage, "one")
		s.expect(theTopology, "status.outputs.ready", "1")
	})

	s.patch(app, `{metadata: {finalizers: [example.com/slow]}}`)
	s.must(s.tryDelete(theTopology))
	s.awaitMessage(theTopology, "Deployment @-a/app to go")
	s.expect("services @-a/web", "spec.clusterIP", address)
	s.expect("jobs.batch @-a/migrate", appImage, "two")
	s.patch(app, `{metadata: {finalizers: null}}`)
	s.awaitGone(theTopology)
	s.expectAbsent("services @-a/web")
}

func TestAValueThatStopsBeingKnownLosesNothing(t *testing.T) {
	s := private(t, "--no-controllers")
	s.namespaces("a", "b")
	tenure := s.startTenure()
	const reader, listed, extra, source = "configmaps @-a/reader", "configmaps @-a/zone-x", "configmaps @-a/extra", "configmaps @-a/environment"
	s.apply(blueprint("@", envRef, `outputs: {region: "$[[ refs.env.data.region ]]"}`,
		`variables: {type: object, properties: {extra: {type: boolean, default: true}, note: {type: string}}}`, resources(
			gate("first"),
			"id: reader, template: "+configMap("reader", `region: "$[[ refs.env.data.region ]]", token: "$[[ live.first.data.token ]]"`),
			`id: zone, forEach: "$[[ refs.env.data.zones.split(',') ]]", key: "$[[ item ]]", template: `+configMap("zone-$[[ item ]]", "k: v"),
			`id: extra, when: "$[[ vars.extra ]]", template: `+configMap("extra", "k: v"))))
	s.apply(in("b", configMap("environment", "region: elsewhere, zones: z")))
	s.apply(topology("@", ""))
	s.awaitMessage(theTopology, "ConfigMap @-a/environment to exist")
	s.apply(in("a", configMap("environment", `region: eu, zones: "x,w"`)))
	s.patch("configmaps @-a/first", `{data: {open: "yes"}}`)
	s.awaitMessage(theTopology, "live.first.data.token ]] to have a value")
	s.patch("configmaps @-a/first", `{data: {token: t1}}`)
	s.ready(theTopology)
	s.expect(reader, "data", `{"region":"eu","token":"t1"}`)
	s.expect(source, "metadata.labels", "")
	s.patch(source, `{data: {region: us, zones: x}}`)
	s.await(reader, "data.region", "us")
	s.awaitGone("configmaps @-a/zone-w")

	defer s.sameObjects(reader, listed)()
	s.patch("configmaps @-a/first", `{data: {open: "no"}}`)
	s.problemsOf(theTopology, waiting)
	s.patch(reader, `{data: {token: edited}}`)
	s.await(reader, "data.token", "t1")
	s.remove(source)
	s.apply(topology("@", "extra: false"))
	s.problemsOf(theTopology, waiting, waiting)
	s.must(stopCleanly(tenure))
	s.startTenure()
	s.apply(topology("@", "extra: false, note: seen"))
	s.problemsOf(theTopology, waiting, waiting)
	s.expect(reader, "data", `{"region":"us","token":"t1"}`)
	s.expect(extra, "data.k", "v")
	s.expect(theTopology, "status.outputs.region", "us")
	s.fails(s.as("@-alice").tryPatch(reader, `{data: {token: edited}}`), "managed by Topology")

	s.apply(in("a", configMap("environment", "region: us, zones: x")))
	s.patch("configmaps @-a/first", `{data: {open: "yes"}}`)
	s.ready(theTopology)
	s.expectAbsent(extra)
	s.sameObjects(source)
}

func TestOrderedRemovalsAreCountedTogether(t *testing.T) {
	s := shared(t, "a")
	one := func(id, after string) string {
		return "id: " + id + ", after: [" + after + "], template: " + configMap(id, "k: v")
	}
	s.apply(blueprint("@", "policy: {maxRemovals: 1}", resources(one("a", ""), one("b", "a"), one("c", "b"), one("d", ""))))
	s.build("")
	s.apply(blueprint("@", "policy: {maxRemovals: 1}", resources(one("d", ""))))
	s.problemsOf(theTopology, slices.Repeat([]v1alpha1.Reason{v1alpha1.ReasonRemovalBlocked}, 3)...)
	s.tenure("approve topology/prod -n @-a")
	s.awaitGone("configmaps @-a/a")
	var order []string
	s.until("the audit log has them all", func() bool {
		order = nil
		for _, request := range s.requests(func(r harness.Request) bool { return r.Verb == "delete" }) {
			order = append(order, request.ObjectRef.Name)
		}
		return len(order) == 3
	})
	s.contains(strings.Join(order, " "), "c b a")
}

func TestSecretsReachOnlySecretsAndFieldsAreChecked(t *testing.T) {
	s := shared(t, "a")
	const loginRef = `refs: [{id: login, apiVersion: v1, kind: Secret, name: login}]`
	s.apply(in("a", secret("login", "stringData: {password: SECRET}")))
	copying := func(value string) string {
		return blueprint("@", loginRef, resources("id: copy, template: "+secret("copy", `stringData: {url: "`+value+`"}`)))
	}
	s.apply(copying("db://$[[ string(base64.decode(refs.login.data.password)) ]]"))
	s.build("")
	s.expect("secrets @-a/copy", "data.url", base64.StdEncoding.EncodeToString([]byte(s.expand("db://SECRET"))))
	defer s.untouched("secrets @-a/copy")()
	// Each status is searched for the value.
	s.apply(copying("$[[ {'a': 'b'}[string(base64.decode(refs.login.data.password))] ]]"))
	s.contains(s.problemsOf(theTopology, waiting)[0].Message, "a value for stringData.url")
	failing := copying("$[[ string(timestamp(string(base64.decode(refs.login.data.password)))) ]]")
	s.apply(failing)
	s.contains(s.problemsOf(theTopology, v1alpha1.ReasonInvalid)[0].Message, "hidden")
	s.plan(failing, "")

	for fields, cause := range map[string]string{
		loginRef + ", " + resources("id: c, template: "+configMap("c", `k: "$[[ refs.login.data.password ]]"`)): "data.k reads the Secret refs.login",
		loginRef + `, outputs: {password: "$[[ refs.login.data.password ]]"}`:                                   "outputs.password reads the Secret",
		`outputs: {ip: "$[[ live.web.spec.clusterIp ]]"}, ` + resources("id: web, template: "+aService):         `"clusterIp"; did you mean "clusterIP"?`,
		resources(`id: web, readyWhen: "$[[ self.staus != null ]]", template: ` + aService):                     `did you mean "status"?`,
		`refs: [{id: home, apiVersion: v1, kind: Namespace, name: kube-system}]`:                                "only the Topology's own namespace",
		resources(gate("a", "after: [b]"), gate("b", "after: [a]")):                                             "a -> b -> a",
	} {
		s.apply(blueprint("@", fields))
		s.awaitMessage(theBlueprint, cause)
		s.expect(theBlueprint, readyReason, "Invalid")
		_, err := s.cluster.Tenure(s.Context(), "plan", "-f", s.file(blueprint("@", fields)))
		s.fails(err, cause)
	}
}

func TestASuspendedTopologyIsOnlyReportedOn(t *testing.T) {
	s := shared(t, "a")
	s.apply(blueprint("@", imageSchema, resources("id: c, template: "+configMap("c", `image: "$[[ vars.image ]]"`))))
	s.build("")
	s.patch(theTopology, `{spec: {suspend: true, variables: {image: two}}}`)
	s.contains(s.problemsOf(theTopology, v1alpha1.ReasonDiffers)[0].Message, "spec.suspend")
	s.expect("configmaps @-a/c", "data.image", "one")
	s.patch(theTopology, `{spec: {suspend: false}}`)
	s.await("configmaps @-a/c", "data.image", "two")
}

func TestAChartInABlueprintStaysInItsNamespace(t *testing.T) {
	s := withoutControllers(t)
	s.namespaces("b")
	s.apply(in("b", secret("other", "stringData: {password: SECRET}")))
	repository := s.serveCharts(s.newChart("1.0.0", "login.yaml", generatedSecret, "hooks.yaml", hookJob("prepare", "post-install,pre-delete", 0, ""),
		"settings.yaml", yamlConfigMap("{{ .Release.Name }}", "note: {{ .Values.note }}", `others: "{{ len (lookup "v1" "Secret" "@-b" "other") }}"`)+
			"{{- if .Values.strays }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: stray, namespace: @-b}}\n---\n"+
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: @-stray}}\n{{ end }}"))
	declare := func(values string) {
		s.apply(blueprint("@", imageSchema, `refs: [{id: login, apiVersion: v1, kind: Secret, name: login}]`,
			fmt.Sprintf(`charts: [{id: db, repository: %q, chart: app, version: 1.0.0, values: {note: "$[[ vars.note ]]", %s}}]`, repository.URL, values),
			resources("id: user, after: [db], template: "+secret("user", `data: "$[[ refs.login.data ]]"`))))
	}
	declare("")
	s.apply(topology("@", "note: first"))
	s.await("configmaps @-a/prod-db", "data", `{"note":"first","others":"0"}`)
	s.awaitMessage(theTopology, "the release prod-db to be installed")
	s.expectAbsent("secrets @-a/user")
	s.endJob("@-a/prepare", true)
	s.ready(theTopology)
	s.expect("secrets @-a/user", "data", s.value("secrets @-a/login", "data"))

	for _, hostile := range []string{`x\n---\nkind: RoleBinding`, `{{ lookup 'v1' 'Secret' '' '' }}`} {
		s.apply(topology("@", `note: "`+hostile+`"`))
		s.awaitMessage(theTopology, "cannot have a line break")
		s.expect("configmaps @-a/prod-db", "data.note", "first")
		s.build("note: first")
	}
	declare("strays: true")
	s.awaitMessage(theTopology, "nothing of the release")
	s.apply(topology("@", "note: second"))
	s.contains(s.problemsOf(theTopology, v1alpha1.ReasonInvalid, v1alpha1.ReasonInvalid, waiting)[0].Message, "only in its own namespace")
	s.expect("configmaps @-a/prod-db", "data.note", "first")
	s.expectAbsent("configmaps @-b/stray")
	s.expectAbsent("clusterroles @-stray")

	s.must(s.tryDelete(theTopology))
	s.endJob("@-a/prepare", true)
	s.awaitGone(theTopology)
	s.expectAbsent("configmaps @-a/prod-db")
	s.await(theBlueprint, "status.topologies", "0")
	s.remove(theBlueprint)
	if left := s.storedSecrets(); left > 0 {
		t.Errorf("the hub still has %d Secrets for it", left)
	}
}

func TestARotatedJobRunsOnce(t *testing.T) {
	s := withoutControllers(t)
	labelled := strings.Replace(aJob, "name: migrate", `name: migrate, labels: {image: "$[[ vars.image ]]"}`, 1)
	s.apply(blueprint("@", imageSchema, resources("id: migrate, rotate: {keep: 1}, template: "+labelled,
		"id: app, after: [migrate], template: "+configMap("app", `note: "$[[ vars.?note ]]"`))))
	var job string
	for _, image := range []string{"one", "two"} {
		s.apply(topology("@", "image: "+image))
		s.until("there is a Job for "+image, func() bool {
			job = s.kubectl("", "get jobs -n @-a -l image="+image+" -o jsonpath={.items[*].metadata.name}")
			return job != ""
		})
		s.endJob("@-a/"+job, true)
		s.ready(theTopology)
	}
	s.must(s.tryDelete("jobs.batch @-a/"+job, client.PropagationPolicy("Background")))
	s.awaitGone("jobs.batch @-a/" + job)
	s.build("image: two, note: again")
	s.expect("configmaps @-a/app", "data.note", "again")
	s.expectAbsent("jobs.batch @-a/" + job)
}
