package expr

import (
	"errors"
	"strings"

	"github.com/google/cel-go/cel"
)

// Condition is an expression that yields true or false.
type Condition func(variables map[string]any) (bool, error)

var errNotBoolean = errors.New("it must yield true or false")

// NewCondition compiles bare CEL, or CEL in the brackets that it has in a manifest.
func NewCondition(env *cel.Env, source string) (Condition, error) {
	if pieces, err := Split(strings.TrimSpace(source)); err == nil && len(pieces) == 1 && pieces[0].IsExpression {
		source = pieces[0].Text
	}
	e, err := newExpression(env, source)
	if err != nil {
		return nil, err
	}
	if yields := e.checked.OutputType(); yields != cel.BoolType && yields != cel.DynType {
		return nil, e.failed(errNotBoolean)
	}
	return func(variables map[string]any) (bool, error) {
		value, err := e.evaluate(&Evaluation{Variables: variables})
		holds, isBoolean := value.(bool)
		if err == nil && !isBoolean {
			err = errNotBoolean
		}
		return holds, err
	}, nil
}
