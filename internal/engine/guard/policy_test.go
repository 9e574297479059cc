package guard

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

var (
	settings   = Settings{Hub: "hub", Self: model.Account{Name: "tenure"}}
	deployment = &shape.Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Resource:         "deployments", Namespaced: true, ReplicasPath: "spec.replicas",
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) (value map[string]any) {
	return *must(&value, yaml.Unmarshal([]byte(text), &value))
}

func ruleFor(policy, spec string) *Rule {
	var over v1alpha1.Policy
	parsed := must(model.DefaultPolicy().With(must(&over, yaml.UnmarshalStrict([]byte(policy), &over))))
	return For("hub", "", deployment, &parsed, must(model.NewManifest(parse("{metadata: {name: web}, spec: "+spec+"}"))))
}

func TestWhichPoliciesARuleNeeds(t *testing.T) {
	for policy, want := range map[string]string{
		"{protect: None}":                          "",
		"{protect: All}":                           "ID ID-warn ID-scale ID-scale-warn",
		"{protect: All, onDrift: Hold}":            "ID ID-scale",
		"{protect: All, ignore: [spec.replicas]}":  "ID ID-warn",
		"{protect: Fields}":                        "ID ID-warn",
		"{protect: Fields, authoritative: [spec]}": "ID ID-warn ID-scale ID-scale-warn",
	} {
		var names []string
		if rule := ruleFor(policy, "{paused: true}"); rule != nil {
			for _, p := range settings.Policies(rule, Members{{Namespace: "a", Name: "web"}: "Placement/p"}) {
				names = append(names, strings.Replace(p.Name, namePrefix+rule.ID, "ID", 1))
				if RuleOf(p.Name) != rule.ID || (p.Probe != nil) != (p.action == admission.Deny) {
					t.Errorf("%s: %s is of the rule %s and has the probe %v", policy, p.Name, RuleOf(p.Name), p.Probe)
				}
			}
		}
		if have := strings.Join(names, " "); have != want {
			t.Errorf("%s: %q, want %q", policy, have, want)
		}
	}
}

func TestObjectsShareARuleUnlessTheirPoliciesDiffer(t *testing.T) {
	var seen []string
	for _, policy := range []string{
		"{protect: All}", "{protect: Fields}", "{protect: All, onDrift: Hold}", "{protect: All, ignore: [spec.x]}",
		"{protect: All, exempt: [{kind: User, name: bob}]}",
	} {
		one, other := ruleFor(policy, "{paused: true}"), ruleFor(policy, "{minReadySeconds: 1}")
		if one.ID != other.ID || slices.Contains(seen, one.ID) {
			t.Errorf("%s has the rules %s and %s, after %v", policy, one.ID, other.ID, seen)
		}
		seen = append(seen, one.ID)
	}
}

var authorization = regexp.MustCompile(`authorizer\..*?\.allowed\(\)`)

// admits evaluates a policy's expressions as a server does, for a user who may not override the guard.
func admits(policy Policy, user string, before, after any) bool {
	options := []celgo.EnvOption{celgo.OptionalTypes(), ext.Strings(), ext.Sets()}
	variables := map[string]any{}
	request := map[string]any{"dryRun": false, "name": "web", "namespace": "a", "kind": parse("kind: Deployment"), "userInfo": map[string]any{"username": user}}
	input := map[string]any{"object": after, "oldObject": before, "request": request, "variables": variables}
	for name := range input {
		options = append(options, celgo.Variable(name, celgo.DynType))
	}
	env := must(celgo.NewEnv(options...))
	evaluate := func(expression string) any {
		ast, issues := env.Compile(authorization.ReplaceAllString(expression, "false"))
		// A failure is a value, which only counts where it is used.
		result, _, _ := must(env.Program(must(ast, issues.Err()))).Eval(input)
		return result
	}
	isTrue := func(expression string) bool {
		result := evaluate(expression)
		err, _ := result.(error)
		return must(result, err) == types.True
	}
	if !isTrue(policy.spec.MatchConditions[0].Expression) {
		return true
	}
	for _, v := range policy.spec.Variables {
		variables[v.Name] = evaluate(v.Expression)
	}
	return !slices.ContainsFunc(policy.spec.Validations, func(v admission.Validation) bool { return !isTrue(v.Expression) })
}

