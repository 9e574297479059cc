package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Topology is one use of a Blueprint. Its objects land in its own namespace, or on a member in that of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ttopo,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Healthy,type=string,JSONPath=`.status.conditions[?(@.type=="Healthy")].status`
// +kubebuilder:printcolumn:name=Blueprint,type=string,JSONPath=`.spec.blueprint`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.summary.desired`
// +kubebuilder:printcolumn:name=Synced,type=integer,JSONPath=`.status.summary.synced`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Topology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TopologySpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OwnerStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (t *Topology) OwnerStatus() *OwnerStatus { return &t.Status }

// TopologyList is a list of Topologies.
// +kubebuilder:object:root=true
type TopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Topology `json:"items"`
}

// TopologySpec picks a Blueprint and fills in its variables.
type TopologySpec struct {
	// blueprint is the Blueprint's name. Changing it upgrades, or rolls back, in place.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Blueprint string `json:"blueprint"`
	// variables must fit the Blueprint's schema. Unset is all defaults.
	// +optional
	// +kubebuilder:validation:Type=object
	Variables *apiextensionsv1.JSON `json:"variables,omitempty"`
	// clusters are chosen among those of its tenant that the Blueprint allows. A selector matches members only;
	// name the hub as "hub". Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`

	// suspend stops all writes to its objects. They stay guarded, and differences are reported.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Outputs are the values of a Blueprint's outputs. One that stops being known keeps its last value.
type Outputs map[string]apiextensionsv1.JSON

// Results are what a Topology tells its users.
type Results struct {
	// outputs are those on the hub or, for a Topology that goes to one member alone, on that member.
	// +optional
	Outputs Outputs `json:"outputs,omitempty"`

	// clusterOutputs has those on each member.
	// +optional
	ClusterOutputs map[string]Outputs `json:"clusterOutputs,omitempty"`
}
