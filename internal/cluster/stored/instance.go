package stored

import (
	stdjson "encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Resource reads the name that the other functions take: the plural of one of Tenure's kinds, or a NameOf.
func Resource(name string) schema.GroupVersionResource {
	if qualified, _ := schema.ParseResourceArg(name); qualified != nil {
		return *qualified
	}
	return v1alpha1.GroupVersion.WithResource(name)
}

// NameOf returns PLURAL.VERSION.GROUP.
func NameOf(resource schema.GroupVersionResource) string {
	return resource.Resource + "." + resource.Version + "." + resource.Group
}

// AsTopology gives an object of a Blueprint's own kind the spec of a Topology that names no Blueprint. It keeps its kind.
func AsTopology(data []byte) []byte {
	var kind metav1.TypeMeta
	var parts, variables map[string]stdjson.RawMessage
	if json.Unmarshal(data, &kind) != nil || kind.APIVersion == v1alpha1.GroupVersion.String() || json.Unmarshal(data, &parts) != nil {
		return data
	}
	_ = json.Unmarshal(parts["spec"], &variables) // There may be none.
	spec := map[string]any{"variables": variables}
	for _, name := range v1alpha1.ReservedVariables {
		if value, isSet := variables[name]; isSet {
			spec[name] = value
			delete(variables, name)
		}
	}
	// All of it came from JSON.
	parts["spec"], _ = json.Marshal(spec)
	data, _ = json.Marshal(parts)
	return data
}
