package expr

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func renderText(text, label string) (any, error) {
	namespace := map[string]any{"name": "shop", "labels": map[string]string{"l": label}, "annotations": map[string]string{}}
	return (&Compiler{Library: NewLibrary()}).Document(text,
		"field").Render(&Evaluation{Variables: map[string]any{"target": map[string]any{"namespace": namespace}}}, nil)
}

func TestStringsRender(t *testing.T) {
	for text, want := range map[string]any{
		`${HOME} $(V) {{ x }} [[ y ]]`:                       `${HOME} $(V) {{ x }} [[ y ]]`,
		`$$[[ 1 ]]`:                                          `$[[ 1 ]]`,
		`$[[ 1 + 2 ]]`:                                       int64(3),
		`n$[[ 1 + 2 ]]-$[[ true ]]-$[[ 0.5 ]]`:               "n3-true-0.5",
		`$[[ [[1]][0]]]`:                                     []any{int64(1)},
		`$[[ "]]" + ']]\'' + r"\" ]]`:                        `]]]]'\`,
		`$[[ {"a": target.namespace.name, "b": 1} ]]`:        map[string]any{"a": "shop", "b": int64(1)},
		`$[[ target.namespace.annotations.?x ]]`:             None{},
		`a-$[[ target.namespace.labels.?x ]]`:                None{},
		`$[[ target.namespace.labels.?l ]]`:                  "v",
		`$[[ "a-b".split("-").join("+").replace("+", "") ]]`: "ab",
	} {
		have, err := renderText(text, "v")
		if diff := cmp.Diff(want, have); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

func TestBadStringsNameThePlaceAndTheCause(t *testing.T) {
	const long = "target.namespace.labels.l"
	for text, cause := range map[string]string{
		`$[[ 1`:                     "never closed",
		`$[[ ]]`:                    "Syntax error",
		`$[[ 1 + "a" ]]`:            "no matching overload",
		`$[[ target.tenant.name ]]`: "no such key: tenant",
		`a $[[ [1] ]]`:              "part of a longer string",
		`$[[ [[1]]` + strings.Repeat(".map(a, a + a)", 40) + ` ]]`: "larger than the limit",
		`$[[ 1.0 / 0.0 ]]`:      "finite",
		`$[[ {1: 2} ]]`:         "keys of a map",
		`$[[ duration("1s") ]]`: "cannot hold",
		`$[[ ` + long + `.replace("x", ` + long + `) ]]`:                            "larger than the limit",
		`$[[ ` + long + `.split("").map(x, ` + long + `) ]]`:                        "larger than the limit",
		`$[[ ` + long + `.split("").join(` + long + `) ]]`:                          "larger than the limit",
		`$[[ ` + long + `.split("").all(a, ` + long + `.split("").all(b, true)) ]]`: "costs more",
	} {
		_, err := renderText(text, strings.Repeat("x", 2000))
		if err == nil || !strings.HasPrefix(err.Error(), "field: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %q", text, err, cause)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"$[[", "]]", "$", "[", "\n", "a: b", `"`, " ", "é"})).Draw(t, "parts"), "")
		if have, err := renderText("$[[ target.namespace.labels.l ]]", text); err != nil || have != text {
			t.Fatalf("the value %q came out as %q, %v", text, have, err)
		}
		if have, err := renderText(strings.ReplaceAll(text, opening, escaped), ""); err != nil || have != text {
			t.Fatalf("escaped, %q came out as %q, %v", text, have, err)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{`a $[[ 1 + 2 ]] $$[[`, `$[[ "]]" + r'\' ]]`, `$[[ target.namespace.labels.?x ]]`, `$[[ [[1]][0]]]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := renderText(text, "v")
		if err != nil && !strings.HasPrefix(err.Error(), "field: ") || !strings.Contains(text, opening) && value != text {
			t.Fatalf("%q gives %v, %v", text, value, err)
		}
	})
}
