package placement

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// rendering is a Program on one cluster.
type rendering struct {
	*Program
	cluster model.Cluster
	// target is the cluster as expressions see it.
	target model.Target
	// allKinds include those that charts yield.
	allKinds []schema.GroupVersionKind
	// variants lets the copies of a template share a policy, and a manifest if it has no expression.
	variants map[variantKey]*variant
}

type variantKey struct {
	template *render.Template
	// overrides has a byte for each override that applies.
	overrides string
	shape     *shape.Shape
}

type variant struct {
	policy   *model.Policy
	manifest *model.Manifest
}

// targets is where one object goes.
type targets struct {
	cluster           model.Target
	namespace, tenant *model.Target
	tenantIsGone      bool
}

func (t targets) variables() map[string]any {
	describe := func(target model.Target) map[string]any {
		return map[string]any{"name": target.Name, "labels": target.Labels, "annotations": target.Annotations}
	}
	target := map[string]any{"cluster": describe(t.cluster)}
	if t.namespace != nil {
		target["namespace"] = describe(*t.namespace)
	}
	if t.tenant != nil {
		target["tenant"] = describe(*t.tenant)
	}
	return map[string]any{"target": target}
}

// For prepares to render for one cluster.
func (p *Program) For(cluster model.Cluster) model.Rendering {
	return p.rendering(cluster, p.kinds)
}

func (p *Program) rendering(cluster model.Cluster, kinds []schema.GroupVersionKind) *rendering {
	r := &rendering{Program: p, cluster: cluster, target: cluster.Target(), allKinds: kinds, variants: map[variantKey]*variant{}}
	if p.confined != nil {
		r.target.Annotations = nil
	}
	return r
}

func (r *rendering) Once() []model.Object {
	if r.err != nil {
		fault := &model.Fault{Reason: v1alpha1.ReasonInvalid, Message: r.err.Error() + ". Nothing is changed until this is fixed.", NameUnknown: true}
		return []model.Object{{Policy: &r.policy, Fault: fault}}
	}
	if fault := r.awayFromHome(); fault != nil {
		return []model.Object{{Policy: &r.policy, Fault: fault}}
	}
	objects := r.trespasses()
	for _, t := range r.templates {
		at := targets{cluster: r.target}
		kind, fault := r.cluster.Kind(t.Kind)
		switch {
		case fault != nil:
			objects = append(objects, r.unknown(t, at, fault)...)
		case !kind.Namespaced && r.confined != nil:
			objects = append(objects, r.unknown(t, at,
				model.Faultf(v1alpha1.ReasonForbidden, "A %s is cluster-scoped, and a tenant places only within its namespaces.", t.Kind.Kind))...)
		case !kind.Namespaced:
			objects = append(objects, r.object(t, kind, at)...)
		case r.namespaces == nil && r.tenants == nil:
			objects = append(objects, r.inOwnNamespace(t, kind, at)...)
		}
	}
	return model.Unique(objects)
}

func (r *rendering) In(namespace model.Target) []model.Object {
	if !r.Reaches(namespace) || r.awayFromHome() != nil {
		return nil
	}
	at := r.in(namespace)
	if !r.selectsTenant(at) {
		return nil
	}
	objects := make([]model.Object, 0, len(r.templates))
	for _, t := range r.templates {
		if kind, fault := r.cluster.Kind(t.Kind); fault == nil && kind.Namespaced {
			objects = append(objects, r.object(t, kind, at)...)
		}
	}
	return model.Unique(objects)
}

func (r *rendering) inOwnNamespace(t *render.Template, kind *shape.Kind, at targets) []model.Object {
	name, err := render.Name(t.Namespace, r.evaluating(at), "metadata.namespace")
	if errors.Is(err, render.ErrNoName) {
		err = errors.New("it has no namespace; set its metadata.namespace, or spec.targets.namespaces")
	}
	if err != nil {
		return r.unknown(t, at, t.Invalid(err))
	}
	namespace := r.cluster.Namespace(name)
	if r.confined.excludes(namespace) {
		object := identify(t, t.Written, targets{namespace: &namespace})
		object.Policy, object.Fault = &r.policy, r.confined.outside(name)
		return []model.Object{object}
	}
	return r.object(t, kind, r.in(namespace))
}

// evaluating puts off making the variables, which most names do not need.
func (r *rendering) evaluating(at targets) func() *expr.Evaluation {
	return func() *expr.Evaluation { return &expr.Evaluation{Variables: at.variables(), Spend: r.cluster.Spend} }
}

func identify(t *render.Template, name string, at targets) model.Object {
	object := model.Object{Key: model.Key{GroupKind: t.Kind.GroupKind(), Name: name}, Version: t.Kind.Version}
	if at.namespace != nil {
		object.Namespace = at.namespace.Name
	}
	return object
}

// applicable returns the overrides that apply to an object, and whether they skip it.
func (p *Program) applicable(key model.Key, at targets) (overrides []*override, indexes string, skip bool) {
	for i, o := range p.overrides {
		if o.reaches(key.Kind, at) && o.names(key) {
			overrides, indexes = append(overrides, o), indexes+string(rune(i))
			if o.Skip != nil {
				skip = *o.Skip
			}
		}
	}
	return overrides, indexes, skip
}

