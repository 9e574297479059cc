package blueprint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
	"github.com/tenure/tenure/internal/render/variables"
)

// Blueprint is a compiled Blueprint, shared by its Topologies.
type Blueprint struct {
	name                string
	namespaces, members labels.Selector
	variables           *variables.Schema
	policy              model.Policy
	// resources come after those that they name.
	resources []*resource
	kinds     []schema.GroupVersionKind
}

type resource struct {
	*render.Template
	id string
	// when, forEach and key may be nil.
	when, forEach, key expr.Node
	keep               int
	policy             model.Policy
	needs              []string
}

// Compile checks all that can be checked without a Topology or a cluster.
func Compile(from *v1alpha1.Blueprint) (*Blueprint, error) {
	b, base := &Blueprint{name: from.Name}, model.DefaultPolicy()
	base.Protect = v1alpha1.ProtectFields
	var selectorErr, membersErr, policyErr, variablesErr error
	b.namespaces, selectorErr = metav1.LabelSelectorAsSelector(from.Spec.NamespaceSelector.Standard())
	b.members, membersErr = metav1.LabelSelectorAsSelector(from.Spec.ClusterSelector.Standard())
	b.policy, policyErr = base.With(&from.Spec.Policy)
	b.variables, variablesErr = variables.Compile(from.Spec.Variables)
	if err := errors.Join(selectorErr, membersErr, policyErr, variablesErr); err != nil {
		return nil, err
	}
	env, err := blueprintEnvironment(b.variables)
	if err != nil {
		return nil, err
	}
	var resources []*resource
	expressions := expr.NewLibrary()
	for _, written := range from.Spec.Resources {
		r, err := compileResource(&expr.Compiler{Env: env, Library: expressions}, written, b.policy)
		if err != nil {
			return nil, r.Invalid(err)
		}
		if resources = append(resources, r); !slices.Contains(b.kinds, r.Kind) {
			b.kinds = append(b.kinds, r.Kind)
		}
	}
	b.resources, err = inOrder(resources)
	return b, err
}

// Name is the Blueprint's.
func (b *Blueprint) Name() string { return b.name }

// Forbids says why it may not be used on a member, or nothing.
func (b *Blueprint) Forbids(member model.Target) string {
	if b.members.Matches(labels.Set(member.Labels)) {
		return ""
	}
	return "The clusterSelector of the Blueprint " + b.name + " does not allow the member."
}

func blueprintEnvironment(schema *variables.Schema) (*cel.Env, error) {
	base, err := expr.BaseEnvironment()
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
func compileResource(c *expr.Compiler, from v1alpha1.Resource, base model.Policy) (r *resource, err error) {
	r = &resource{id: from.ID, policy: base, Template: &render.Template{
		Kind: schema.FromAPIVersionAndKind(from.Template.APIVersion, from.Template.Kind), Place: "resources[id=" + from.ID + "]",
		Written: from.Template.Metadata.Name,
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
		if r.forEach, list, err = c.Whole(from.ForEach, "forEach", types.ListKind, "a list"); err != nil {
			return r, err
		}
		item := cel.DynType
		if list.Kind() == types.ListKind {
			item = list.Parameters()[0]
		}
		if c.Env, err = c.Env.Extend(cel.Variable("item", item)); err != nil {
			return r, err
		}
		r.key = c.Compile(from.Key, "key")
	}
	if from.When != "" {
		if r.when, _, err = c.Whole(from.When, "when", types.BoolKind, "true or false"); err != nil {
			return r, err
		}
	}
	if r.Template = render.NewTemplate(c, from.Template, r.Place); len(c.Errors) > 0 {
		return r, c.Errors[0]
	}
	r.needs, err = c.NamedResources()
	return r, err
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
				return fmt.Errorf("%s names resources.%s, and no resource has that id", r.Place, id)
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
