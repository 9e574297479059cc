package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/expr"
	"github.com/tenure/tenure/internal/render/placement"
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
	refs      []*ref
	charts    []*release
	outputs   outputs
	kinds     []schema.GroupVersionKind
}

// scopes are what each part of a Blueprint is compiled in.
type scopes struct {
	// settings has vars and topology, and objects all the rest too.
	settings, objects *cel.Env
	library           *expr.Library
}

func (s scopes) compiler(env *cel.Env) *expr.Compiler {
	return &expr.Compiler{Env: env, Library: s.library}
}

// Compile checks all that can be checked without a Topology or a cluster. Fetched is empty, or has an entry for each chart.
func Compile(from *v1alpha1.Blueprint, fetched []placement.Chart) (*Blueprint, error) {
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
	if i := slices.IndexFunc(v1alpha1.ReservedVariables, b.variables.Has); i >= 0 && from.Spec.API != nil {
		return nil, fmt.Errorf("variables: a kind of its own has the field spec.%s already, so give the variable another name",
			v1alpha1.ReservedVariables[i])
	}
	in, err := newScopes(b.variables)
	if err != nil {
		return nil, err
	}
	for _, written := range from.Spec.Resources {
		r, err := compileResource(in, written, b.policy)
		if err != nil {
			return nil, r.Invalid(err)
		}
		b.resources = append(b.resources, r)
		b.addKind(r.Kind)
	}
	if err := cmp.Or(b.addRefs(in, from.Spec.Refs), b.addCharts(in, from.Spec.Charts, fetched), b.addOutputs(in, from.Spec.Outputs), b.link()); err != nil {
		return nil, err
	}
	return b, b.checkSecrets(from.Spec)
}

func (b *Blueprint) addKind(kind schema.GroupVersionKind) {
	if !slices.Contains(b.kinds, kind) {
		b.kinds = append(b.kinds, kind)
	}
}

// Name is the Blueprint's.
func (b *Blueprint) Name() string { return b.name }

// Variables is their schema.
func (b *Blueprint) Variables() *variables.Schema { return b.variables }

// Forbids says why it may not be used on a member, or nothing.
func (b *Blueprint) Forbids(member model.Target) string {
	if b.members.Matches(labels.Set(member.Labels)) {
		return ""
	}
	return "The clusterSelector of the Blueprint " + b.name + " does not allow the member."
}

func newScopes(schema *variables.Schema) (in scopes, err error) {
	base, err := expr.BaseEnvironment()
	if err != nil {
		return in, err
	}
	fields := map[string]*apiservercel.DeclField{}
	text, texts := apiservercel.StringType, apiservercel.NewMapType(apiservercel.StringType, apiservercel.StringType, -1)
	for name, of := range map[string]*apiservercel.DeclType{"name": text, "namespace": text, "labels": texts, "annotations": texts} {
		fields[name] = apiservercel.NewDeclField(name, of, true, nil, nil)
	}
	vars, topology := schema.Type(), apiservercel.NewObjectType("Topology", fields)
	options, err := apiservercel.NewDeclTypeProvider(vars, topology).EnvOptions(base.CELTypeProvider())
	if err != nil {
		return in, err
	}
	if in.settings, err = base.Extend(append(options, cel.Variable("vars", vars.CelType()), cel.Variable("topology", topology.CelType()))...); err != nil {
		return in, err
	}
	byID := cel.MapType(cel.StringType, cel.DynType)
	in.library = expr.NewLibrary()
	in.objects, err = in.settings.Extend(cel.Variable(rendered, byID), cel.Variable(live, byID), cel.Variable(refs, byID), expr.Unmanaged)
	return in, err
}

// The variables that hold objects by id.
const rendered, live, refs = "resources", "live", "refs"
