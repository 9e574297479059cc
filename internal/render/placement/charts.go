package placement

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/expr"
)

// ReleaseKind is no kind of any server. In an owner's inventory it says that the hub may hold records of its releases.
var ReleaseKind = v1alpha1.GroupVersion.WithKind("Release")

// HasReleases reports whether an owner's inventory has ReleaseKind for some cluster.
func HasReleases(status *v1alpha1.OwnerStatus) bool {
	return slices.ContainsFunc(status.Inventory, func(held v1alpha1.ClusterInventory) bool {
		return slices.Contains(held.Kinds, ReleaseKind.GroupKind().String())
	})
}

// Chart is an entry of spec.charts, with what it names.
type Chart struct {
	Name      string                `json:"name"`
	Namespace string                `json:"namespace,omitempty"`
	Chart     string                `json:"chart"`
	Version   string                `json:"version"`
	Values    *apiextensionsv1.JSON `json:"values,omitempty"`
	// Archive is nil while the chart or its valuesFrom cannot be had. Each cluster then keeps the result that it has.
	Archive []byte `json:"archive,omitempty"`
	// Files are the merged valuesFrom, and Hidden the texts among them that came from Secrets.
	Files  map[string]any `json:"files,omitempty"`
	Hidden model.Hidden   `json:"hidden,omitempty"`
}

func (c *Chart) String() string { return "chart " + c.Chart + " " + c.Version }

type compiledChart struct {
	*Chart
	digest string
	values expr.Node
}

// Release is one that an owner wants on a cluster.
type Release struct {
	types.NamespacedName
	Chart *Chart
	// Content is equal for equal archives.
	Content string
	Values  map[string]any
	Hidden  model.Hidden
	// PerNamespace marks one of many that an entry stands for.
	PerNamespace bool
	// Err is why its values are not known.
	Err error
}

func compileValues(written *apiextensionsv1.JSON, place string, all *expr.Library) (expr.Node, error) {
	return CompileValues(&expr.Compiler{Library: all}, written, place)
}

// CompileValues compiles those of one chart.
func CompileValues(c *expr.Compiler, written *apiextensionsv1.JSON, place string) (expr.Node, error) {
	values := map[string]any{}
	if written != nil && len(written.Raw) > 0 && kjson.Unmarshal(written.Raw, &values) != nil {
		return nil, fmt.Errorf("%s must be a map of values", place)
	}
	return c.Document(values, place), nil
}

func (p *Program) addCharts(charts []Chart, expressions *expr.Library) error {
	for i := range charts {
		entry := &charts[i]
		values, err := compileValues(entry.Values, fmt.Sprintf("charts[%d].values", i), expressions)
		p.charts = append(p.charts, compiledChart{entry, marks.Hash(entry.Archive), values})
		switch {
		case err != nil:
			return err
		case entry.Namespace == "" && p.namespaces == nil && p.tenants == nil:
			return fmt.Errorf("charts[%d] has no namespace; set it, or spec.targets.namespaces", i)
		case slices.ContainsFunc(charts[:i], func(other Chart) bool { return other.Name == entry.Name && other.Namespace == entry.Namespace }):
			return fmt.Errorf("charts[%d] repeats the release %s", i, entry.Name)
		}
	}
	for _, o := range p.overrides {
		for _, release := range slices.Sorted(maps.Keys(o.chartValues)) {
			if !slices.ContainsFunc(charts, func(entry Chart) bool { return entry.Name == release }) {
				return fmt.Errorf("%s.values names the release %s, which is not in charts", o.place, release)
			}
		}
	}
	return nil
}

// HasCharts is true if an installer has to add their results.
func (p *Program) HasCharts() bool { return len(p.charts) > 0 }

// Site is a cluster, as far as the choice of releases and their values depend on it.
type Site struct {
	Cluster model.Target
	Tenants model.Tenants
	// Namespaces are those that are open.
	Namespaces map[string]model.Target
}

// AsCluster lets a Site stand in for a cluster where no kind is asked for.
func (s Site) AsCluster() model.Cluster { return siteFacts{site: s} }

type siteFacts struct {
	model.Cluster
	site Site
}

func (f siteFacts) Target() model.Target { return f.site.Cluster }
func (siteFacts) Spend(int) error        { return nil }

func (f siteFacts) Namespace(name string) model.Target {
	namespace := f.site.Namespaces[name]
	namespace.Name = name
	return namespace
}

func (f siteFacts) Tenant(name string) (model.Target, bool) {
	tenant, exists := f.site.Tenants.ByName[name]
	tenant.Name = name
	return tenant, exists
}

// Home is empty: a Placement's charts may reach any namespace.
func (p *Program) Home() string { return "" }

// Releases returns those that are wanted at a site, unless a selection or a release is wrong.
func (p *Program) Releases(site Site) (wanted []Release, areKnown bool) {
	if p.err != nil {
		return nil, false
	}
	r := p.rendering(site.AsCluster(), nil)
	named := sets.New[types.NamespacedName]()
	for _, entry := range p.charts {
		if entry.Namespace != "" {
			wanted = append(wanted, r.release(entry, r.in(r.cluster.Namespace(entry.Namespace))))
			named.Insert(wanted[len(wanted)-1].NamespacedName)
		}
	}
	for _, entry := range p.charts {
		if entry.Namespace != "" {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(site.Namespaces)) {
			// An entry that names the namespace is the more particular.
			if namespace := site.Namespaces[name]; p.Reaches(namespace) && !named.Has(types.NamespacedName{Namespace: name, Name: entry.Name}) {
				if at := r.in(namespace); r.selectsTenant(at) {
					wanted = append(wanted, r.release(entry, at))
				}
			}
		}
	}
	return wanted, true
}

func (r *rendering) release(entry compiledChart, at targets) Release {
	release := Release{
		NamespacedName: types.NamespacedName{Namespace: at.namespace.Name, Name: entry.Name},
		Chart:          entry.Chart, Content: entry.digest, Values: entry.Files, PerNamespace: entry.Namespace == "",
	}
	layers := []expr.Node{entry.values}
	for _, o := range r.overrides {
		if values := o.chartValues[entry.Name]; values != nil && o.reaches("", at) {
			layers = append(layers, values)
		}
	}
	for _, layer := range layers {
		values, err := RenderValues(layer, r.evaluating(at)())
		release.Values, release.Err = chart.MergeValues(release.Values, values), cmp.Or(release.Err, err)
	}
	release.Hidden = slices.Concat(entry.Hidden, chart.SecretTexts(release.Values))
	return release
}

// RenderValues goes through JSON, since Helm reads every number in a file of values as a float.
func RenderValues(layer expr.Node, in *expr.Evaluation) (values map[string]any, _ error) {
	rendered, err := layer.Render(in, nil)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(rendered)
	err = errors.Join(err, json.Unmarshal(encoded, &values))
	return values, err
}

// PlacesNamespace reports whether one is among the owner's own objects.
func (p *Program) PlacesNamespace(name string) bool {
	return slices.ContainsFunc(p.templates, func(t *render.Template) bool { return t.Kind.GroupKind() == builtin.Namespace && t.Written == name })
}
