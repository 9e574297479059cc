package chart

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	helm "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

const maxListedViolations = 5

// validate stands in for Helm's own check, which fetches addresses, reads files and quotes values.
func validate(loaded *helm.Chart, values map[string]any, prefix string) error {
	if loaded.Schema != nil {
		file := loaded.ChartFullPath() + "/values.schema.json"
		schema, err := compileSchema(loaded.Schema)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if failure, failed := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); failed {
			found := slices.Compact(slices.Sorted(slices.Values(violations(failure, prefix))))
			return model.Faultf(v1alpha1.ReasonInvalid, "the values do not meet %s: %s", file, strings.Join(found[:min(len(found), maxListedViolations)], "; "))
		}
	}
	for _, dependency := range loaded.Dependencies() {
		own, _ := values[dependency.Name()].(map[string]any)
		if err := validate(dependency, own, prefix+"."+dependency.Name()); err != nil {
			return err
		}
	}
	return nil
}

func compileSchema(text []byte) (*jsonschema.Schema, error) {
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	dropRemote(document)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

// dropRemote lets anything pass where a schema refers to another document.
func dropRemote(schema any) {
	switch schema := schema.(type) {
	case map[string]any:
		if target, refers := schema["$ref"].(string); refers && !strings.HasPrefix(target, "#") {
			delete(schema, "$ref")
		}
		for _, part := range schema {
			dropRemote(part)
		}
	case []any:
		for _, part := range schema {
			dropRemote(part)
		}
	}
}

func violations(failure *jsonschema.ValidationError, prefix string) (found []string) {
	for _, cause := range failure.Causes {
		found = append(found, violations(cause, prefix)...)
	}
	if found != nil {
		return found
	}
	at := strings.Join(append([]string{"values" + prefix}, failure.InstanceLocation...), ".")
	switch failure.ErrorKind.(type) {
	// These quote only the schema, and names.
	case *kind.Required, *kind.AdditionalProperties, *kind.Type, *kind.Enum, *kind.Const:
		return []string{at + ": " + failure.ErrorKind.LocalizedString(message.NewPrinter(language.English))}
	}
	return []string{fmt.Sprintf("%s: it breaks the rule %q", at, strings.Join(failure.ErrorKind.KeywordPath(), "/"))}
}
