package placement

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
)

// oneKind is a cluster on which every kind has the same shape, with each form of list and map.
type oneKind struct{ model.Cluster }

var fuzzShape = &shape.Shape{Form: shape.Map, Open: true, Fields: map[string]*shape.Shape{
	"keyed": {Form: shape.List, Keys: []string{"name"}}, "pair": {Form: shape.List, Keys: []string{"a", "b"}},
	"set": {Form: shape.List, Set: true}, "atomic": {Form: shape.Map, Open: true, Atomic: true},
}}

func (oneKind) Target() model.Target { return model.Target{Name: "hub"} }
func (oneKind) Spend(int) error      { return nil }
func (oneKind) Kind(name schema.GroupVersionKind) (*shape.Kind, *model.Fault) {
	return &shape.Kind{GroupVersionKind: name, Shape: fuzzShape}, nil
}

func renderManifest(text []byte) *model.Object {
	var manifest v1alpha1.Manifest
	if manifest.UnmarshalJSON(text) != nil {
		return nil
	}
	objects := Compile(Input{Content: v1alpha1.Content{Objects: []v1alpha1.Manifest{manifest}}}).For(oneKind{}).Once()
	if len(objects) != 1 || objects[0].Fault != nil {
		return nil
	}
	return &objects[0]
}

// FuzzManifest renders a manifest and compares it with another as the live object. One write must leave nothing to write.
func FuzzManifest(f *testing.F) {
	const head = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, `
	seeds := []string{
		head + `"stringData": {"k": "$[[ target.cluster.name ]]"}, "data": {"j": "eA=="}}`,
		head + `"keyed": [{"name": "a", "v": 1}, {"name": "b", "v": null}], "set": ["x", "y"]}`,
		head + `"pair": [{"a": 1, "b": "x"}], "atomic": {"k": [1.5, true]}, "gone": "$[[ optional.none() ]]"}`,
		head + `"keyed": [null, {}], "set": [null], "atomic": null, "m": {"n": {}}}`,
		`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "uid": "u", "labels": {"a": "b"}}, "spec": ` +
			`{"clusterIP": "10.0.0.1", "ports": [{"nodePort": 1}]}}`,
	}
	for i, seed := range seeds {
		f.Add([]byte(seed), []byte(seeds[(i+1)%len(seeds)]), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, text, liveText []byte, full bool) {
		wanted, live := renderManifest(text), renderManifest(liveText)
		if wanted == nil {
			return
		}
		input := compare.Input{Shape: fuzzShape, Want: wanted.Manifest.Content, Have: map[string]any{}, Authoritative: wanted.Policy.Authoritative, Full: full}
		if live != nil {
			input.Have = live.Manifest.Content
		}
		compare.Leaves(fuzzShape, input.Want)
		input.Have, _ = compare.Project(input)
		if _, left := compare.Project(input); slices.ContainsFunc(left, func(d compare.Difference) bool { return d.Cause != compare.Added }) {
			t.Fatalf("after a write, %v still differs from %v: %+v", input.Have, input.Want, left)
		}
	})
}
