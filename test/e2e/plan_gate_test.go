package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/test/harness"
)

// planText returns what is printed for people, whatever the exit code.
func (s *scene) planText(manifests, flags string) string {
	output, _ := s.tryTenure("plan -f " + s.file(manifests) + " " + flags)
	return output
}

func TestPlanShowsSettings(t *testing.T) {
	s := shared(t, "a")
	owner := func(policy, stage, value string) string {
		return placement("@", "policy: {"+policy+"}", "rollout: {stages: [{name: prod, clusters: {names: []}"+stage+"}]}",
			objects(configMap("c", "k: v")), "overrides: [{namespaces: {names: [nowhere]}, patch: [{op: add, path: /data/k, value: "+value+"}]}]")
	}
	s.apply(owner("maxRemovals: 1", ", manual: true", "one"))
	s.eventually(func() error { _, err := s.tryTenure("approve placement/@"); return err })
	const warning = "overrides[0] matches no object"
	s.awaitStatus(thePlacement, func(status *v1alpha1.OwnerStatus) bool { return strings.Contains(fmt.Sprint(status.Warnings), warning) })
	s.kubectl("", `patch placement @ --type merge -p {"spec":{"suspend":true}}`)
	if result, exit := s.plan(owner("maxRemovals: 1", ", manual: true", "one"), ""); exit != 0 || !strings.Contains(fmt.Sprint(result.Warnings), warning) {
		s.Errorf("the same file exits with %d: %+v", exit, result)
	}
	result, exit := s.plan(owner("maxRemovals: 50", "", "SECRET"), "")
	if exit != 1 || len(result.Settings) != 1 {
		s.Fatalf("it exits with %d: %+v", exit, result)
	}
	s.expectDiffs(v1alpha1.Problem{Diffs: result.Settings[0].Diffs},
		"spec.overrides[0].patch:(hidden)>(hidden) spec.policy.maxRemovals:50>1 spec.rollout.stages[prod].manual:->true")
	s.contains(fmt.Sprint(result.Notes), "goes out in stages")
	if result, _ = s.plan("", "--removed "+s.file(owner("", "", "one"))); strings.Contains(fmt.Sprint(result.Notes), "stages") {
		s.Errorf("a deletion is said to be staged: %v", result.Notes)
	}

	s.place(objects(configMap("c", "k: v")), "suspend: false", `overrides: [{namespaces: {names: ["@-a"]}, skip: true}]`)
	s.expect(thePlacement, "status.warnings", "")
}

func TestPlanOfACRDAndItsKindTogether(t *testing.T) {
	s := shared(t, "a")
	change := func(definition, spec string) string {
		return s.tenure(s.importing("crds", definition)) + "\n---\n" + placement("@", objects(widget(spec)))
	}
	if result, exit := s.plan(change(widgets, "size: 1"), ""); exit != 1 || result.Summary[plan.Create] != 2 {
		s.Errorf("it exits with %d: %+v", exit, result)
	}
	if result, exit := s.plan(change(widgets, "size: large"), ""); exit != 2 || !strings.Contains(fmt.Sprint(result.Changes), "spec.size") {
		s.Errorf("a value that the CRD refuses exits with %d: %+v", exit, result)
	}
	s.apply("---\n" + change(widgets, "size: 1"))
	s.ready(thePlacement)
	renamed := strings.Replace(widgets, "zone:", "region:", 1)
	if result, exit := s.plan(change(renamed, "size: 1, region: eu"), ""); exit != 1 || result.Summary[plan.Update] != 2 {
		s.Errorf("a new field exits with %d: %+v", exit, result)
	}
}

