package expr

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/library"
)

// Limits on expressions.
const (
	// MaxCost is in CEL's cost units, for one evaluation of one expression.
	MaxCost = 100_000
	// MaxYield is how many bytes the expressions of one object may yield together.
	MaxYield            = 1 << 20
	maxExpressionLength = 10_000
	// valueOverhead is what any value counts toward MaxYield, so that empty ones are not free.
	valueOverhead = 8
)

// ErrTooLarge is the cause when a result passes MaxYield.
var ErrTooLarge = fmt.Errorf("the result is larger than the limit of %d bytes", MaxYield)

// BaseEnvironment has the functions that every expression may use, and no variables.
var BaseEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxExpressionLength),
		ext.Strings(ext.StringsVersion(0)), ext.Encoders(ext.EncodersVersion(0)), ext.TwoVarComprehensions(),
		library.Lists(), library.Regex(), library.Quantity(),
		boundedReplace, boundedJoin,
	)
})

var targetEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	base, err := BaseEnvironment()
	if err != nil {
		return nil, err
	}
	return base.Extend(cel.Variable("target", cel.MapType(cel.StringType, cel.MapType(cel.StringType, cel.DynType))))
})

// Cost is charged after a call, so the two functions whose result can be the square of their
// input check its size first.
var (
	boundedReplace = cel.Function("replace",
		cel.MemberOverload("string_replace_string_string", []*cel.Type{cel.StringType, cel.StringType, cel.StringType},
			cel.StringType, cel.FunctionBinding(replace)),
		cel.MemberOverload("string_replace_string_string_int", []*cel.Type{cel.StringType, cel.StringType, cel.StringType, cel.IntType},
			cel.StringType, cel.FunctionBinding(replace)))
	boundedJoin = cel.Function("join",
		cel.MemberOverload("list_join", []*cel.Type{cel.ListType(cel.StringType)}, cel.StringType,
			cel.UnaryBinding(func(list ref.Val) ref.Val { return join(list, types.String("")) })),
		cel.MemberOverload("list_join_string", []*cel.Type{cel.ListType(cel.StringType), cel.StringType}, cel.StringType,
			cel.BinaryBinding(join)))
)

func replace(args ...ref.Val) ref.Val {
	text, old, replacement := string(args[0].(types.String)), string(args[1].(types.String)), string(args[2].(types.String))
	count := strings.Count(text, old)
	if len(args) > 3 && args[3].(types.Int) >= 0 {
		count = min(count, int(args[3].(types.Int)))
	}
	if count*len(replacement) > MaxYield {
		return types.WrapErr(ErrTooLarge)
	}
	return types.String(strings.Replace(text, old, replacement, count))
}

func join(list, separator ref.Val) ref.Val {
	var parts []string
	size := 0
	for items := list.(traits.Lister).Iterator(); items.HasNext() == types.True; {
		part, isString := items.Next().(types.String)
		if !isString {
			return types.NewErr("join needs a list of strings")
		}
		if size += 1 + len(part) + len(separator.(types.String)); size > MaxYield {
			return types.WrapErr(ErrTooLarge)
		}
		parts = append(parts, string(part))
	}
	return types.String(strings.Join(parts, string(separator.(types.String))))
}

type expression struct {
	source  string
	checked *cel.Ast
	program cel.Program
	// readsLive means that a field which is missing may yet come.
	readsLive bool
}

func (c *Compiler) expression(source, place string) (_ *expression, err error) {
	if c.Env == nil {
		if c.Env, err = targetEnvironment(); err != nil {
			return nil, err
		}
	}
	e, err := c.Library.expression(c.Env, source)
	if err == nil {
		c.sites = append(c.sites, site{e, place, c.inKey})
	}
	return e, err
}

func newExpression(env *cel.Env, source string) (_ *expression, err error) {
	e := &expression{source: source}
	parsed, issues := env.Parse(source)
	if issues.Err() == nil {
		if err := checkNesting(parsed); err != nil {
			return nil, e.failed(err)
		}
		e.checked, issues = env.Check(parsed)
	}
	if issues.Err() != nil {
		return nil, e.failed(errors.New(issues.Errors()[0].Message))
	}
	e.readsLive = len(e.identifiers(liveRoots)) > 0
	e.program, err = env.Program(e.checked, metered(e.checked), cel.CostTracking(&library.CostEstimator{}), cel.CostLimit(MaxCost))
	return e, err
}

func (e *expression) failed(err error) error {
	const shown = 200
	return fmt.Errorf("$[[ %.*s ]]: %w", shown, e.source, err)
}

// None is what optional.none() yields.
type None struct{}

func (e *expression) evaluate(in *Evaluation) (any, error) {
	m := &meter{left: MaxBuilt, proceed: in.Spend}
	variables := maps.Clone(in.Variables)
	variables[meterVariable] = m
	result, _, err := e.program.Eval(variables)
	if cancelled := (interpreter.EvalCancelledError{}); errors.As(err, &cancelled) {
		err = cmp.Or(m.err, fmt.Errorf("it costs more than the limit of %d", MaxCost))
	}
	if err != nil {
		return nil, e.failed(err)
	}
	if isUnmanaged(result) {
		return unmanaged{}, nil
	}
	value, err := in.plain(result)
	if err != nil {
		return nil, e.failed(err)
	}
	return value, nil
}

// plain converts a CEL value to the types of decoded JSON.
func (in *Evaluation) plain(value ref.Val) (any, error) {
	in.Yielded += valueOverhead
	switch text := value.(type) {
	case types.String:
		in.Yielded += len(text)
	case types.Bytes:
		in.Yielded += len(text)
	}
	if in.Yielded > MaxYield {
		return nil, ErrTooLarge
	}
	switch typed := value.(type) {
	case *types.Err:
		return nil, typed
	case types.String:
		return string(typed), in.vet(string(typed))
	case types.Bool, types.Int:
		return typed.Value(), nil
	case types.Uint:
		return in.plain(typed.ConvertToType(types.IntType))
	case types.Double:
		if math.IsInf(float64(typed), 0) || math.IsNaN(float64(typed)) {
			return nil, errors.New("the result is not a finite number")
		}
		return float64(typed), nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(typed), nil
	case types.Null:
		return nil, nil
	case *types.Optional:
		if !typed.HasValue() {
			return None{}, nil
		}
		return in.plain(typed.GetValue())
	case traits.Mapper:
		return in.plainMap(typed)
	case traits.Lister:
		return in.plainList(typed)
	}
	if isUnmanaged(value) {
		return nil, errStrayUnmanaged
	}
	return nil, fmt.Errorf("a manifest cannot hold a value of type %s", value.Type().TypeName())
}

func (in *Evaluation) vet(text string) error {
	if in.Vet == nil {
		return nil
	}
	return in.Vet(text)
}

func (in *Evaluation) plainMap(from traits.Mapper) (any, error) {
	fields := map[string]any{}
	for keys := from.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		name, isString := key.(types.String)
		if !isString {
			return nil, errors.New("the keys of a map must be strings")
		}
		in.Yielded += len(name)
		value, err := in.plain(from.Get(key))
		if err = cmp.Or(err, in.vet(string(name))); err != nil {
			return nil, err
		}
		if value != (None{}) {
			fields[string(name)] = value
		}
	}
	return fields, nil
}

func (in *Evaluation) plainList(from traits.Lister) (any, error) {
	list := []any{}
	for items := from.Iterator(); items.HasNext() == types.True; {
		value, err := in.plain(items.Next())
		if err != nil {
			return nil, err
		}
		if value != (None{}) {
			list = append(list, value)
		}
	}
	return list, nil
}
