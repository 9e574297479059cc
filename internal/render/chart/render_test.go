package chart

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

func request(template string, more ...string) Request {
	files := harness.Chart{"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/t.yaml": template}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return Request{Archive: files.Archive(), Release: "r", Namespace: "n",
		Capabilities: Capabilities{Version: "v1.34.3-eks-1", Minor: "1.34", APIs: []string{"v1"}}}
}

func nothing(_, _, _, _ string) (map[string]any, error) { return nil, nil }

func named(name, rest string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n" + rest + "\n"
}

func describe(result *Result) string {
	var parts []string
	for _, object := range result.Objects {
		parts = append(parts, object.Namespace+"/"+object.Name+map[bool]string{true: " kept"}[object.IsKept])
	}
	for _, hook := range result.Hooks {
		parts = append(parts, fmt.Sprint(hook.Name, hook.Events, hook.Deleted))
	}
	return strings.Join(append(parts, result.Absent...), ", ")
}

func TestRender(t *testing.T) {
	hook := func(name, annotations string) string { return named(name, "  annotations: {"+annotations+"}") }
	for want, given := range map[string]Request{
		"":                     request("# nothing\n---\n---\n", "templates/NOTES.txt", "a: b: c"),
		"n/a, other/b":         request(named("a", "") + named("b", "  namespace: other")),
		"n/twice":              request(named("twice", "data: {k: a, k: b}")),
		"n/item":               request("{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]}"),
		"n/crd kept, n/a kept": request(hook("a", "helm.sh/resource-policy: keep"), "crds/c.yaml", named("crd", "")),
		"n/34":                 request(named(`"{{ .Capabilities.KubeVersion.Minor }}"`, "")),
		"n/x":                  request(named(`x{{ getHostByName "localhost" }}`, "")),
		"a.io/v1/Thing":        request(`{{ if .Capabilities.APIVersions.Has "a.io/v1/Thing" }}` + named("a", "") + "{{ end }}"),
		"n/loose":              request(named("loose", ""), "values.schema.json", `{"properties": {"a": {"$ref": "https://example.com/a.json"}}}`),
		"n/sub": request("", "charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}", "charts/sub/templates/t.yaml",
			named("sub", "")),
		"z[pre-install] [hook-failed], a[pre-install post-delete] [before-hook-creation]": request(hook("a", "helm.sh/hook: 'pre-install, post-delete'") +
			hook("z", "helm.sh/hook: pre-install, helm.sh/hook-weight: '-1', helm.sh/hook-delete-policy: hook-failed") + hook("t", "helm.sh/hook: test")),
	} {
		if result, fault := Render(given, nothing); fault != nil {
			t.Errorf("%q: %v", want, fault)
		} else if have := describe(result); have != want {
			t.Errorf("%q, want %q", have, want)
		}
	}
}

func TestFaultsNameTheFileAndNoValue(t *testing.T) {
	secret := func(_, _, _, _ string) (map[string]any, error) {
		return map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"k": "aHVudGVyMw=="}}, nil
	}
	for template, want := range map[string]string{
		"\n{{ fail .Values.word }}":                                "app/templates/t.yaml:2",
		"{{ fail (.Values.word | b64enc) }}":                       "app/templates/t.yaml:1",
		`{{ fail (lookup "v1" "Secret" "a" "b").data.k }}`:         "app/templates/t.yaml:1",
		"{{ .Values.word.deeper }}":                                "app/templates/t.yaml:1",
		"{{ range .Values.word }}{{ end }}":                        "app/templates/t.yaml:1",
		"{{ .Values.word }}":                                       "app/templates/t.yaml",
		"{kind: ConfigMap, metadata: {name: {{ .Values.word }} }}": "app/templates/t.yaml",
	} {
		given := request(template)
		given.Values = map[string]any{"word": "hunter2", "folder": "templates"}
		if _, fault := Render(given, secret); fault == nil || !strings.Contains(fault.Message, want) ||
			strings.Contains(fault.Message, "hunter") || strings.Contains(fault.Message, "aHVudGVy") {
			t.Errorf("%q: %v", template, fault)
		}
	}
}

// Whatever mix of settings and generated values a chart has, a later render keeps the one sort and changes the other.
func TestGeneratedValuesAreKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	generators := []string{"randAlphaNum 12", "uuidv4", "now | unixEpoch", "randAscii 9 | b64enc", "randAlpha 30 | sha256sum"}
	for range 20 {
		var fields, lines []string
		for i := range 4 {
			value := "{{ " + []string{".Values.setting", generators[random.IntN(len(generators))]}[random.IntN(2)] + " }}"
			fields, lines = append(fields, fmt.Sprintf("  k%d: \"%s\"", i, value)), append(lines, fmt.Sprintf("    s%d = %s", i, value))
		}
		body := strings.Join(fields, "\n") + "\n  file: |\n" + strings.Join(lines, "\n")
		given := request(named("c", "data:\n"+body) + "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n" + body)
		given.Values = map[string]any{"setting": "<first>"}
		first, fault := Render(given, nothing)
		if fault != nil {
			t.Fatal(fault)
		}
		given.Values, given.KeepsGenerated, given.Earlier = map[string]any{"setting": "<second>"}, true, first.Objects
		second, fault := Render(given, nothing)
		if fault != nil {
			t.Fatal(fault)
		}
		for i, object := range first.Objects {
			if have, want := second.Objects[i].Content.Value(), strings.ReplaceAll(object.Content.Value(), "first", "second"); have != want {
				t.Fatalf("%s, want %s", have, want)
			}
		}
	}
}

