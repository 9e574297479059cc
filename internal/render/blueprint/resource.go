package blueprint

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// resource is an entry of spec.resources.
type resource struct {
	*render.Template
	step
	// when, forEach, key and readyWhen may be nil.
	when, forEach, key expr.Node
	readyWhen          *readyWhen
	keep               int
	policy             model.Policy

	// compiler has met all its expressions but readyWhen.
	compiler *expr.Compiler
	uses     []expr.Use
	after    []string
	// isDynamic means that it depends on a live object, if only through another resource.
	isDynamic bool
}

// compileResource returns the resource's identity even with an error.
func compileResource(in scopes, from v1alpha1.Resource, base model.Policy) (r *resource, err error) {
	c := in.compiler(in.objects)
	r = &resource{step: step{id: from.ID}, policy: base, compiler: c, Template: &render.Template{
		Kind: schema.FromAPIVersionAndKind(from.Template.APIVersion, from.Template.Kind), Place: "resources[id=" + from.ID + "]",
		Written: from.Template.Metadata.Name,
	}}
	for _, id := range from.After {
		r.after = append(r.after, string(id))
	}
	if from.Rotate != nil {
		r.keep = max(1, int(from.Rotate.Keep))
	}
	if from.Policy != nil {
		if r.policy, err = base.With(from.Policy); err != nil {
			return r, err
		}
	}
	var item []cel.EnvOption
	if from.ForEach != "" {
		if item, err = r.compileLoop(from); err != nil {
			return r, err
		}
	}
	if from.When != "" {
		if r.when, _, err = c.Whole(from.When, "when", types.BoolKind, "true or false"); err != nil {
			return r, err
		}
	}
	if from.ReadyWhen != "" {
		if r.readyWhen, err = compileReadyWhen(in, from.ReadyWhen, item); err != nil {
			return r, err
		}
	}
	if r.Template = render.NewTemplate(c, from.Template, r.Place); len(c.Errors) > 0 {
		return r, c.Errors[0]
	}
	r.uses, err = c.Uses(rendered, live, refs)
	return r, err
}

// compileLoop returns the declaration of item.
func (r *resource) compileLoop(from v1alpha1.Resource) (_ []cel.EnvOption, err error) {
	var list *cel.Type
	if r.forEach, list, err = r.compiler.Whole(from.ForEach, "forEach", types.ListKind, "a list"); err != nil {
		return nil, err
	}
	item := cel.Variable("item", cel.DynType)
	if list.Kind() == types.ListKind {
		item = cel.Variable("item", list.Parameters()[0])
	}
	if r.compiler.Env, err = r.compiler.Env.Extend(item); err != nil {
		return nil, err
	}
	r.key = r.compiler.Compile(from.Key, "key")
	return []cel.EnvOption{item}, nil
}

// named returns the ids that its expressions read from one variable.
func (r *resource) named(root string) (ids []string) {
	for _, use := range r.uses {
		if use.Root == root && !slices.Contains(ids, use.ID) {
			ids = append(ids, use.ID)
		}
	}
	return ids
}
