package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
)

// Condition is an expression that yields true or false.
type Condition func(variables map[string]any) (bool, error)

// ErrNotBoolean is the cause when a Condition yields something else.
var ErrNotBoolean = errors.New("it must yield true or false")

// NewCondition compiles bare CEL, or CEL in the brackets that it has in a manifest.
func NewCondition(env *cel.Env, source string) (Condition, error) {
	e, err := newExpression(env, bare(source))
	if err != nil {
		return nil, err
	}
	return e.condition()
}

// Condition is NewCondition within an owner's limits.
func (c *Compiler) Condition(source, place string) (Condition, error) {
	e, err := c.expression(bare(source), place)
	var condition Condition
	if err == nil {
		condition, err = e.condition()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return condition, nil
}

func bare(source string) string {
	if pieces, err := Split(strings.TrimSpace(source)); err == nil && len(pieces) == 1 && pieces[0].IsExpression {
		return pieces[0].Text
	}
	return source
}

func (e *expression) condition() (Condition, error) {
	if yields := e.checked.OutputType(); yields != cel.BoolType && yields != cel.DynType {
		return nil, e.failed(ErrNotBoolean)
	}
	return func(variables map[string]any) (bool, error) {
		value, err := e.evaluate(&Evaluation{Variables: variables})
		holds, isBoolean := value.(bool)
		if err == nil && !isBoolean {
			err = ErrNotBoolean
		}
		return holds, err
	}, nil
}
