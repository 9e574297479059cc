package v1alpha1

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TenantLabel on a namespace names the Tenant that it belongs to.
const TenantLabel = "tenure.dev/tenant"

// TenantOf returns the tenant of a namespace. A kube-* or tenure-* namespace has none, whatever its label says.
func TenantOf(namespace string, labels map[string]string) string {
	if strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, "tenure-") {
		return ""
	}
	return labels[TenantLabel]
}

const (
	// ShareName is the name of the ResourceQuota that holds a namespace's part of its tenant's quota.
	ShareName = "tenure-share"
	// ShareOf names that tenant: as a label on the share, and as an annotation on the namespace once the share is in force.
	ShareOf = "tenure.dev/share-of"
	// ReserveAnnotation on a namespace is the least that its share is to be, as in requests.cpu=8,pods=10.
	ReserveAnnotation = "tenure.dev/reserve"
)

// MaxListedNamespaces is how many of a Tenant's namespaces its status names for each cluster.
const MaxListedNamespaces = 100

// Tenant gives its owners namespaces of their own, each with a baseline that they cannot change.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=ttenant,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Namespaces,type=integer,JSONPath=`.status.namespaceCount`
// +kubebuilder:printcolumn:name=Max-Per-Cluster,type=integer,JSONPath=`.spec.maxNamespaces`
// +kubebuilder:printcolumn:name=Cordoned,type=boolean,JSONPath=`.spec.cordoned`
// +kubebuilder:printcolumn:name=Problems,type=integer,JSONPath=`.status.summary.problems`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="a tenant's name has at most 63 characters and no dots"
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status TenantStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (t *Tenant) OwnerStatus() *OwnerStatus { return &t.Status.OwnerStatus }

// Prefix is what the names of the namespaces that owners make must start with.
func (t *Tenant) Prefix() string {
	if t.Spec.NamespacePrefix != nil {
		return *t.Spec.NamespacePrefix
	}
	return t.Name + "-"
}

// TenantList is a list of Tenants.
// +kubebuilder:object:root=true
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Tenant `json:"items"`
}

// TenantSpec says who owns a tenant and what its namespaces hold.
// +kubebuilder:validation:XValidation:rule="!has(self.maxNamespaces) || !has(self.namespaces) || size(self.namespaces) <= self.maxNamespaces",message="namespaces has more entries than maxNamespaces allows"
type TenantSpec struct {
	// className names a TenantClass, which gives what this spec leaves out.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	ClassName string `json:"className,omitempty"`
	// owners administer the tenant's namespaces and may make more. Empty is nobody.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:XValidation:rule="self.kind != 'OwnServiceAccounts'",message="OwnServiceAccounts is only for policy.exempt"
	Owners []Subject `json:"owners,omitempty"`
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
	// namespaces are made, or taken in, on each cluster. One that is dropped from here stays in the tenant.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:XValidation:rule="self.all(n, !n.startsWith('kube-') && !n.startsWith('tenure-'))",message="kube-* and tenure-* namespaces cannot belong to a tenant"
	Namespaces []DNSLabel `json:"namespaces,omitempty"`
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

// NamespaceMetadata is the labels and annotations of a tenant's namespaces.
type NamespaceMetadata struct {
	// labels cannot be changed by owners.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('tenure.dev/'))",message="tenure.dev/* is Tenure's own"
	Labels map[string]LabelValue `json:"labels,omitempty"`
	// annotations cannot be changed by owners.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('tenure.dev/'))",message="tenure.dev/* is Tenure's own"
	Annotations map[string]string `json:"annotations,omitempty"`
}

// TenantStatus adds the tenant's namespaces to what every owner reports.
type TenantStatus struct {
	OwnerStatus `json:",inline"`
	// namespaceCount is the total over all clusters.
	// +optional
	NamespaceCount *int32 `json:"namespaceCount,omitempty"`
	// namespaces are those of each cluster.
	// +optional
	// +listType=map
	// +listMapKey=cluster
	Namespaces []ClusterNamespaces `json:"namespaces,omitempty"`
	// usage is how much of the quota is used on each cluster.
	// +optional
	// +listType=map
	// +listMapKey=cluster
	Usage []Usage `json:"usage,omitempty"`
	// violations are the first 100 objects that exist and that the rules would refuse.
	// +optional
	// +listType=atomic
	Violations []Violation `json:"violations,omitempty"`
	// effective is what the spec and the class last came to, less objects, overrides and policy. It holds while the class is missing.
	// +optional
	Effective *TenantClassSpec `json:"effective,omitempty"`
}

// Usage adds up the namespaces of one cluster.
type Usage struct {
	// cluster is the cluster's name.
	Cluster string `json:"cluster"`
	// used has the keys of the quota.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`
}

// Violation is an object that breaks a rule.
type Violation struct {
	// cluster is where it is.
	Cluster string `json:"cluster"`
	// kind is the object's.
	Kind string `json:"kind"`
	// namespace is the object's.
	Namespace string `json:"namespace"`
	// name is the object's.
	Name string `json:"name"`
	// message is the refusal that it would get.
	Message string `json:"message"`
}

// ClusterNamespaces are a tenant's namespaces on one cluster.
type ClusterNamespaces struct {
	// cluster is the cluster's name.
	Cluster string `json:"cluster"`
	// count is how many there are.
	Count int32 `json:"count"`
	// names are the first 100.
	// +optional
	// +listType=atomic
	Names []string `json:"names,omitempty"`
}
