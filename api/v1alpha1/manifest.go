package v1alpha1

import (
	"bytes"
	"encoding/json"

	exactjson "k8s.io/apimachinery/pkg/util/json"
)

// Manifest is a Kubernetes object of any kind. Strings in it may hold $[[ CEL ]] expressions.
//
// Raw is the whole object and is all that is serialised. The other fields give the schema its
// checks, and are filled in on reading.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Manifest struct {
	// apiVersion is never templated.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`
	// kind is never templated.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`
	// metadata names the object. Fields that a server sets are dropped.
	Metadata ManifestMetadata `json:"metadata"`

	Raw []byte `json:"-"`
}

// ManifestMetadata is the part of a manifest's metadata that the schema checks.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ManifestMetadata struct {
	// name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
	// namespace is used only when the owner has no namespace targets.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Namespace string `json:"namespace,omitempty"`
	// labels are the object's labels. Quote values that look like numbers or booleans.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// annotations are the object's annotations.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// MarshalJSON returns Raw.
func (m Manifest) MarshalJSON() ([]byte, error) {
	return json.RawMessage(m.Raw).MarshalJSON()
}

// UnmarshalJSON keeps the whole object in Raw.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	type checkedFields Manifest
	*m = Manifest{Raw: bytes.Clone(data)}
	// The schema checks keys by their exact spelling, so "Labels" may hold anything.
	return exactjson.Unmarshal(data, (*checkedFields)(m))
}
