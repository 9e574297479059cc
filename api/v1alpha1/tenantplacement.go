package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TenantPlacement is a Placement that tenant owners may write. It acts as its ServiceAccount, and
// only within the tenant that its namespace belongs to.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=ttplace,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Account,type=string,JSONPath=`.spec.serviceAccountName`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.status.summary.desired`
// +kubebuilder:printcolumn:name=Synced,type=integer,JSONPath=`.status.summary.synced`
// +kubebuilder:printcolumn:name=Problems,type=integer,JSONPath=`.status.summary.problems`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="!has(self.spec.replaces) || !(self.metadata.name in self.spec.replaces)",message="a TenantPlacement cannot replace itself"
type TenantPlacement struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantPlacementSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OwnerStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (p *TenantPlacement) OwnerStatus() *OwnerStatus { return &p.Status }

// Placed returns what it places.
func (p *TenantPlacement) Placed() *Content { return &p.Spec.Content }

// TenantPlacementList is a list of TenantPlacements.
// +kubebuilder:object:root=true
type TenantPlacementList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantPlacement `json:"items"`
}

// TenantPlacementSpec says what to place, where in the tenant, and as whom.
type TenantPlacementSpec struct {
	// serviceAccountName is an account of this namespace. All reads and writes are made as it,
	// and on a member as the account of the same namespace and name there.
	// Whoever writes the spec must be allowed to impersonate it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName"`
	// targets says where the objects go.
	// +optional
	Targets TenantTargets `json:"targets,omitzero"`

	Content `json:",inline"`
}

// TenantTargets says where in a tenant objects go.
type TenantTargets struct {
	// clusters are chosen among the tenant's. A selector matches members only; name the hub as "hub". Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
	// namespaces are picked from the tenant's. Unset, each object keeps its own namespace,
	// or else takes the TenantPlacement's.
	// +optional
	Namespaces *Selection `json:"namespaces,omitempty"`
}
