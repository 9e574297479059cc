package owner

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/stored"
)

// publish writes the status and the Events that the reports call for.
func (r *Reconciler[T]) publish(ctx context.Context, t *tracked[T], plan *Plan, reports map[string]engine.Report, removal *v1alpha1.Approval) error {
	previous := t.latest.OwnerStatus()
	status, work := summarise(previous, plan, reports, metav1.Now())
	status.ObservedGeneration = t.latest.GetGeneration()
	work.deleting, work.approveCommand = t.latest.GetDeletionTimestamp() != nil, approveCommand(t.name)
	for _, approval := range []*v1alpha1.Approval{plan.Approval, removal} {
		if approval != nil {
			status.Approvals = append(status.Approvals, *approval)
		}
	}
	setConditions(status, work)
	r.announceActivity(t.latest, reports)
	if onlyRechecking(previous, status, work) {
		return nil
	}
	if err := r.writeWhatFits(ctx, t, status, plan.Describe); err != nil {
		return err
	}
	r.announceProblems(t.latest, previous.Problems, status.Problems)
	return nil
}

const fewObjects = 10

// onlyRechecking is true while objects are looked at again with no sign that anything has changed,
// as after a restart. Saying Reconciling then would be a write for nothing. So it would for an owner of a
// few objects whose own spec has not changed: saying so costs as much as doing it.
func onlyRechecking(previous, status *v1alpha1.OwnerStatus, work progress) bool {
	return work.busy && (!work.wrote || status.Summary.Desired <= fewObjects) && previous.Summary != nil && previous.ObservedGeneration == status.ObservedGeneration &&
		status.Summary.Problems <= previous.Summary.Problems && len(previous.Clusters) == len(status.Clusters) &&
		(!meta.IsStatusConditionTrue(previous.Conditions, v1alpha1.ConditionReady) || currentStage(status) == nil) &&
		equality.Semantic.DeepEqual(previous.Approvals, status.Approvals) &&
		slices.EqualFunc(previous.Inventory, status.Inventory, func(a, b v1alpha1.ClusterInventory) bool { return slices.Equal(a.Ran, b.Ran) })
}

func (r *Reconciler[T]) writeStatus(ctx context.Context, t *tracked[T], status *v1alpha1.OwnerStatus, describe func(Object)) (err error) {
	if describe == nil && equality.Semantic.DeepEqual(status, t.latest.OwnerStatus()) {
		return nil
	}
	changed := t.latest.DeepCopyObject().(T)
	if status.DeepCopyInto(changed.OwnerStatus()); describe != nil {
		if describe(changed); equality.Semantic.DeepEqual(changed, t.latest) {
			return nil
		}
	}
	t.latest, err = stored.Patch(ctx, r.host.Hub, r.kind.Resource, t.latest, changed, "status")
	return err
}

// progress is what conditions need beyond the status itself.
type progress struct {
	busy, waiting, wrote, deleting bool
	waitingFor, approveCommand     string
	skipped                        []string
}

func summarise(previous *v1alpha1.OwnerStatus, plan *Plan, reports map[string]engine.Report, now metav1.Time) (*v1alpha1.OwnerStatus, progress) {
	status := &v1alpha1.OwnerStatus{
		Conditions: slices.Clone(previous.Conditions), Problems: slices.Clone(plan.Problems), Rollout: previous.Rollout, ReplacedBy: previous.ReplacedBy,
		Summary: &v1alpha1.Summary{Problems: int32(len(plan.Problems))},
	}
	work := progress{waiting: plan.WaitingFor != "", waitingFor: plan.WaitingFor}
	remaining := readInventory(previous)
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		report := reports[name]
		if !report.Counted {
			report.Summary, report.Listed = lastKnown(previous, name)
		} else {
			remaining[name] = holding{remaining[name].kinds, report.Ran}
		}
		for _, kind := range report.Cleared {
			remaining[name].kinds.Delete(kind.String())
		}
		if _, targeted := plan.Wants[name]; targeted || len(remaining[name].kinds) > 0 {
			status.Clusters = append(status.Clusters, v1alpha1.ClusterSummary{Name: name, Summary: report.Summary})
		}
		status.Summary.Desired += report.Desired
		status.Summary.Synced += report.Synced
		status.Summary.Problems += report.Problems
		status.Problems = append(status.Problems, report.Listed...)
		work.add(report)
	}
	status.Inventory = remaining.stored()
	// A fault that concerns a whole cluster must not be pushed out by another cluster's objects.
	slices.SortStableFunc(status.Problems, func(a, b v1alpha1.Problem) int { return min(len(a.Kind), 1) - min(len(b.Kind), 1) })
	status.Problems = status.Problems[:min(len(status.Problems), v1alpha1.MaxProblems)]
	for i := range status.Problems {
		status.Problems[i].FirstSeen = now
		if known := findProblem(previous.Problems, status.Problems[i]); known != nil {
			status.Problems[i].FirstSeen = known.FirstSeen
		}
	}
	return status, work
}

func (p *progress) add(report engine.Report) {
	p.busy, p.waiting, p.wrote = p.busy || report.Busy, p.waiting || report.Waiting, p.wrote || report.Wrote
	if p.waitingFor == "" {
		p.waitingFor = report.WaitingFor
	}
	p.skipped = slices.Compact(slices.Sorted(slices.Values(append(p.skipped, report.Skipped...))))
}

func lastKnown(status *v1alpha1.OwnerStatus, cluster string) (v1alpha1.Summary, []v1alpha1.Problem) {
	problems := slices.DeleteFunc(slices.Clone(status.Problems), func(problem v1alpha1.Problem) bool { return problem.Cluster != cluster })
	for _, known := range status.Clusters {
		if known.Name == cluster {
			return known.Summary, problems
		}
	}
	return v1alpha1.Summary{}, nil
}

func findProblem(problems []v1alpha1.Problem, like v1alpha1.Problem) *v1alpha1.Problem {
	for i, p := range problems {
		if p.Cluster == like.Cluster && p.Kind == like.Kind && p.Namespace == like.Namespace && p.Name == like.Name && p.Reason == like.Reason {
			return &problems[i]
		}
	}
	return nil
}
