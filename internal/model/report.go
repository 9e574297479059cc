package model

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// Report is how far a cluster holds one Assignment. An engine sends one whenever that changes. It is plain data,
// holds no Secret's values, and is not changed once it is sent.
type Report struct {
	Owner   marks.Owner `json:"owner"`
	Cluster string      `json:"cluster"`
	// Engine is the ID of its sender. Assignment, Generation and Revision say what it describes.
	Engine     string `json:"engine"`
	Assignment string `json:"assignment"`
	Generation int64  `json:"generation,omitempty"`
	Revision   string `json:"revision"`

	v1alpha1.Summary `json:"summary"`
	// Listed are the first problems, in a stable order.
	Listed []v1alpha1.Problem `json:"listed,omitempty"`
	// Counted is false until the assignment has been rendered; the other fields then describe an earlier one.
	Counted bool `json:"counted,omitempty"`
	// Busy means that some objects have not been looked at yet; Waiting, that some expect an event.
	Busy    bool `json:"busy,omitempty"`
	Waiting bool `json:"waiting,omitempty"`
	// WaitingFor may say for what.
	WaitingFor string `json:"waitingFor,omitempty"`
	// Obstacle is empty unless an object has a problem or, where the assignment asks, is not healthy.
	Obstacle string `json:"obstacle,omitempty"`
	Health   Health `json:"health,omitzero"`
	// Kinds are those that the owner's charts need in its inventory, and that the assignment did not show there.
	Kinds []schema.GroupKind `json:"kinds,omitempty"`
	// Outputs are those that are known. JSON's null stands for one that is absent.
	Outputs v1alpha1.Outputs `json:"outputs,omitempty"`
	// Ran are the Jobs that must not run again.
	Ran []string `json:"ran,omitempty"`
	// Skipped are the kinds that onUnsupported: Skip left out.
	Skipped []string `json:"skipped,omitempty"`
	// Matches are the overrides that apply to some object.
	Matches Matches `json:"matches,omitzero"`
	// Cleared are the kinds to remove in which the owner is confirmed to have nothing.
	Cleared   []schema.GroupKind `json:"cleared,omitempty"`
	Deletions Deletions          `json:"deletions,omitzero"`
	// Namespaces are set for a Tenant, if the cluster can tell.
	Namespaces *v1alpha1.ClusterNamespaces `json:"namespaces,omitempty"`

	Findings Findings `json:"findings,omitzero"`
	// Wrote means that something was written since the last Activity, which is given when the work ends.
	Wrote    bool           `json:"wrote,omitempty"`
	Activity map[Verb]Tally `json:"activity,omitempty"`
}

// Deletions are those that wait to be permitted.
type Deletions struct {
	Count int32 `json:"count,omitempty"`
	// Counting means that there may yet be more.
	Counting bool `json:"counting,omitempty"`
	// Digest tells one set of them from another.
	Digest string `json:"digest,omitempty"`
	// Listed names the first.
	Listed []v1alpha1.Problem `json:"listed,omitempty"`
}

// Tally counts writes of one sort.
type Tally struct {
	Count int `json:"count"`
	First Key `json:"first"`
	// Undone is set if the first was a repair.
	Undone Undone `json:"undone,omitzero"`
}

// Undone is someone else's change to an object. Sort is the same whenever the same manager changes the same fields.
type Undone struct {
	What string `json:"what"`
	Sort string `json:"sort,omitempty"`
}

// Pending stands in for a Report that is yet to come.
var Pending = &Report{Busy: true, Deletions: Deletions{Counting: true}}

// IsUndecided is true while nobody can tell whether all is in sync and healthy.
func (r *Report) IsUndecided() bool { return r.Busy || r.Waiting && r.Obstacle == "" }

// Blocking returns a copy in which the deletions that wait are problems.
func (r Report) Blocking(message string) *Report {
	blocked := slices.Clone(r.Deletions.Listed)
	for i := range blocked {
		blocked[i].Message = message
	}
	r.Problems, r.Listed = r.Problems+r.Deletions.Count, append(blocked, r.Listed...)
	return &r
}

// MaxNameLength is how much of a name or a path a problem shows.
const MaxNameLength = 300

// NewProblem is about one object, or with an empty key about none.
func NewProblem(cluster string, key Key, version string, reason v1alpha1.Reason, message string) *v1alpha1.Problem {
	return &v1alpha1.Problem{
		Cluster: cluster, APIVersion: key.WithVersion(version).GroupVersion().String(), Kind: key.Kind,
		Namespace: key.Namespace, Name: words.Cut(key.Name, MaxNameLength), Reason: reason, Message: words.Cut(message, v1alpha1.MaxMessageLength),
	}
}
