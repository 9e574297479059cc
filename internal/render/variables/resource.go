package variables

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Admit does to a whole custom resource what an API server would: it fills in defaults, and checks it
// and, if there is an old version, the change.
func Admit(ctx context.Context, written *apiextensionsv1.JSONSchemaProps, object, old map[string]any) error {
	props, structure, err := convert(written)
	if err != nil {
		return err
	}
	s := &Schema{structure: structure, rules: cel.NewValidator(structure, true, celconfig.PerCallLimit)}
	if s.values, _, err = validation.NewSchemaValidator(props); err != nil {
		return err
	}
	// A misspelt field comes first, since it is also the cause of "required".
	if unknown := pruning.PruneWithOptions(object, structure, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return fmt.Errorf("unknown field %s", strings.Join(unknown, ", "))
	}
	faults := s.fill(nil, object)
	if len(faults) == 0 && s.rules != nil {
		var before any
		if old != nil {
			before = old
		}
		faults, _ = s.rules.Validate(ctx, nil, structure, object, before, celconfig.RuntimeCELCostBudget)
	}
	if len(faults) > 0 {
		return errors.New(describe(faults))
	}
	return nil
}
