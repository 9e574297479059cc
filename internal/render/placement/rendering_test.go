package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
)

var namespaces = []model.Target{
	{Name: "a", Labels: map[string]string{"tier": "gold", v1alpha1.TenantLabel: "solar"}, Annotations: map[string]string{"note": `"}: $[[ 1 ]]`}},
	{Name: "b"},
	{Name: v1alpha1.ControlPlanePrefix + "x"},
}

// facts are those of a cluster that has the namespaces above, and every kind but Widget.
type facts struct{ model.Cluster }

func (facts) Target() model.Target {
	return model.Target{Name: "hub", Labels: map[string]string{"region": "north"}}
}

func (facts) Spend(int) error { return nil }

func (facts) Tenant(name string) (model.Target, bool) { return model.Target{Name: name}, true }

func (facts) Namespace(name string) model.Target {
	if i := slices.IndexFunc(namespaces, func(n model.Target) bool { return n.Name == name }); i >= 0 {
		return namespaces[i]
	}
	return model.Target{Name: name}
}

func (facts) Kind(name schema.GroupVersionKind) (*shape.Kind, *model.Fault) {
	if name.Kind == "Widget" {
		return nil, model.Faultf(v1alpha1.ReasonUnsupported, "not served")
	}
	return &shape.Kind{GroupVersionKind: name, Namespaced: name.Kind != "Node"}, nil
}

func compile(t *testing.T, spec string, with Input) *Program {
	t.Helper()
	var parsed v1alpha1.PlacementSpec
	if err := yaml.UnmarshalStrict([]byte(spec), &parsed); err != nil {
		t.Fatal(err)
	}
	with.Content, with.Targets = parsed.Content, parsed.Targets
	return Compile(with)
}

// describe gives each object its data or its fault. A question mark says that the fault may stand for any name.
func describe(program *Program) string {
	rendering := program.For(facts{})
	objects := rendering.Once()
	for _, namespace := range namespaces {
		objects = append(objects, rendering.In(namespace)...)
	}
	var lines []string
	for _, object := range objects {
		switch {
		case object.Fault == nil:
			lines = append(lines, fmt.Sprint(object.Key, " ", object.Manifest.Content["data"]))
		case object.Fault.NameUnknown:
			lines = append(lines, fmt.Sprint(object.Kind, "? ", object.Fault.Reason))
		default:
			lines = append(lines, fmt.Sprint(object.Key, " ", object.Fault.Reason))
		}
	}
	return strings.Join(lines, "; ")
}

func object(kind, metadata, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {%s}, data: {k: '%s'}}", kind, metadata, value)
}

func objects(all ...string) string { return "objects: [" + strings.Join(all, ", ") + "]\n" }

