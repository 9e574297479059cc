package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NamespaceRequest has Tenure create a namespace on a member, as the owner who asks, in the tenant of its own namespace.
// It is acted on once, and deleted after five minutes. tenure namespace create --cluster writes one.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tnsreq,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NamespaceRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a request cannot be changed; make another"
	Spec NamespaceRequestSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status NamespaceRequestStatus `json:"status,omitzero"`
}

// NamespaceRequestList is a list of NamespaceRequests.
// +kubebuilder:object:root=true
type NamespaceRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NamespaceRequest `json:"items"`
}

// NamespaceRequestSpec says what to create, where, and who asks.
type NamespaceRequestSpec struct {
	// cluster is a member that the tenant is on.
	Cluster DNSLabel `json:"cluster"`
	// name is the new namespace's.
	Name DNSLabel `json:"name"`
	// labels are the new namespace's.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]LabelValue `json:"labels,omitempty"`
	// user must be whoever creates the request.
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user"`
	// groups must be among theirs.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=1024
	Groups []string `json:"groups,omitempty"`
}

// NamespaceRequestStatus is the answer.
type NamespaceRequestStatus struct {
	// observedGeneration is 0 until there is one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions has Ready, which is true if the namespace was created.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
