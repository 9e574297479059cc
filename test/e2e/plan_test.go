package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/test/harness"
)

func (s *scene) plan(manifests, flags string) (result plan.Result, exit int) {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), harness.Binary("tenure"),
		strings.Fields(s.expand("plan -f - -o json --kubeconfig "+s.cluster.Kubeconfig()+" "+flags))...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader("---\n"+s.expand(manifests)), &stderr
	output, _ := cmd.Output()
	if json.Unmarshal(output, &result) != nil || leaks(string(output)+stderr.String()) {
		s.Fatalf("the plan is no JSON, or shows a Secret:\n%s%s", output, &stderr)
	}
	if s.cluster == sharedCluster && s.dropOtherTests(&result) {
		switch {
		case result.IsEmpty():
			return result, 0
		case result.Summary[plan.Error] == 0:
			return result, 1
		}
	}
	return result, cmd.ProcessState.ExitCode()
}

var sceneID = regexp.MustCompile(`\bt\d+\b`)

// dropOtherTests reports whether the plan had their owners, which it may take for followers while they change.
func (s *scene) dropOtherTests(result *plan.Result) bool {
	isOthers := func(text string) bool {
		ids := sceneID.FindAllString(text, -1)
		return len(ids) > 0 && !slices.Contains(ids, s.id)
	}
	lines := len(result.Changes) + len(result.Unknown)
	result.Unknown = slices.DeleteFunc(result.Unknown, isOthers)
	result.Changes = slices.DeleteFunc(result.Changes, func(change plan.Change) bool {
		if isOthers(change.Owner) {
			result.Summary[change.Action]--
		}
		return isOthers(change.Owner)
	})
	return len(result.Changes)+len(result.Unknown) < lines
}

// census is every object that could be placed in the tests below, by "Kind namespace/name".
func (s *scene) census(more ...string) map[string]unstructured.Unstructured {
	found := map[string]unstructured.Unstructured{}
	for _, resource := range append(more, strings.Fields("configmaps secrets namespaces rolebindings clusterroles clusterrolebindings "+
		"customresourcedefinitions validatingadmissionpolicies validatingadmissionpolicybindings")...) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(s.stub(resource + " any").GroupVersionKind())
		s.must(s.client.List(s.Context(), list))
		for _, object := range list.Items {
			found[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object
		}
	}
	return found
}

// happened tells from the objects alone what the test's owners did.
func (s *scene) happened(before, after map[string]unstructured.Unstructured) map[string]plan.Action {
	return happened(before, after, func(owner marks.Owner) bool { return owner.Name == s.id || strings.HasPrefix(owner.Name, s.id+"-") })
}

func happened(before, after map[string]unstructured.Unstructured, counts func(marks.Owner) bool) map[string]plan.Action {
	isOurs := func(object unstructured.Unstructured) bool {
		return counts(marks.ParseOwner(object.GetAnnotations()[marks.OwnerAnnotation]))
	}
	actions := map[string]plan.Action{}
	for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
		was, is := before[key], after[key]
		switch {
		case !isOurs(was) && !isOurs(is), was.GetResourceVersion() == is.GetResourceVersion():
		case was.Object == nil:
			actions[key] = plan.Create
		case is.Object == nil:
			actions[key] = plan.Delete
		case was.GetUID() != is.GetUID():
			actions[key] = plan.Recreate
		case !isOurs(was):
			actions[key] = plan.Adopt
		case !isOurs(is):
			actions[key] = plan.Release
		case was.GetKind() != "CustomResourceDefinition" && was.GetKind() != "ValidatingAdmissionPolicy" || was.GetGeneration() != is.GetGeneration() ||
			!maps.Equal(was.GetAnnotations(), is.GetAnnotations()):
			actions[key] = plan.Update
		}
	}
	return actions
}

