package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/shape"
)

// rendering is a Program on one cluster.
type rendering struct {
	*Program
	cluster desired.Cluster
	// variants lets the copies of a template share a policy, and a manifest if it has no expression.
	variants map[variantKey]*variant
}

type variantKey struct {
	template *template
	// overrides has a byte for each override that applies.
	overrides string
}

type variant struct {
	policy   *desired.Policy
	manifest *desired.Manifest
}

// targets is where one object goes.
type targets struct {
	cluster           desired.Target
	namespace, tenant *desired.Target
	tenantIsGone      bool
}

func (t targets) variables() map[string]any {
	describe := func(target desired.Target) map[string]any {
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
func (p *Program) For(cluster desired.Cluster) desired.Rendering {
	return &rendering{Program: p, cluster: cluster, variants: map[variantKey]*variant{}}
}

func (r *rendering) Once() []desired.Object {
	if r.err != nil {
		fault := &desired.Fault{Reason: v1alpha1.ReasonInvalid, Message: r.err.Error() + ". Nothing is changed until this is fixed.", NameUnknown: true}
		return []desired.Object{{Policy: &r.policy, Fault: fault}}
	}
	objects := r.trespasses()
	for _, t := range r.templates {
		at := targets{cluster: r.cluster.Target()}
		kind, fault := r.cluster.Kind(t.kind)
		switch {
		case fault != nil:
			objects = append(objects, r.unknown(t, at, fault)...)
		case !kind.Namespaced && r.confined != nil:
			objects = append(objects, r.unknown(t, at, desired.Faultf(v1alpha1.ReasonForbidden, "A %s is cluster-scoped, and a tenant places only within its namespaces.", t.kind.Kind))...)
		case !kind.Namespaced:
			objects = append(objects, r.object(t, kind, at)...)
		case r.namespaces == nil && r.tenants == nil:
			objects = append(objects, r.inOwnNamespace(t, kind, at)...)
		}
	}
	return desired.Unique(objects)
}

func (r *rendering) In(namespace desired.Target) []desired.Object {
	if !r.Reaches(namespace) {
		return nil
	}
	at := r.in(namespace)
	if !r.selectsTenant(at) {
		return nil
	}
	var objects []desired.Object
	for _, t := range r.templates {
		if kind, fault := r.cluster.Kind(t.kind); fault == nil && kind.Namespaced {
			objects = append(objects, r.object(t, kind, at)...)
		}
	}
	return desired.Unique(objects)
}

func (r *rendering) inOwnNamespace(t *template, kind *shape.Kind, at targets) []desired.Object {
	name, err := renderName(t.namespace, r.evaluating(at), "metadata.namespace")
	if errors.Is(err, errNoName) {
		err = errors.New("it has no namespace; set its metadata.namespace, or spec.targets.namespaces")
	}
	if err != nil {
		return r.unknown(t, at, t.invalid(err))
	}
	namespace := r.cluster.Namespace(name)
	if r.confined.excludes(namespace) {
		object := t.identify(t.written, targets{namespace: &namespace})
		object.Policy, object.Fault = &r.policy, r.confined.outside(name)
		return []desired.Object{object}
	}
	return r.object(t, kind, r.in(namespace))
}

// evaluating puts off making the variables, which most names do not need.
func (r *rendering) evaluating(at targets) func() *evaluation {
	return func() *evaluation { return &evaluation{variables: at.variables(), spend: r.cluster.Spend} }
}

var errNoName = errors.New("must be a string that is not empty")

func renderName(from node, evaluating func() *evaluation, place string) (string, error) {
	in := &evaluation{}
	if !isConstant(from) {
		in = evaluating()
	}
	value, err := from.render(in, nil)
	name, _ := value.(string)
	switch {
	case err != nil:
		return "", err
	case name == "":
		return "", fmt.Errorf("%s %w", place, errNoName)
	case len(content.IsPathSegmentName(name)) > 0, len(name) > content.DNS1123SubdomainMaxLength:
		return "", fmt.Errorf("%s: %.300q is not a valid name", place, name)
	}
	return name, nil
}

func (t *template) identify(name string, at targets) desired.Object {
	object := desired.Object{Key: desired.Key{GroupKind: t.kind.GroupKind(), Name: name}, Version: t.kind.Version}
	if at.namespace != nil {
		object.Namespace = at.namespace.Name
	}
	return object
}

// applicable returns the overrides that apply to an object, and whether they skip it.
func (p *Program) applicable(key desired.Key, at targets) (overrides []*override, indexes string, skip bool) {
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

func (p *Program) overriddenPolicy(overrides []*override) (desired.Policy, error) {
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

// SelectsTenants reports whether targets are picked by tenant.
func (p *Program) SelectsTenants() bool { return p.tenants != nil }

// PolicyFor returns the policy of an object, whether or not it is wanted.
func (p *Program) PolicyFor(key desired.Key, cluster desired.Target, namespace *desired.Target) desired.Policy {
	if p.err != nil {
		// The overrides cannot be told apart, and one may forbid the removal.
		return desired.Policy{Mode: v1alpha1.ModeReport}
	}
	overrides, _, _ := p.applicable(key, targets{cluster: cluster, namespace: namespace})
	policy, _ := p.overriddenPolicy(overrides) // Removal needs no paths.
	policy.Disowned = namespace != nil && p.confined.excludes(*namespace)
	return p.forKind(policy, key.GroupKind)
}

// unknown stands for a template whose objects cannot be named.
func (r *rendering) unknown(t *template, at targets, fault *desired.Fault) []desired.Object {
	object := t.identify(t.written, at)
	overrides, _, skip := r.applicable(object.Key, at)
	if skip {
		return nil
	}
	policy, _ := r.overriddenPolicy(overrides) // The fault at hand comes first.
	object.Policy, object.Fault = &policy, &desired.Fault{Reason: fault.Reason, Message: fault.Message, NameUnknown: true}
	return []desired.Object{object}
}

// object renders a template for one place, to nothing if it is skipped there.
func (r *rendering) object(t *template, kind *shape.Kind, at targets) []desired.Object {
	if t.fault != nil && t.written == "" {
		return r.unknown(t, at, t.fault)
	}
	name, err := renderName(t.name, r.evaluating(at), "metadata.name")
	if err != nil {
		return r.unknown(t, at, t.invalid(err))
	}
	object := t.identify(name, at)
	isSource := at.cluster.Name == v1alpha1.Hub && r.sources.Has(object.Key)
	overrides, indexes, skip := r.applicable(object.Key, at)
	if skip || isSource && t.source != nil && *t.source == object.Key && t.fault == nil {
		return nil
	}
	object.Policy = &r.policy
	switch {
	case t.fault != nil:
		object.Fault = t.fault
	case isSource:
		object.Fault = t.invalid(errors.New("it is also a source under copy, and a source is never written"))
	default:
		if err := r.fill(&object, t, kind, at, overrides, indexes); err != nil {
			object.Fault = t.invalid(err)
		}
	}
	return []desired.Object{object}
}

func (r *rendering) fill(object *desired.Object, t *template, kind *shape.Kind, at targets, overrides []*override, indexes string) error {
	key := variantKey{t, indexes}
	shared := r.variants[key]
	if shared == nil {
		policy, err := r.overriddenPolicy(overrides)
		if err != nil {
			return err
		}
		shared = &variant{}
		if shared.policy, err = (kindSet{r.kinds, r.cluster}).fitPolicy(r.forKind(policy, kind.GroupKind()), kind); err != nil {
			return err
		}
		r.variants[key] = shared
	}
	if shared.manifest != nil {
		object.Policy, object.Manifest = shared.policy, shared.manifest
		return nil
	}
	var err error
	if object.Manifest, object.Policy, err = t.manifest(kind, r.evaluating(at)(), overrides, shared.policy); err != nil {
		object.Policy = shared.policy
		return err
	}
	if isConstant(t.body) && !slices.ContainsFunc(overrides, func(o *override) bool { return !o.constant }) {
		shared.manifest = object.Manifest
	}
	return nil
}

// manifest returns the rendered content, and the policy with the absences that it must enforce.
func (t *template) manifest(kind *shape.Kind, in *evaluation, overrides []*override, policy *desired.Policy) (*desired.Manifest, *desired.Policy, error) {
	if err := in.spend(0); err != nil {
		return nil, nil, err
	}
	value, err := t.body.render(in, nil)
	if err == nil {
		err = checkStructure(value)
	}
	if err != nil {
		return nil, nil, err
	}
	body := value.(map[string]any)
	absent := in.absentPaths(body, kind)
	for _, o := range overrides {
		var more []fieldpath.Path
		if body, more, err = o.patch(in, body, kind); err != nil {
			return nil, nil, err
		}
		if err := checkStructure(body); err != nil {
			return nil, nil, err
		}
		absent = append(absent, more...)
	}
	for _, path := range absent {
		if misfit := path.Check(kind.Shape); misfit != nil {
			return nil, nil, misfit
		}
	}
	if len(absent) > 0 {
		stricter := *policy
		stricter.Authoritative, stricter.Absences, policy = slices.Concat(policy.Authoritative, absent), len(absent), &stricter
	}
	manifest, err := newManifest(kind, body, t.source != nil)
	if err != nil {
		return nil, nil, err
	}
	if misfit := fieldpath.CheckFields(manifest.Content, kind.Shape); misfit != nil {
		return nil, nil, misfit
	}
	return manifest, policy, in.spend(manifest.Size)
}

func (t *template) invalid(err error) *desired.Fault {
	cause := err.Error()
	if placed, found := errors.AsType[*placedError](err); found && t.kind.GroupKind() == builtin.Secret {
		cause = placed.place + " cannot be rendered (the cause is hidden, as it may quote the Secret)"
	}
	return desired.Faultf(v1alpha1.ReasonInvalid, "%s (%s %s): %s", t.place, t.kind.Kind, t.written, Sentence(cause))
}

// Sentence gives an error's text a full stop, unless it has an ending.
func Sentence(text string) string {
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}
