package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RollbackAnnotation on an owner holds a RollbackRequest as JSON. Each is acted on once.
const RollbackAnnotation = "tenure.dev/rollback"

// RollbackRequest is what tenure rollback asks for.
type RollbackRequest struct {
	// ID is never used twice.
	ID string `json:"id"`
	// To is the number of an entry of status.history. 0 ends a rollback.
	To int64 `json:"to"`
	// UID and From are the owner's UID and status.revision. If either has changed since, nothing is done.
	UID  string `json:"uid"`
	From string `json:"from"`
	// By is who asks.
	By string `json:"by,omitempty"`
}

// FinishedRevision is one that has reached every cluster.
type FinishedRevision struct {
	// number is what tenure rollback --to takes.
	Number int64 `json:"number"`
	// revision identifies the spec together with its sources.
	Revision string `json:"revision"`
	// finishedAt is when it passed its last stage, or with no stages when it went out.
	FinishedAt metav1.Time `json:"finishedAt"`
	// changes are the first 10 differences from the entry before. They name fields, and give no values.
	// +optional
	// +listType=atomic
	Changes []string `json:"changes,omitempty"`
	// rolledBackTo is set if a rollback put it back, to the number that was asked for.
	// +optional
	RolledBackTo int64 `json:"rolledBackTo,omitempty"`
	// approvedBy has "STAGE: USER" for each manual stage.
	// +optional
	// +listType=atomic
	ApprovedBy []string `json:"approvedBy,omitempty"`
}

// Rollback keeps every cluster to an earlier revision, until the spec or a source next changes.
type Rollback struct {
	// number is that of the revision in status.history, if it is there.
	// +optional
	Number int64 `json:"number,omitempty"`
	// revision is the one that was put back.
	Revision string `json:"revision"`
	// from is the revision that it stands in for.
	// +optional
	From string `json:"from,omitempty"`
	// generation is the last in which the spec came to that revision.
	Generation int64 `json:"generation"`
	// by is who asked for it.
	// +optional
	By string `json:"by,omitempty"`
	// cause is set if a stage failed under onFailure: Rollback.
	// +optional
	Cause string `json:"cause,omitempty"`
}

// Course is stored before any cluster is moved.
type Course struct {
	Picks `json:",inline"`
	// rollback is present while an earlier revision stands in for the spec.
	// +optional
	Rollback *Rollback `json:"rollback,omitempty"`
	// rollbackRequest is the ID of the last request of tenure rollback that was seen.
	// +optional
	RollbackRequest string `json:"rollbackRequest,omitempty"`

	// blueprintRevision is present on a Topology whose Blueprint has a rollout.
	// +optional
	BlueprintRevision *BlueprintRevision `json:"blueprintRevision,omitempty"`
}

// Annals tell what a Placement or Bundle has done, and why.
type Annals struct {
	// revision identifies the spec together with its sources.
	// +optional
	Revision string `json:"revision,omitempty"`
	// history has the finished revisions, oldest first.
	// +optional
	// +listType=atomic
	History []FinishedRevision `json:"history,omitempty"`
	// pickReasons say why each cluster was or was not picked.
	// +optional
	// +listType=atomic
	PickReasons []PickReason `json:"pickReasons,omitempty"`
}
