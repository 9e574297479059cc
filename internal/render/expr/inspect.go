package expr

import (
	"fmt"
	"regexp"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
)

// Whole compiles a text that must be one expression of one sort.
func (c *Compiler) Whole(source, place string, sort types.Kind, inWords string) (Node, *cel.Type, error) {
	compiled := c.Compile(source, place)
	if len(c.Errors) > 0 {
		return nil, nil, c.Errors[0]
	}
	if t, isText := compiled.(text); isText && len(t.pieces) == 1 {
		if yields := t.expressions[0].checked.OutputType(); yields.Kind() == sort || yields.Kind() == types.DynKind {
			return compiled, yields, nil
		}
	}
	return nil, nil, fmt.Errorf("%s: must be one $[[ expression ]] that yields %s", place, inWords)
}

var (
	anyTarget    = regexp.MustCompile(`\btarget\b`)
	withinTarget = regexp.MustCompile(`\btarget\.(namespace|tenant|cluster\.name)\b`)
)

// MayReadClusterLabels is false if no expression can see more of a cluster than its name.
func (c *Library) MayReadClusterLabels() bool {
	for key := range c.known {
		if len(anyTarget.FindAllStringIndex(key.source, -1)) != len(withinTarget.FindAllStringIndex(key.source, -1)) {
			return true
		}
	}
	return false
}
