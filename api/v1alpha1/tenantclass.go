package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TenantClass holds what several Tenants have in common. A Tenant's own fields win.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tclass,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Tenants,type=integer,JSONPath=`.status.tenants`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type TenantClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantClassSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status TenantClassStatus `json:"status,omitzero"`
}

// TenantClassList is a list of TenantClasses.
// +kubebuilder:object:root=true
type TenantClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantClass `json:"items"`
}

// TenantClassSpec has the fields of a Tenant, less className, owners and namespaces.
type TenantClassSpec struct {
	// ownerRoles are the ClusterRoles that owners get in each namespace. Unset is admin.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=200
	// +kubebuilder:validation:items:Pattern=`^[^/%]+$`
	OwnerRoles []string `json:"ownerRoles,omitzero"`
	// clusters are where the tenant exists. A selector matches members only. Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
	// maxNamespaces is for each cluster, and counts the declared ones. Unset is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxNamespaces *int32 `json:"maxNamespaces,omitempty"`
	// namespacePrefix starts the name of each namespace that an owner makes.
	// Unset is the tenant's name and a dash; empty is none.
	// +optional
	// +kubebuilder:validation:MaxLength=62
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9]*)?$`
	NamespacePrefix *string `json:"namespacePrefix,omitempty"`
	// namespaceMetadata is kept on each namespace.
	// +optional
	NamespaceMetadata NamespaceMetadata `json:"namespaceMetadata,omitzero"`
	// allowedNamespaceLabels are the keys of the labels and annotations that owners may set on a
	// namespace. A final * matches any ending. Empty is none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([-A-Za-z0-9_./]+\*?|\*)$`
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('tenure.dev/') && !k.startsWith('pod-security.kubernetes.io/'))",message="owners can never set tenure.dev/* or pod-security keys"
	AllowedNamespaceLabels []string `json:"allowedNamespaceLabels,omitempty"`
	// objects go into each namespace, before the owners get their roles there.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Objects []Manifest `json:"objects,omitempty"`
	// policy is for objects. Here the defaults are takeover Always, coOwnership true,
	// onImmutable Recreate, and authoritative outside metadata.
	// +optional
	Policy Policy `json:"policy,omitzero"`
	// cordoned gives the owners the role view instead of theirs, and no new namespaces.
	// +optional
	Cordoned bool `json:"cordoned,omitempty"`
	// quota is for all the namespaces of a tenant on one cluster together. Its keys are those of a ResourceQuota.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.contains('/') || k.startsWith('requests.hugepages-') || k.startsWith('hugepages-') || k in ['cpu', 'memory', 'ephemeral-storage', 'requests.cpu', 'requests.memory', 'requests.storage', 'requests.ephemeral-storage', 'limits.cpu', 'limits.memory', 'limits.ephemeral-storage', 'pods', 'services', 'services.nodeports', 'services.loadbalancers', 'replicationcontrollers', 'secrets', 'configmaps', 'persistentvolumeclaims'])",message="a key is one of a ResourceQuota, such as requests.cpu, limits.memory, pods or count/jobs.batch"
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int ? self[k] >= 0 : !self[k].startsWith('-'))",message="an amount cannot be negative"
	Quota map[corev1.ResourceName]resource.Quantity `json:"quota,omitempty"`
	// rules say what may run and be exposed in the namespaces. They bind everyone who writes there.
	// +optional
	Rules *TenantRules `json:"rules,omitempty"`
	// overrides apply in order to objects. One with object.kind Namespace patches namespaceMetadata.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Overrides []Override `json:"overrides,omitempty"`
}

// TenantClassStatus says how much a class is used.
type TenantClassStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// tenants is how many name this class. While any does, it cannot be deleted.
	// +optional
	Tenants *int32 `json:"tenants,omitempty"`
}
