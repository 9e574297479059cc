package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// site is where an expression stands.
type site struct {
	*expression
	place string
	isKey bool
}

// Use is one mention of a variable that holds objects by id.
type Use struct {
	Root, ID string
	// Path is what is read from it, as far as that is spelt out. A computed step is Computed.
	Path []string
	// IsTest means that only has() looks at it. IsWhole means that the expression is nothing but this.
	IsTest, IsWhole bool
	// Place is the field that the expression is in or, with InKey, is the name of.
	Place, Source string
	InKey         bool
}

// Computed stands for a step that is no literal text.
const Computed = "\x00"

// Uses returns the mentions of some variables in all that has been compiled.
func (c *Compiler) Uses(roots ...string) (uses []Use, err error) {
	for _, at := range c.sites {
		for _, mention := range at.identifiers(roots) {
			use := Use{Root: nameOf(mention), Place: at.place, InKey: at.isKey, Source: at.source}
			if use.follow(mention); len(use.Path) == 0 || use.Path[0] == Computed {
				return nil, fmt.Errorf("an expression uses %s as a whole; name one, as in %[1]s.ID", use.Root)
			}
			use.ID, use.Path = use.Path[0], use.Path[1:]
			uses = append(uses, use)
		}
	}
	return uses, nil
}

func (u *Use) follow(at ast.NavigableExpr) {
	for {
		parent, exists := at.Parent()
		if u.IsWhole = !exists; !exists {
			return
		}
		operand, step := accessOf(parent)
		if operand == nil || operand.ID() != at.ID() {
			return
		}
		u.Path, u.IsTest, at = append(u.Path, step), parent.Kind() == ast.SelectKind && parent.AsSelect().IsTestOnly(), parent
	}
}

// accessOf returns no operand unless the expression reads a field or an item.
func accessOf(e ast.Expr) (operand ast.Expr, step string) {
	switch {
	case e.Kind() == ast.SelectKind:
		return e.AsSelect().Operand(), e.AsSelect().FieldName()
	case e.Kind() != ast.CallKind, !slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, e.AsCall().FunctionName()):
		return nil, ""
	}
	if name, isText := e.AsCall().Args()[1].AsLiteral().(types.String); isText {
		return e.AsCall().Args()[0], string(name)
	}
	return e.AsCall().Args()[0], Computed
}

func (e *expression) identifiers(names []string) []ast.NavigableExpr {
	return ast.MatchDescendants(ast.NavigateAST(e.checked.NativeRep()), func(part ast.NavigableExpr) bool {
		return part.Kind() == ast.IdentKind && slices.Contains(names, nameOf(part)) && !isLoopVariable(part)
	})
}

func isLoopVariable(identifier ast.NavigableExpr) bool {
	for child := identifier; ; {
		parent, exists := child.Parent()
		if !exists {
			return false
		}
		if loop := parent.AsComprehension(); parent.Kind() == ast.ComprehensionKind {
			inStep := child.ID() == loop.LoopStep().ID()
			if name := identifier.AsIdent(); inStep && (name == loop.IterVar() || name == loop.IterVar2()) ||
				child.ID() == loop.Result().ID() && name == loop.AccuVar() {
				return true
			}
		}
		child = parent
	}
}

// nameOf drops the dot by which CEL reaches a variable that a loop's has hidden.
func nameOf(identifier ast.Expr) string { return strings.TrimPrefix(identifier.AsIdent(), ".") }
