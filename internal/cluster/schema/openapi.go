package schema

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/model/shape"
)

// ErrUnpublished lasts a moment after a CRD is established.
var ErrUnpublished = errors.New("the server has not published its schema")

// definition is the little of an OpenAPI schema that a Shape needs. Leaving out the rest keeps
// the two megabytes of the core group's document out of memory.
type definition struct {
	Type        string                 `json:"type"`
	Ref         string                 `json:"$ref"`
	AllOf       []*definition          `json:"allOf"`
	Properties  map[string]*definition `json:"properties"`
	Additional  *additional            `json:"additionalProperties"`
	Items       *definition            `json:"items"`
	Default     any                    `json:"default"`
	Nullable    bool                   `json:"nullable"`
	KeepUnknown bool                   `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded    bool                   `json:"x-kubernetes-embedded-resource"`
	MapType     string                 `json:"x-kubernetes-map-type"`
	ListType    string                 `json:"x-kubernetes-list-type"`
	ListKeys    []string               `json:"x-kubernetes-list-map-keys"`
	Strategy    string                 `json:"x-kubernetes-patch-strategy"`
	MergeKey    string                 `json:"x-kubernetes-patch-merge-key"`
	Names       []kindName             `json:"x-kubernetes-group-version-kind"`
}

type kindName struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Kind    string `json:"kind"`
}

// additional is a schema or a boolean.
type additional struct{ values *definition }

func (a *additional) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &a.values)
}

// fromOpenAPI finds a kind in the OpenAPI v3 document of its group and version.
func fromOpenAPI(document []byte, kind schema.GroupVersionKind) (*shape.Shape, error) {
	var parsed struct {
		Components struct {
			Schemas map[string]*definition `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(document, &parsed); err != nil {
		return nil, err
	}
	converter := converter{definitions: parsed.Components.Schemas, done: map[*definition]*shape.Shape{}}
	for _, candidate := range converter.definitions {
		if slices.Contains(candidate.Names, kindName(kind)) {
			return withMetadata(converter.convert(candidate)), nil
		}
	}
	return nil, fmt.Errorf("%s: %w", kind.Kind, ErrUnpublished)
}

// withMetadata completes a custom kind that publishes no fields.
func withMetadata(root *shape.Shape) *shape.Shape {
	if root == nil {
		root = &shape.Shape{Form: shape.Map, Open: true, Fields: map[string]*shape.Shape{}}
	}
	if root.Fields["metadata"] == nil {
		root.Fields["metadata"] = &shape.Shape{Form: shape.Map, Open: true, Fields: map[string]*shape.Shape{"finalizers": {Form: shape.List, Set: true}}}
	}
	return root
}

type converter struct {
	definitions map[string]*definition
	done        map[*definition]*shape.Shape
}

func (c converter) convert(from *definition) *shape.Shape {
	switch {
	case from == nil:
		return nil
	case from.Ref != "":
		return c.convert(c.definitions[path.Base(from.Ref)])
	case from.Type == "" && len(from.AllOf) == 1:
		return refine(c.convert(from.AllOf[0]), from)
	case from.Type == "" && from.KeepUnknown:
		return nil
	case c.done[from] != nil:
		return c.done[from]
	}
	result := &shape.Shape{Default: from.Default, Nullable: from.Nullable}
	c.done[from] = result
	switch from.Type {
	case "object":
		result.Form, result.Atomic = shape.Map, from.MapType == "atomic"
		result.Open = from.KeepUnknown || from.Embedded || len(from.Properties) == 0
		result.Fields = make(map[string]*shape.Shape, len(from.Properties))
		for name, property := range from.Properties {
			result.Fields[name] = c.convert(property)
		}
		if from.Additional != nil {
			result.Open, result.Elements = true, c.convert(from.Additional.values)
		}
	case "array":
		result.Form, result.Elements = shape.List, c.convert(from.Items)
		result.Keys, result.Set = listMerging(from)
	}
	return result
}

// refine applies what a property says about the shared type that it refers to.
func refine(shared *shape.Shape, property *definition) *shape.Shape {
	if shared == nil || property.MapType == "" {
		return shared
	}
	refined := *shared
	refined.Atomic = property.MapType == "atomic"
	return &refined
}

func listMerging(list *definition) (keys []string, set bool) {
	byStrategy := "atomic"
	if strings.Contains(list.Strategy, "merge") {
		byStrategy = "set"
		if list.MergeKey != "" {
			byStrategy, keys = "map", []string{list.MergeKey}
		}
	}
	switch cmp.Or(list.ListType, byStrategy) {
	case "map":
		if len(list.ListKeys) > 0 {
			keys = list.ListKeys
		}
		return slices.Sorted(slices.Values(keys)), false
	case "set":
		return nil, true
	}
	return nil, false
}
