package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
)

// types are Kubernetes' own, whose tags say which empty values a server does not store.
var types = sync.OnceValue(func() map[schema.GroupVersionKind]reflect.Type {
	known := maps.Clone(scheme.Scheme.AllKnownTypes())
	known[CRD.WithVersion("v1")] = reflect.TypeFor[apiextensionsv1.CustomResourceDefinition]()
	known[schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}] = reflect.TypeFor[struct {
		Spec struct {
			CABundle []byte `json:"caBundle,omitempty"`
		} `json:"spec"`
	}]()
	maps.DeleteFunc(known, func(kind schema.GroupVersionKind, _ reflect.Type) bool { return kind.Group == v1alpha1.Group })
	return known
})

var filledByOthers = map[schema.GroupKind][]fieldpath.Path{account: fieldpath.MustParse("imagePullSecrets")}

// DropUnset removes, in place, the empty values that only say "unset", and reports whether there were any.
//
// Those are the empty strings that a server does not store, and any empty value in a field that the cluster fills in.
// Other zeros stay, since "ingress: []" and "privileged: false" are meant.
func DropUnset(kind *shape.Kind, manifest map[string]any) (dropped bool) {
	dropped = dropEmptyStrings(manifest, types()[kind.GroupVersionKind], kind.Shape, nil)
	for _, path := range slices.Concat(allocated[kind.GroupKind()], filledByOthers[kind.GroupKind()]) {
		path.RemoveIf(manifest, func(value any) bool {
			items, isList := value.([]any)
			isEmpty := isList && len(items) == 0 || value == int64(0)
			dropped = dropped || isEmpty
			return isEmpty
		})
	}
	return dropped
}

// dropEmptyStrings spares the keys that tell the items of a list apart.
func dropEmptyStrings(value any, of reflect.Type, at *shape.Shape, keys []string) (dropped bool) {
	for of != nil && of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	items, _ := value.([]any)
	fields, _ := value.(map[string]any)
	switch {
	case of == nil || at == nil:
	case of.Kind() == reflect.Slice:
		for _, item := range items {
			dropped = dropEmptyStrings(item, of.Elem(), at.Item(), at.Keys) || dropped
		}
	case of.Kind() == reflect.Struct && len(fields) > 0:
		for field := range of.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			isText := field.Type.Kind() == reflect.String || field.Type == reflect.TypeFor[[]byte]()
			switch {
			case name == "" && field.Anonymous:
				dropped = dropEmptyStrings(fields, field.Type, at, keys) || dropped
			case fields[name] == "" && isText && strings.Contains(options, "omitempty") && !slices.Contains(keys, name):
				delete(fields, name)
				dropped = true
			case fields[name] != nil:
				dropped = dropEmptyStrings(fields[name], field.Type, at.Field(name), nil) || dropped
			}
		}
	}
	return dropped
}
