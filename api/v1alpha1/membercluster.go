package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of a MemberCluster's conditions, besides Ready.
const (
	ConditionReachable    = "Reachable"
	ConditionGuardInForce = "GuardInForce"
	// ConditionReleased is set just before a deleted MemberCluster goes.
	ConditionReleased = "Released"
)

// MemberCluster is a cluster that the hub places objects on. Its labels are what selectors match.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tmember,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name=Guard,type=string,JSONPath=`.status.conditions[?(@.type=="GuardInForce")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Nodes,type=integer,priority=1,JSONPath=`.status.properties.nodes`
// +kubebuilder:printcolumn:name=Unschedulable,type=boolean,priority=1,JSONPath=`.spec.unschedulable`
// +kubebuilder:validation:XValidation:rule="self.metadata.name != 'hub'",message="the name hub is taken by the cluster that Tenure runs against"
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="a member's name has at most 63 characters and no dots"
type MemberCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MemberClusterSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status MemberClusterStatus `json:"status,omitzero"`
}

// MemberClusterList is a list of MemberClusters.
// +kubebuilder:object:root=true
type MemberClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MemberCluster `json:"items"`
}

// MemberClusterSpec says how to reach a member, and whether it may be picked.
// +kubebuilder:validation:XValidation:rule="!has(self.drained) || !self.drained || has(self.unschedulable) && self.unschedulable",message="a drained member is unschedulable; tenure uncordon clears both"
type MemberClusterSpec struct {
	// kubeconfigSecretRef names a kubeconfig on the hub. It is read again whenever it changes.
	KubeconfigSecretRef SecretKey `json:"kubeconfigSecretRef"`
	// unschedulable keeps new picks away. Those that it has stay.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`
	// drained also moves the picks that it has to other members. tenure drain sets both.
	// +optional
	Drained bool `json:"drained,omitempty"`
}

// SecretKey names one value of a Secret.
type SecretKey struct {
	// namespace is the Secret's.
	// +optional
	// +kubebuilder:default=tenure-system
	Namespace DNSLabel `json:"namespace,omitempty"`
	// name is the Secret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
	// key is the value's.
	// +optional
	// +kubebuilder:default=kubeconfig
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key,omitempty"`
}

// MemberClusterStatus is what the hub knows of a member. While it is away, the facts are the last known.
type MemberClusterStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Reachable and GuardInForce.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// clusterID is the UID of the member's kube-system.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`
	// kubernetesVersion is the API server's.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// admissionPolicyAPIs are the admission policy kinds that the member serves, as Kind/version.
	// +optional
	// +listType=set
	AdmissionPolicyAPIs []string `json:"admissionPolicyAPIs,omitempty"`
	// properties are what a pick can require.
	// +optional
	Properties *ClusterProperties `json:"properties,omitempty"`
}

// ClusterProperties add up the nodes that are Ready and not cordoned.
type ClusterProperties struct {
	// nodes is how many there are.
	Nodes int64 `json:"nodes"`
	// cpu is their allocatable CPU.
	CPU resource.Quantity `json:"cpu"`
	// memory is their allocatable memory.
	Memory resource.Quantity `json:"memory"`
}
