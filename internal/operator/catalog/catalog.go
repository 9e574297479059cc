package catalog

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/operator/install"
)

// Kind is one of Tenure's kinds.
type Kind struct {
	apiextensionsv1.CustomResourceDefinitionNames
	Namespaced bool
	Schema     *apiextensionsv1.JSONSchemaProps
}

// Resource addresses it.
func (k Kind) Resource() schema.GroupVersionResource {
	return v1alpha1.GroupVersion.WithResource(k.Plural)
}

var known = runtime.NewScheme()

func init() { utilruntime.Must(v1alpha1.AddToScheme(known)) }

// New returns an empty one.
func (k Kind) New() ctrlclient.Object {
	return reflect.New(known.KnownTypes(v1alpha1.GroupVersion)[k.Kind]).Interface().(ctrlclient.Object)
}

// IsOwner is true for the kinds that place objects.
func (k Kind) IsOwner() bool {
	_, has := k.Schema.Properties["status"].Properties["inventory"]
	return has
}

// All returns the kinds in order of name.
var All = sync.OnceValue(func() (kinds []Kind) {
	files, _ := fs.Glob(install.CRDs, "crds/*.yaml") // The pattern is sound.
	for _, file := range files {
		var definition apiextensionsv1.CustomResourceDefinition
		if text, err := install.CRDs.ReadFile(file); errors.Join(err, yaml.Unmarshal(text, &definition)) != nil {
			panic("the embedded " + file + " is damaged")
		}
		kinds = append(kinds, Kind{definition.Spec.Names, definition.Spec.Scope == apiextensionsv1.NamespaceScoped,
			definition.Spec.Versions[0].Schema.OpenAPIV3Schema})
	}
	return kinds
})

// Owners returns the kinds that place objects.
func Owners() []Kind {
	return slices.DeleteFunc(slices.Clone(All()), func(kind Kind) bool { return !kind.IsOwner() })
}

// Find takes any name that kubectl would.
func Find(name string) (Kind, bool) {
	name = strings.TrimSuffix(strings.ToLower(name), "."+v1alpha1.Group)
	for _, kind := range All() {
		if name == kind.Singular || name == kind.Plural || slices.Contains(kind.ShortNames, name) {
			return kind, true
		}
	}
	return Kind{}, false
}
