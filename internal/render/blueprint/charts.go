package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/expr"
	"github.com/tenure/tenure/internal/render/placement"
)

const maxReleaseName = 53

// release is an entry of spec.charts.
type release struct {
	step
	// when may be nil.
	name, when, values expr.Node
	chart              *placement.Chart
	digest             string
}

func (r *release) invalid(err error) *model.Fault {
	return model.Faultf(v1alpha1.ReasonInvalid, "charts[id=%s]: %s", r.id, words.Sentence(err.Error()))
}

func (b *Blueprint) addCharts(in scopes, written []v1alpha1.BlueprintChart, fetched []placement.Chart) error {
	for i, from := range written {
		r := &release{step: step{id: string(from.ID)}, chart: &placement.Chart{Chart: from.Chart, Version: from.Version}}
		if i < len(fetched) {
			r.chart, r.digest = &fetched[i], marks.Hash(fetched[i].Archive)
		}
		if b.step(r.id) != nil {
			return r.invalid(errors.New("a resource has that id too"))
		}
		if err := r.compile(in.compiler(in.settings), from); err != nil {
			return r.invalid(err)
		}
		b.charts = append(b.charts, r)
	}
	return nil
}

func (r *release) compile(c *expr.Compiler, from v1alpha1.BlueprintChart) (err error) {
	if from.When != "" {
		if r.when, _, err = c.Whole(from.When, "when", types.BoolKind, "true or false"); err != nil {
			return err
		}
	}
	r.name = c.Compile(cmp.Or(from.Name, "$[[ topology.name ]]-"+strings.ToLower(strings.ReplaceAll(r.id, "_", "-"))), "name")
	r.values, err = placement.CompileValues(c, from.Values, "values")
	return cmp.Or(append(c.Errors, err)...)
}

// nameIn is empty if the release's condition is false.
func (r *release) nameIn(t *Topology) (string, error) {
	evaluating := func() *expr.Evaluation { return &expr.Evaluation{Variables: t.settings()} }
	if r.when != nil {
		if holds, err := r.when.Render(evaluating(), nil); holds != true {
			return "", cmp.Or(err, mustBeBoolean(holds))
		}
	}
	name, err := render.Name(r.name, evaluating, "name")
	if err == nil && (len(name) > maxReleaseName || len(validation.IsDNS1123Subdomain(name)) > 0) {
		err = fmt.Errorf("name: %q is no name for a release, which has up to %d lower-case letters, digits and dashes", name, maxReleaseName)
	}
	return name, err
}

// releaseNames has an entry for each chart.
func (t *Topology) releaseNames() (names []string, _ *model.Fault) {
	for _, r := range t.charts {
		name, err := r.nameIn(t)
		if err == nil && name != "" && slices.Contains(names, name) {
			err = fmt.Errorf("another chart has the release %s too", name)
		}
		if err != nil {
			return nil, r.invalid(err)
		}
		names = append(names, name)
	}
	return names, nil
}

// vetValue keeps a tenant's text from becoming a template or YAML, which a chart would place with Tenure's rights.
func vetValue(text string) error {
	if strings.Contains(text, "{{") || strings.HasSuffix(text, "{") || strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") {
		return errors.New(`a computed value for a chart cannot have a line break or "{{", since the chart could take it for YAML or a template`)
	}
	return nil
}

// HasCharts is true if an installer has to add their results.
func (t *Topology) HasCharts() bool { return len(t.charts) > 0 }

// Home is the Topology's namespace.
func (t *Topology) Home() string { return t.namespace }

// PlacesNamespace is false: a Topology makes none.
func (t *Topology) PlacesNamespace(string) bool { return false }

// Releases returns those that are wanted at a site, unless the Topology may not be there or cannot name them.
func (t *Topology) Releases(site placement.Site) (wanted []placement.Release, areKnown bool) {
	names, fault := t.releaseNames()
	if _, isOpen := site.Namespaces[t.namespace]; !isOpen || fault != nil || t.refusal(site.AsCluster()) != nil {
		return nil, false
	}
	for i, r := range t.charts {
		if names[i] == "" {
			continue
		}
		values, err := placement.RenderValues(r.values, &expr.Evaluation{Variables: t.settings(), Vet: vetValue})
		values = chart.MergeValues(r.chart.Files, values)
		wanted = append(wanted, placement.Release{
			NamespacedName: ktypes.NamespacedName{Namespace: t.namespace, Name: names[i]}, Chart: r.chart, Content: r.digest,
			Values: values, Hidden: slices.Concat(r.chart.Hidden, chart.SecretTexts(values)), PerNamespace: true, Err: err,
		})
	}
	return wanted, true
}

var errElsewhere = errors.New("a Topology's objects land only in its own namespace")

// Hook returns a hook's manifest, or nil where the namespace is no longer the tenant's.
func (t *Topology) Hook(site placement.Site, hook chart.Object, isNamespaced bool) (map[string]any, error) {
	switch {
	case render.AwayFromHome(site.AsCluster(), t.tenant, t.namespace) != nil:
		return nil, nil //nolint:nilerr // The Renderer reports it.
	case !isNamespaced || hook.Namespace != t.namespace:
		return nil, errElsewhere
	}
	return t.chartProgram().Hook(site, hook, true)
}

// With adds what the charts yield on one cluster.
func (t *Topology) With(yields []placement.Yield) model.Renderer {
	return &withYields{t, yields, placement.WithKindsOf(yields, t.kinds)}
}

type withYields struct {
	*Topology
	yields   []placement.Yield
	allKinds []schema.GroupVersionKind
}

func (w *withYields) Kinds() []schema.GroupVersionKind { return w.allKinds }

func (w *withYields) For(cluster model.Cluster) model.Rendering {
	return w.expansion(cluster, w.allKinds, w.yields)
}

// install adds the objects of one release.
func (e *expansion) install(r *release, name string) {
	yields := slices.DeleteFunc(slices.Clone(e.yields), func(yield placement.Yield) bool { return yield.Release.Name != name })
	if len(yields) == 0 || !yields[0].IsSettled {
		e.pending[r.id] = "the release " + name + " to be installed"
	}
	objects := e.chartProgram().Yielded(e.kindSet.Cluster, e.kindSet.Kinds, yields)
	strays := func(object model.Object) bool { return object.Fault == nil && object.Namespace != e.namespace }
	isHeld := slices.ContainsFunc(objects, strays)
	for _, object := range objects {
		// The rest would not work without them.
		if strays(object) {
			object.Manifest, object.Fault = nil, r.invalid(fmt.Errorf("%w, so nothing of the release is made or changed", errElsewhere))
		} else if isHeld && object.Fault == nil {
			object.Manifest, object.Retained = nil, true
		}
		if r.join(&object, nil); r.interest != model.NoInterest && !object.IsSkipped() && e.kindSet.Cluster.Live(&object) == nil {
			e.pending[r.id] = cmp.Or(e.pending[r.id], object.Key.String()+" to be ready")
		}
		e.objects = append(e.objects, object)
	}
}
