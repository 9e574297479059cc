package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of an owner's conditions. The first three are as kstatus reads them.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
	ConditionDegraded    = "Degraded"
	ConditionHealthy     = "Healthy"
)

// Reason says why an object is not in sync.
type Reason string

// The reasons of problems.
const (
	ReasonNotTakenOver       Reason = "NotTakenOver"
	ReasonCoOwned            Reason = "CoOwned"
	ReasonOwnedByAnother     Reason = "OwnedByAnother"
	ReasonMissing            Reason = "Missing"
	ReasonDiffers            Reason = "Differs"
	ReasonDrifted            Reason = "Drifted"
	ReasonUnlocked           Reason = "Unlocked"
	ReasonFailing            Reason = "Failing"
	ReasonImmutable          Reason = "Immutable"
	ReasonInvalid            Reason = "Invalid"
	ReasonForbidden          Reason = "Forbidden"
	ReasonUnsupported        Reason = "Unsupported"
	ReasonSourceMissing      Reason = "SourceMissing"
	ReasonRemovalBlocked     Reason = "RemovalBlocked"
	ReasonUnreachable        Reason = "Unreachable"
	ReasonUnhealthy          Reason = "Unhealthy"
	ReasonHookFailed         Reason = "HookFailed"
	ReasonDependencyNotReady Reason = "DependencyNotReady"
	ReasonUnschedulable      Reason = "Unschedulable"
	ReasonOverQuota          Reason = "OverQuota"
	ReasonRolloutFailed      Reason = "RolloutFailed"
	ReasonWaiting            Reason = "Waiting"
)

// Limits that keep a status small.
const (
	MaxProblems = 100
	// MaxListedClusters bounds status.clusters.
	MaxListedClusters = 250
	MaxDiffs          = 10
	MaxValueLength    = 120
	MaxMessageLength  = 1000
)

// OwnerStatus is the status of every kind that places objects.
type OwnerStatus struct {
	// observedGeneration is the generation that this status describes; 0 until Tenure has seen one.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions are Ready, Reconciling, Stalled, Degraded and Healthy.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// summary has the totals over all clusters.
	// +optional
	Summary *Summary `json:"summary,omitempty"`
	// clusters has the totals of each cluster. Of more than 250, it has those with problems or unsynced objects first.
	// +optional
	// +listType=atomic
	Clusters []ClusterSummary `json:"clusters,omitempty"`
	// problems are at most 100, shared evenly between the clusters, in a stable order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Problems []Problem `json:"problems,omitempty"`
	// warnings are about what is probably a mistake and stops nothing, such as an override that matches no object.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`

	// inventory says where to look for this owner's objects. It is recorded before the first write.
	// +optional
	// +listType=atomic
	Inventory []ClusterInventory `json:"inventory,omitempty"`
	// replacedBy names the owners that replace this one, directly or through others. It outlasts them,
	// so that a chain of renames holds when one in the middle is deleted.
	// +optional
	// +listType=set
	ReplacedBy []string `json:"replacedBy,omitempty"`

	// rollout is present if the owner has stages.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// approvals are what tenure approve can let go ahead.
	// +optional
	// +listType=atomic
	Approvals []Approval `json:"approvals,omitempty"`
	// charts are a Placement's, once they are fetched.
	// +optional
	// +listType=atomic
	Charts []ChartStatus `json:"charts,omitempty"`

	Course  `json:",inline"`
	Annals  `json:",inline"`
	Results `json:",inline"`
}

// Summary counts objects.
type Summary struct {
	// desired is how many objects are declared.
	Desired int32 `json:"desired"`
	// synced is how many of them are as declared.
	Synced int32 `json:"synced"`
	// healthy is how many of those are healthy.
	// +optional
	Healthy int32 `json:"healthy"`
	// problems is how many problems there are, listed or not.
	Problems int32 `json:"problems"`
}

// ClusterSummary counts the objects of one cluster.
type ClusterSummary struct {
	// name is the cluster's.
	Name    string `json:"name"`
	Summary `json:",inline"`

	// revision is the one that the cluster has. It is present while that is not the owner's newest.
	// +optional
	Revision string `json:"revision,omitempty"`
}

// ClusterInventory lists the kinds that an owner has placed on a cluster.
type ClusterInventory struct {
	// cluster is the cluster's name.
	Cluster string `json:"cluster"`
	// kinds are written Kind.group.
	// +listType=set
	Kinds []string `json:"kinds"`

	// ran has a hash for each Job that has run, or that will be deleted when it has, so that it does not run again.
	// The hash of one that failed ends in "!".
	// +optional
	// +listType=atomic
	Ran []string `json:"ran,omitempty"`
}

// Problem is an object that is not in sync, or a fault that concerns many.
type Problem struct {
	// cluster is where the problem is. Unset, it is in the owner itself.
	// +optional
	Cluster string `json:"cluster,omitempty"`
	// apiVersion is the object's.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	// kind is the object's.
	// +optional
	Kind string `json:"kind,omitempty"`
	// namespace is the object's.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// name is the object's.
	// +optional
	Name string `json:"name,omitempty"`
	// reason is the sort of problem.
	Reason Reason `json:"reason"`
	// message says what happened and what to do.
	Message string `json:"message"`
	// firstSeen is when the object first had this reason.
	FirstSeen metav1.Time `json:"firstSeen"`
	// observedGeneration is the object's generation, 0 if its kind has none.
	// It is absent when the object does not exist.
	// +optional
	ObservedGeneration *int64 `json:"observedGeneration,omitempty"`
	// diffs are the first 10 fields that differ.
	// +optional
	// +listType=atomic
	Diffs []Diff `json:"diffs,omitempty"`
}

// Diff is one field that differs. Values are cut to the 120 characters around the difference, and a Secret's are hidden.
type Diff struct {
	// path names the field.
	Path string `json:"path"`
	// want is the declared value. It is absent when the field should not exist.
	// +optional
	Want *string `json:"want,omitempty"`
	// have is the live value. It is absent when the field does not exist.
	// +optional
	Have *string `json:"have,omitempty"`
}
