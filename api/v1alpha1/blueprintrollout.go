package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// BlueprintRollout paces an edit over a Blueprint's Topologies.
type BlueprintRollout struct {
	// maxUnavailable is how many Topologies may have the edit and not be healthy: a number, or a
	// percentage, which is rounded down to no less than 1.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 100000 : self.endsWith('%')",message="write a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable intstr.IntOrString `json:"maxUnavailable"`
}

// BlueprintRolloutStatus is stored before any Topology is moved, so that a rollout goes on after a restart.
type BlueprintRolloutStatus struct {
	// updated is how many Topologies have the newest revision.
	Updated int32 `json:"updated"`

	// updating are those whose turn has come, and that are not healthy at the newest revision yet, as KIND/NAMESPACE/NAME.
	// +optional
	// +listType=atomic
	Updating []string `json:"updating,omitempty"`

	// following are those that were not healthy before the edit. They get it last, and hold nothing up.
	// +optional
	// +listType=atomic
	Following []string `json:"following,omitempty"`

	// base is the revision of the Topologies that are older than the rollout setting, and have none on record.
	// +optional
	Base string `json:"base,omitempty"`
}

// BlueprintRevision is the version that a Topology is kept to.
type BlueprintRevision struct {
	// name is the Blueprint's.
	Name string `json:"name"`

	// revision is one that the Blueprint's status has had.
	Revision string `json:"revision"`

	// rolledOutAt is the Topology's generation when a rollout moved it.
	// +optional
	RolledOutAt int64 `json:"rolledOutAt,omitempty"`
}
