package owner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/contain"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/stored"
)

// Planner says what one owner wants. It is never called twice at once, so it may keep state.
type Planner[T Object] interface {
	// Plan is also called for an owner that is being deleted, and then wants nothing anywhere.
	Plan(ctx context.Context, owner T, clusters fleet.Clusters) (*Plan, error)
}

// Plan is what an owner wants across the fleet.
type Plan struct {
	// Wants has an entry for each cluster that the owner targets.
	Wants map[string]Want
	// Intent returns the rest of an intent, for those clusters and for any that it must leave.
	Intent func(cluster fleet.Cluster) engine.Intent
	// Problems are the owner's own, rather than an object's.
	Problems []v1alpha1.Problem
	// WaitingFor, if set, keeps the owner from being Ready although its objects are in sync.
	WaitingFor string
	// Revision identifies the newest content.
	Revision string
	// Rollout is stored before any cluster gets its intent. Approval is what it waits for.
	Rollout  *v1alpha1.RolloutStatus
	Approval *v1alpha1.Approval
	// Policy is the owner's own, as declared. Without one nothing is removed, and NoPolicy says why.
	Policy   *v1alpha1.Policy
	NoPolicy string
	// ReplacedBy is stored for the owner's next plans.
	ReplacedBy []string
	// targetsInDoubt keeps everything on the clusters that are no longer targeted.
	targetsInDoubt bool
	// Describe, if set, fills in the status that is particular to the kind.
	Describe func(Object)
	// CleanUp, if set, runs just before a deleted owner goes.
	CleanUp func(context.Context) error
	// RetryAfter, if set, is when to plan again without being asked.
	RetryAfter time.Duration
}

// ErrLater from a Planner has it asked again in a moment.
var ErrLater = errors.New("it is another owner's turn")

// MaxRemovals is nil if there is no limit.
func (p *Plan) MaxRemovals() *int32 { return cmp.Or(p.Policy, &v1alpha1.Policy{}).MaxRemovals }

// makePlan asks a planner, unless the owner cannot be read. What goes wrong there is a problem of that owner.
func makePlan[T Object](ctx context.Context, planner Planner[T], subject T, clusters fleet.Clusters) (planned *Plan, err error) {
	fault := stored.Fault(subject)
	// A deletion needs the policy, and none of the manifests.
	if fault == nil || subject.GetDeletionTimestamp() != nil && stored.Unreadable(subject) == "spec.objects" {
		if fault = contain.Do(func() { planned, err = planner.Plan(ctx, subject, clusters) }); fault == nil {
			return planned, err
		}
	}
	status := subject.OwnerStatus()
	planned = &Plan{Wants: map[string]Want{}, Rollout: status.Rollout, ReplacedBy: status.ReplacedBy, Problems: []v1alpha1.Problem{{Reason: fault.Reason, Message: fault.Message}}}
	for name := range clusters {
		planned.Wants[name] = Want{LeaveAlone: true}
	}
	return planned, nil
}

// NoteUnknown reports target clusters that do not exist. One may be a misspelt real one, so no cluster is left meanwhile.
func (p *Plan) NoteUnknown(problems []v1alpha1.Problem) {
	p.Problems, p.targetsInDoubt = append(p.Problems, problems...), len(problems) > 0
}

// Want is what an owner renders on one cluster.
type Want struct {
	Renderer desired.Renderer
	// Writes is false if every object is only reported on.
	Writes bool
	// LeaveAlone, with no other field, neither places nor prunes.
	LeaveAlone bool
}

// drive gives each cluster its intent and returns the reports.
func (h *Host) drive(id marks.Owner, subject Object, plan *Plan, clusters fleet.Clusters, notify func(busy bool)) map[string]engine.Report {
	inventory := readInventory(subject.OwnerStatus())
	reports := map[string]engine.Report{}
	for name, cluster := range clusters {
		want, targeted := plan.Wants[name]
		if want.LeaveAlone || !targeted && (plan.targetsInDoubt || len(inventory[name].kinds) == 0) {
			if cluster.Engine != nil {
				cluster.Engine.Unset(id)
			}
			continue
		}
		if cluster.Engine == nil {
			reports[name] = absentReport(cluster, subject, inventory[name].ran)
			continue
		}
		intent := plan.Intent(cluster)
		intent.Owner, intent.Cluster, intent.Inventory = id, cluster.Target, inventory.kinds(name)
		intent.Renderer, intent.Ran = want.Renderer, inventory[name].ran
		intent.Notify, intent.GateDeletions = notify, plan.MaxRemovals() != nil && cluster.Engine.Preview == nil
		if plan.Policy == nil {
			intent.PolicyUnknown = cmp.Or(plan.NoPolicy, "Its owner gives none.")
		}
		if name == v1alpha1.Hub {
			intent.SourceOf = h.SourcesFor(id, cluster.Engine)
		}
		cluster.Engine.Set(intent)
		reports[name] = cluster.Engine.Report(id)
	}
	return reports
}

// absentReport stands in for a cluster that has no engine.
func absentReport(cluster fleet.Cluster, owner Object, ran []string) engine.Report {
	if cluster.Fault == nil {
		return engine.Report{Busy: true, Counting: true}
	}
	consequence := " Nothing there is changed or removed until it can be used."
	if owner.GetDeletionTimestamp() != nil {
		consequence = fmt.Sprintf(" The deletion waits for it; to give it up, run: tenure leave %s", cluster.Name)
	}
	known, _ := lastKnown(owner.OwnerStatus(), cluster.Name)
	return engine.Report{
		Counted: true, Summary: v1alpha1.Summary{Desired: known.Desired, Problems: 1}, Ran: ran,
		Listed: []v1alpha1.Problem{{Cluster: cluster.Name, Reason: cluster.Fault.Reason, Message: engine.Cut(cluster.Fault.Message, v1alpha1.MaxMessageLength) + consequence}},
	}
}

func (r *Reconciler[T]) notifier(t *tracked[T]) func(busy bool) {
	request := t.request
	return func(busy bool) {
		if busy {
			r.queue.AddAfter(request, busyPause)
		} else {
			r.queue.AddAfter(request, quietPause)
		}
	}
}
