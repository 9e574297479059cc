package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Placement keeps objects in the namespaces that it selects, as declared and guarded.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tplace,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.summary.desired`
// +kubebuilder:printcolumn:name=Synced,type=integer,JSONPath=`.status.summary.synced`
// +kubebuilder:printcolumn:name=Problems,type=integer,JSONPath=`.status.summary.problems`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="!has(self.spec.replaces) || !(self.metadata.name in self.spec.replaces)",message="a Placement cannot replace itself"
type Placement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PlacementSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OwnerStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (p *Placement) OwnerStatus() *OwnerStatus { return &p.Status }

// Placed returns what it places.
func (p *Placement) Placed() *Content { return &p.Spec.Content }

// Staging returns where it goes, and in which order.
func (p *Placement) Staging() (Targets, Rollout) { return p.Spec.Targets, p.Spec.Rollout }

// Dependencies returns the owners that come first.
func (p *Placement) Dependencies() []Dependency { return p.Spec.DependsOn }

// PlacementList is a list of Placements.
// +kubebuilder:object:root=true
type PlacementList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Placement `json:"items"`
}

// PlacementSpec says what to place, where and how.
type PlacementSpec struct {
	// targets says where the objects go.
	// +optional
	Targets Targets `json:"targets,omitzero"`
	// rollout sends each change to the clusters in stages. Unset, it goes everywhere at once.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
	// dependsOn names owners that must be in sync and healthy on a cluster before anything is created or changed there.
	// They are removed after this one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	DependsOn []Dependency `json:"dependsOn,omitempty"`
	// charts are Helm releases. What they yield is placed like objects.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Charts []Chart `json:"charts,omitempty"`

	Content `json:",inline"`
}

// Targets says where objects go.
type Targets struct {
	// clusters receive the objects. A selector matches members only; name the hub as "hub".
	// Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
	// namespaces receive every namespaced object. With neither this nor tenants, each object keeps its own namespace.
	// +optional
	Namespaces *Selection `json:"namespaces,omitempty"`
	// tenants picks the namespaces of these Tenants. With namespaces, both must match.
	// +optional
	Tenants *Selection `json:"tenants,omitempty"`
}

// Content is what an owner places, and under which policy.
type Content struct {
	// objects are manifests.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Objects []Manifest `json:"objects,omitempty"`
	// copy names live objects on the hub. Their content is never templated.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Copy []Source `json:"copy,omitempty"`
	// overrides apply in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Overrides []Override `json:"overrides,omitempty"`
	// policy applies to every object, unless an override changes it.
	// +optional
	Policy Policy `json:"policy,omitzero"`
	// suspend stops all writes. The guard stays, and status still reports differences.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// replaces names owners of this kind whose objects this one takes over, keeping their UIDs.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Replaces []string `json:"replaces,omitempty"`
}

// Source names live objects to copy.
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.selector)",message="give either name or selector"
// +kubebuilder:validation:XValidation:rule="!has(self.__as__) || has(self.name)",message="as renames one object, so it needs name"
type Source struct {
	// apiVersion is the source's.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`
	// kind is the source's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`
	// namespace is required for a namespaced kind.
	// +optional
	Namespace DNSLabel `json:"namespace,omitempty"`
	// name picks one object. While it is missing, its copies stay.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%]+$`
	Name string `json:"name,omitempty"`
	// selector picks objects by label. The copies of one that stops matching are removed.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`
	// as is the name of the copies. Unset, they have the source's.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%]+$`
	As string `json:"as,omitempty"`
}

// Override changes the objects that pass all its filters. An unset filter passes everything.
// +kubebuilder:validation:XValidation:rule="has(self.patch) || has(self.policy) || has(self.skip) || has(self.values)",message="give patch, policy or skip, or values for a chart"
// +kubebuilder:validation:XValidation:rule="!has(self.values) || !has(self.object)",message="values are for a whole release, so they take no object filter"
// +kubebuilder:validation:XValidation:rule="!has(self.policy) || !has(self.policy.maxRemovals)",message="maxRemovals counts all of an owner's objects, so an override cannot set it"
type Override struct {
	// clusters filters by the cluster that the object goes to. A selector matches members only.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
	// namespaces filters by the namespace that the object goes to.
	// +optional
	Namespaces *Selection `json:"namespaces,omitempty"`
	// object filters by kind and name.
	// +optional
	Object *ObjectFilter `json:"object,omitempty"`
	// patch is a JSON Patch, applied after expressions. Its values may hold expressions.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Patch []PatchOperation `json:"patch,omitempty"`
	// policy replaces the fields that it sets.
	// +optional
	Policy *Policy `json:"policy,omitempty"`
	// skip true leaves the object out; false brings back one that an earlier override skipped.
	// +optional
	Skip *bool `json:"skip,omitempty"`
	// values are merged into those of a Placement's charts, by the release's name. They may hold expressions.
	// +optional
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
}

// ObjectFilter picks objects. An unset field passes everything.
type ObjectFilter struct {
	// kind is the object's kind.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`
	// name is the object's name as it is placed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}

// PatchOperation is one operation of a JSON Patch (RFC 6902).
// +kubebuilder:validation:XValidation:rule="(self.op in ['move', 'copy']) == has(self.from)",message="move and copy need from, and no other operation takes it"
type PatchOperation struct {
	// op is the operation.
	// +kubebuilder:validation:Enum=add;remove;replace;move;copy;test
	Op string `json:"op"`
	// path is a JSON Pointer, such as /data/key, or a path such as spec.containers[name=app].image.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")`
	Path string `json:"path"`
	// from is what move and copy read, written as path is.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")`
	From string `json:"from,omitempty"`
	// value is what add, replace and test use.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
}
