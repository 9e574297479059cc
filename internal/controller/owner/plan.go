package owner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
)

// Planner says what one owner wants. It is never called twice at once, so it may keep state.
type Planner[T Object] interface {
	// Plan is also called for an owner that is being deleted, and then wants nothing anywhere.
	Plan(ctx context.Context, owner T, clusters Fleet) (*Plan, error)
}

// Fleet is the clusters, and the last that each has reported of one owner.
type Fleet struct {
	fleet.Clusters
	Reports Reports
	// Answer returns a cluster's report if that is of the objects that it was last told to place. It is nil in a preview.
	Answer func(cluster string) *model.Report
}

// Reports are keyed by cluster.
type Reports = map[string]*model.Report

// Plan is what an owner wants across the fleet.
type Plan struct {
	// Wants has an entry for each cluster that the owner targets.
	Wants map[string]Want
	// Assign returns a cluster's program and what is particular to the kind in its assignment. It is asked about
	// those clusters, and about any that the owner must leave.
	Assign func(cluster model.Target) (model.Assignment, *model.Program)
	// Sees is nil for a kind that stays on the hub. It may be called at any time, from any goroutine.
	Sees func(cluster model.Target) Sight
	// Problems are the owner's own, rather than an object's.
	Problems []v1alpha1.Problem
	// WaitingFor, if set, keeps the owner from being Ready although its objects are in sync.
	WaitingFor string
	// Busy means that the clusters' problems may be those of a revision that is about to be replaced.
	Busy bool
	// Revision identifies the newest content.
	Revision string
	// Rollout is stored before any cluster gets its assignment. Approval is what it waits for.
	Rollout  *v1alpha1.RolloutStatus
	Approval *v1alpha1.Approval
	// Policy is the owner's own, as declared. Without one nothing is removed, and NoPolicy says why.
	Policy   *v1alpha1.Policy
	NoPolicy string
	// Overrides counts the owner's own, which come after those that it has Inherited.
	Overrides, Inherited int
	// Charts go in the status as they are.
	Charts []v1alpha1.ChartStatus
	// Course is stored before any cluster gets its assignment, and Annals with the next status. Nil leaves each as it is.
	Course *v1alpha1.Course
	Annals *v1alpha1.Annals
	// ReplacedBy is stored for the owner's next plans.
	ReplacedBy []string
	// targetsInDoubt keeps everything on the clusters that are no longer targeted.
	targetsInDoubt bool
	// Describe, if set, fills in the status that is particular to the kind.
	Describe func(Object, Reports)
	// DescribesHealth leaves the condition Healthy to Describe.
	DescribesHealth bool
	// CleanUp, if set, runs just before a deleted owner goes.
	CleanUp func(context.Context) error
	// RetryAfter, if set, is when to plan again without being asked.
	RetryAfter time.Duration
}

// Everywhere is an Assign that answers the same for each cluster.
func Everywhere(assignment model.Assignment, program *model.Program) func(model.Target) (model.Assignment, *model.Program) {
	return func(model.Target) (model.Assignment, *model.Program) { return assignment, program }
}

// ErrLater from a Planner has it asked again in a moment.
var ErrLater = errors.New("it is another owner's turn")

// ErrUnfinished from CleanUp has it run again in a while.
var ErrUnfinished = errors.New("something is still being removed")

// ErrNotYet from a Planner leaves everything as it is, until an event that is sure to come.
var ErrNotYet = errors.New("what it uses has not been checked")

// MaxRemovals is nil if there is no limit.
func (p *Plan) MaxRemovals() *int32 { return cmp.Or(p.Policy, &v1alpha1.Policy{}).MaxRemovals }

// makePlan asks a planner, unless the owner cannot be read. What goes wrong there is a problem of that owner.
func makePlan[T Object](ctx context.Context, planner Planner[T], subject T, clusters Fleet) (planned *Plan, err error) {
	fault := stored.Fault(subject)
	// A deletion needs the policy, and none of the manifests.
	if fault == nil || subject.GetDeletionTimestamp() != nil && stored.Unreadable(subject) == "spec.objects" {
		if fault = contain.Do(func() { planned, err = planner.Plan(ctx, subject, clusters) }); fault == nil {
			return planned, err
		}
	}
	status := subject.OwnerStatus()
	planned = &Plan{Wants: map[string]Want{}, Rollout: status.Rollout, ReplacedBy: status.ReplacedBy}
	planned.Problems = []v1alpha1.Problem{{Reason: fault.Reason, Message: fault.Message}}
	for name := range clusters.Clusters {
		planned.Wants[name] = Want{LeaveAlone: true}
	}
	return planned, nil
}

// NoteUnknown reports target clusters that do not exist. One may be a misspelt real one, so no cluster is left meanwhile.
func (p *Plan) NoteUnknown(problems []v1alpha1.Problem) {
	p.Problems, p.targetsInDoubt = append(p.Problems, problems...), len(problems) > 0
}

// Want says that an owner targets a cluster.
type Want struct {
	// Writes is false if every object is only reported on.
	Writes bool
	// LeaveAlone, with no other field, neither places nor prunes.
	LeaveAlone bool
}
