package catalog

import (
	"errors"
	"io/fs"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/operator/install"
)

// Kind is one of Tenure's kinds, or a Blueprint's own.
type Kind struct {
	schema.GroupVersion
	apiextensionsv1.CustomResourceDefinitionNames
	Namespaced bool
	Schema     *apiextensionsv1.JSONSchemaProps
}

// Resource addresses it.
func (k Kind) Resource() schema.GroupVersionResource {
	return k.WithResource(k.Plural)
}

// Stored is its name for the package stored.
func (k Kind) Stored() string { return stored.NameOf(k.Resource()) }

// OwnerKind is its name in marks and in references.
func (k Kind) OwnerKind() string {
	if k.Group == v1alpha1.Group {
		return k.Kind
	}
	return k.Kind + "." + k.Group
}

var known = runtime.NewScheme()

func init() { utilruntime.Must(v1alpha1.AddToScheme(known)) }

// New returns an empty one.
func (k Kind) New() ctrlclient.Object {
	if k.Group != v1alpha1.Group {
		return &v1alpha1.Topology{}
	}
	return reflect.New(known.KnownTypes(v1alpha1.GroupVersion)[k.Kind]).Interface().(ctrlclient.Object)
}

// IsOwner is true for the kinds that place objects.
func (k Kind) IsOwner() bool {
	if k.Group != v1alpha1.Group {
		return true
	}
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
		kinds = append(kinds, Kind{v1alpha1.GroupVersion, definition.Spec.Names, definition.Spec.Scope == apiextensionsv1.NamespaceScoped,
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
	for _, kind := range All() {
		if kind.IsCalled(name) {
			return kind, true
		}
	}
	return Kind{}, false
}
