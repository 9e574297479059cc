package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterVersion says what the control plane of a VirtualCluster is made of.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tversion,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Kubernetes,type=string,JSONPath=`.spec.kubernetesVersion`
// +kubebuilder:printcolumn:name=Clusters,type=integer,JSONPath=`.status.virtualClusters`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterVersion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterVersionSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status ClusterVersionStatus `json:"status,omitzero"`
}

// ClusterVersionList is a list of ClusterVersions.
// +kubebuilder:object:root=true
type ClusterVersionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterVersion `json:"items"`
}

// ClusterVersionSpec is rolled out to every VirtualCluster that names it.
type ClusterVersionSpec struct {
	// kubernetesVersion is v1.30.0 or later. Only its patch number may change.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^v1[.][3-9][0-9][.](0|[1-9][0-9]{0,2})$')",message="write a release of Kubernetes 1.30 or later, such as v1.37.2"
	// +kubebuilder:validation:XValidation:rule="self.startsWith(oldSelf.substring(0, 6))",message="only the patch number of kubernetesVersion may change; make a new ClusterVersion"
	KubernetesVersion string `json:"kubernetesVersion"`
	// imageRepository is where the official images, or a mirror of them, are.
	// +optional
	// +kubebuilder:default=registry.k8s.io
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9._:/]*[a-z0-9])?$`
	ImageRepository string `json:"imageRepository,omitempty"`
	// etcd varies its container.
	// +optional
	Etcd Component `json:"etcd,omitzero"`
	// apiServer varies its container.
	// +optional
	APIServer Component `json:"apiServer,omitzero"`
	// controllerManager varies its container.
	// +optional
	ControllerManager Component `json:"controllerManager,omitzero"`
	// syncer varies the containers that run Tenure's own image. Unset, the image is the controller's.
	// +optional
	Syncer Component `json:"syncer,omitzero"`

	// volumeSize is that of a new cluster's volume.
	// +optional
	// +kubebuilder:default="4Gi"
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,5}(Mi|Gi)$`
	VolumeSize string `json:"volumeSize,omitempty"`
	// storageClassName is that of a new cluster's volume. Unset is the default class.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
	// runAsUser is the user and group of the control plane's containers. Unset, OpenShift assigns one, and
	// elsewhere it is 65532, since the official images would run as root.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	RunAsUser *int64 `json:"runAsUser,omitempty"`

	// serviceType is that of the API server's Service.
	// +optional
	// +kubebuilder:default=ClusterIP
	// +kubebuilder:validation:Enum=ClusterIP;LoadBalancer
	ServiceType string `json:"serviceType,omitempty"`
}

// Component is one container of a control plane.
type Component struct {
	// image has the program on its PATH. Unset is the official one for kubernetesVersion.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^\S+$`
	Image string `json:"image,omitempty"`
	// resources replace the default requests, which fit a small cluster.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// ClusterVersionStatus says how much a ClusterVersion is used.
type ClusterVersionStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// virtualClusters is how many run it or are to be upgraded to it. While any does, it cannot be deleted.
	// +optional
	VirtualClusters *int32 `json:"virtualClusters,omitempty"`
}
