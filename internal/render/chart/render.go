package chart

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helm "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// Request is all that a render depends on, besides what it looks up.
type Request struct {
	Archive            []byte
	Release, Namespace string
	Values             map[string]any
	// Hidden are those of the values that are secret.
	Hidden       model.Hidden
	Capabilities Capabilities
	Revision     int
	IsUpgrade    bool

	// KeepsGenerated has what the chart makes up, such as passwords, taken from Earlier objects or else from live ones.
	KeepsGenerated bool
	Earlier        []Object
	// IsSameRevision leaves out the objects whose names are made up, such as a Job that would run again.
	IsSameRevision bool
	// HelmManifest adds those in Helm's record of the release to Earlier.
	HelmManifest string
}

// Lookup reads an object, or with no name a list. What does not exist is empty.
type Lookup func(apiVersion, kind, namespace, name string) (map[string]any, error)

// Render does what helm install or helm upgrade would before it writes. A fault shows none of the values.
func Render(request Request, lookup Lookup) (*Result, *model.Fault) {
	r := &renderer{Request: request, read: lookup, found: map[[4]string]map[string]any{}, hidden: sets.New(request.Hidden...)}
	result, err := r.result()
	if err != nil {
		return nil, explain(err, slices.Concat(sets.List(r.hidden), Texts(request.Values)))
	}
	return result, nil
}

type renderer struct {
	Request
	read Lookup
	// found makes two renders see the same cluster.
	found  map[[4]string]map[string]any
	hidden sets.Set[string]
	// named are the APIs that occur in the templates.
	named []string
}

func (r *renderer) result() (*Result, error) {
	documents, err := r.documents(time.Now)
	if err != nil {
		return nil, err
	}
	if r.KeepsGenerated {
		// What differs in a render at quite another time is made up.
		again, err := r.documents(func() time.Time { return time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second) })
		if err != nil {
			return nil, err
		}
		if err := r.keepGenerated(documents, again); err != nil {
			return nil, err
		}
		documents = slices.DeleteFunc(documents, func(d *document) bool {
			return r.IsSameRevision && d.hook == nil && !slices.ContainsFunc(again, func(other *document) bool { return other.Key() == d.Key() })
		})
	}
	result := &Result{Kubernetes: r.Capabilities.Minor}
	served := sets.New(r.Capabilities.APIs...)
	for _, d := range documents {
		// A chart that asks for its own APIs must not be rendered again for having brought them.
		served.Insert(d.definedAPIs()...)
		r.hide(d.fields, shortestGenerated)
		if err := d.addTo(result); err != nil {
			return nil, err
		}
	}
	result.Absent, result.Hidden = sets.List(sets.New(r.named...).Difference(served)), sets.List(r.hidden)
	return result, nil
}

func (r *renderer) documents(now func() time.Time) ([]*document, error) {
	loaded, err := load(r.Archive)
	if err != nil {
		return nil, err
	}
	values := runtime.DeepCopyJSON(r.Values)
	if values == nil {
		values = map[string]any{}
	}
	if err := chartutil.ProcessDependencies(loaded, values); err != nil {
		return nil, err
	}
	definitions, err := r.definitions(loaded)
	if err != nil {
		return nil, err
	}
	capabilities, err := r.capabilities(loaded, definitions)
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{Name: r.Release, Namespace: r.Namespace, Revision: r.Revision, IsInstall: !r.IsUpgrade, IsUpgrade: r.IsUpgrade}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(loaded, values, release, capabilities, true)
	if err != nil {
		return nil, err
	}
	if err := validate(loaded, top["Values"].(common.Values), ""); err != nil {
		return nil, err
	}
	// The context is only for Helm's own lookup.
	files, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": r.lookup, "now": now}}.RenderWithContext(context.Background(), loaded, top)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	r.named = namedAPIs(loaded)
	yielded, err := parse(files, r.Namespace)
	return append(definitions, yielded...), err
}

func (r *renderer) definitions(loaded *helm.Chart) (all []*document, err error) {
	for _, file := range loaded.CRDObjects() {
		found, err := split(file.Filename, string(file.File.Data), r.Namespace)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			d.IsEarly, d.IsKept, all = true, true, append(all, d)
		}
	}
	return all, nil
}

// capabilities include crds/, which Helm installs before it renders.
func (r *renderer) capabilities(loaded *helm.Chart, definitions []*document) (*common.Capabilities, error) {
	version, err := common.ParseKubeVersion(r.Capabilities.Version)
	if err != nil {
		return nil, err
	}
	if needed := loaded.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, version.String()) {
		return nil, model.Faultf(v1alpha1.ReasonUnsupported, "its Chart.yaml needs Kubernetes %s, and the cluster has %s", needed, r.Capabilities.Version)
	}
	capabilities := &common.Capabilities{KubeVersion: *version, APIVersions: slices.Clone(r.Capabilities.APIs),
		HelmVersion: common.DefaultCapabilities.HelmVersion}
	for _, d := range definitions {
		capabilities.APIVersions = append(capabilities.APIVersions, d.definedAPIs()...)
	}
	return capabilities, nil
}

const maxLookups = 1000

func (r *renderer) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	key := [4]string{apiVersion, kind, namespace, name}
	if r.found[key] == nil {
		if len(r.found) >= maxLookups {
			return nil, fmt.Errorf("it looks up more than the limit of %d objects", maxLookups)
		}
		found, err := r.read(apiVersion, kind, namespace, name)
		if err != nil {
			return nil, err
		}
		items, _ := found["items"].([]any)
		for _, item := range append(items, found) {
			fields, _ := item.(map[string]any)
			r.hide(fields, 0)
		}
		r.found[key] = map[string]any{}
		maps.Copy(r.found[key], found)
	}
	return runtime.DeepCopyJSON(r.found[key]), nil
}

var quotedAPI = regexp.MustCompile(`"[a-z0-9.-]+/v\d[a-z0-9]*(/\w+)?"`)

func namedAPIs(loaded *helm.Chart) (apis []string) {
	for _, file := range loaded.Templates {
		for _, quoted := range quotedAPI.FindAll(file.Data, -1) {
			apis = append(apis, strings.Trim(string(quoted), `"`))
		}
	}
	for _, dependency := range loaded.Dependencies() {
		apis = append(apis, namedAPIs(dependency)...)
	}
	return apis
}
