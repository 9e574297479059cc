package blueprint

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
)

func compile(t *testing.T, spec string) (*Blueprint, error) {
	t.Helper()
	var from v1alpha1.Blueprint
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &from.Spec); err != nil {
		t.Fatal(err)
	}
	return Compile(&from, nil)
}

func expectError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if want == "" && err != nil || want != "" && !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: the error is %v, want %q", input, err, want)
	}
}

func TestASecretReachesOnlyASecret(t *testing.T) {
	const leak, whole = "reads the Secret", "as a whole"
	spec := func(kind, fields string) string {
		return `refs: [{id: s, apiVersion: v1, kind: Secret, name: s}], resources: [
  {id: own, template: {apiVersion: v1, kind: Secret, metadata: {name: own}, data: {k: "$[[ refs.s.data.k ]]"}}},
  {id: each, forEach: "$[[ ['a'] ]]", key: "$[[ item ]]", template: {apiVersion: v1, kind: Secret, metadata: {name: each}}},
  {id: it, ` + strings.Replace(fields, "KIND", "apiVersion: v1, kind: "+kind, 1) + "}]"
	}
	for source, want := range map[string]string{
		"refs.s.data.k": leak, "refs['s']['data'].k": leak, "refs.?s.?data.?k": leak, "refs[?'s'].value().data.k": leak,
		"live.own.data.k": leak, "resources.own.data.k": leak, "dyn(refs.s).data.k": leak, "[refs.s].map(x, x.data.k)[0]": leak,
		"size(refs.s.data.k) > 3 ? 'a' : 'b'": leak, "refs.s.metadata.annotations.k": leak, "refs.s.metadata['annot' + 'ations'].k": leak,
		"refs.s.metadata": leak, "refs.s.data.map(k, k)[0]": leak, "live.each.a.data.k": leak, "live.each.metadata.name": leak,
		"live.each.map(k, k)[0]": leak, "has(refs.s.data[refs.s.data.k].x)": leak, "refs.s.?data.optMap(d, d.k)": leak,
		"[1].map(refs, .refs.s.data.k)[0]": leak, "refs.s.data.map(refs, refs)[0]": leak, ".refs.s.data.k": leak,
		"refs['' + 's'].data.k": whole, "[refs][0].s.data.k": whole, "dyn(live).own.data.k": whole, "refs.transformList(k, v, v.data.k)[0]": whole,
		"refs.s.metadata.name": "", "live.own.type": "", "live.each['a'].metadata.uid": "", "has(refs.s.data.k) ? 'a' : 'b'": "",
		"[{'s': 'x'}].map(refs, refs.s)[0]": "",
	} {
		_, err := compile(t, spec("ConfigMap", `template: {KIND, metadata: {name: it}, data: {k: "$[[ `+source+` ]]"}}`))
		expectError(t, source, err, want)
	}
	const value = `"$[[ refs.s.data.k ]]"`
	for fields, want := range map[string]string{
		"template: {KIND, metadata: {name: it}, data: {k: " + value + "}}":                              "",
		"template: {KIND, metadata: {name: it}, stringData: {a.b: " + value + "}}":                      "",
		`template: {KIND, metadata: {name: it}, data: "$[[ refs.s.data ]]"}`:                            "",
		`template: {KIND, metadata: {name: it}, data: "$[[ {refs.s.data.k: ''} ]]"}`:                    leak,
		"template: {KIND, metadata: {name: it}, data: {" + value + ": v}}":                              leak,
		"template: {KIND, metadata: {name: " + value + "}}":                                             leak,
		"template: {KIND, metadata: {name: it, annotations: {k: " + value + "}}}":                       leak,
		"template: {KIND, metadata: {name: it}, data.k: " + value + "}":                                 leak,
		`readyWhen: "has(self.data.k)", template: {KIND, metadata: {name: it}}`:                         "",
		`readyWhen: "self.data.k > 'a'", template: {KIND, metadata: {name: it}}`:                        leak,
		"template: {KIND, metadata: {name: it}, type: " + value + "}":                                   leak,
		`when: "$[[ refs.s.data.k == 'a' ]]", template: {KIND, metadata: {name: it}}`:                   leak,
		`forEach: "$[[ [refs.s.data.k] ]]", key: "$[[ item ]]", template: {KIND, metadata: {name: it}}`: leak,
	} {
		_, err := compile(t, spec("Secret", fields))
		expectError(t, fields, err, want)
	}
}

func TestABlueprintOfTheFirstFormatStillCompiles(t *testing.T) {
	_, err := compile(t, `resources: [{id: s, template: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}},
  {id: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "$[[ resources.s.data.k ]]", b: "$[[ ['x'].map(live, live)[0] ]]"}}}]`)
	expectError(t, "it", err, "")
}

var configMapKind = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

