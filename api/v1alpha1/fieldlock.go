package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// FieldLock freezes fields of every object of a kind, for everyone. Ready means that it is being enforced.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tlock,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Kind,type=string,JSONPath=`.spec.match.kind`
// +kubebuilder:printcolumn:name=Action,type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 200",message="a lock's name has at most 200 characters"
type FieldLock struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FieldLockSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status OwnerStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (l *FieldLock) OwnerStatus() *OwnerStatus { return &l.Status }

// FieldLockList is a list of FieldLocks.
// +kubebuilder:object:root=true
type FieldLockList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FieldLock `json:"items"`
}

// FieldLockSpec says which fields of which objects are frozen.
// +kubebuilder:validation:XValidation:rule="has(self.immutable) && size(self.immutable) > 0 || has(self.writeOnce) && size(self.writeOnce) > 0 || has(self.mutableOnly)",message="give immutable, writeOnce or mutableOnly"
type FieldLockSpec struct {
	// match picks the objects.
	Match LockMatch `json:"match"`
	// immutable paths may not change, appear or vanish, nor go with their parent.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Immutable []Path `json:"immutable,omitempty"`
	// writeOnce paths may be set once.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	WriteOnce []Path `json:"writeOnce,omitempty"`
	// mutableOnly freezes all else outside metadata and status. Empty freezes all of it; unset, none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	MutableOnly []Path `json:"mutableOnly,omitzero"`
	// exempt are the only ones whom the lock does not bind.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:XValidation:rule="self.kind != 'OwnServiceAccounts'",message="OwnServiceAccounts is only for policy.exempt"
	Exempt []Subject `json:"exempt,omitempty"`
	// action is Deny or Warn.
	// +optional
	// +kubebuilder:default=Deny
	// +kubebuilder:validation:Enum=Deny;Warn
	Action string `json:"action,omitempty"`
	// clusters are where the lock holds. A selector matches members only. Unset is the hub alone.
	// +optional
	Clusters *Selection `json:"clusters,omitempty"`
}

// LockMatch picks objects of one kind.
type LockMatch struct {
	// apiVersion is the one that the paths are written for. The lock holds for the others too.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$`
	APIVersion string `json:"apiVersion"`
	// kind is the objects'.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`
	// namespaceSelector matches the labels of an object's namespace. Unset is all.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`
	// objectSelector matches an object's labels. One that matches cannot be relabelled out of the lock. Unset is all.
	// +optional
	ObjectSelector *LabelSelector `json:"objectSelector,omitempty"`
}
