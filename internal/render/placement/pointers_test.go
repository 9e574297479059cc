package placement

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestPathsBecomePointers(t *testing.T) {
	var manifest map[string]any
	if err := yaml.Unmarshal([]byte("{spec: {items: [{name: a, port: 80}, {name: b, port: 80}]}}"), &manifest); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/spec/items/-":            "/spec/items/-",
		"spec.items[name=b].image": "/spec/items/1/image",
		"spec.items[*]":            "/spec/items/1 /spec/items/0",
		"spec.items[port=80].name": "/spec/items/1/name /spec/items/0/name",
		`metadata.labels["a/b~c"]`: "/metadata/labels/a~1b~0c",
		"spec.items[name=c].image": "spec.items[name=c].image: no item of the list matches",
	} {
		operations, err := withPointers(v1alpha1.PatchOperation{Path: path}, manifest)
		var have []string
		for _, operation := range operations {
			have = append(have, operation.Path)
		}
		if err != nil {
			have = append(have, err.Error())
		}
		if strings.Join(have, " ") != want {
			t.Errorf("%s: %q, want %q", path, have, want)
		}
	}
}
