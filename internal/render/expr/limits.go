package expr

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
)

// Limits on what an owner may ask to have compiled. Each is checked before the work that it bounds.
const (
	// MaxExpressions counts every use, and MaxDistinctExpressions and MaxExpressionBytes each text once.
	MaxExpressions         = 20_000
	MaxDistinctExpressions = 2_000
	MaxExpressionBytes     = 256 << 10
	// Each list or map of computed values can deepen an expression's type, and each with a computed key can double it.
	maxContainers, maxComputedKeys = 64, 4

	// Comparing and guarding handle the path to each value, so those count toward a manifest's size.
	maxDepth     = 128
	maxPathBytes = 64 << 20
	stepBytes    = 16
	// MaxManifestBytes is the largest request that an API server takes.
	MaxManifestBytes = 3 << 20
)

var (
	errTooDeep   = fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	errLongPaths = fmt.Errorf("the paths to its values add up to more than the limit of %d MiB; it has very long keys above many values", maxPathBytes>>20)
)

// CheckStructure takes time in proportion to the value, whatever its keys.
func CheckStructure(value any) error {
	total := 0
	var visit func(value any, depth, pathBytes int) error
	visit = func(value any, depth, pathBytes int) (err error) {
		if total += pathBytes; total > maxPathBytes {
			return errLongPaths
		} else if depth > maxDepth {
			return errTooDeep
		}
		switch container := value.(type) {
		case map[string]any:
			for name, field := range container {
				if err = visit(field, depth+1, pathBytes+stepBytes+len(name)); err != nil {
					break
				}
			}
		case []any:
			for _, item := range container {
				// The path to an item of a keyed list holds its name.
				fields, _ := item.(map[string]any)
				name, _ := fields["name"].(string)
				if err = visit(item, depth+1, pathBytes+stepBytes+len(name)); err != nil {
					break
				}
			}
		}
		return err
	}
	return visit(value, 0, 0)
}

// Library holds the expressions of one owner.
type Library struct {
	known       map[compiledKey]compiledResult
	uses, bytes int
}

type compiledKey struct {
	env    *cel.Env
	source string
}

type compiledResult struct {
	expression *expression
	err        error
}

// NewLibrary is for one owner, whose limits it keeps.
func NewLibrary() *Library { return &Library{known: map[compiledKey]compiledResult{}} }

// expression compiles each text once.
func (c *Library) expression(env *cel.Env, source string) (*expression, error) {
	key := compiledKey{env, source}
	result, known := c.known[key]
	switch c.uses++; {
	case c.uses > MaxExpressions:
		return nil, fmt.Errorf("the owner has more than the limit of %d expressions", MaxExpressions)
	case known:
	case len(c.known) >= MaxDistinctExpressions || c.bytes+len(source) > MaxExpressionBytes:
		return nil, fmt.Errorf("the owner's different expressions pass the limit of %d, or of %d KiB", MaxDistinctExpressions, MaxExpressionBytes>>10)
	default:
		result.expression, result.err = newExpression(env, source)
		c.known[key], c.bytes = result, c.bytes+len(source)
	}
	return result.expression, result.err
}

// checkNesting refuses an expression whose type could take the checker minutes.
func checkNesting(parsed *cel.Ast) error {
	containers, computedKeys := 0, 0
	isLiteral := func(e ast.Expr) bool { return e.Kind() == ast.LiteralKind }
	ast.PreOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ListKind:
			if slices.ContainsFunc(e.AsList().Elements(), holdsVariable) {
				containers++
			}
		case ast.MapKind:
			entries := e.AsMap().Entries()
			if slices.ContainsFunc(entries, func(entry ast.EntryExpr) bool { return !isLiteral(entry.AsMapEntry().Key()) }) {
				computedKeys++
			}
			if holdsVariable(e) {
				containers++
			}
		case ast.CallKind:
			if slices.Contains([]string{"of", "ofNonZeroValue", "cel.@mapInsert"}, e.AsCall().FunctionName()) {
				containers++
			}
		}
	}))
	if containers > maxContainers || computedKeys > maxComputedKeys {
		return fmt.Errorf("it builds more than the limit of %d lists and maps from variables, or of %d maps with computed keys", maxContainers, maxComputedKeys)
	}
	return nil
}

func holdsVariable(e ast.Expr) (found bool) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) { found = found || part.Kind() == ast.IdentKind }))
	return found
}
