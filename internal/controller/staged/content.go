package staged

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/render/placement"
)

// planContent says which revision each cluster gets.
func (p *planner[T]) planContent(
	ctx context.Context, plan *owner.Plan, subject T, request rollout.Request, clusters owner.Fleet,
) (map[string]*rollout.Revision, error) {
	found, err := p.refresh(ctx, subject, p.host.Hub)
	if err != nil {
		return nil, err
	}
	plan.Annals, plan.Problems, plan.RetryAfter = new(request.Status.Annals), slices.Clone(found.Problems), found.RetryAfter
	if p.newest != nil && !found.Unusable && found.WaitingFor == "" {
		plan.Annals.Revision = p.newest.ID
	}
	request.IsWhole = len(found.Problems) == 0 && found.WaitingFor == "" && !found.Unusable &&
		!slices.ContainsFunc(found.Sources, func(source placement.Source) bool { return source.Fault != nil })
	plan.Course = new(rollout.Steer(subject, request.Status, rollout.Spec{Revision: plan.Annals.Revision, IsWhole: request.IsWhole}))
	if request.Rollback = plan.Course.Rollback; request.Rollback != nil {
		p.goBack(ctx, plan, &request)
	} else {
		p.goOn(plan, subject, &request, found)
	}
	if subject.Placed().Suspend {
		request.Paused = "spec.suspend is true"
	}
	if request.Newest == nil {
		for name := range clusters.Clusters {
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		}
		plan.Rollout = request.Status.Rollout
		return nil, nil
	}
	picking, err := p.pick(ctx, plan, subject, &request)
	if err != nil {
		return nil, err
	}
	assigned := p.stager.Assign(ctx, request)
	plan.Revision, plan.Rollout, plan.Approval, plan.Annals.History = request.Newest.ID, assigned.Status, assigned.Approval, assigned.History
	plan.Problems, plan.RetryAfter = append(plan.Problems, assigned.Problems...), Sooner(plan.RetryAfter, assigned.RetryAfter)
	if targets, _ := subject.Staging(); request.Rollback == nil {
		plan.NoteUnknown(clusters.Unknown(targets.Clusters, "targets.clusters"))
	}
	p.noteFailure(plan, subject, assigned, request.OnFailure)
	picking.settle(plan, assigned.Revisions, clusters)
	p.current = request.Newest
	return assigned.Revisions, nil
}

// Sooner takes zero for never.
func Sooner(one, other time.Duration) time.Duration {
	return min(cmp.Or(one, other), cmp.Or(other, one))
}

// goOn has the spec's revision go out.
func (p *planner[T]) goOn(plan *owner.Plan, subject T, request *rollout.Request, found Fetched) {
	plan.Charts, plan.WaitingFor, plan.Busy = found.InUse, found.WaitingFor, found.WaitingFor != ""
	// The last revision may write, and the spec may since have said not to.
	if !found.Unusable || subject.Placed().Policy.Mode != v1alpha1.ModeReport {
		request.Newest = p.newest
	}
	switch {
	case len(found.Problems) > 0:
		request.Paused = "a source cannot be read"
	case found.WaitingFor != "":
		request.Paused = "a chart is being fetched"
	}
}

// goBack has a stored revision stand in for it. That needs none of the spec's sources.
func (p *planner[T]) goBack(ctx context.Context, plan *owner.Plan, request *rollout.Request) {
	version, outline := p.stager.RolledBackTo(ctx, request.Store, request.Rollback)
	request.Newest, request.IsWhole, plan.Charts = version, true, request.Status.Charts
	plan.Problems, plan.RetryAfter = outline.Problems, Sooner(plan.RetryAfter, outline.RetryAfter)
	if version != nil {
		plan.Charts = version.ChartStatuses()
	}
}

// noteFailure stalls an owner whose rollout has failed, and has the next plan roll back if it is to.
func (p *planner[T]) noteFailure(plan *owner.Plan, subject T, assigned *rollout.Outline, onFailure v1alpha1.OnFailure) {
	reference, message := strings.ToLower(p.name.Kind)+"/"+p.name.Name, assigned.Failure
	if message != "" && onFailure == v1alpha1.OnFailureRollback {
		if plan.Course.Rollback = assigned.Retreat(subject.GetGeneration()); plan.Course.Rollback != nil {
			plan.RetryAfter = time.Millisecond
		}
	}
	switch back := plan.Course.Rollback; {
	case back != nil && back.Cause != "":
		message = fmt.Sprintf("%s It is rolled back until the spec or a source changes. To try it again, run: tenure rollback %s --cancel",
			back.Cause, reference)
	case message == "":
		return
	case assigned.Status.FinishedRevision == "":
		message += " The rollout holds. No revision has finished, so there is none to go back to."
	default:
		message += " The rollout holds. To go back, run: tenure rollback " + reference
	}
	plan.Problems = slices.Insert(plan.Problems, 0, v1alpha1.Problem{Reason: v1alpha1.ReasonRolloutFailed, Message: message})
}
