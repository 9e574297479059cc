// Command crds takes pick out of the generated CRDs, except where it works. All selections are one Go type,
// and controller-gen gives a type one schema.
package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

var picking = []string{"tenure.dev_placements.yaml", "tenure.dev_bundles.yaml"}

func main() {
	for _, file := range os.Args[1:] {
		if err := rewrite(file); err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}

func rewrite(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var definition map[string]any
	if err := yaml.Unmarshal(text, &definition); err != nil {
		return err
	}
	dropPicks(definition, "", slices.Contains(picking, filepath.Base(file)))
	if text, err = yaml.Marshal(definition); err != nil {
		return err
	}
	return os.WriteFile(file, append([]byte("---\n"), text...), 0o644)
}

func dropPicks(node any, path string, picks bool) {
	const targets = ".spec.versions.schema.openAPIV3Schema.properties.spec.properties.targets.properties.clusters.properties"
	switch typed := node.(type) {
	case []any:
		for _, item := range typed {
			dropPicks(item, path, picks)
		}
	case map[string]any:
		if !picks || path != targets {
			delete(typed, "pick")
		}
		for key, value := range typed {
			dropPicks(value, path+"."+key, picks)
		}
	}
}
