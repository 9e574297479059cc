// Command reference prints the API reference, from the CRDs that are generated from the types.
package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/operator/catalog"
)

type props = apiextensionsv1.JSONSchemaProps

// described has the place at which each shape was first listed, so that a shared type is listed once.
var described = map[string]string{}

func main() {
	fmt.Print("# API reference\n\n`make generate` writes this page from the types in `api/v1alpha1`. The API version is `tenure.dev/v1alpha1`.\n")
	kinds := slices.Clone(catalog.All())
	// Placement has most of the shared types.
	slices.SortStableFunc(kinds, func(a, b catalog.Kind) int { return rank(a) - rank(b) })
	for _, kind := range kinds {
		scope := "Cluster-scoped"
		if kind.Namespaced {
			scope = "Namespaced"
		}
		fmt.Printf("\n## %s\n\n%s %s; short name `%s`.\n\n| field | type | default | meaning |\n|---|---|---|---|\n",
			kind.Kind, cell(kind.Schema.Description), scope, kind.ShortNames[0])
		for _, part := range []string{"spec", "status"} {
			printFields(kind.Kind, part, kind.Schema.Properties[part])
		}
	}
}

func rank(kind catalog.Kind) int {
	if kind.Kind == "Placement" {
		return 0
	}
	return 1
}

func shapeOf(of props) string {
	encoded, _ := json.Marshal(of.Properties) // A schema came from JSON.
	return string(encoded)
}

func printFields(kind, path string, parent props) {
	described[shapeOf(parent)] = fmt.Sprintf("`%s` of [%s](#%s)", path, kind, strings.ToLower(kind))
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, below := parent.Properties[name], path+"."+name
		inner, typeName := field, cmp.Or(field.Type, "any")
		if field.Items != nil {
			inner, typeName, below = *field.Items.Schema, "list of "+cmp.Or(field.Items.Schema.Type, "any"), below+"[]"
		}
		if len(inner.Enum) > 0 {
			var values []string
			for _, value := range inner.Enum {
				values = append(values, "`"+string(value.Raw)+"`")
			}
			typeName = strings.Join(values, ", ")
		}
		fallback, meaning := "", cell(field.Description)
		if field.Default != nil {
			fallback = "`" + string(field.Default.Raw) + "`"
		} else if slices.Contains(parent.Required, name) {
			fallback = "required"
		}
		first, foreign := described[shapeOf(inner)], name == "conditions" || name == "resources" && field.Items == nil
		if foreign {
			meaning += " It is Kubernetes' own type."
		} else if first != "" {
			meaning += " Its fields are those of " + first + "."
		}
		fmt.Printf("| `%s.%s` | %s | %s | %s |\n", path, name, typeName, fallback, strings.TrimSpace(meaning))
		if len(inner.Properties) > 0 && first == "" && !foreign {
			printFields(kind, below, inner)
		}
	}
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace(strings.Join(strings.Fields(text), " "))
}
