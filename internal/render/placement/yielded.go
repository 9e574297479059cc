package placement

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/expr"
)

// Yield is what one release places on a cluster.
type Yield struct {
	Release      types.NamespacedName
	PerNamespace bool
	Objects      []chart.Object
	// Hooks are not placed, but overrides apply to them.
	Hooks []model.Key
	// HookAccounts are the ServiceAccounts among its hooks, which often fill in what the chart left empty.
	HookAccounts []types.NamespacedName
	Hidden       model.Hidden
	Restraint    Restraint
	// IsSettled means that the release is of its newest values, and has no hook left to run.
	IsSettled bool
}

// Restraint narrows what is done with a Yield, whatever the policy says.
type Restraint string

// The restraints. A result that is not stored must never be written, and one that is about to be replaced must adopt nothing.
const (
	OnlyCompares  Restraint = "compares"
	AdoptsNothing Restraint = "keeps"
)

// yielded is equal for objects that can share a template, and so a manifest and a policy.
type yielded struct {
	chart.Object
	release   types.NamespacedName
	accounts  string
	restraint Restraint
}

// withYields is a Program with what its charts yield on one cluster.
type withYields struct {
	*Program
	yields []Yield
	kinds  []schema.GroupVersionKind
}

// With adds what the charts yield on one cluster.
func (p *Program) With(yields []Yield) model.Renderer {
	return &withYields{p, yields, WithKindsOf(yields, p.kinds)}
}

// Yielded returns only the objects of some yields, for an owner of some kinds.
func (p *Program) Yielded(cluster model.Cluster, kinds []schema.GroupVersionKind, yields []Yield) []model.Object {
	return (&yieldRendering{p.rendering(cluster, kinds), yields}).Once()
}

