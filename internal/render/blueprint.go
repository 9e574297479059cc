package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/variables"
)

// Blueprint is a compiled Blueprint, shared by its Topologies.
type Blueprint struct {
	name       string
	namespaces labels.Selector
	variables  *variables.Schema
	policy     desired.Policy
	// resources come after those that they name.
	resources []*resource
	kinds     []schema.GroupVersionKind
}

type resource struct {
	*template
	id string
	// when, forEach and key may be nil.
	when, forEach, key node
	keep               int
	policy             desired.Policy
	needs              []string
}

// CompileBlueprint checks all that can be checked without a Topology or a cluster.
func CompileBlueprint(from *v1alpha1.Blueprint) (*Blueprint, error) {
	b, base := &Blueprint{name: from.Name}, desired.DefaultPolicy()
	base.Protect = v1alpha1.ProtectFields
	var selectorErr, policyErr, variablesErr error
	b.namespaces, selectorErr = metav1.LabelSelectorAsSelector(from.Spec.NamespaceSelector.Standard())
	b.policy, policyErr = base.With(&from.Spec.Policy)
	b.variables, variablesErr = variables.Compile(from.Spec.Variables)
	if err := errors.Join(selectorErr, policyErr, variablesErr); err != nil {
		return nil, err
	}
	env, err := blueprintEnvironment(b.variables)
	if err != nil {
		return nil, err
	}
	var resources []*resource
	expressions := newCompiled()
	for _, written := range from.Spec.Resources {
		r, err := compileResource(&compiler{env: env, all: expressions}, written, b.policy)
		if err != nil {
			return nil, r.invalid(err)
		}
		if resources = append(resources, r); !slices.Contains(b.kinds, r.kind) {
			b.kinds = append(b.kinds, r.kind)
		}
	}
	b.resources, err = inOrder(resources)
	return b, err
}

// Name is the Blueprint's.
func (b *Blueprint) Name() string { return b.name }

func blueprintEnvironment(schema *variables.Schema) (*cel.Env, error) {
	base, err := baseEnvironment()
	if err != nil {
		return nil, err
	}
	fields := map[string]*apiservercel.DeclField{}
	text, texts := apiservercel.StringType, apiservercel.NewMapType(apiservercel.StringType, apiservercel.StringType, -1)
	for name, of := range map[string]*apiservercel.DeclType{"name": text, "namespace": text, "labels": texts, "annotations": texts} {
		fields[name] = apiservercel.NewDeclField(name, of, true, nil, nil)
	}
	vars, topology := schema.Type(), apiservercel.NewObjectType("Topology", fields)
	options, err := apiservercel.NewDeclTypeProvider(vars, topology).EnvOptions(base.CELTypeProvider())
	if err != nil {
		return nil, err
	}
	return base.Extend(append(options, cel.Variable("vars", vars.CelType()), cel.Variable("topology", topology.CelType()),
		cel.Variable("resources", cel.MapType(cel.StringType, cel.DynType)))...)
}

// compileResource returns the resource's identity even with an error.
func compileResource(c *compiler, from v1alpha1.Resource, base desired.Policy) (r *resource, err error) {
	r = &resource{id: from.ID, policy: base, template: &template{
		kind: schema.FromAPIVersionAndKind(from.Template.APIVersion, from.Template.Kind), place: "resources[id=" + from.ID + "]", written: from.Template.Metadata.Name,
	}}
	if from.Rotate != nil {
		r.keep = max(1, int(from.Rotate.Keep))
	}
	if from.Policy != nil {
		if r.policy, err = base.With(from.Policy); err != nil {
			return r, err
		}
	}
	if from.ForEach != "" {
		var list *cel.Type
		if r.forEach, list, err = c.whole(from.ForEach, "forEach", types.ListKind, "a list"); err != nil {
			return r, err
		}
		item := cel.DynType
		if list.Kind() == types.ListKind {
			item = list.Parameters()[0]
		}
		if c.env, err = c.env.Extend(cel.Variable("item", item)); err != nil {
			return r, err
		}
		r.key = c.compile(from.Key, "key")
	}
	if from.When != "" {
		if r.when, _, err = c.whole(from.When, "when", types.BoolKind, "true or false"); err != nil {
			return r, err
		}
	}
	if r.template = c.template(from.Template, r.place); len(c.errors) > 0 {
		return r, c.errors[0]
	}
	r.needs, err = namedResources(c.expressions)
	return r, err
}

// whole compiles a text that must be one expression of one sort.
func (c *compiler) whole(source, place string, sort types.Kind, inWords string) (node, *cel.Type, error) {
	compiled := c.compile(source, place)
	if len(c.errors) > 0 {
		return nil, nil, c.errors[0]
	}
	if t, isText := compiled.(text); isText && len(t.pieces) == 1 {
		if yields := t.expressions[0].checked.OutputType(); yields.Kind() == sort || yields.Kind() == types.DynKind {
			return compiled, yields, nil
		}
	}
	return nil, nil, fmt.Errorf("%s: must be one $[[ expression ]] that yields %s", place, inWords)
}

// namedResources returns the IDs that follow "resources" in the expressions.
func namedResources(expressions []*expression) (ids []string, err error) {
	for _, e := range expressions {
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

// inOrder puts each resource after those that it names.
func inOrder(resources []*resource) (ordered []*resource, err error) {
	var visit func(r *resource, trail []string) error
	visit = func(r *resource, trail []string) error {
		if start := slices.Index(trail, r.id); start >= 0 {
			return fmt.Errorf("the resources refer to each other in a cycle: %s", strings.Join(append(trail[start:], r.id), " -> "))
		}
		if slices.Contains(ordered, r) {
			return nil
		}
		for _, id := range r.needs {
			needed := slices.IndexFunc(resources, func(other *resource) bool { return other.id == id })
			if needed < 0 {
				return fmt.Errorf("%s names resources.%s, and no resource has that id", r.place, id)
			}
			if err := visit(resources[needed], append(slices.Clip(trail), r.id)); err != nil {
				return err
			}
		}
		ordered = append(ordered, r)
		return nil
	}
	for _, r := range resources {
		if err := visit(r, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}
