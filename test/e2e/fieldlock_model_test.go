package e2e

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

const gizmos = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "gizmos.@.example.com"},
  spec: {group: "@.example.com", scope: Namespaced, names: {kind: Gizmo, plural: gizmos}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
      a: &text {type: string}, map: {type: object, additionalProperties: *text},
      keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
        items: &item {type: object, required: [id], properties: {id: {type: integer}, a: *text, b: *text}}},
      plain: {type: array, items: *item}}}}}}}]}}`

var gizmoPaths = []string{
	"spec.a", "spec.map", "spec.map.a", `spec.map["b\"]"]`, "spec.keyed", "spec.keyed[*].a", "spec.keyed[id=1]", "spec.keyed[id=2].b",
	"spec.plain", "spec.plain[*].a", "spec.plain[id=1].b",
}

// randomField returns a value for a field of the spec, or nil. No container is empty.
func randomField(random *rand.Rand, name string) any {
	fields := func(names ...string) map[string]any {
		values := map[string]any{}
		for _, name := range names {
			if random.IntN(4) > 0 {
				values[name] = []string{"x", "x", "y"}[random.IntN(3)]
			}
		}
		return values
	}
	switch name {
	case "a":
		return fields("a")["a"]
	case "map":
		if values := fields("a", `b"]`); len(values) > 0 {
			return values
		}
		return nil
	}
	var items []any
	for id := range int64(2) {
		if item := fields("a", "b"); random.IntN(5) > 0 {
			item["id"] = id + 1
			items = append(items, item)
		}
	}
	if items == nil {
		return nil
	}
	return items
}

// valuesAt is the plain account of a path: what it holds, for each keyed item or else for the object.
func valuesAt(text string, object map[string]any) map[string]any {
	values := map[string]any{}
	for _, id := range []string{"1", "2"} {
		path := strings.Replace(text, "keyed[*]", "keyed[id="+id+"]", 1)
		if found := fieldpath.MustParse(path)[0].Read(object); len(found) > 0 {
			values[path] = found
		}
	}
	return values
}

func allows(mode, path string, before, after map[string]any) bool {
	was, is := valuesAt(path, before), valuesAt(path, after)
	switch mode {
	case "immutable":
		return reflect.DeepEqual(was, is)
	case "writeOnce":
		for place, value := range was {
			if !reflect.DeepEqual(value, is[place]) {
				return false
			}
		}
		return true
	}
	rest := func(object map[string]any) any {
		spec := fieldpath.MustParse(path)[0].Remove(runtime.DeepCopyJSON(object)).(map[string]any)["spec"].(map[string]any)
		for name, value := range spec {
			if reflect.ValueOf(value).Len() == 0 {
				delete(spec, name)
			}
		}
		return spec
	}
	return reflect.DeepEqual(rest(before), rest(after))
}

func TestLocksAgreeWithAPlainComparison(t *testing.T) {
	s := shared(t, "a")
	s.apply(gizmos)
	type lockCase struct{ name, mode, path string }
	var cases []lockCase
	for _, mode := range []string{"immutable", "writeOnce", "mutableOnly"} {
		for _, path := range gizmoPaths {
			if mode != "mutableOnly" || !strings.Contains(path, "plain[") {
				c := lockCase{fmt.Sprint("@-", len(cases)), mode, path}
				cases = append(cases, c)
				s.apply(fieldLock(c.name, `apiVersion: "@.example.com/v1", kind: Gizmo, objectSelector: {matchLabels: {case: "`+c.name+`"}}`,
					mode+": ['"+path+"']"))
			}
		}
	}
	random, names, outcomes := rand.New(rand.NewPCG(1, 2)), []string{"a", "map", "keyed", "plain"}, map[bool]int{}
	set := func(spec map[string]any, name string) {
		if spec[name] = randomField(random, name); spec[name] == nil {
			delete(spec, name)
		}
	}
	for _, c := range cases {
		s.ready("fieldlocks.tenure.dev " + c.name)
		for round := range 3 {
			before, spec := s.stub(fmt.Sprintf("gizmos.@.example.com @-a/%s-%d", c.name, round)), map[string]any{}
			for _, name := range names {
				set(spec, name)
			}
			before.Object["spec"] = spec
			before.SetLabels(map[string]string{"case": s.expand(c.name)})
			s.must(s.client.Create(t.Context(), before))
			for edit := range 4 {
				after := before.DeepCopy()
				set(after.Object["spec"].(map[string]any), []string{fieldpath.MustParse(c.path)[0][1].Field, names[random.IntN(len(names))]}[edit/3])
				want := allows(c.mode, c.path, before.Object, after.Object)
				err := s.client.Update(t.Context(), after.DeepCopy(), client.DryRunAll)
				if outcomes[want]++; (err == nil) != want || err != nil && !strings.Contains(err.Error(), "does not let you change spec.") {
					t.Errorf("%s %s, from %v to %v: %v", c.mode, c.path, before.Object["spec"], after.Object["spec"], err)
				}
			}
		}
	}
	if outcomes[true] < 50 || outcomes[false] < 50 {
		t.Errorf("the edits are too one-sided to show much: %v", outcomes)
	}
	s.kubectl("", "delete --wait=false customresourcedefinitions gizmos.@.example.com")
	for _, c := range cases {
		s.must(s.tryDelete("fieldlocks.tenure.dev " + c.name))
	}
}
