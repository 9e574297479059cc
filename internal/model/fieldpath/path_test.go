package fieldpath

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/internal/model/shape"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Path{
		`spec.replicas`:             Fields("spec", "replicas"),
		`metadata.labels["a.b/c"]`:  Fields("metadata", "labels", "a.b/c"),
		`["a\"b"].c`:                Fields(`a"b`, "c"),
		`ports[*].port`:             {{Field: "ports"}, {InList: true}, {Field: "port"}},
		`ports[port=80,name="a,]"]`: {{Field: "ports"}, {InList: true, Keys: []Key{{"port", "80"}, {"name", "a,]"}}}},
	} {
		have, err := Parse(text)
		if diff := cmp.Diff(want, have); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
	for _, text := range []string{"", ".a", "a.", "a..b", "a[0]", "a[", "a[x=]", `a["b]`, `a["\q"]`, "a b", "[*]"} {
		if path, err := Parse(text); err == nil || !strings.Contains(err.Error(), "at character") {
			t.Errorf("%q parsed as %v, with the error %v", text, path, err)
		}
	}
}

func TestAnyPathSurvivesPrinting(t *testing.T) {
	key := rapid.Custom(func(t *rapid.T) Key {
		return Key{rapid.StringMatching(`[a-z]{1,3}`).Draw(t, "name"), rapid.String().Draw(t, "value")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var path Path
		for _, field := range rapid.SliceOfN(rapid.String(), 1, 4).Draw(t, "fields") {
			path = path.Then(Step{Field: field})
			if rapid.Bool().Draw(t, "list") {
				path = path.Then(Step{InList: true, Keys: append([]Key(nil), rapid.SliceOfN(key, 0, 2).Draw(t, "keys")...)})
			}
		}
		parsed, err := Parse(path.String())
		if diff := cmp.Diff(path, parsed); err != nil || diff != "" {
			t.Fatalf("%s: %v %s", path, err, diff)
		}
	})
}

func TestReadAndRemove(t *testing.T) {
	ports := func(items ...any) map[string]any { return map[string]any{"ports": items} }
	http, https := map[string]any{"port": int64(80), "name": "http"}, map[string]any{"port": int64(443)}
	for _, c := range []struct {
		path string
		read []any
		left map[string]any
	}{
		{"ports[*].port", []any{int64(80), int64(443)}, ports(map[string]any{"name": "http"}, map[string]any{})},
		{"ports[port=443]", []any{https}, ports(http)},
		{"ports.port", nil, ports(http, https)},
		{"absent[*].x", nil, ports(http, https)},
	} {
		object := ports(map[string]any{"port": int64(80), "name": "http"}, map[string]any{"port": int64(443)})
		path := MustParse(c.path)[0]
		if diff := cmp.Diff(c.read, path.Read(object)) + cmp.Diff(c.left, path.Remove(object)); diff != "" {
			t.Errorf("%s: %s", c.path, diff)
		}
	}
}

func TestCheck(t *testing.T) {
	item := &shape.Shape{Form: shape.Map, Fields: map[string]*shape.Shape{"name": {}}}
	root := &shape.Shape{Form: shape.Map, Fields: map[string]*shape.Shape{"replicas": {}, "items": {Form: shape.List, Elements: item}, "free": nil}}
	for text, want := range map[string]string{
		"items[name=a].name": "",
		"free.any[*].thing":  "",
		"replcas":            `replcas: the object has no field "replcas"; did you mean "replicas"?`,
		"items.name":         "items.name: items is a list: follow it with [*] or [key=value]",
		"replicas[*]":        "replicas[*]: replicas is not a list",
		"items[nam=a]":       `items[nam=a]: items has no field "nam"; did you mean "name"?`,
	} {
		have := ""
		if misfit := MustParse(text)[0].Check(root); misfit != nil {
			have = misfit.Error()
		}
		if have != want {
			t.Errorf("%s: %q, want %q", text, have, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"spec.replicas", `a["b.c"][*].d`, `a[x=1,y="]"]`, `a["\u00`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if again, err := Parse(path.String()); err != nil || !cmp.Equal(path, again) {
			t.Fatalf("%q prints as %q, which reads as %v, %v", text, path, again, err)
		}
	})
}