func TestFieldsAreHeldToTheSchema(t *testing.T) {
	fields := func(of map[string]*shape.Shape) *shape.Shape { return &shape.Shape{Form: shape.Map, Fields: of} }
	kinds := map[schema.GroupVersionKind]*shape.Kind{configMapKind: {Namespaced: true, Shape: fields(map[string]*shape.Shape{
		"data":  {Form: shape.Map, Open: true, Elements: &shape.Shape{}},
		"ports": {Form: shape.List, Elements: fields(map[string]*shape.Shape{"port": {}})},
	})}}
	for source, want := range map[string]string{
		"live.a.data.any": "", "live.a.ports[0].port": "", "live.a.ports.filter(p, p.port > 1)[0].port": "", "live.b[topology.name].data.k": "",
		"live.a.?ports.orValue([]).map(p, {'x': p.port})[0].x": "", "refs.unserved.any.thing": "", "live.a.ports.map(live, live.port)": "",
		"live.a.?data.orValue({'k': {'x': 1}}).k.x": "",
		"live.a.date": `did you mean "data"`, "live.a.?prots": `"prots"`, "live.a['nope']": `"nope"`, "has(live.a.nope)": `"nope"`,
		"live.a.ports.port": "from a list", "live.a.data.k.deeper": `"deeper"`, "live.a.ports.exists(p, p.prot == 1)": `"prot"`,
		"live.a.ports.filter(p, true)[0].prot": `"prot"`, "live.b.x.nope": `"nope"`, "live.a.data[live.a.nope]": `"nope"`,
	} {
		compiled, err := compile(t, `refs: [{id: unserved, apiVersion: example.com/v1, kind: Thing, name: t}], outputs: {o: "$[[ `+source+` ]]"},
  resources: [{id: a, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}},
    {id: b, forEach: "$[[ live.a.ports ]]", key: "$[[ string(item.port) ]]", template: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}}]`)
		if err == nil {
			err = compiled.CheckAgainst(kinds)
		}
		expectError(t, source, err, want)
	}
}

// facts is a cluster on which only the ConfigMap ready is.
type facts struct{ model.Cluster }

func (facts) Target() model.Target               { return model.Target{Name: v1alpha1.Hub} }
func (facts) Namespace(name string) model.Target { return model.Target{Name: name} }
func (facts) Spend(int) error                    { return nil }

func (facts) Kind(name schema.GroupVersionKind) (*shape.Kind, *model.Fault) {
	return &shape.Kind{GroupVersionKind: name, Namespaced: true, Shape: &shape.Shape{Form: shape.Map, Open: true}}, nil
}

func (facts) Live(object *model.Object) *model.Sighting {
	if object.Name != "ready" {
		return nil
	}
	return &model.Sighting{Content: map[string]any{"data": map[string]any{"k": "v", "null": nil}, "list": []any{}}}
}

func TestWhatIsNotKnownIsNeitherAbsentNorWrong(t *testing.T) {
	const waits, absent = "waits for ConfigMap n/late to be ready", "map[]"
	for source, want := range map[string]string{
		"live.ready.data.k": "map[k:v]", "true ? 'v' : live.late.data.k": "map[k:v]", "live.ready.data.?other": absent, "live.?never.?data.?k": absent,
		"live.late.data.k": waits, "live.?late.?data.?k": waits, "live.?late.orValue({}).?data.?k": waits, "live.?late": waits,
		"has(live.late.data) ? 'a' : 'b'": waits, "live.late.data.?k.orValue('')": waits, "[live.late][0].data.k": waits,
		"resources.late.data.k": "waits for $[[ live.ready.data.missing ]]", "resources.late.metadata.name": "map[k:late]",
		"live.ready.data.other": "to have a value", "live.ready.list[0]": "to have a value", "live.ready.data['null']": "to have a value",
		"has(refs.gone) ? 'a' : 'b'": "gone to exist", "refs.?gone.hasValue() ? 'a' : 'b'": "gone to exist",
		"string(size(resources.late.keyed))": "live.ready.data.missing",
		"int(live.ready.data.k)":             "Invalid", "unmanaged()": absent, "[unmanaged()]": "unmanaged() can only be",
	} {
		object := func(id, rest string) string {
			return fmt.Sprintf("id: %s, template: {apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, %s}", id, rest)
		}
		compiled, err := compile(t, "refs: [{id: gone, apiVersion: v1, kind: ConfigMap, name: gone}], resources: [{"+strings.Join([]string{
			object("ready", ""), object("late", `data: {k: "$[[ live.ready.data.missing ]]"}, keyed: {"$[[ live.ready.data.missing ]]": v}`),
			`when: "$[[ false ]]", ` + object("never", ""),
			object("it", `data: {k: "$[[ `+source+` ]]"}`),
		}, "}, {")+"}]")
		if err != nil {
			t.Fatal(err)
		}
		topology := &v1alpha1.Topology{}
		topology.Namespace = "n"
		filled, err := compiled.Use(t.Context(), topology, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		objects := filled.For(facts{}).Once()
		var have string
		switch last := objects[len(objects)-1]; {
		case last.Fault != nil:
			have = string(last.Fault.Reason) + " " + last.Fault.Message
		case last.Manifest == nil:
			have = "waits for " + last.WaitsFor
		default:
			have = fmt.Sprint(last.Manifest.Written["data"])
		}
		if !strings.Contains(have, want) {
			t.Errorf("%s gives %q, want %q", source, have, want)
		}
	}
}