func TestGeneratedValuesComeFromLiveObjects(t *testing.T) {
	given := request(`{{ $ca := genCA "a" 1 }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: {{ randAlpha 9 }}, fixed: new}, data: {crt: {{ b64enc $ca.Cert }} }}`)
	given.KeepsGenerated = true
	result, fault := Render(given, func(_, _, _, _ string) (map[string]any, error) {
		return map[string]any{"data": map[string]any{"password": "b2xk", "fixed": "b2xk", "crt": "b2xk"}}, nil
	})
	if fault != nil || !strings.Contains(result.Objects[0].Content.Value(), `"data":{"crt":"b2xk"}`) ||
		!strings.Contains(result.Objects[0].Content.Value(), `"stringData":{"fixed":"new","password":"old"}`) {
		t.Errorf("%v, %v", result, fault)
	}
}

// Users' hubs hold results in this form. Add to the text; never change it.
const storedResult = `{"objects":[{"file":"a/crds/c.yaml","apiVersion":"v1","kind":"ConfigMap","namespace":"n","name":"c",` +
	`"early":true,"kept":true,"content":{"a":1}}],` +
	`"hooks":[{"file":"a/templates/h.yaml","apiVersion":"batch/v1","kind":"Job","namespace":"n","name":"h",` +
	`"content":{},"events":["pre-install"],"deleted":["hook-failed"]}],` +
	`"kubernetes":"1.34","absent":["a.io/v1"],"hidden":["word"]}`

func TestStoredResultStillOpens(t *testing.T) {
	var result Result
	if err := json.Unmarshal([]byte(storedResult), &result); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(result); err != nil || string(again) != storedResult {
		t.Errorf("it was read as %s, %v", again, err)
	}
	fits := []bool{result.Fits(Capabilities{Minor: "1.34"}), result.Fits(Capabilities{Minor: "1.35"}),
		result.Fits(Capabilities{Minor: "1.34", APIs: []string{"a.io/v1"}})}
	if !reflect.DeepEqual(fits, []bool{true, false, false}) {
		t.Errorf("it fits %v", fits)
	}
}

func TestTheSameRevisionBringsNoNewNames(t *testing.T) {
	given := request(named("steady", "") + named("run-{{ randAlpha 9 | lower }}", ""))
	given.KeepsGenerated, given.IsSameRevision = true, true
	if result, fault := Render(given, nothing); fault != nil || describe(result) != "n/steady" {
		t.Errorf("%v, %v", result, fault)
	}
}

func TestValuesAreHiddenInEachForm(t *testing.T) {
	const value = "p&ss\"<word>\n"
	inJSON, _ := json.Marshal([]string{"--login=" + value})
	for _, text := range []string{value, fmt.Sprintf("%q", value), string(inJSON), base64.StdEncoding.EncodeToString([]byte(value))} {
		if !Texts([]any{value}).Occur(text) || !SecretTexts(map[string]any{"db": map[string]any{"adminPassword": value}}).Occur(text) {
			t.Errorf("%s is shown", text)
		}
	}
}

func TestCertificatesAreKeptOnlyTogether(t *testing.T) {
	given := request(`{{ $ca := genCA "a" 1 }}
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {password: {{ randAlpha 9 | b64enc }}, key: {{ b64enc $ca.Key }} }}
` + named("trust", "data: {ca: {{ b64enc $ca.Cert }} }"))
	first, fault := Render(given, nothing)
	if fault != nil {
		t.Fatal(fault)
	}
	data := func(result *Result) (secret struct {
		Data struct{ Password, Key string }
	}) {
		if err := json.Unmarshal([]byte(result.Objects[0].Content.Value()), &secret); err != nil {
			t.Fatal(err)
		}
		return secret
	}
	for count, keepsKey := range map[int]bool{1: false, 2: true} {
		given.KeepsGenerated, given.Earlier = true, first.Objects[:count]
		second, fault := Render(given, nothing)
		if fault != nil || data(second).Data.Password != data(first).Data.Password || (data(second).Data.Key == data(first).Data.Key) != keepsKey {
			t.Errorf("with %d earlier objects, the wrong values are kept (%v)", count, fault)
		}
	}
}
