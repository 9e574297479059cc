package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// VirtualCluster is a tenant's own control plane. With workloads, its pods run on the hub's nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tvc,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Kubernetes,type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 40 && !self.metadata.name.contains('.')",message="a virtual cluster's name has at most 40 characters and no dots"
type VirtualCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec VirtualClusterSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status VirtualClusterStatus `json:"status,omitzero"`
}

// OwnerStatus returns the status that all owners share.
func (v *VirtualCluster) OwnerStatus() *OwnerStatus { return &v.Status.OwnerStatus }

// VirtualClusterList is a list of VirtualClusters.
// +kubebuilder:object:root=true
type VirtualClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []VirtualCluster `json:"items"`
}

// VirtualClusterSpec has a default for each immutable field but workloads, so that none can appear or vanish.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.workloads) || has(self.workloads) && self.workloads == oldSelf.workloads",message="workloads can be set only once"
type VirtualClusterSpec struct {
	// clusterVersionName names the ClusterVersion that the cluster starts with. It is immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterVersionName is immutable; to upgrade, set upgradeTo"
	ClusterVersionName string `json:"clusterVersionName"`
	// clusterDomain ends the names of the cluster's Services. It is immutable.
	// +optional
	// +kubebuilder:default=cluster.local
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterDomain is immutable"
	ClusterDomain string `json:"clusterDomain,omitempty"`
	// serviceCIDR is an IPv4 range, from /12 to /28, for the cluster's Services. It is immutable.
	// +optional
	// +kubebuilder:default="10.96.0.0/16"
	// +kubebuilder:validation:MaxLength=18
	// +kubebuilder:validation:XValidation:rule="self.matches('^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])/(1[2-9]|2[0-8])$')",message="serviceCIDR must be an IPv4 range from /12 to /28, such as 10.96.0.0/16"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0|127|169[.]254|22[4-9]|2[3-5][0-9])[.]')",message="serviceCIDR cannot be a loopback, link-local, multicast or reserved range"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="serviceCIDR is immutable"
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// pkiExpireDays is how long certificates last. They are renewed after two thirds of it, or when it changes.
	// +optional
	// +kubebuilder:default=365
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3650
	PKIExpireDays int32 `json:"pkiExpireDays,omitempty"`
	// volumeRetention says what deleting the cluster does to its data and to its workloads' claims: Retain or Delete.
	// +optional
	// +kubebuilder:default=Retain
	// +kubebuilder:validation:Enum=Retain;Delete
	VolumeRetention string `json:"volumeRetention,omitempty"`

	// workloads says where the cluster's pods run. Unset, they stay Pending. It can be set once.
	// +optional
	Workloads *Workloads `json:"workloads,omitempty"`

	// upgradeTo names a ClusterVersion one minor release above the one that runs. Unsetting it afterwards changes nothing.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	UpgradeTo string `json:"upgradeTo,omitempty"`
}

// Workloads is where a virtual cluster's pods run.
type Workloads struct {
	// namespace is one of the hub's, of the same tenant. Whoever sets it must be able to create pods there.
	Namespace DNSLabel `json:"namespace"`
}

// Each new value of these annotations on a VirtualCluster is acted on once. Commands set them.
const (
	// RevokeAnnotation replaces the authority that signs clients.
	RevokeAnnotation = "tenure.dev/revoke"
	// RestoreAnnotation has the control plane restart and wait for a snapshot.
	RestoreAnnotation = "tenure.dev/restore"
)

// Phase is the state of a control plane.
type Phase string

// The phases. An Error is tried again.
const (
	PhasePending Phase = "Pending"
	PhaseRunning Phase = "Running"
	PhaseError   Phase = "Error"
)

// VirtualClusterStatus adds the control plane's state to what every owner reports.
type VirtualClusterStatus struct {
	OwnerStatus `json:",inline"`
	// phase is Pending, Running or Error. The Ready condition says why.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// controlPlaneNamespace holds its pod, keys and volume.
	// +optional
	ControlPlaneNamespace string `json:"controlPlaneNamespace,omitempty"`
	// endpoint is the API server's address.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
	// kubernetesVersion is the one that was last Running.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// clusterVersionName is the ClusterVersion that the cluster's data is at.
	// +optional
	ClusterVersionName string `json:"clusterVersionName,omitempty"`

	// etcdVersion is the minor release of etcd that its data is at, such as 3.6.
	// +optional
	EtcdVersion string `json:"etcdVersion,omitempty"`

	// upgradingTo is the ClusterVersion that an upgrade under way leads to.
	// +optional
	UpgradingTo string `json:"upgradingTo,omitempty"`

	// revoked is the last value of the annotation tenure.dev/revoke that has taken effect.
	// +optional
	Revoked string `json:"revoked,omitempty"`

	// certificatesExpire is when the newest certificates run out.
	// +optional
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`
}
