package variables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	strictjson "sigs.k8s.io/json"
)

// Limits on one Topology's variables. Validation takes time in the square of the number of errors.
const (
	MaxBytes  = 256 << 10
	MaxValues = 5000
)

var root = field.NewPath("variables")

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

// Compile checks a schema. Nil is one with no variables.
func Compile(raw *apiextensionsv1.JSON) (*Schema, error) {
	written := apiextensionsv1.JSONSchemaProps{Type: "object"}
	if raw != nil {
		unknown, err := strictjson.UnmarshalStrict(raw.Raw, &written)
		if err := errors.Join(append(unknown, err)...); err != nil {
			return nil, fmt.Errorf("variables: %w", err)
		}
	}
	props, structure, err := convert(&written)
	if err != nil {
		return nil, fmt.Errorf("variables: %w", err)
	}
	// At the root of a resource, names such as kind and metadata have rules of their own; here they have none.
	wrapped := &schema.Structural{Generic: schema.Generic{Type: "object"}, Properties: map[string]schema.Structural{"variables": *structure}}
	if structure.Type != "object" {
		return nil, errors.New("variables: its type must be object")
	}
	if faults := schema.ValidateStructural(nil, wrapped); len(faults) > 0 {
		return nil, fmt.Errorf("variables must be a structural schema: %w", faults.ToAggregate())
	}
	if err := checkRules(structure, root); err != nil {
		return nil, err
	}
	faults, err := defaulting.ValidateDefaults(context.Background(), root, structure, false, true)
	if err := errors.Join(err, faults.ToAggregate()); err != nil {
		return nil, err
	}
	s := &Schema{structure: structure, rules: cel.NewValidator(structure, false, celconfig.PerCallLimit)}
	s.values, _, err = validation.NewSchemaValidator(props)
	return s, err
}

func convert(written *apiextensionsv1.JSONSchemaProps) (*apiextensions.JSONSchemaProps, *schema.Structural, error) {
	props := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, props, nil); err != nil {
		return nil, nil, err
	}
	structure, err := schema.NewStructural(props)
	return props, structure, err
}

// fill sets defaults, and makes every check but those in CEL.
func (s *Schema) fill(at *field.Path, values map[string]any) field.ErrorList {
	defaulting.PruneNonNullableNullsWithoutDefaults(values, s.structure)
	defaulting.Default(values, s.structure)
	return append(validation.ValidateCustomResource(at, values, s.values), listtype.ValidateListSetsAndMaps(at, s.structure, values)...)
}

