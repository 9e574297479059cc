package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// SourceLabel names the MemberSource that keeps a MemberCluster, or the Secret with its kubeconfig.
	SourceLabel = "tenure.dev/member-source"
	// ImportProblemAnnotation on that Secret says why it has no kubeconfig.
	ImportProblemAnnotation = "tenure.dev/import-problem"
)

// MemberSource keeps a MemberCluster for each cluster of an inventory on the hub.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tsource,categories=tenure
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations=tenure.dev/schema=3
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Members,type=integer,JSONPath=`.status.members`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a MemberSource's name has at most 63 characters"
type MemberSource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MemberSourceSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status MemberSourceStatus `json:"status,omitzero"`
}

// MemberSourceList is a list of MemberSources.
// +kubebuilder:object:root=true
type MemberSourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MemberSource `json:"items"`
}

// MemberSourceSpec names an inventory, and says how its members are labelled.
// +kubebuilder:validation:XValidation:rule="[has(self.clusterAPI), has(self.argoCD), has(self.clusterProfiles)].filter(x, x).size() == 1",message="give one of clusterAPI, argoCD and clusterProfiles"
type MemberSourceSpec struct {
	// clusterAPI reads Cluster API's Clusters, each with its Secret NAME-kubeconfig.
	// +optional
	ClusterAPI *Inventory `json:"clusterAPI,omitempty"`
	// argoCD reads Argo CD's cluster Secrets.
	// +optional
	ArgoCD *Inventory `json:"argoCD,omitempty"`
	// clusterProfiles reads ClusterProfiles.
	// +optional
	ClusterProfiles *ProfileInventory `json:"clusterProfiles,omitempty"`
	// labels are given to every member. They win over copied ones.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Labels map[string]LabelValue `json:"labels,omitempty"`
	// copyLabels are the keys of the labels to take from each entry. Labels decide what a member receives, so no other is taken.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	CopyLabels []string `json:"copyLabels,omitempty"`
}

// Inventory says where the entries are.
type Inventory struct {
	// namespaces hold the entries. Whoever can write one there can add a member.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=500
	Namespaces []DNSLabel `json:"namespaces"`
	// selector matches the labels of the entries. Unset is all.
	// +optional
	Selector *LabelSelector `json:"selector,omitempty"`
}

// ProfileInventory also says how to get credentials, since a ClusterProfile has none.
type ProfileInventory struct {
	Inventory `json:",inline"`
	// providers are tried in order. The first that a profile's status.accessProviders names is used.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Providers []AccessProvider `json:"providers"`
}

// AccessProvider is an exec plugin. It is told the profile's server, and its extension client.authentication.k8s.io/exec.
type AccessProvider struct {
	// name is that of an entry of status.accessProviders.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// command must be listed by tenure run --allow-exec.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Command string `json:"command"`
	// args are the command's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Args []string `json:"args,omitempty"`
	// apiVersion is that of the credential that it prints.
	// +optional
	// +kubebuilder:default=client.authentication.k8s.io/v1
	// +kubebuilder:validation:Enum=client.authentication.k8s.io/v1;client.authentication.k8s.io/v1beta1
	APIVersion string `json:"apiVersion,omitempty"`
}

// MemberSourceStatus says how the last reading of the inventory went.
type MemberSourceStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready and Degraded.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// members is how many MemberClusters it keeps.
	// +optional
	Members int32 `json:"members"`
	// problems are those of the first 100 entries that could not be imported.
	// +optional
	// +listType=atomic
	Problems []EntryProblem `json:"problems,omitempty"`
}

// EntryProblem is about one entry of an inventory.
type EntryProblem struct {
	// entry is its NAMESPACE/NAME.
	Entry string `json:"entry"`
	// message says what is wrong.
	Message string `json:"message"`
}