// applyAsPlanned plans, applies, and checks that exactly the plan happened and that nothing is left to do.
func (s *scene) applyAsPlanned(owner, manifests string, want map[plan.Action]int) {
	s.Helper()
	before := s.census()
	result, exit := s.plan(manifests, "")
	if touched := s.happened(before, s.census()); exit != 1 || len(touched) > 0 {
		s.Errorf("the plan exited with %d and did %v: %+v", exit, touched, result)
	}
	planned := map[string]plan.Action{}
	var blocked []v1alpha1.Reason
	for _, change := range result.Changes {
		if change.Action == plan.Blocked {
			blocked = append(blocked, change.Reason)
		} else {
			planned[change.Kind+" "+change.Namespace+"/"+change.Name] = change.Action
		}
	}
	maps.DeleteFunc(result.Summary, func(_ plan.Action, count int) bool { return count == 0 })
	if !maps.Equal(result.Summary, want) {
		s.Errorf("the summary is %v, want %v: %+v", result.Summary, want, result.Changes)
	}
	s.apply(manifests)
	var after map[string]unstructured.Unstructured
	s.eventually(func() error {
		s.problemsOf(owner, blocked...)
		after = s.census()
		if difference := gocmp.Diff(planned, s.happened(before, after)); difference != "" {
			return errors.New("-planned +happened:\n" + difference)
		}
		return nil
	})
	for _, change := range result.Changes {
		for _, diff := range change.Diffs {
			have, _ := fieldpath.MustParse(diff.Path)[0].First(after[change.Kind+" "+change.Namespace+"/"+change.Name].Object).(string)
			if change.Kind == "ConfigMap" && strings.HasPrefix(diff.Path, "data.") && change.Action != plan.Blocked && have != ptr.Deref(diff.Want, "") {
				s.Errorf("%s/%s has %s = %q, which is not what was planned", change.Namespace, change.Name, diff.Path, have)
			}
		}
	}
	if again, exit := s.plan(manifests, ""); len(again.Changes) != len(blocked) || exit != min(len(blocked), 1) {
		s.Errorf("the next plan exited with %d: %+v", exit, again.Changes)
	}
}

func TestPlanOfAPlacement(t *testing.T) {
	s := shared(t, "a", "b", "c")
	s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: "@-a"}, data: {k: v, old: x}}`)
	s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: "@-b"}, data: {k: other}}`)
	secret := func(kind string) string {
		return `{apiVersion: v1, kind: Secret, metadata: {name: s}, type: ` + kind + `, stringData: {k: "SECRET"}}`
	}
	s.applyAsPlanned(thePlacement, placement("@", "policy: {takeover: IfNoDiff}",
		objects(configMap("one", "k: v, old: x"), configMap("two", `k: "$[[ target.namespace.name ]]"`), secret("a"))),
		map[plan.Action]int{plan.Create: 7, plan.Adopt: 1, plan.Blocked: 1})
	s.applyAsPlanned(thePlacement, placement("@", "policy: {takeover: Always}", objects(configMap("one", "k: w"), secret("b"))),
		map[plan.Action]int{plan.Update: 2, plan.Adopt: 1, plan.Delete: 3, plan.Blocked: 3})
	s.applyAsPlanned(thePlacement, placement("@", "policy: {onImmutable: Recreate}", objects(secret("b"))),
		map[plan.Action]int{plan.Recreate: 3, plan.Release: 2, plan.Delete: 1})
	s.applyAsPlanned(thePlacement, placement("@", "policy: {maxRemovals: 2}"), map[plan.Action]int{plan.Blocked: 3})
}

