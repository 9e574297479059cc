package owner

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
)

// publish writes the status and the Events that the reports call for.
func (r *Reconciler[T]) publish(ctx context.Context, t *tracked[T], plan *Plan, intent *v1alpha1.OwnerStatus,
	reports Reports, removal *v1alpha1.Approval) error {
	previous := t.latest.OwnerStatus()
	if t.summaries == nil {
		t.summaries = listedSummaries(previous)
	}
	status, work := summarise(intent, plan, reports, t.summaries, metav1.Now())
	status.ObservedGeneration = t.latest.GetGeneration()
	work.deleting, work.approveCommand = t.latest.GetDeletionTimestamp() != nil, approveCommand(t.name)
	for _, approval := range []*v1alpha1.Approval{plan.Approval, removal} {
		if approval != nil {
			status.Approvals = append(status.Approvals, *approval)
		}
	}
	if setConditions(status, work); !plan.DescribesHealth {
		setHealth(status, work)
	}
	status.Warnings = warnings(previous, status, plan, reports)
	r.announceApproval(t, previous.Approvals)
	r.announceActivity(t.latest, t.mailbox.takeActivity())
	var describe func(Object)
	// A changed source leaves the generation as it is, and a member whose replica has died may not hear of it for a while.
	t.revision = cmp.Or(t.revision, plan.Revision)
	isBehind := t.revision != plan.Revision && len(work.silent) > 0
	switch rechecking := !isBehind && onlyRechecking(previous, status, work); {
	case rechecking && sameIntent(previous, intent):
		return nil
	case rechecking:
		status = intent.DeepCopy()
	case plan.Describe != nil:
		describe = func(object Object) { plan.Describe(object, reports) }
	}
	if err := r.writeWhatFits(ctx, t, status, describe); err != nil {
		return err
	}
	if !isBehind {
		t.revision = plan.Revision
	}
	r.announceStages(t.latest, previous.Rollout, status.Rollout)
	r.announceCourse(t.latest, previous.Course, status.Course)
	r.announceProblems(t.latest, previous.Problems, status.Problems)
	return nil
}

const fewObjects = 10

// onlyRechecking is true while objects are looked at again with no sign that anything has changed,
// as after a restart. Saying Reconciling then would be a write for nothing. So it would for an owner of a
// few objects whose own spec has not changed: saying so costs as much as doing it.
func onlyRechecking(previous, status *v1alpha1.OwnerStatus, work progress) bool {
	sameRuns := func(a, b v1alpha1.ClusterInventory) bool { return slices.Equal(a.Ran, b.Ran) }
	return work.busy && (!work.wrote || status.Summary.Desired <= fewObjects) &&
		previous.Summary != nil && previous.ObservedGeneration == status.ObservedGeneration &&
		status.Summary.Problems <= previous.Summary.Problems && len(previous.Clusters) == len(status.Clusters) &&
		(!meta.IsStatusConditionTrue(previous.Conditions, v1alpha1.ConditionReady) || currentStage(status) == nil) &&
		equality.Semantic.DeepEqual(previous.Course, status.Course) && hasFailed(previous) == hasFailed(status) &&
		equality.Semantic.DeepEqual(previous.Approvals, status.Approvals) && slices.EqualFunc(previous.Inventory, status.Inventory, sameRuns)
}

func hasFailed(status *v1alpha1.OwnerStatus) bool {
	return slices.ContainsFunc(status.Problems, func(p v1alpha1.Problem) bool { return p.Reason == v1alpha1.ReasonRolloutFailed })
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
	t.latest, err = stored.Patch(ctx, r.host.Hub.Connection, r.kind.Resource, t.latest, changed, "status")
	return err
}
