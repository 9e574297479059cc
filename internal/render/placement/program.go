package placement

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// MaxSelected is how many objects one entry of copy may select.
const MaxSelected = 500

// Input is everything that a Program is made from. Its JSON is stored as a revision, so later
// releases must read it.
type Input struct {
	Content v1alpha1.Content `json:"content"`
	Targets v1alpha1.Targets `json:"targets"`
	// Sources has one entry for each of Content.Copy.
	Sources []Source `json:"sources,omitempty"`

	// Bundled is set for a Bundle.
	Bundled *Bundled `json:"bundled,omitempty"`

	// Charts is set for a Placement that has some.
	Charts []Chart `json:"charts,omitempty"`
	// OnlyPolicies is for an owner that is being deleted. Its overrides name what the Input no longer has.
	OnlyPolicies bool `json:"onlyPolicies,omitempty"`
	// Base, if set, replaces the default policy.
	Base     *model.Policy `json:"-"`
	Confined *Confinement  `json:"-"`
}

// Program is a compiled owner. It is a model.Renderer.
type Program struct {
	policy     model.Policy
	policyErr  error
	clusters   *render.Selection
	namespaces *render.Selection
	tenants    *render.Selection
	confined   *Confinement
	isBundle   bool
	templates  []*render.Template
	overrides  []*override
	kinds      []schema.GroupVersionKind
	// sources are never written on the hub.
	sources     sets.Set[model.Key]
	readsLabels bool
	// constants maps a variantKey to a variant that has no expression.
	constants sync.Map
	charts    []compiledChart
	// yieldedTemplates maps a yielded to its template.
	yieldedTemplates sync.Map
	// overridesErr means that they cannot be told apart.
	overridesErr error
	// err means that nobody can tell what goes where.
	err error
}

// Compile never fails: what is wrong shows as the faults of the objects that it concerns.
func Compile(in Input) *Program {
	p := &Program{confined: in.Confined, sources: sets.New[model.Key]()}
	expressions := expr.NewLibrary()
	p.policy, p.policyErr = cmp.Or(in.Base, new(model.DefaultPolicy())).With(&in.Content.Policy)
	var err error
	if p.namespaces, err = render.NewSelection(in.Targets.Namespaces); err != nil {
		p.err = fmt.Errorf("targets.namespaces: %w", err)
	}
	if p.tenants, err = render.NewSelection(in.Targets.Tenants); err != nil {
		p.err = fmt.Errorf("targets.tenants: %w", err)
	}
	if p.clusters, err = render.ClusterTargets(in.Targets.Clusters); err != nil {
		p.err = fmt.Errorf("targets.clusters: %w", err)
	}
	for i := range in.Content.Overrides {
		compiled, err := compileOverride(&in.Content.Overrides[i], i, expressions)
		p.overrides, p.err = append(p.overrides, compiled), cmp.Or(p.err, err)
	}
	if p.overridesErr = p.err; p.err == nil && !in.OnlyPolicies {
		p.err = p.addCharts(in.Charts, expressions)
	}
	for i, manifest := range in.Content.Objects {
		p.addManifest(&expr.Compiler{Library: expressions}, manifest, fmt.Sprintf("objects[%d]", i))
	}
	if p.isBundle = in.Bundled != nil; p.isBundle {
		for _, object := range in.Bundled.Objects {
			p.addBundled(object)
		}
	}
	for i, entry := range in.Content.Copy {
		p.addSource(entry, in.Sources[i], fmt.Sprintf("copy[%d]", i))
	}
	p.readsLabels = expressions.MayReadClusterLabels() || slices.ContainsFunc(in.Content.Overrides, func(o v1alpha1.Override) bool { return o.Clusters != nil })
	return p
}

// ReadsClusterLabels is false if a cluster's labels and annotations can only decide whether it is a target.
func (p *Program) ReadsClusterLabels() bool { return p.readsLabels }

func (p *Program) addKind(apiVersion, name string) schema.GroupVersionKind {
	kind := schema.FromAPIVersionAndKind(apiVersion, name)
	if !slices.Contains(p.kinds, kind) {
		p.kinds = append(p.kinds, kind)
	}
	return kind
}

func (p *Program) addManifest(c *expr.Compiler, manifest v1alpha1.Manifest, place string) {
	if p.confined != nil {
		manifest.Metadata.Namespace = cmp.Or(manifest.Metadata.Namespace, p.confined.Home)
	}
	t := render.NewTemplate(c, manifest, place)
	p.addKind(manifest.APIVersion, manifest.Kind)
	p.templates = append(p.templates, t)
}

func (p *Program) addSource(entry v1alpha1.Source, found Source, place string) {
	kind := p.addKind(entry.APIVersion, entry.Kind)
	add := func(sourceName string, body map[string]any) {
		name := cmp.Or(entry.As, sourceName)
		source := model.Key{GroupKind: kind.GroupKind(), Namespace: string(entry.Namespace), Name: sourceName}
		p.sources.Insert(source)
		p.templates = append(p.templates, &render.Template{
			Kind: kind, Place: place, Name: expr.Constant{Value: name}, Namespace: expr.Constant{Value: source.Namespace}, Written: name,
			Body: expr.Constant{Value: body}, Source: &source, Fault: found.Fault,
		})
	}
	if found.Fault != nil {
		add(entry.Name, nil)
	}
	for _, object := range found.Objects {
		renamed := (&unstructured.Unstructured{Object: object}).DeepCopy()
		name := renamed.GetName()
		renamed.SetName(cmp.Or(entry.As, name))
		add(name, renamed.Object)
	}
}

// Kinds lists every kind that the owner names.
func (p *Program) Kinds() []schema.GroupVersionKind {
	if p.HasCharts() {
		return append(slices.Clip(p.kinds), ReleaseKind)
	}
	return p.kinds
}

// Targets reports whether objects go to a cluster. If the selection is wrong, each cluster gets that fault.
func (p *Program) Targets(cluster model.Target) bool {
	return p.clusters == nil || p.clusters.MatchesCluster(cluster)
}

// IsSound is false if a selection or a release is wrong, so that nobody can tell what goes where.
func (p *Program) IsSound() bool { return p.err == nil }

// Policy is the owner's policy before overrides.
func (p *Program) Policy() model.Policy { return p.policy }

// Writes reports whether any object can be under mode Enforce.
func (p *Program) Writes() bool {
	return p.policy.Mode == v1alpha1.ModeEnforce || slices.ContainsFunc(p.overrides, func(o *override) bool {
		return o != nil && o.Policy != nil && o.Policy.Mode == v1alpha1.ModeEnforce
	})
}

// Source is what one entry of an owner's copy list found on the hub.
type Source struct {
	// Objects have been through Portable.
	Objects []map[string]any `json:"objects,omitempty"`
	Fault   *model.Fault     `json:"fault,omitempty"`
}