// applicable also tells the cluster which they are.
func (r *rendering) applicable(key model.Key, at targets) (overrides []*override, indexes string, skip bool) {
	overrides, indexes, skip = r.Program.applicable(key, at)
	if matcher, wantsToHear := r.cluster.(model.Matcher); wantsToHear {
		for _, index := range indexes {
			matcher.Matched(int(index))
		}
	}
	return overrides, indexes, skip
}

func (p *Program) overriddenPolicy(overrides []*override) (model.Policy, error) {
	policy, failure := p.policy, p.policyErr
	for _, o := range overrides {
		if o.Policy != nil {
			var err error
			if policy, err = policy.With(o.Policy); err != nil {
				failure = fmt.Errorf("%s.%w", o.place, err)
			}
		}
	}
	return policy, failure
}

// PolicyFor returns the policy of an object, whether or not it is wanted.
func (p *Program) PolicyFor(key model.Key, at model.Surroundings) model.Policy {
	if p.err != nil {
		// The overrides cannot be told apart, and one may forbid the removal.
		return model.Policy{Mode: v1alpha1.ModeReport}
	}
	overrides, _, _ := p.applicable(key, targets{cluster: at.Cluster, namespace: at.Namespace})
	policy, _ := p.overriddenPolicy(overrides) // Removal needs no paths.
	policy.Disowned = at.Namespace != nil && p.confined.excludes(*at.Namespace) ||
		at.Home != nil && at.Cluster.Name != v1alpha1.Hub && p.confined.excludes(*at.Home)
	if p.tenants != nil && at.Namespace != nil {
		// Deleting a Tenant loses no data.
		if name := v1alpha1.TenantOf(at.Namespace.Name, at.Namespace.Labels); name != "" && at.Tenants.ByName[name].Name == "" {
			policy.OnRemove = v1alpha1.OnRemoveRelease
		}
	}
	return p.forKind(policy, key.GroupKind)
}

// unknown stands for a template whose objects cannot be named.
func (r *rendering) unknown(t *render.Template, at targets, fault *model.Fault) []model.Object {
	object := identify(t, t.Written, at)
	overrides, _, skip := r.applicable(object.Key, at)
	if skip {
		return nil
	}
	policy, _ := r.overriddenPolicy(overrides) // The fault at hand comes first.
	object.Policy, object.Fault = &policy, &model.Fault{Reason: fault.Reason, Message: fault.Message, NameUnknown: true}
	return []model.Object{object}
}

// object renders a template for one place, to nothing if it is skipped there.
func (r *rendering) object(t *render.Template, kind *shape.Kind, at targets) []model.Object {
	if t.Fault != nil && t.Written == "" {
		return r.unknown(t, at, t.Fault)
	}
	name, err := render.Name(t.Name, r.evaluating(at), "metadata.name")
	if err != nil {
		return r.unknown(t, at, t.Invalid(err))
	}
	object := identify(t, name, at)
	isSource := at.cluster.Name == v1alpha1.Hub && r.sources.Has(object.Key)
	overrides, indexes, skip := r.applicable(object.Key, at)
	if skip || isSource && t.Source != nil && *t.Source == object.Key && t.Fault == nil {
		return nil
	}
	object.Policy = &r.policy
	switch {
	case t.Fault != nil:
		object.Fault = t.Fault
	case isSource:
		object.Fault = t.Invalid(errors.New("it is also a source under copy, and a source is never written"))
	default:
		if err := r.fill(&object, t, kind, at, overrides, indexes); err != nil {
			object.Fault = t.Invalid(err)
		}
	}
	return []model.Object{object}
}

func (r *rendering) fill(object *model.Object, t *render.Template, kind *shape.Kind, at targets, overrides []*override, indexes string) error {
	key := variantKey{t, indexes, kind.Shape}
	shared := r.variants[key]
	if shared == nil {
		var err error
		if shared, err = r.newVariant(key, kind, overrides); err != nil {
			return err
		}
		r.variants[key] = shared
	}
	if object.Policy, object.Manifest = shared.policy, shared.manifest; shared.manifest != nil {
		return nil
	}
	patches := make([]render.Patch, len(overrides))
	for i, o := range overrides {
		patches[i] = o.patch
	}
	manifest, policy, err := t.Manifest(kind, r.evaluating(at)(), patches, shared.policy)
	if err != nil {
		return err
	}
	object.Manifest, object.Policy = manifest, policy
	if expr.IsConstant(t.Body) && !slices.ContainsFunc(overrides, func(o *override) bool { return !o.constant }) {
		shared.manifest = manifest
		r.constants.Store(key, *shared)
	}
	return nil
}

// newVariant takes over what another cluster with the same schema has rendered.
func (r *rendering) newVariant(key variantKey, kind *shape.Kind, overrides []*override) (*variant, error) {
	policy, err := r.overriddenPolicy(overrides)
	if err != nil {
		return nil, err
	}
	if key.template.Adjust != nil {
		policy = key.template.Adjust(policy)
	}
	fitting, err := render.KindSet{Kinds: r.allKinds, Cluster: r.cluster}.FitPolicy(r.forKind(policy, kind.GroupKind()), kind)
	if err != nil {
		return nil, err
	}
	known, found := r.constants.Load(key)
	if !found {
		return &variant{policy: fitting}, nil
	}
	return new(known.(variant)), r.cluster.Spend(known.(variant).manifest.Size)
}
