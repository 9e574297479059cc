package expr

import (
	"errors"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// unmanaged is what unmanaged() yields.
type unmanaged struct{}

var (
	unmanagedValue    = types.NewOpaqueType("unmanaged")
	errStrayUnmanaged = errors.New("unmanaged() can only be the whole value of a field that a template spells out")
)

// Unmanaged declares unmanaged(), which leaves a field to others.
var Unmanaged = cel.Function("unmanaged", cel.Overload("unmanaged", nil, cel.DynType,
	cel.FunctionBinding(func(...ref.Val) ref.Val { return unmanagedValue })))

func isUnmanaged(result ref.Val) bool {
	if optional, is := result.(*types.Optional); is && optional.HasValue() {
		return isUnmanaged(optional.GetValue())
	}
	sort, is := result.(*types.Type)
	return is && sort == unmanagedValue
}
