package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ApprovedAnnotation on an owner holds the ID of the approval that was last given.
const ApprovedAnnotation = "tenure.dev/approved"

// ApproverAnnotation holds that ID, a space, and the name of who gave it.
const ApproverAnnotation = "tenure.dev/approved-by"

// OnFailure is what happens when a stage misses its deadline.
// +kubebuilder:validation:Enum=Hold;Rollback
type OnFailure string

// The values of onFailure.
const (
	OnFailureHold     OnFailure = "Hold"
	OnFailureRollback OnFailure = "Rollback"
)

// LastStage is the name in status of the stage for clusters that match no other.
const LastStage = "(rest)"

// Rollout sends each change to the clusters in stages.
type Rollout struct {
	// stages go in order. A cluster is in the first that matches it; the rest go last.
	// Empty sends a change everywhere at once.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="stage names must differ"
	Stages []Stage `json:"stages,omitempty"`
	// onFailure is Hold, which leaves a failed stage as it is, or Rollback, which puts the last finished revision back.
	// Setting either gives each stage that has no deadline one of 10 minutes. Unset holds.
	// +optional
	OnFailure OnFailure `json:"onFailure,omitempty"`
	// historyLimit is how many finished revisions are kept for tenure rollback. Unset is 10.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=50
	HistoryLimit *int32 `json:"historyLimit,omitempty"`
}

// IsStaged is false if a change goes everywhere at once, and nothing watches how it fares.
func (r Rollout) IsStaged() bool { return len(r.Stages) > 0 || r.OnFailure != "" }

// Stage is a group of clusters that get a change together.
type Stage struct {
	// name identifies the stage in status.
	Name DNSLabel `json:"name"`
	// clusters are the stage's. A selector matches members only.
	Clusters Selection `json:"clusters"`
	// soak is how long the stage must stay in sync and healthy before the next begins. Unset is no wait.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h)){1,4}$')",message="write a duration such as 30s, 10m or 1h30m"
	Soak *metav1.Duration `json:"soak,omitempty"`
	// manual makes each change wait for tenure approve before it enters this stage.
	// +optional
	Manual bool `json:"manual,omitempty"`
	// maxUnavailable is how many of its clusters may have a change and not yet be healthy: a number, or a
	// percentage, which is rounded down to no less than 1. Unset is all.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^(100|[1-9][0-9]?)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 100000 : self.endsWith('%')",message="write a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// deadline is how long its clusters may take to be in sync and healthy, from when the last of them got the change.
	// After that the stage has failed.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([1-9][0-9]{0,4}(s|m|h))([0-9]{1,5}(s|m)){0,2}$')",message="write a duration such as 30s, 10m or 1h30m"
	Deadline *metav1.Duration `json:"deadline,omitempty"`
}

// StageState is how far the newest revision is in a stage.
type StageState string

// The states of a stage.
const (
	StageWaiting          StageState = "Waiting"
	StageAwaitingApproval StageState = "AwaitingApproval"
	StageProgressing      StageState = "Progressing"
	StageSoaking          StageState = "Soaking"
	StageDone             StageState = "Done"
	StageFailed           StageState = "Failed"
)

// RolloutStatus is stored before any cluster is moved, so that a rollout goes on after a restart.
type RolloutStatus struct {
	// revision identifies the newest spec together with its sources.
	Revision string `json:"revision"`
	// number counts rollouts, so that an approval never carries over to a later one.
	Number int64 `json:"number"`
	// finishedRevision is the last one that passed every stage.
	// +optional
	FinishedRevision string `json:"finishedRevision,omitempty"`
	// stages are in order.
	// +listType=atomic
	Stages []StageStatus `json:"stages"`
}

// StageStatus is the state of one stage.
type StageStatus struct {
	// name is the stage's.
	Name string `json:"name"`
	// clusters is how many targeted clusters it has.
	Clusters int32 `json:"clusters"`
	// revision is what its clusters are kept to. It is absent until a first one has entered.
	// +optional
	Revision string `json:"revision,omitempty"`
	// state is Waiting, AwaitingApproval, Progressing, Failed, Soaking or Done.
	State StageState `json:"state"`
	// healthySince is when the soak began.
	// +optional
	HealthySince *metav1.MicroTime `json:"healthySince,omitempty"`
	// progressingSince is when its deadline began to run.
	// +optional
	ProgressingSince *metav1.MicroTime `json:"progressingSince,omitempty"`
	// held are the clusters that maxUnavailable keeps to an earlier revision.
	// +optional
	// +listType=atomic
	Held []HeldClusters `json:"held,omitempty"`
	// approvedBy is who let the revision into a manual stage.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`
	// message says what the stage waits for.
	// +optional
	Message string `json:"message,omitempty"`
}

// HeldClusters wait for their turn within a stage.
type HeldClusters struct {
	// revision is what they are kept to. It is absent if they have none yet.
	// +optional
	Revision string `json:"revision,omitempty"`
	// clusters are their names.
	// +listType=atomic
	Clusters []string `json:"clusters"`
}

// Approval is something that waits for tenure approve.
type Approval struct {
	// id is never used twice.
	ID string `json:"id"`
	// description says what would go ahead.
	Description string `json:"description"`
	// removals is how many deletions it allows. It is absent for a stage.
	// +optional
	Removals int32 `json:"removals,omitempty"`
}
