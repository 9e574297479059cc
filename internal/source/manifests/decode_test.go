package manifests

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
	textunicode "golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/util/json"
)

const clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  pem: |\n    -----BEGIN X-----\n    ---\n    é $[[ x ]]\n"

func decode(text string) ([]Document, []string, error) {
	var notices []string
	documents, err := (&Reader{Notice: func(text string) { notices = append(notices, text) }}).Decode("f.yaml", strings.NewReader(text))
	return documents, notices, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const asJSON = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"metadata\": {\"name\": \"a\"}, \"data\": " +
		"{\"pem\": \"-----BEGIN X-----\\n---\\n\\u00e9 $[[ x ]]\\n\"}}"
	wide, err := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	var want map[string]any
	if err := json.Unmarshal([]byte(asJSON), &want); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "UTF-16": wide,
		"empty documents": "# note\n---\n---\n# more\n--- # here\n" + clean + "...\n---\n", "JSON": asJSON, "JSON with a BOM": "\ufeff" + asJSON,
		"a List": `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`, "flow style": "# x\n" + asJSON,
		"a Latin-1 comment": "# caf\xe9\n" + clean, "a BOM on a later document": "# first\n---\n\ufeff" + clean,
		"a comment against ---": "# first\n---# second\n" + clean,
		"two merge keys":        strings.Replace(clean, "apiVersion: v1\nkind: ConfigMap\n", "<<: {apiVersion: v1}\n<<: {kind: ConfigMap}\n", 1),
		"a typed list": `{"apiVersion": "v1", "kind": "ConfigMapList", "items": [` + strings.Replace(asJSON,
			`"apiVersion": "v1", "kind": "ConfigMap", `, "", 1) + `]}`,
		"no annotations": strings.Replace(clean, "  name: a\n", "  name: a\n  annotations:\n", 1),
		"kubectl get": strings.Replace(clean, "  name: a\n",
			"  name: a\n  uid: u\n  resourceVersion: \"7\"\n  creationTimestamp: 2026-01-01T00:00:00Z\n  labels: {tenure.dev/owner: x}\n", 1) + "status: {}\n",
	} {
		documents, notices, err := decode(text)
		if err != nil || len(documents) != 1 || len(notices) > 0 {
			t.Errorf("%s: %d documents, %v, %v", name, len(documents), notices, err)
		} else if diff := gocmp.Diff(want, documents[0].Object); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestJSONLinesAndALabelWithNoValue(t *testing.T) {
	const line = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a", "labels": {"empty": null}}}` + "\n"
	documents, _, err := decode(line + line)
	if err != nil || len(documents) != 2 || !maps.Equal(documents[1].GetLabels(), map[string]string{"empty": ""}) {
		t.Errorf("%v, %v", documents, err)
	}
}

func TestLatin1InAValueIsPointedOut(t *testing.T) {
	if _, notices, err := decode(strings.Replace(clean, "é", "\xe9", 1)); err != nil || len(notices) != 1 || !strings.Contains(notices[0], "UTF-8") {
		t.Errorf("%q, %v", notices, err)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	labelled := func(value string) string {
		return strings.Replace(clean, "  name: a\n", "  name: a\n  labels: {on-call: "+value+"}\n", 1)
	}
	for text, want := range map[string]string{
		clean + "---\na: 1\nb: c: d\n":                 "f.yaml: not valid YAML: line 12",
		clean + "kind: Secret\n":                       `line 10: mapping key "kind" already defined at line 2`,
		labelled("yes"):                                "f.yaml:1: ConfigMap a: metadata.labels.on-call must be text",
		clean + "---\n" + labelled("1"):                "f.yaml:11: ConfigMap a",
		"apiVersion: v1\nknid: X\nmetadata: {name: a}": "needs apiVersion, kind and metadata.name",
		clean + "\ufeff---\n" + clean:                  "not valid YAML",
		"password: *hunter2":                           "unknown (hidden)",
		`{"kind": "A", "kind": "B"}`:                   `duplicate field "kind"`,
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 70) + "]": "limit of 64 MiB",
	} {
		if _, _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsNoManifestIsSkippedWithANotice(t *testing.T) {
	var notices []string
	documents, err := (&Reader{Notice: func(text string) { notices = append(notices, text) }}).Tree(fstest.MapFS{
		"README.md": {Data: []byte("# a: b: c")}, "values.yaml": {Data: []byte("replicas: 1")},
		"x/A.YML": {Data: []byte(clean)}, "y.yaml": {Data: []byte(clean)},
		"kustomization.yaml": {Data: []byte("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization")}, ".git/z.yaml": {Data: []byte(clean)},
	}, ".", "dir")
	if err != nil || len(documents) != 2 || len(notices) != 3 {
		t.Fatalf("%d documents, %q, %v", len(documents), notices, err)
	}
	if err := Distinct(documents); err == nil || !strings.Contains(err.Error(), "in dir/x/A.YML:1 and in dir/y.yaml:1") {
		t.Errorf("two definitions give %v", err)
	}
}
