package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Bundle installs a pinned set of manifests, such as CRDs and admission policies.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tbundle,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.summary.desired`
// +kubebuilder:printcolumn:name=Synced,type=integer,JSONPath=`.status.summary.synced`
// +kubebuilder:printcolumn:name=Problems,type=integer,JSONPath=`.status.summary.problems`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="!has(self.spec.replaces) || !(self.metadata.name in self.spec.replaces)",message="a Bundle cannot replace itself"
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BundleSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OwnerStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (b *Bundle) OwnerStatus() *OwnerStatus { return &b.Status }

// Placed returns what it has in common with a Placement's content.
func (b *Bundle) Placed() *Content {
	return &Content{Overrides: b.Spec.Overrides, Policy: b.Spec.Policy, Suspend: b.Spec.Suspend, Replaces: b.Spec.Replaces}
}

// Staging returns where it goes, and in which order.
func (b *Bundle) Staging() (Targets, Rollout) {
	return Targets{Clusters: b.Spec.Targets.Clusters}, b.Spec.Rollout
}

// Dependencies returns the owners that come first.
func (b *Bundle) Dependencies() []Dependency { return b.Spec.DependsOn }

// BundleList is a list of Bundles.
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Bundle `json:"items"`
}

// BundleSpec says which content to install, where and how.
type BundleSpec struct {
	// source pins the content and says where it is.
	Source BundleSource `json:"source"`

	// components are those that are switched on; the others are pruned. Unset is all, and empty none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	Components []DNSLabel `json:"components,omitzero"`

	// targets says where the objects go.
	// +optional
	Targets BundleTargets `json:"targets,omitzero"`

	// rollout sends each change to the clusters in stages. Unset, it goes everywhere at once.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
	// dependsOn names owners that must be in sync and healthy on a cluster before anything is created or changed there.
	// They are removed after this one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	DependsOn []Dependency `json:"dependsOn,omitempty"`

	// overrides apply in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Overrides []Override `json:"overrides,omitempty"`

	// policy applies to every object, unless an override changes it. Here an admission policy's spec is
	// authoritative by default, and a CRD is always released.
	// +optional
	Policy Policy `json:"policy,omitzero"`

	// suspend stops all writes. Status still reports differences.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// replaces names Bundles whose objects this one takes over, keeping their UIDs.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Replaces []string `json:"replaces,omitempty"`
}

// BundleTargets says where a Bundle goes.
type BundleTargets struct {
	// clusters receive the objects. A selector matches members only. Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
}

// BundleSource is written by tenure bundle import or tenure bundle push.
// +kubebuilder:validation:XValidation:rule="has(self.chunks) != has(self.oci)",message="give either chunks or oci"
type BundleSource struct {
	// digest is the SHA-256 of the uncompressed content. Anything else is refused.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest"`

	// chunks are ConfigMaps in tenure-system that hold the content.
	// +optional
	Chunks *Chunks `json:"chunks,omitempty"`

	// oci is an artifact in a registry that holds the content.
	// +optional
	OCI *Artifact `json:"oci,omitempty"`

	// origins record where the components were imported from. Tenure does not read from there.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Origins []Origin `json:"origins,omitempty"`
}

// Chunks names the ConfigMaps <prefix>-0, <prefix>-1 and so on.
type Chunks struct {
	// prefix starts each name.
	// +kubebuilder:validation:MaxLength=240
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9.]*$`
	Prefix string `json:"prefix"`

	// count is how many there are.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=600
	Count int32 `json:"count"`
	// secret means that they are Secrets, as they are when the content holds one.
	// +optional
	Secret bool `json:"secret,omitempty"`
}

// Artifact names content in an OCI registry.
type Artifact struct {
	// reference is REGISTRY/REPOSITORY@sha256:DIGEST. A tag alone is not accepted.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[^@\s]+@sha256:[0-9a-f]{64}$`
	Reference string `json:"reference"`

	// pullSecret names a Secret of type kubernetes.io/dockerconfigjson in tenure-system. Unset is anonymous.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	PullSecret string `json:"pullSecret,omitempty"`
}

// Origin is one file or folder that went into a component.
type Origin struct {
	// component is the one that it went into.
	Component DNSLabel `json:"component"`

	// path is as it was given, or within the repository.
	Path string `json:"path"`

	// git is the repository's URL, without credentials. It is absent for local files.
	// +optional
	Git string `json:"git,omitempty"`

	// ref is the branch, tag or commit that was asked for.
	// +optional
	Ref string `json:"ref,omitempty"`

	// commit is what ref stood for.
	// +optional
	Commit string `json:"commit,omitempty"`
}
