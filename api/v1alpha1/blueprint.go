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
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Topologies,type=integer,JSONPath=`.status.topologies`
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=`.status.rollout.updated`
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
	// api gives the Blueprint a kind of its own, whose spec is the variables.
	// +optional
	API *BlueprintAPI `json:"api,omitempty"`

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

	// charts are releases in the Topology's namespace.
	// +optional
	// +listType=map
	// +listMapKey=id
	// +kubebuilder:validation:MaxItems=8
	Charts []BlueprintChart `json:"charts,omitempty"`

	// refs are existing objects in the Topology's namespace, which expressions read as refs.<id>.
	// +optional
	// +listType=map
	// +listMapKey=id
	// +kubebuilder:validation:MaxItems=20
	Refs []Ref `json:"refs,omitempty"`

	// outputs are texts with $[[ CEL ]] expressions. Their values become the Topology's status.outputs.
	// +optional
	// +kubebuilder:validation:MaxProperties=50
	Outputs map[string]string `json:"outputs,omitempty"`

	// rollout paces an edit of the Blueprint. Unset, it reaches all Topologies at once.
	// +optional
	Rollout *BlueprintRollout `json:"rollout,omitempty"`
}

// ResourceID is the name of a resource, chart or ref in expressions and in after.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z][A-Za-z0-9_]*$`
type ResourceID string

// Ref is an object that a Topology reads and never writes.
type Ref struct {
	// id is its name in expressions, as refs.<id>.
	ID ResourceID `json:"id"`

	// apiVersion is the object's.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`

	// kind is the object's, and must be namespaced.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// name may hold expressions, which see vars and topology.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name"`
}

// BlueprintChart is one release of a Helm chart for each Topology. Its expressions see vars and topology.
// +kubebuilder:validation:XValidation:rule="has(self.repository) != has(self.chunks)",message="give either repository or chunks"
// +kubebuilder:validation:XValidation:rule="!has(self.chunks) || has(self.digest)",message="chunks need the digest that tenure chart import prints"
type BlueprintChart struct {
	// id is its name in a resource's after.
	ID ResourceID `json:"id"`

	// name is the release's, and may hold expressions. Unset is the Topology's name, a dash and the id in lower case.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Name string `json:"name,omitempty"`

	// when is a condition, $[[ CEL ]], under which the release exists. Unset is always.
	// +optional
	// +kubebuilder:validation:MaxLength=10100
	When string `json:"when,omitempty"`

	ChartContent `json:",inline"`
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
	// after names the resources and charts that must be ready before this one is made or changed. It is removed before them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	After []ResourceID `json:"after,omitempty"`

	// readyWhen is a condition, $[[ CEL ]], on the live object, self. Unset is the usual test of health.
	// +optional
	// +kubebuilder:validation:MaxLength=10100
	ReadyWhen string `json:"readyWhen,omitempty"`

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
	// conditions are Ready, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// topologies is how many name this Blueprint. While any does, it cannot be deleted.
	// +optional
	Topologies *int32 `json:"topologies,omitempty"`

	// revision identifies the newest version that has passed every check.
	// +optional
	Revision string `json:"revision,omitempty"`

	// kind is that of its own API, as Kind.group, once it is served.
	// +optional
	Kind string `json:"kind,omitempty"`

	// charts are those of the revision.
	// +optional
	// +listType=atomic
	Charts []ChartStatus `json:"charts,omitempty"`

	// rollout is present if the spec has one.
	// +optional
	Rollout *BlueprintRolloutStatus `json:"rollout,omitempty"`
}