func TestPlanOfWhatTakesOthersWithIt(t *testing.T) {
	s := shared(t, "a", "b")
	s.apply(widgets)
	s.apply(blueprint("@", "resources: [{id: c, template: "+configMap("c", "k: v")+"}]"))
	s.apply(ofKind("Topology", `name: "@", namespace: "@-b"`, `blueprint: "@"`))
	s.ready("topologies.tenure.dev @-b/@")
	result, exit := s.plan("", "--removed "+s.file(widgets)+" --removed "+s.file(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-b"}}`))
	if exit != 1 || result.Summary[plan.Delete] != 2 || len(result.Settings) != 1 || result.Settings[0].Kind != "Topology" {
		s.Errorf("it exits with %d: %+v", exit, result)
	}
}

func TestPlanKeepsALabelThatNoFileSet(t *testing.T) {
	s := shared(t, "a", "b")
	source := in("b", configMap("original", "k: v"))
	s.kubectl(source, "apply -f -")
	s.kubectl("", "label configmap original -n @-b shared=yes")
	s.place(`copy: [{apiVersion: v1, kind: ConfigMap, namespace: "@-b", selector: {matchLabels: {shared: "yes"}}}]`)
	if result, exit := s.plan(source, ""); exit != 0 {
		s.Errorf("it exits with %d: %+v", exit, result)
	}
}

func TestPlanOfANewTenantHasItsLimitsAndRoles(t *testing.T) {
	s := shared(t)
	s.contains(s.planText(tenant("@", `namespaces: ["@-x"]`, olivia, "quota: {pods: 5}"), ""), `+ spec.quota.pods: "5"`, "create RoleBinding @-x/tenure:owner:")
}

func TestPlanDoubtsAMistypedGroup(t *testing.T) {
	s := shared(t, "a")
	mistyped := strings.Replace(placement("@-other"), "tenure.dev/", "tenure.io/", 1)
	result, _ := s.plan("---\n"+placement("@")+"\n---\n"+mistyped, "")
	s.contains(fmt.Sprint(result.Unknown), "Tenure's Placement is in tenure.dev/v1alpha1")
}

func TestPlanRefusesAnOwnerThatEtcdWould(t *testing.T) {
	s := shared(t, "a")
	half := "k: " + strings.Repeat("x", 800<<10)
	large := placement("@", objects(configMap("one", half), configMap("two", half)))
	_, err := s.tryTenure("plan -f " + s.file(large))
	s.fails(err, "etcd stores at most")
	s.fails(s.tryApply(large), "large")
}

func TestPlanOfATenantsOwner(t *testing.T) {
	s := shared(t)
	s.apply(tenant("@", `namespaces: ["@-x", "@-y"]`, olivia))
	s.ready(theTenant)
	s.kubectl("", "create serviceaccount deployer -n @-x")
	s.kubectl("", "create rolebinding deployer -n @-y --clusterrole admin --serviceaccount @-x:deployer")
	owner := func(clusters string, manifests ...string) string {
		return ofKind("TenantPlacement", `name: "@", namespace: "@-x"`, "serviceAccountName: deployer", `targets: {namespaces: {names: ["@-y"]}`+clusters+"}",
			objects(append(manifests, secret("s", "stringData: {k: SECRET}"))...))
	}
	s.apply(owner("", configMap("kept", "k: v"), configMap("dropped", "k: v")))
	s.ready("tenantplacements.tenure.dev @-x/@")
	next := owner("", configMap("kept", "k: w"), configMap("added", "k: v"))
	admins, _ := s.plan(next, "")
	hers, exit := s.plan(next, "--as @-olivia")
	if exit != 1 || len(hers.Changes) != 3 || !reflect.DeepEqual(hers.Changes, admins.Changes) || len(hers.Unknown) > 0 {
		s.Errorf("hers exits with %d:\n%+v\nan admin's:\n%+v", exit, hers, admins)
	}
	s.contains(fmt.Sprint(hers.Notes), "You may not act as system:serviceaccount:@-x:deployer")
	far, _ := s.plan(owner(", clusters: {names: [hub, eu-1]}", configMap("kept", "k: v"), configMap("dropped", "k: v")), "--as @-olivia")
	if len(far.Changes) > 0 || !strings.Contains(fmt.Sprint(far.Unknown), "on members") {
		s.Errorf("on a member: %+v", far)
	}
	if typo, exit := s.plan(next, "--as @-olivia --cluster nowhere"); exit != 1 || !strings.Contains(fmt.Sprint(typo.Unknown), "on nowhere") {
		s.Errorf("on a cluster that she cannot see, it exits with %d: %+v", exit, typo)
	}
	config, err := clientcmd.LoadFromFile(s.cluster.Kubeconfig())
	s.must(err)
	if named, _ := s.plan(next, "--as @-olivia --cluster "+config.Contexts[config.CurrentContext].Cluster); !reflect.DeepEqual(named.Changes, hers.Changes) {
		s.Errorf("on her kubeconfig's cluster: %+v", named)
	}
	s.contains(s.tenure("objects tenantplacement/@ -n @-x --as @-olivia"), "ConfigMap/kept", "Secret/s")
}

func TestPlanOfAFleetWithReadOnlyCredentials(t *testing.T) {
	hub := private(t, "--audit")
	hub.startTenure()
	member := hub.newMember("m")
	hub.join(member, "env=prod")
	const targets = `targets: {clusters: {selector: {matchLabels: {env: prod}}}, namespaces: {names: ["@-a"]}}`
	// A server stores no stdin: false.
	content := objects(configMap("c", "k: '``` <b>'"), secret("s", "stringData: {k: SECRET}"), deployment("web", "", "image: i, stdin: false"))
	hub.place(targets, content)

	hub.run("objects and render", func(hub *scene) {
		listed := hub.tenure("objects placement/@ --cluster m")
		for _, row := range []string{`m +\S+-a +ConfigMap/c +Synced +Healthy`, `Deployment/web +Synced +Progressing`, `Secret/s +Synced`} {
			if !regexp.MustCompile(row).MatchString(listed) {
				hub.Errorf("no %s in\n%s", row, listed)
			}
		}
		file := hub.file(placement("@", targets, objects(configMap("c", `k: "$[[ target.cluster.labels.env ]]"`), secret("s", "stringData: {k: SECRET}"))))
		hub.contains(hub.tenure("render --cluster m -f "+file), "k: prod", "namespace: @-a", "k: (hidden)")
		_, err := hub.tryTenure("render --cluster nowhere -f " + file)
		hub.fails(err, "lists the members")
		hub.contains(hub.tenure("status --cluster m"), "placement/@")
		hub.contains(hub.tenure("who configmap/c -n @-a --cluster m"), "Placement/@")
		_, err = hub.tryTenure("history placement/@ --cluster m")
		hub.fails(err, "takes none")
	})

	roles := hub.tenure("ci-access")
	if strings.Contains(roles, "secrets") || regexp.MustCompile(`create|update|patch|delete|\*`).MatchString(roles) {
		hub.Errorf("the roles give too much:\n%s", roles)
	}
	hub.kubectl(roles, "apply -f -")
	hub.ready("placements.tenure.dev tenure-ci")
	kubeconfigOf := func(s *scene) string {
		config, err := clientcmd.LoadFromFile(s.cluster.Kubeconfig())
		s.must(err)
		token := strings.TrimSpace(s.kubectl("", "create token plan -n tenure-ci"))
		config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientapi.AuthInfo{Token: token}
		file := filepath.Join(s.TempDir(), "kubeconfig")
		s.must(clientcmd.WriteToFile(*config, file))
		return file
	}
	asCI := "--without-secrets --kubeconfig " + kubeconfigOf(hub) + " --member-kubeconfig " + kubeconfigOf(member)
	if same, _ := hub.plan(placement("@", targets, content), asCI); len(same.Changes) > 0 {
		hub.Errorf("the same file has changes: %+v", same)
	}
	copying := placement("@", targets, content, `copy: [{apiVersion: v1, kind: Secret, namespace: default, name: pull}]`)
	if result, _ := hub.plan(strings.Replace(copying, "image: i", "image: j", 1), asCI); result.Summary[plan.Update] != 1 || len(result.Changes) != 1 {
		hub.Errorf("beside a copied Secret: %+v", result)
	}
	relabelled := ofKind("MemberCluster", "name: m, labels: {env: test}", "kubeconfigSecretRef: {name: member-m}")
	result, exit := hub.plan(relabelled, asCI)
	if exit != 1 || result.Summary[plan.Delete] != 2 || len(result.Settings) != 1 || !strings.Contains(fmt.Sprint(result.Unknown), "Secrets") {
		hub.Errorf("it exits with %d: %+v", exit, result)
	}
	hub.contains(hub.runWorkflow(kubeconfigOf(hub), kubeconfigOf(member), relabelled), "### Plan: 2 to delete")
	hub.contains(hub.planText(relabelled, "-o markdown"), "### Plan: 3 to delete",
		"\n- delete 1 ConfigMap named c in @-a on m (Placement/@)", "env: prod → test")
	hub.contains(hub.planText(placement("@", targets, objects(configMap("c", "k: v"))), "-o markdown"), "````diff\n")
	hub.apply(ofKind("TenantClass", `name: "@"`, "clusters: {selector: {matchLabels: {env: test}}}"))
	hub.apply(tenant("@", `className: "@"`, `namespaces: ["@-x"]`))
	hub.ready(theTenant)
	hub.contains(hub.planText(relabelled, "-o summary"), "create 1 Namespace named @-x on m (Tenant/@)")
	if result, _ := hub.plan("", "--removed "+hub.file(relabelled)); result.Summary[plan.Release] != 1 || len(result.Changes) != 1 {
		hub.Errorf("a member that leaves: %+v", result)
	}
}

// runWorkflow runs the example's step for a pull request that adds a file, and returns the comment.
func (s *scene) runWorkflow(hub, members, file string) string {
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	s.must(yaml.Unmarshal(s.read("../../examples/ci/plan.yaml"), &workflow))
	folder := s.TempDir()
	for side, content := range map[string]string{"old": placement("never-applied"), "new": file} {
		s.must(os.CopyFS(filepath.Join(folder, side, "platform"), os.DirFS(filepath.Dir(s.file(content)))))
	}
	programs, err := filepath.Abs(harness.Binary(""))
	s.must(err)
	step := exec.CommandContext(s.Context(), "sh", "-ec", workflow.Jobs["plan"].Steps[2].Run+"cat plan.md")
	step.Dir, step.Env = folder, []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "HUB=" + string(s.read(hub)), "MEMBERS=" + string(s.read(members))}
	output, err := step.CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestEventsSayWhatWasUndoneAndWhoApproved(t *testing.T) {
	s := shared(t, "a")
	awaitEvent := func(pattern string) {
		s.Helper()
		s.eventually(func() error {
			events := s.kubectl("", "get events -n tenure-system --field-selector involvedObject.name=@ -o jsonpath={.items[*].message}")
			if leaks(events) || !regexp.MustCompile(pattern).MatchString(events) {
				return errors.New(events)
			}
			return nil
		})
	}
	s.place("policy: {maxRemovals: 0}", objects(configMap("c", "one: v, two: v"), secret("s", "stringData: {k: v}")))
	for _, field := range []string{"one", "two"} {
		s.kubectl("", `patch configmap c -n @-a --field-manager by-`+field+` -p {"data":{"`+field+`":"edited"}}`)
		awaitEvent(`Repaired ConfigMap \S+/c on hub: data\.` + field + " had been changed by by-" + field + ` at 2\d\d\d-`)
	}
	s.patch("secrets @-a/s", `{stringData: {k: SECRET}}`)
	awaitEvent(`Repaired Secret \S+ on hub: data\.k had been changed by test`)
	s.declare("policy: {maxRemovals: 0}")
	s.problems(v1alpha1.ReasonRemovalBlocked, v1alpha1.ReasonRemovalBlocked)
	s.tenure("approve placement/@")
	awaitEvent("admin approved deleting 2 objects")
}
