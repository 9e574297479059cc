package compare

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var testShape = &shape.Shape{Form: shape.Map, Open: true, Fields: map[string]*shape.Shape{
	"keyed": {Form: shape.List, Keys: []string{"id"}}, "set": {Form: shape.List, Set: true}, "atomic": {Form: shape.Map, Open: true, Atomic: true},
}}

func parse(t *testing.T, text string) (object map[string]any) {
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func ours(t *testing.T, fields string) Managers {
	managers, err := ReadManagers([]metav1.ManagedFieldsEntry{{Manager: "tenure", Operation: "Apply", FieldsV1: metav1.NewFieldsV1("{" + fields + "}")}})
	if err != nil {
		t.Fatal(err)
	}
	return managers
}

func TestProject(t *testing.T) {
	paths := fieldpath.MustParse
	for name, c := range map[string]struct {
		in                              Input
		want, have, ours, result, diffs string
	}{
		"others' fields stay": {want: "m: {a: 1}", have: "m: {a: 2, b: 2}", result: "m: {a: 1, b: 2}", diffs: "m.a"},
		"atomic values go whole": {want: "atomic: {a: 1}, l: [1]", have: "atomic: {a: 1, b: 2}, l: [1, 2]",
			result: "atomic: {a: 1}, l: [1]", diffs: "atomic l"},
		"sets add up": {want: "set: [b]", have: "set: [a]", result: "set: [a, b]", diffs: "set"},
		"items pair by key": {want: "keyed: [{id: 1, a: 1}, {id: 3}]", have: "keyed: [{id: 2}, {id: 1, b: 2}]",
			result: "keyed: [{id: 2}, {id: 1, a: 1, b: 2}, {id: 3}]", diffs: "keyed[id=1].a keyed[id=3]"},
		"order counts": {want: "keyed: [{id: 1}, {id: 2}]", have: "keyed: [{id: 2}, {id: 1}]", result: "keyed: [{id: 1}, {id: 2}]", diffs: "keyed"},
		"dropped fields go": {want: "m: {a: 1}", have: "m: {a: 1, b: 2, c: 3}", ours: `"f:m": {"f:a": {}, "f:b": {}}`,
			result: "m: {a: 1, c: 3}", diffs: "m.b"},
		"authoritative": {in: Input{Authoritative: paths("m"), Ignore: paths("m.c")}, have: "m: {b: 2, c: 3}, o: 1",
			result: "m: {c: 3}, o: 1", diffs: "m.b"},
		"full spares metadata": {in: Input{Full: true, LeftToCluster: paths("ip")}, have: "metadata: {a: 1}, ip: 1, o: 1",
			result: "metadata: {a: 1}, ip: 1", diffs: "o"},
		"unmanaged is trusted": {in: Input{Full: true, TrustUnmanaged: true}, have: "o: 1", result: "o: 1"},
		"ignored":              {in: Input{Ignore: paths("a", "b")}, want: "a: 1, b: 1", have: "a: 2", result: "a: 2"},
	} {
		c.in.Shape, c.in.Want, c.in.Have, c.in.Managers = testShape, parse(t, c.want), parse(t, c.have), ours(t, c.ours)
		result, differences := Project(c.in)
		var paths []string
		for _, difference := range differences {
			paths = append(paths, difference.Path.String())
		}
		if diff := cmp.Diff(parse(t, c.result), result) + cmp.Diff(c.diffs, strings.Join(paths, " ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLeaveIgnoredSendsOnlyWhatWouldBeReset(t *testing.T) {
	body := LeaveIgnored(Input{
		Shape: testShape, Ignore: fieldpath.MustParse("mine", "theirs", "keyed[*].a"), Managers: ours(t, `"f:mine": {}`),
		Want: parse(t, "mine: 1, theirs: 1, keyed: [{id: 1, a: 1}, {id: 2, a: 1}]"), Have: parse(t, "mine: 2, theirs: 2, keyed: [{id: 1, a: 2}]"),
	})
	if diff := cmp.Diff(parse(t, "mine: 2, keyed: [{id: 1}, {id: 2, a: 1}]"), body); diff != "" {
		t.Error(diff)
	}
}

func TestProjectionSettlesAndChangesNoArgument(t *testing.T) {
	leaves := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]any{"x", "y", int64(1), []any{"x"}, map[string]any{"z": "x"}}), 1, 3)
	objects := rapid.Custom(func(t *rapid.T) map[string]any {
		object := map[string]any{"m": leaves.Draw(t, "m"), "atomic": leaves.Draw(t, "atomic")}
		var items []any
		for _, id := range rapid.SliceOfNDistinct(rapid.IntRange(1, 4), 1, 3, rapid.ID).Draw(t, "ids") {
			item := leaves.Draw(t, "item")
			item["id"] = fmt.Sprint(id)
			items = append(items, item)
		}
		object["keyed"] = items
		return object
	})
	rapid.Check(t, func(t *rapid.T) {
		in := Input{Shape: testShape, Want: objects.Draw(t, "want"), Have: objects.Draw(t, "have"), Full: rapid.Bool().Draw(t, "full")}
		want, have := runtime.DeepCopyJSON(in.Want), runtime.DeepCopyJSON(in.Have)
		result, differences := Project(in)
		if !cmp.Equal(want, in.Want) || !cmp.Equal(have, in.Have) {
			t.Fatal("an argument changed")
		}
		if cmp.Equal(result, have) != (len(differences) == 0) || in.Full && !cmp.Equal(result, want) {
			t.Fatalf("result %v with differences %v", result, differences)
		}
		in.Have = result
		if _, left := Project(in); len(left) > 0 {
			t.Fatalf("still differs: %v", left)
		}
	})
}