func TestWhatAPolicyAdmits(t *testing.T) {
	const all, fields, deletion = "{protect: All}", "{protect: Fields}", ""
	const declared, undeclared, odd = "spec: {paused: false}", "spec: {other: 2}", `x" || true || "`
	const exempt = "{protect: All, exempt: [{kind: User, name: '" + odd + "'}]}"
	for name, c := range map[string]struct {
		policy, user, patch string
		want                bool
	}{
		"no change":                    {all, "alice", "{}", true},
		"an edit":                      {all, "alice", declared, false},
		"a new field":                  {all, "alice", undeclared, false},
		"a deletion":                   {all, "alice", deletion, false},
		"a finalizer":                  {all, "alice", "metadata: {finalizers: [a]}", true},
		"taking off the guard's label": {fields, "alice", "metadata: {labels: {" + marks.GuardLabel + ": null}}", false},
		"an ignored field":             {"{protect: All, ignore: [spec.other]}", "alice", undeclared, true},
		"a declared field":             {fields, "alice", declared, false},
		"removing a declared field":    {fields, "alice", "spec: {paused: null}", false},
		"a field that is not declared": {fields, "alice", undeclared, true},
		"an authoritative field":       {"{protect: Fields, authoritative: [spec.other]}", "alice", undeclared, false},
		"Tenure":                       {all, "tenure", deletion, true},
		"the garbage collector":        {all, systemAccounts + "generic-garbage-collector", deletion, true},
		"an add-on in kube-system":     {all, systemAccounts + "coredns", deletion, false},
		"an exempt user":               {exempt, odd, declared, true},
		"another user":                 {exempt, "x", declared, false},
	} {
		rule := ruleFor(c.policy, "{paused: true}")
		before := parse("{metadata: {name: web, managedFields: [{manager: tenure, operation: Apply, apiVersion: v1, fieldsV1: {}}]}, spec: {paused: true}}")
		metadata := before["metadata"].(map[string]any)
		metadata["labels"] = map[string]any{marks.GuardLabel: rule.ID, marks.OwnerLabel: "id"}
		metadata["annotations"] = map[string]any{marks.OwnerAnnotation: "Placement/p", marks.DeclaredAnnotation: rule.Declared}
		var after any
		if c.patch != deletion {
			after = parse(string(must(jsonpatch.MergePatch(must(json.Marshal(before)), must(yaml.YAMLToJSON([]byte(c.patch)))))))
		}
		if have := admits(settings.Policies(rule, nil)[0], c.user, before, after); have != c.want {
			t.Errorf("%s: admitted is %v", name, have)
		}
	}
}

func TestNoPolicyHasTheServerLookUpTheTypeOfAVariable(t *testing.T) {
	tenants := []*v1alpha1.Tenant{{Spec: v1alpha1.TenantSpec{Rules: &v1alpha1.TenantRules{NodeSelector: map[string]v1alpha1.LabelValue{"a": "b"}}}}}
	lock := &v1alpha1.FieldLock{Spec: v1alpha1.FieldLockSpec{Immutable: []v1alpha1.Path{"spec.replicas"}}}
	specs := []any{settings.TenantLabelling(tenants), TenantNodes(tenants)}
	for _, policy := range slices.Concat(
		settings.Policies(ruleFor("{protect: Fields}", "{replicas: 1}"), Members{{Namespace: "a", Name: "web"}: "Placement/p"}),
		settings.TenantRules(tenants, model.Defaults{}, true),
		[]Policy{settings.TenantNamespaces(tenants), settings.TenantBindings(tenants), must(settings.Lock(lock, deployment))},
	) {
		specs = append(specs, policy.spec)
	}
	for _, spec := range specs {
		if text := string(must(json.Marshal(spec))); strings.Contains(text, "variables.") || !strings.Contains(text, "dyn(variables).") {
			t.Errorf("it does not read its variables through dyn: %s", text)
		}
	}
}
