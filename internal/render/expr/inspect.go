package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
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

// NamedResources returns the IDs that follow "resources" in the expressions.
func (c *Compiler) NamedResources() (ids []string, err error) {
	for _, e := range c.expressions {
		for _, use := range ast.MatchDescendants(ast.NavigateAST(e.checked.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
			if use.AsIdent() != "resources" {
				continue
			}
			id := selectedFrom(use)
			if id == "" {
				return nil, errors.New("an expression uses resources as a whole; name one, as in resources.ID")
			}
			ids = append(ids, id)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), nil
}

func selectedFrom(operand ast.NavigableExpr) string {
	parent, exists := operand.Parent()
	switch {
	case !exists:
	case parent.Kind() == ast.SelectKind:
		return parent.AsSelect().FieldName()
	case parent.Kind() == ast.CallKind && slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, parent.AsCall().FunctionName()):
		id, _ := parent.AsCall().Args()[1].AsLiteral().(types.String)
		return string(id)
	}
	return ""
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