func checkRules(at *schema.Structural, path *field.Path) error {
	if at == nil {
		return nil
	}
	results, err := cel.Compile(at, model.SchemaDeclType(at, false), celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.StoredExpressionsEnvLoader())
	for i, result := range results {
		if broken := cmp.Or(result.Error, result.MessageExpressionError); broken != nil {
			err = fmt.Errorf("x-kubernetes-validations[%d]: %w", i, broken)
		} else if result.UsesOldSelf {
			err = fmt.Errorf("x-kubernetes-validations[%d]: variables have no oldSelf; put a FieldLock on Topology instead", i)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(at.Properties)) {
		err = cmp.Or(err, checkRules(new(at.Properties[name]), path.Child(name)))
	}
	if at.AdditionalProperties != nil {
		err = cmp.Or(err, checkRules(at.AdditionalProperties.Structural, path.Key("*")))
	}
	return cmp.Or(err, checkRules(at.Items, path.Key("*")))
}

// Resolve returns the variables with their defaults. An error names paths, and no value that a rule's own message does not.
func (s *Schema) Resolve(ctx context.Context, raw *apiextensionsv1.JSON) (map[string]any, error) {
	values, err := decode(raw)
	if err != nil {
		return nil, err
	}
	return values, s.check(ctx, values)
}

// ResolveKnown is Resolve for variables that a server has admitted, perhaps under a later schema.
func (s *Schema) ResolveKnown(ctx context.Context, raw *apiextensionsv1.JSON) (map[string]any, error) {
	values, err := decode(raw)
	if err != nil {
		return nil, err
	}
	pruning.Prune(values, s.structure, false)
	return values, s.check(ctx, values)
}

// Succeeds returns nil if variables that are stored under an earlier schema fit this one, and lose nothing but defaults.
// With isPaced, they must also read the same under the earlier one: a server fills in a new default everywhere at once.
func (s *Schema) Succeeds(ctx context.Context, earlier *Schema, raw *apiextensionsv1.JSON, isPaced bool) error {
	values, err := decode(raw)
	if err != nil {
		return err
	}
	defaulting.Default(values, earlier.structure)
	kept := runtime.DeepCopyJSON(values)
	dropped := pruning.PruneWithOptions(kept, s.structure, false, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	restored := runtime.DeepCopyJSON(kept)
	if defaulting.Default(restored, earlier.structure); !reflect.DeepEqual(restored, values) {
		dropped = slices.DeleteFunc(dropped, func(name string) bool { return values[name] != nil && reflect.DeepEqual(values[name], restored[name]) })
		return fmt.Errorf("it would lose %s", strings.Join(dropped, ", "))
	}
	if err := s.check(ctx, kept); err != nil || !isPaced {
		return err
	}
	pruning.Prune(kept, earlier.structure, false)
	if defaulting.Default(kept, earlier.structure); !reflect.DeepEqual(kept, values) {
		return errors.New("a new default for a variable that it leaves unset would reach it at once, ahead of the rollout; use orValue() in the templates")
	}
	return nil
}

func decode(raw *apiextensionsv1.JSON) (map[string]any, error) {
	values := map[string]any{}
	if raw != nil {
		if len(raw.Raw) > MaxBytes {
			return nil, fmt.Errorf("variables: larger than the limit of %d KiB", MaxBytes>>10)
		}
		if json.Unmarshal(raw.Raw, &values) != nil {
			return nil, errors.New("variables: must be a map")
		}
	}
	if count(values) > MaxValues {
		return nil, fmt.Errorf("variables: more than the limit of %d values", MaxValues)
	}
	return values, nil
}

func (s *Schema) check(ctx context.Context, values map[string]any) error {
	faults := s.fill(root, values)
	if len(faults) == 0 {
		for _, unknown := range pruning.PruneWithOptions(values, s.structure, false, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
			faults = append(faults, field.Forbidden(root.Child(unknown), "the Blueprint has no such variable"))
		}
	}
	if len(faults) == 0 && s.rules != nil {
		faults, _ = s.rules.Validate(ctx, root, s.structure, values, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(describe(faults))
}

func count(value any) int {
	total := 1
	switch container := value.(type) {
	case map[string]any:
		for _, field := range container {
			total += count(field)
		}
	case []any:
		for _, item := range container {
			total += count(item)
		}
	}
	return total
}

// formatValue matches the value that a failed format check quotes.
var formatValue = regexp.MustCompile(`(must be of type \S+): ".*"$`)

// describe leaves values out, since a variable may be on its way into a Secret.
func describe(faults field.ErrorList) string {
	texts := make([]string, len(faults))
	for i, fault := range faults {
		fault.BadValue, fault.Detail = field.OmitValueType{}, formatValue.ReplaceAllString(fault.Detail, "$1")
		texts[i] = fault.Error()
	}
	slices.Sort(texts)
	return strings.Join(texts, "; ")
}

// Has reports whether there is a variable of a name.
func (s *Schema) Has(name string) bool {
	_, has := s.structure.Properties[name]
	return has
}

// Type is what expressions are checked against. Its values are plain decoded JSON.
func (s *Schema) Type() *apiservercel.DeclType {
	return typeOf(s.structure).MaybeAssignTypeName("Variables")
}

func typeOf(at *schema.Structural) *apiservercel.DeclType {
	switch {
	case at == nil, at.XPreserveUnknownFields, at.Nullable:
		return apiservercel.DynType
	case at.Type == "array":
		return apiservercel.NewListType(typeOf(at.Items), -1)
	case at.Type == "object" && at.AdditionalProperties != nil:
		return apiservercel.NewMapType(apiservercel.StringType, typeOf(at.AdditionalProperties.Structural), -1)
	case at.Type == "object":
		fields := map[string]*apiservercel.DeclField{}
		for name, property := range at.Properties {
			fields[name] = apiservercel.NewDeclField(name, typeOf(&property), false, nil, nil)
		}
		return apiservercel.NewObjectType("object", fields)
	}
	// A number may have been written as an integer.
	return cmp.Or(map[string]*apiservercel.DeclType{"string": apiservercel.StringType, "integer": apiservercel.IntType,
		"boolean": apiservercel.BoolType}[at.Type], apiservercel.DynType)
}