func TestPlanOfEveryOtherKind(t *testing.T) {
	s := shared(t, "a")
	s.applyAsPlanned(theTenant, tenant("@", `namespaces: ["@-x", "@-y"]`, `owners: [{kind: User, name: "@-olivia"}]`, objects(configMap("base", "k: v"))),
		map[plan.Action]int{plan.Create: 10})

	s.kubectl("", "create serviceaccount deployer -n @-x")
	s.kubectl("", "create rolebinding deployer -n @-y --clusterrole admin --serviceaccount @-x:deployer")
	s.applyAsPlanned("tenantplacements.tenure.dev @-x/@", `{apiVersion: tenure.dev/v1alpha1, kind: TenantPlacement, metadata: {name: "@", namespace: "@-x"},
  spec: {serviceAccountName: deployer, targets: {namespaces: {names: ["@-y"]}}, `+objects(configMap("own", "k: v"))+`}}`, map[plan.Action]int{plan.Create: 1})

	s.applyAsPlanned(theLock, `{apiVersion: tenure.dev/v1alpha1, kind: FieldLock, metadata: {name: "@"},
  spec: {match: {apiVersion: v1, kind: ConfigMap, objectSelector: {matchLabels: {test: "@"}}}, immutable: [data]}}`, map[plan.Action]int{plan.Create: 2})

	blueprint := func(value string) string {
		return `{apiVersion: tenure.dev/v1alpha1, kind: Blueprint, metadata: {name: "@"}, spec: {namespaceSelector: {matchLabels: {test: "@"}},
  resources: [{id: c, template: ` + configMap("made", "k: "+value) + `}]}}`
	}
	const topology = "topologies.tenure.dev @-a/@"
	s.applyAsPlanned(topology,
		blueprint("v")+"\n---\n"+`{apiVersion: tenure.dev/v1alpha1, kind: Topology, metadata: {name: "@", namespace: `+
			`"@-a"}, spec: {blueprint: "@"}}`, map[plan.Action]int{plan.Create: 1})
	s.applyAsPlanned(topology, blueprint("w"), map[plan.Action]int{plan.Update: 1})

	definition := s.file(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: "kites.@.example.com"}, spec: {group: "@.example.com", scope: Cluster,
  names: {kind: Kite, plural: kites}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.applyAsPlanned("bundles.tenure.dev @", s.tenure("bundle import --name @ --component crds="+definition), map[plan.Action]int{plan.Create: 1})

	if result, _ := s.plan(clusterVersion("v1.37.2")+"\n---\n"+virtualCluster(""), ""); result.Summary[plan.Create] != 7 ||
		len(result.Changes) != 7 || strings.Contains(fmt.Sprint(result), "PRIVATE") {
		s.Errorf("a VirtualCluster: %+v", result)
	}
}

func TestPlanWithNoTenureAndFewRights(t *testing.T) {
	s := private(t, "--audit")
	s.namespaces("a")
	s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: "@-a"}, data: {k: old}}`)
	s.kubectl("", "create clusterrolebinding viewer --clusterrole view --user viewer")
	owner := placement("@", `targets: {clusters: {names: [eu-1]}, namespaces: {names: ["@-a"]}}`,
		"policy: {takeover: Always}", objects(configMap("c", "k: new")))
	result, exit := s.plan(owner, "--here --as viewer")
	if exit != 1 || len(result.Changes) != 1 || result.Changes[0].Action != plan.Adopt || *result.Changes[0].Diffs[0].Have != "old" {
		s.Errorf("it exited with %d: %+v", exit, result)
	}
	s.contains(fmt.Sprint(result.Notes), "compared locally")
	if result, exit := s.plan(owner, ""); exit != 2 {
		s.Errorf("with no such member it exited with %d: %+v", exit, result)
	}
	requests, err := s.cluster.TenureRequests()
	if s.must(err); len(requests) == 0 || slices.ContainsFunc(requests, harness.Request.Writes) {
		s.Errorf("it asked: %+v", requests)
	}
}

func TestPlanSeesWhatFollowsFromOtherObjects(t *testing.T) {
	s := shared(t, "a")
	namespace := func(labels string) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: "@-new", labels: {` + labels + `}}}` + "\n---\n"
	}
	old := placement("@", objects(configMap("one", "k: v"), configMap("two", "k: v")))
	s.kubectl("---\n"+namespace(`test: "@"`)+old, "apply -f -")
	s.await(thePlacement, "status.summary.synced", "4")
	if result, _ := s.plan(namespace("")+old, ""); result.Summary[plan.Delete] != 2 {
		s.Errorf("a dropped label: %+v", result)
	}
	s.apply(placement("@-next", `replaces: ["@"]`))
	s.ready(thePlacement + "-next")
	if result, _ := s.plan(placement("@", objects(configMap("one", "k: v"))), ""); result.Summary[plan.Delete] != 2 {
		s.Errorf("an owner with a successor: %+v", result)
	}
	own := `{apiVersion: tenure.dev/v1alpha1, kind: TenantPlacement, metadata: {name: "@", namespace: "@-x"}, spec: {serviceAccountName: default}}`
	if result, exit := s.plan(tenant("@", `namespaces: ["@-x"]`, olivia)+"\n---\n"+own, ""); exit != 1 || result.Summary[plan.Blocked] != 0 {
		s.Errorf("a TenantPlacement in a new tenant: %+v", result)
	}
}
