package expr

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/sets"
)

// CEL charges for an operation after it has run, and by types that it often does not know. The meter bounds
// what it cannot: each value that is built is weighed whole, so the next operation has bounded input.
const (
	// MaxBuilt is how many bytes of values one evaluation may build on the way to its result.
	MaxBuilt = 16 << 20
	// maxSearch bounds the length of a text times that of what is looked for in it.
	maxSearch = 50_000_000
	// meterVariable is not a name that an expression can spell.
	meterVariable = "@meter"
)

var errBuildsTooMuch = fmt.Errorf("what it builds is larger than the limit of %d MiB", MaxBuilt>>20)

// meter belongs to one evaluation.
type meter struct {
	left int
	// proceed fails once the render must end.
	proceed func(int) error
	err     error
}

// charge ends the evaluation by the panic that CEL's own cost limit uses, since "||" would swallow an error.
func charge(frame *interpreter.ExecutionFrame, value ref.Val) ref.Val {
	found, _ := frame.ResolveName(meterVariable)
	m := found.(*meter)
	switch value.(type) {
	// A loop's accumulator is weighed once, when the loop ends.
	case traits.MutableLister, traits.MutableMapper:
	default:
		m.weigh(value)
	}
	if m.left < 0 {
		m.err = errBuildsTooMuch
	} else if m.proceed != nil {
		m.err = m.proceed(0)
	}
	if m.err != nil {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded})
	}
	return value
}

func (m *meter) weigh(value ref.Val) {
	m.left -= valueOverhead
	switch typed := value.(type) {
	case types.String:
		m.left -= len(typed)
	case types.Bytes:
		m.left -= len(typed)
	case *types.Optional:
		if typed.HasValue() {
			m.weigh(typed.GetValue())
		}
	case traits.Iterable:
		fields, isMap := value.(traits.Mapper)
		for items := typed.Iterator(); m.left >= 0 && items.HasNext() == types.True; {
			item := items.Next()
			if m.weigh(item); isMap {
				m.weigh(fields.Get(item))
			}
		}
	}
}

// Each wrapper keeps the interface by which CEL's cost tracker knows the step.
type (
	meteredCall        struct{ interpreter.InterpretableCall }
	meteredConstructor struct {
		interpreter.InterpretableConstructor
	}
	meteredLoop struct{ interpreter.InterpretableV2 }
)

func (m meteredCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := m.InterpretableCall.Exec(frame)
	if m.Function() == operators.Add {
		value = flattened(value)
	}
	return charge(frame, value)
}

// flattened copies a sum of lists, which CEL keeps as a tree that gets slower to read with each addition.
func flattened(value ref.Val) ref.Val {
	list, isList := value.(traits.Lister)
	if _, isAccumulator := value.(traits.MutableLister); !isList || isAccumulator {
		return value
	}
	var items []ref.Val
	for each := list.Iterator(); each.HasNext() == types.True; {
		items = append(items, each.Next())
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func (m meteredConstructor) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return charge(frame, m.InterpretableConstructor.Exec(frame))
}

func (m meteredLoop) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return charge(frame, m.InterpretableV2.Exec(frame))
}

func (m meteredCall) Eval(in interpreter.Activation) ref.Val { return m.Exec(interpreter.AsFrame(in)) }
func (m meteredLoop) Eval(in interpreter.Activation) ref.Val { return m.Exec(interpreter.AsFrame(in)) }
func (m meteredConstructor) Eval(in interpreter.Activation) ref.Val {
	return m.Exec(interpreter.AsFrame(in))
}

// metered is the option that puts an expression under the meter.
func metered(checked *cel.Ast) cel.ProgramOption {
	loops := sets.New[int64]()
	for _, loop := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.KindMatcher(ast.ComprehensionKind)) {
		loops.Insert(loop.ID())
	}
	return cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		switch typed := step.(type) {
		case interpreter.InterpretableAttribute:
		case interpreter.InterpretableCall:
			call, err := withPrecheck(typed)
			return meteredCall{call}, err
		case interpreter.InterpretableConstructor:
			return meteredConstructor{typed}, nil
		default:
			if loops.Has(step.ID()) {
				return meteredLoop{step}, nil
			}
		}
		return step, nil
	})
}

// prechecks are for the functions that can take long on small input.
var prechecks = map[string]func(first, second string) bool{
	"indexOf": isShortSearch, "lastIndexOf": isShortSearch,
	"matches": isShortMatch, "find": isShortMatch, "findAll": isShortMatch,
	"quantity": isSmallQuantity, "isQuantity": isSmallQuantity,
}

func withPrecheck(call interpreter.InterpretableCall) (interpreter.InterpretableCall, error) {
	name := call.Function()
	passes := prechecks[name]
	if passes == nil {
		return call, nil
	}
	env, err := BaseEnvironment()
	if err != nil {
		return nil, err
	}
	bindings, err := env.Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	// The binding under the function's own name picks the overload.
	original := bindings[slices.IndexFunc(bindings, func(binding *functions.Overload) bool { return binding.Operator == name })]
	return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		first, _ := args[0].(types.String)
		second, _ := args[min(1, len(args)-1)].(types.String)
		switch {
		case !passes(string(first), string(second)):
			return types.NewErr("%s would take longer than the limit for one call", name)
		case original.OperandTrait != 0 && !args[0].Type().HasTrait(original.OperandTrait):
			return types.NoSuchOverloadErr()
		case original.Function != nil:
			return original.Function(args...)
		case len(args) == 1:
			return original.Unary(args[0])
		}
		return original.Binary(args[0], args[1])
	}), nil
}

func isShortSearch(text, part string) bool { return len(text)*len(part) <= maxSearch }

func isShortMatch(text, pattern string) bool {
	if len(pattern) > maxExpressionLength {
		return false
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	// Compiling a step takes as long as running it over a few hundred characters.
	return err != nil || (len(text)+500)*regexSteps(parsed) <= maxSearch
}

func regexSteps(pattern *syntax.Regexp) int {
	steps := 1
	if pattern.Op == syntax.OpLiteral {
		steps = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		steps += regexSteps(part)
	}
	return steps * max(1, pattern.Min, pattern.Max)
}

var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)

func isSmallQuantity(text, _ string) bool {
	return len(text) <= 1000 && !hugeExponent.MatchString(text)
}
