package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Blueprint is a template, written by the platform, that Topologies fill in.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tblueprint,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=2
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Topologies,type=integer,JSONPath=`.status.topologies`
// +kubebuilder:printcolumn:name=Immutable,type=boolean,JSONPath=`.spec.immutable`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Blueprint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BlueprintSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status BlueprintStatus `json:"status,omitzero"`
}

// BlueprintList is a list of Blueprints.
// +kubebuilder:object:root=true
type BlueprintList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Blueprint `json:"items"`
}

// BlueprintSpec says what a Topology may ask for and what it gets.
type BlueprintSpec struct {
	// namespaceSelector says where the Blueprint may be used. This grants whatever it can render. Empty is everywhere.
	NamespaceSelector LabelSelector `json:"namespaceSelector"`
	// clusterSelector says on which members it may be used, besides the hub. Empty is all; unset is none.
	// +optional
	ClusterSelector *LabelSelector `json:"clusterSelector,omitempty"`
	// immutable freezes the spec, so that a new version needs a new name.
	// +optional
	Immutable bool `json:"immutable,omitempty"`
	// variables is an OpenAPI v3 schema of type object, as in a CRD. Unset is no variables.
	// +optional
	// +kubebuilder:validation:Type=object
	Variables *apiextensionsv1.JSON `json:"variables,omitempty"`
	// policy is for all resources. Here protect defaults to Fields.
	// +optional
	Policy Policy `json:"policy,omitzero"`
	// resources are the objects to make.
	// +optional
	// +listType=map
	// +listMapKey=id
	// +kubebuilder:validation:MaxItems=100
	Resources []Resource `json:"resources,omitempty"`
}

// Resource is one object of a Blueprint, or one for each item of a list.
// +kubebuilder:validation:XValidation:rule="has(self.forEach) == has(self.key)",message="forEach and key go together"
// +kubebuilder:validation:XValidation:rule="!has(self.policy) || !has(self.policy.maxRemovals)",message="maxRemovals counts all of a Topology's objects, so a resource cannot set it"
type Resource struct {
	// id is the resource's name in expressions, as resources.<id>.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][A-Za-z0-9_]*$`
	ID string `json:"id"`
	// when is a condition, $[[ CEL ]], under which the object exists. It can see item. Unset is always.
	// +optional
	// +kubebuilder:validation:MaxLength=10100
	When string `json:"when,omitempty"`
	// forEach is a list, $[[ CEL ]]. The template is rendered for each entry, as item.
	// +optional
	// +kubebuilder:validation:MaxLength=10100
	ForEach string `json:"forEach,omitempty"`
	// key is a string that tells the items apart.
	// +optional
	// +kubebuilder:validation:MaxLength=10100
	Key string `json:"key,omitempty"`
	// rotate makes a change a new object, named with a hash of its content.
	// +optional
	Rotate *Rotation `json:"rotate,omitempty"`
	// policy replaces the fields of the Blueprint's that it sets.
	// +optional
	Policy *Policy `json:"policy,omitempty"`
	// template is the manifest. Its kind must be namespaced.
	Template Manifest `json:"template"`
}

// Rotation says how many versions of a rotated object exist.
type Rotation struct {
	// keep counts the current version too.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=20
	Keep int32 `json:"keep,omitempty"`
}

// BlueprintStatus says whether a Blueprint is sound and how much it is used.
type BlueprintStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// topologies is how many name this Blueprint. While any does, it cannot be deleted.
	// +optional
	Topologies *int32 `json:"topologies,omitempty"`
}