// WithKindsOf adds to a copy of the kinds.
func WithKindsOf(yields []Yield, kinds []schema.GroupVersionKind) []schema.GroupVersionKind {
	kinds = slices.Clone(kinds)
	for _, yield := range yields {
		for _, object := range yield.Objects {
			if kind := object.GroupVersionKind(); !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func (w *withYields) Kinds() []schema.GroupVersionKind { return w.kinds }

func (w *withYields) For(cluster model.Cluster) model.Rendering {
	return &yieldRendering{w.rendering(cluster, w.kinds), w.yields}
}

type yieldRendering struct {
	*rendering
	yields []Yield
}

func (r *yieldRendering) Once() []model.Object {
	objects, digests := r.rendering.Once(), map[model.Key]string{}
	if r.err != nil {
		return objects
	}
	for i := range r.yields {
		yield := &r.yields[i]
		for _, hook := range yield.Hooks {
			if len(r.overrides) > 0 {
				r.applicable(hook, r.in(r.cluster.Namespace(cmp.Or(hook.Namespace, yield.Release.Namespace))))
			}
		}
		for _, source := range yield.Objects {
			for _, object := range r.yielded(yield, source) {
				switch earlier := digests[object.Key]; {
				case object.Fault != nil:
					redacted := *object.Fault
					redacted.Message, object.Fault = yield.Hidden.Redact(redacted.Message), &redacted
				case earlier == "":
					digests[object.Key] = object.Manifest.Digest
				// Releases may share a CRD or a ClusterRole.
				case earlier == object.Manifest.Digest:
					continue
				default:
					first := &objects[slices.IndexFunc(objects, func(other model.Object) bool { return other.Key == object.Key })]
					first.Manifest, first.Fault = nil, model.Faultf(v1alpha1.ReasonInvalid,
						"The release %s (%s) yields it with other content than another release or template does. Give it a name of its own in each.",
						yield.Release, source.File)
					continue
				}
				object.PerNamespace, object.Hidden = yield.PerNamespace, yield.Hidden
				objects = append(objects, object)
			}
		}
	}
	return model.Unique(append(objects, r.alsoInObjects(digests)...))
}

// alsoInObjects returns the objects that both a chart and spec.objects have for a target namespace.
func (r *yieldRendering) alsoInObjects(digests map[model.Key]string) (twice []model.Object) {
	namespaces := sets.New[string]()
	for key := range digests {
		if key.Namespace != "" && len(r.templates) > 0 {
			namespaces.Insert(key.Namespace)
		}
	}
	for name := range namespaces {
		twice = append(twice, r.rendering.In(r.cluster.Namespace(name))...)
	}
	return slices.DeleteFunc(twice, func(object model.Object) bool { return digests[object.Key] == "" })
}

// In leaves to Once what a chart has too.
func (r *yieldRendering) In(namespace model.Target) []model.Object {
	return slices.DeleteFunc(r.rendering.In(namespace), func(object model.Object) bool {
		return slices.ContainsFunc(r.yields, func(yield Yield) bool {
			return slices.ContainsFunc(yield.Objects, func(other chart.Object) bool {
				return other.Name == object.Name && other.Namespace == object.Namespace && other.Key() == object.Key
			})
		})
	})
}

func (r *yieldRendering) yielded(yield *Yield, source chart.Object) []model.Object {
	key := yielded{source, yield.Release, fmt.Sprint(yield.HookAccounts), yield.Restraint}
	known, found := r.yieldedTemplates.Load(key)
	if !found {
		t := templateOf(source)
		t.Adjust = adjustment(key, hookSubjects(yield))
		known, _ = r.yieldedTemplates.LoadOrStore(key, t)
	}
	t, at := known.(*render.Template), targets{cluster: r.cluster.Target()}
	switch kind, fault := r.cluster.Kind(t.Kind); {
	case fault != nil:
		return r.unknown(t, at, fault)
	case kind.Namespaced:
		return r.inOwnNamespace(t, kind, at)
	default:
		return r.object(t, kind, at)
	}
}

func templateOf(source chart.Object) *render.Template {
	return &render.Template{
		Kind: source.GroupVersionKind(), Place: source.File, Written: source.Name,
		Name: expr.Constant{Value: source.Name}, Namespace: expr.Constant{Value: source.Namespace}, Body: expr.Encoded(source.Content.Value()),
	}
}

func hookSubjects(yield *Yield) (subjects []v1alpha1.Subject) {
	for _, account := range yield.HookAccounts {
		subject := v1alpha1.Subject{Kind: builtin.ServiceAccount.Kind, Namespace: v1alpha1.DNSLabel(account.Namespace), Name: account.Name}
		if yield.PerNamespace {
			subject = guard.Neighbour(account.Name)
		}
		subjects = append(subjects, subject)
	}
	return subjects
}

var ownAccounts = v1alpha1.Subject{Kind: v1alpha1.OwnServiceAccounts}

func adjustment(object yielded, hookAccounts []v1alpha1.Subject) func(model.Policy) model.Policy {
	return func(policy model.Policy) model.Policy {
		if policy.HelmRelease = object.release.String(); object.IsKept {
			policy.IsKept, policy.OnRemove = true, v1alpha1.OnRemoveRelease
		}
		switch object.restraint {
		case OnlyCompares:
			policy.Mode = v1alpha1.ModeReport
		case AdoptsNothing:
			policy.Takeover = v1alpha1.TakeoverNever
		}
		if policy.Exempt == nil {
			policy.Exempt = []v1alpha1.Subject{ownAccounts}
		}
		if slices.Contains(policy.Exempt, ownAccounts) {
			policy.Exempt = slices.Concat(policy.Exempt, hookAccounts)
		}
		return policy
	}
}

// Hook returns a hook's manifest as the overrides have it, or nil if they skip it.
func (p *Program) Hook(site Site, hook chart.Object, isNamespaced bool) (map[string]any, error) {
	if p.overridesErr != nil {
		return nil, p.overridesErr
	}
	r := p.rendering(site.AsCluster(), nil)
	t, at := templateOf(hook), targets{cluster: site.Cluster}
	if isNamespaced {
		at = r.in(r.cluster.Namespace(hook.Namespace))
	}
	overrides, _, skip := p.applicable(hook.Key(), at)
	if skip {
		return nil, nil
	}
	body, err := t.Body.Render(nil, nil)
	manifest, _ := body.(map[string]any)
	for _, o := range overrides {
		if err == nil {
			manifest, _, err = o.patch(r.evaluating(at)(), manifest, &shape.Kind{Shape: &shape.Shape{Open: true}})
		}
	}
	if err != nil {
		return nil, t.Invalid(err)
	}
	return manifest, nil
}
