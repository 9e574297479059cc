package fieldpath

import (
	"flag"
	"os"
	"reflect"
	"testing"

	celgo "github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/shape"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func evaluate(t *rapid.T, expression cel.Expr, variables map[string]any) any {
	env, err := celgo.NewEnv(celgo.OptionalTypes(), celgo.Variable("before", celgo.DynType), celgo.Variable("after", celgo.DynType))
	if err != nil {
		t.Fatal(err)
	}
	ast, issues := env.Compile(expression.String())
	if issues.Err() != nil {
		t.Fatal(issues.Err())
	}
	program, err := env.Program(ast)
	if err != nil {
		t.Fatal(err)
	}
	result, _, err := program.Eval(variables)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return result.Value()
}

func TestAnyTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`["'\\\n)|x]*`)).Draw(t, "text")
		if have := evaluate(t, cel.Text(text), nil); have != text {
			t.Fatalf("%q came back as %q", text, have)
		}
	})
}

// After one value is changed, the expression must be false exactly if a frozen path covers it and no free one does.
func TestFreezeAgreesWithThePaths(t *testing.T) {
	root := &shape.Shape{Form: shape.Map, Open: true, Fields: map[string]*shape.Shape{"list": {Form: shape.List, Keys: []string{"id"}}}}
	paths := rapid.SampledFrom(MustParse("a", "map", "map.a", `map["b\"]"]`, "list", "list[*].a", "list[id=1]", "list[id=1].b", "list[id=2].a"))
	leaves := rapid.SampledFrom(MustParse("a", "b", "map.a", `map["b\"]"]`, "list[id=1].a", "list[id=1].b", "list[id=2].a", "list[id=2].b"))
	before := map[string]any{"a": "x", "b": "x", "map": map[string]any{"a": "x", `b"]`: "x"}, "list": []any{
		map[string]any{"id": int64(1), "a": "x", "b": "x"}, map[string]any{"id": int64(2), "a": "x", "b": "x"},
	}}
	rapid.Check(t, func(t *rapid.T) {
		freeze := Freeze{
			Frozen: rapid.SliceOfN(rapid.OneOf(paths, rapid.Just(Path{})), 0, 3).Draw(t, "frozen"),
			Free:   rapid.SliceOfN(paths, 0, 2).Draw(t, "free"),
		}
		leaf, after := leaves.Draw(t, "leaf"), runtime.DeepCopyJSON(before)
		if leaf.Remove(after); rapid.Bool().Draw(t, "change rather than remove") {
			leaf[:len(leaf)-1].First(after).(map[string]any)[leaf[len(leaf)-1].Field] = "y"
		}
		covered := func(paths []Path) bool {
			for _, path := range paths {
				if !reflect.DeepEqual(path.Read(before), path.Read(after)) && (len(path) == 0 || len(path) <= len(leaf)) {
					return true
				}
			}
			return false
		}
		want := covered(freeze.Free) || !covered(freeze.Frozen)
		for _, pair := range [][2]any{{before, after}, {after, before}} {
			if have := evaluate(t, freeze.CEL(root, cel.Code("before"), cel.Code("after")), map[string]any{"before": pair[0], "after": pair[1]}); have != want {
				t.Fatalf("unchanged is %v, want %v, from %v to %v", have, want, pair[0], pair[1])
			}
		}
	})
}
