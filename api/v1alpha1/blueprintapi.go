package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// What marks the CRD of a Blueprint's own kind.
const (
	// APILabel holds the kind. BlueprintAnnotation names the Blueprint.
	APILabel            = "tenure.dev/api"
	BlueprintAnnotation = "tenure.dev/blueprint"
	// APICategory lets anyone find these kinds by discovery.
	APICategory = "tenure-apis"
)

// ReservedVariables are the fields of a Topology's spec that such a kind has beside its variables.
var ReservedVariables = []string{"suspend", "clusters"}

// BlueprintAPI names a namespaced kind. Its objects work as Topologies of the Blueprint.
type BlueprintAPI struct {
	// group must be used by nothing but Blueprints.
	// +kubebuilder:validation:MaxLength=189
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$`
	Group string `json:"group"`

	// kind is such as WebApp.
	// +kubebuilder:validation:MaxLength=55
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// version is v1alpha1 if unset.
	// +optional
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^v[1-9][0-9]*((alpha|beta)[1-9][0-9]*)?$`
	Version string `json:"version,omitempty"`

	// plural is the English plural of the kind if unset.
	// +optional
	Plural DNSLabel `json:"plural,omitempty"`
}

// GroupKind is the kind's. As text, it is the kind of owner in the marks of placed objects.
func (a *BlueprintAPI) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: a.Group, Kind: a.Kind}
}