func TestRendering(t *testing.T) {
	const inA, inBoth = "targets: {namespaces: {names: [a]}}\n", "targets: {namespaces: {names: [a, b]}}\n"
	valued := func(value string) string { return objects(object("ConfigMap", "name: x", value)) }
	plain, confined := valued("v"), Input{Confined: &Confinement{Tenant: "solar", Home: "a"}}
	const copied = "copy: [{apiVersion: v1, kind: ConfigMap, namespace: a, name: x}]\n"
	source := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "x"}, "data": map[string]any{"k": "$[[ 1 ]]"}}
	found, missing := Input{Sources: []Source{{Objects: []map[string]any{source}}}}, Input{Sources: []Source{{Fault: &model.Fault{Reason: "Gone"}}}}

	for name, c := range map[string]struct {
		spec string
		with Input
		want string
	}{
		"in its own namespace": {spec: objects(object("ConfigMap", "name: x, namespace: b", "v")), want: "ConfigMap b/x map[k:v]"},
		"in no namespace":      {spec: plain, want: "ConfigMap? Invalid"},
		"by name":              {spec: plain + inBoth, want: "ConfigMap a/x map[k:v]; ConfigMap b/x map[k:v]"},
		"by label":             {spec: plain + "targets: {namespaces: {selector: {matchLabels: {tier: gold}}}}", want: "ConfigMap a/x map[k:v]"},
		"by tenant":            {spec: plain + "targets: {tenants: {names: [solar]}}", want: "ConfigMap a/x map[k:v]"},
		"all but control planes": {
			spec: plain + "targets: {namespaces: {selector: {}}}", want: "ConfigMap a/x map[k:v]; ConfigMap b/x map[k:v]",
		},
		"a wrong selector": {
			spec: plain + "targets: {namespaces: {selector: {matchExpressions: [{key: a, operator: Near}]}}}", want: "? Invalid",
		},
		"cluster-scoped, once":  {spec: objects(object("Node", "name: x", "v")) + inBoth, want: "Node x map[k:v]"},
		"a kind that is absent": {spec: objects(object("Widget", "name: x", "v")) + inBoth, want: "Widget? Unsupported"},
		"declared twice":        {spec: objects(object("Node", "name: x", "1"), object("Node", "name: x", "2")), want: "Node x Invalid"},
		"an expression":         {spec: valued("$[[ target.namespace.name ]]-$[[ target.cluster.labels.region ]]") + inA, want: "ConfigMap a/x map[k:a-north]"},
		"text stays text":       {spec: valued("$[[ target.namespace.annotations.note ]]") + inA, want: `ConfigMap a/x map[k:"}: $[[ 1 ]]]`},
		"a value that fails":    {spec: valued("$[[ target.namespace.labels.tier ]]") + inBoth, want: "ConfigMap a/x map[k:gold]; ConfigMap b/x Invalid"},
		"a name that fails": {
			spec: objects(object("ConfigMap", "name: '$[[ target.namespace.labels.tier ]]'", "v")) + inBoth,
			want: "ConfigMap a/gold map[k:v]; ConfigMap? Invalid",
		},
		"a patch": {
			spec: plain + inBoth + "overrides: [{namespaces: {names: [b]}, patch: [{op: replace, path: /data/k, value: w}]}]",
			want: "ConfigMap a/x map[k:v]; ConfigMap b/x map[k:w]",
		},
		"a patch that renames":  {spec: plain + inA + "overrides: [{patch: [{op: replace, path: /metadata/name, value: z}]}]", want: "ConfigMap a/x Invalid"},
		"the last skip counts":  {spec: plain + inBoth + "overrides: [{skip: true}, {namespaces: {names: [b]}, skip: false}]", want: "ConfigMap b/x map[k:v]"},
		"a copy":                {copied + inBoth, found, "ConfigMap b/x map[k:$[[ 1 ]]]"},
		"a source that is gone": {copied + "targets: {namespaces: {names: [b]}}", missing, "ConfigMap b/x Gone"},
		"over a source":         {copied + plain + inA, found, "ConfigMap a/x Invalid"},
		"a tenant's, at home":   {plain, confined, "ConfigMap a/x map[k:v]"},
		"a tenant's, outside":   {plain + inBoth, confined, "Namespace b Forbidden; ConfigMap a/x map[k:v]"},
		"a tenant's Node":       {objects(object("Node", "name: x", "v")), confined, "Node? Forbidden"},
		"a tenant's annotation": {valued("$[[ target.namespace.annotations.note ]]"), confined, "ConfigMap a/x Invalid"},
	} {
		if have := describe(compile(t, c.spec, c.with)); have != c.want {
			t.Errorf("%s: %q, want %q", name, have, c.want)
		}
	}
}

// An owner that does not read a cluster's labels is not planned again when they change, so a wrong no would leave stale values.
func TestReadsClusterLabels(t *testing.T) {
	valued := func(value string) string { return objects(object("Node", "name: x", value)) }
	for spec, want := range map[string]bool{
		valued("v"):                                           false,
		valued("$[[ target.cluster.name ]]"):                  false,
		valued("$[[ target.cluster.labels.region ]]"):         true,
		valued(`$[[ target["cluster"].annotations.a ]]`):      true,
		valued("$[[ [target].map(t, t.cluster.labels)[0] ]]"): true,
		valued("v") + "overrides: [{clusters: {selector: {matchLabels: {a: b}}}, skip: true}]":                    true,
		valued("v") + "overrides: [{patch: [{op: add, path: /data/j, value: '$[[ target.cluster.labels.a ]]'}]}]": true,
	} {
		if have := compile(t, spec, Input{}).ReadsClusterLabels(); have != want {
			t.Errorf("%v for %s", have, spec)
		}
	}
}
