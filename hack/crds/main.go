// Command crds takes some fields out of the generated CRDs, except where they work. All selections are one Go type,
// as are all subjects and all owners' statuses, and controller-gen gives a type one schema.
package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"
)

const (
	spec           = ".spec.versions.schema.openAPIV3Schema.properties.spec.properties"
	topologyStatus = "tenure.dev_topologies.yaml.spec.versions.schema.openAPIV3Schema.properties.status.properties"
)

// homes has the places in which each such field stays.
var homes = map[string][]string{
	"pick": {
		"tenure.dev_placements.yaml" + spec + ".targets.properties.clusters.properties",
		"tenure.dev_bundles.yaml" + spec + ".targets.properties.clusters.properties",
	},
	"roles":             {"tenure.dev_tenants.yaml" + spec + ".owners.items.properties"},
	"outputs":           {topologyStatus, "tenure.dev_blueprints.yaml" + spec},
	"clusterOutputs":    {topologyStatus},
	"blueprintRevision": {topologyStatus},
}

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
	dropStrays(definition, filepath.Base(file))
	if text, err = yaml.Marshal(definition); err != nil {
		return err
	}
	return os.WriteFile(file, append([]byte("---\n"), text...), 0o644)
}

func dropStrays(node any, path string) {
	switch typed := node.(type) {
	case []any:
		for _, item := range typed {
			dropStrays(item, path)
		}
	case map[string]any:
		for key, value := range typed {
			if homes[key] != nil && !slices.Contains(homes[key], path) {
				delete(typed, key)
			}
			dropStrays(value, path+"."+key)
		}
	}
}
