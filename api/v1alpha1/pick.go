package v1alpha1

// Pick chooses a number of the selected clusters. The choice is stored in status.picked, and stays.
type Pick struct {
	// count is how many clusters to choose.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Count int32 `json:"count"`
	// spreadBy are label keys. The choice is as even over the values of the first as the candidates allow,
	// then over those of the second within each, and so on. A cluster that lacks one comes last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	SpreadBy []string `json:"spreadBy,omitempty"`
	// require is a condition in CEL that a cluster must meet to be chosen, such as cluster.properties.nodes >= 3.
	// +optional
	// +kubebuilder:validation:MaxLength=2000
	Require string `json:"require,omitempty"`
	// prefer ranks the clusters that spread equally well, by the sum of the weights that match.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Prefer []Preference `json:"prefer,omitempty"`
}

// Preference adds a weight to the clusters that it matches.
type Preference struct {
	// weight is negative to avoid them.
	// +kubebuilder:validation:Minimum=-1000
	// +kubebuilder:validation:Maximum=1000
	Weight int32 `json:"weight"`
	// selector matches the labels of clusters.
	Selector LabelSelector `json:"selector"`
}

// Picks are stored before any cluster is moved, so that they hold after a restart.
type Picks struct {
	// picked are the clusters that targets.clusters.pick has chosen.
	// +optional
	// +listType=atomic
	Picked []string `json:"picked,omitempty"`
	// leaving are no longer picked, and keep their objects until enough picked clusters are healthy.
	// +optional
	// +listType=atomic
	Leaving []string `json:"leaving,omitempty"`
	// pickRules is a hash of the spreadBy, require and prefer that they were chosen by.
	// +optional
	PickRules string `json:"pickRules,omitempty"`
}

// PickReason says why some clusters were or were not picked.
type PickReason struct {
	// picked is true for clusters in status.picked.
	Picked bool `json:"picked"`
	// reason is the same for all of them.
	Reason string `json:"reason"`
	// clusters are their names.
	// +listType=atomic
	Clusters []string `json:"clusters"`
}
