package chart

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

// document is an Object whose content can still change.
type document struct {
	Object
	fields map[string]any
	hook   *release.Hook
}

// parse returns a render's objects, and then its hooks in the order in which they run.
func parse(files map[string]string, namespace string) (all []*document, err error) {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if size += len(files[name]); size > MaxYieldBytes {
			return nil, fmt.Errorf("%s: the chart yields more than the limit of %d MiB", name, MaxYieldBytes>>20)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		found, err := split(manifest.Name, manifest.Content, namespace)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	for _, hook := range hooks {
		if !slices.ContainsFunc(hook.Events, func(event release.HookEvent) bool { return event != release.HookTest }) {
			continue
		}
		found, err := split(hook.Path, hook.Manifest, namespace)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			d.hook, all = hook, append(all, d)
		}
	}
	return all, nil
}

// split reads YAML as Helm does, so a key that is repeated is no error.
func split(file, text, namespace string) (all []*document, err error) {
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		var raw stdjson.RawMessage
		var fields map[string]any
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if len(raw) > 0 && json.Unmarshal(raw, &fields) != nil {
			return nil, fmt.Errorf("%s: it yields something that is not an object", file)
		}
		items := []any{fields}
		if kind, _ := fields["kind"].(string); strings.HasSuffix(kind, "List") && fields["spec"] == nil {
			items, _ = fields["items"].([]any)
		}
		for _, item := range items {
			if fields, _ := item.(map[string]any); len(fields) > 0 {
				d, err := newDocument(file, fields, namespace)
				if all = append(all, d); err != nil {
					return nil, err
				}
			}
		}
	}
}

var resourcePolicy = fieldpath.Fields("metadata", "annotations", "helm.sh/resource-policy")

func newDocument(file string, fields map[string]any, namespace string) (*document, error) {
	object := unstructured.Unstructured{Object: fields}
	policy, _ := resourcePolicy.First(fields).(string)
	d := &document{fields: fields, Object: Object{
		File: file, APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: cmp.Or(object.GetNamespace(), namespace), Name: object.GetName(),
		IsKept: strings.EqualFold(strings.TrimSpace(policy), "keep"),
	}}
	// A hook may leave its name to the server.
	isNamed := d.Name != "" || object.GetGenerateName() != "" && fieldpath.Fields("metadata", "annotations", release.HookAnnotation).First(fields) != nil
	if d.APIVersion == "" || d.Kind == "" || !isNamed {
		return nil, fmt.Errorf("%s: it yields an object that lacks apiVersion, kind or metadata.name", file)
	}
	object.SetNamespace("")
	return d, nil
}

func (d *document) addTo(result *Result) error {
	encoded, err := json.Marshal(d.fields)
	if err != nil {
		return err
	}
	if err := d.Content.UnmarshalJSON(encoded); err != nil || d.hook == nil {
		result.Objects = append(result.Objects, d.Object)
		return err
	}
	hook := Hook{Object: d.Object}
	for _, event := range d.hook.Events {
		hook.Events = append(hook.Events, Event(event))
	}
	for _, policy := range d.hook.DeletePolicies {
		hook.Deleted = append(hook.Deleted, string(policy))
	}
	if hook.Deleted == nil {
		hook.Deleted = []string{BeforeCreation}
	}
	result.Hooks = append(result.Hooks, hook)
	return nil
}

var definedVersions = fieldpath.MustParse("spec.versions[served=true].name")[0]

func (d *document) definedAPIs() (apis []string) {
	if d.Key().GroupKind != builtin.CRD {
		return nil
	}
	for _, version := range definedVersions.Read(d.fields) {
		api := fmt.Sprint(fieldpath.Fields("spec", "group").First(d.fields), "/", version)
		apis = append(apis, api, fmt.Sprint(api, "/", fieldpath.Fields("spec", "names", "kind").First(d.fields)))
	}
	return apis
}
