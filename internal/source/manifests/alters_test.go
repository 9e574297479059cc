package manifests

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func TestWhatAFileMayAlter(t *testing.T) {
	parse := func(text string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
			t.Fatal(err)
		}
		return object
	}
	const stored = `spec: {ip: given, mode: a, ports: [{port: 80, name: web, protocol: TCP}]}, status: {ready: true}`
	for applier, metadata := range map[string]string{
		"client": `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"mode": "a", "ports": [{"port": 80, "name": "web"}]}}'}`,
		"server": `managedFields: [{manager: helm, fieldsV1: {"f:spec": {"f:mode": {}, "f:ports": {'k:{"port":80}': {.: {}, "f:port": {}, "f:name": {}}}}}}]`,
	} {
		for file, want := range map[string]bool{
			`spec: {mode: a, ports: [{port: 80, name: web}]}`:                             false,
			`spec: {mode: b, ports: [{port: 80, name: web}]}`:                             true,
			`spec: {ports: [{port: 80, name: web}]}`:                                      true,
			`spec: {mode: a, ports: [{port: 80}]}`:                                        true,
			`spec: {mode: a, ports: []}`:                                                  true,
			`spec: {mode: a, ports: [{port: 80, name: web}]}, metadata: {labels: {a: b}}`: true,
		} {
			if got := MayAlter(parse("{metadata: {"+metadata+"}, "+stored+"}"), parse("{"+file+"}")); got != want {
				t.Errorf("%s, applied on the %s: got %t", file, applier, got)
			}
		}
	}
}
