package apply

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// conclude turns a decision that writes nothing into the job's outcome.
func (j *job) conclude(ctx context.Context, a *assessment, decision decide.Decision) (schedule.Outcome, error) {
	switch {
	case decision.Hold == decide.ForCalm:
		return j.fighting(a), nil
	case decision.Hold == decide.ForDelay:
		return schedule.Outcome{State: schedule.Untried, After: max(time.Until(j.RemovableAt), time.Millisecond)}, nil
	case decision.Verb == model.Wait:
		return schedule.Outcome{State: schedule.StateWhile(decision.Hold), Parked: decision.Hold == decide.ForGuard}, nil
	case decision.Reason == v1alpha1.ReasonImmutable:
		return schedule.Outcome{}, a.refusal
	}
	if j.live != nil && !a.IsSource {
		j.Checked = j.live.GetResourceVersion()
	}
	if j.Guarded = j.Want != nil && a.Standing == decide.Ours; j.Guarded {
		j.Placed = j.Placed || !a.ManifestChanged && !a.MarksStale
		// Where nothing may be written, the guard that the object already has is still kept.
		j.Guarded = !j.ReadOnly || j.Rule != nil && j.live.Labels[marks.GuardLabel] == j.Rule.ID
	}
	if decision.Verb == model.Keep {
		return j.prove(ctx, j.kept(a))
	}
	result := j.flagged(decision.Reason, j.explain(a, decision.Reason), a.Differences)
	// No event says that an object has stopped being a source.
	if result.Retry = a.IsSource; a.Unlocked {
		j.Checked, result.After = "", max(time.Until(a.unlockedUntil), time.Millisecond)
	}
	return result, nil
}

func (j *job) kept(a *assessment) schedule.Outcome {
	switch {
	case j.Want == nil:
	case a.HasRun && j.Run.Failed && j.WatchesHealth:
		return schedule.Outcome{State: schedule.Synced, Sickness: "it has failed"}
	case a.HasRun:
	case j.Key.GroupKind == builtin.CRD && builtin.RefusedNames(j.live.Content) != "":
		return j.flagged(v1alpha1.ReasonInvalid, builtin.RefusedNames(j.live.Content), nil)
	// Later phases wait for the event that says so.
	case j.Key.GroupKind == builtin.CRD && !builtin.IsEstablished(j.live.Content):
		return schedule.Outcome{State: schedule.Untried}
	case j.WatchesHealth:
		return schedule.Outcome{State: schedule.Synced, Sickness: sickness(j.live.Content)}
	}
	return schedule.Outcome{State: schedule.Synced}
}

func (j *job) prove(ctx context.Context, result schedule.Outcome) (schedule.Outcome, error) {
	if result.State != schedule.Synced || j.Want == nil {
		return result, nil
	}
	for _, proof := range j.Want.Proofs {
		if err := j.applier.requireInForce(ctx, j, proof); err != nil {
			j.Checked = ""
			return result, err
		}
	}
	j.Probes = 0
	return result, nil
}

func (j *job) fighting(a *assessment) schedule.Outcome {
	message := "Something keeps changing it back, so Tenure is slowing down. Stop that controller, or list the fields that it sets under policy.ignore."
	if j.live == nil {
		message = "Something keeps deleting it, so Tenure is slowing down. Find that controller in the audit log."
	}
	result := j.flagged(v1alpha1.ReasonDrifted, message, a.Differences)
	result.Retry, result.After, j.Guarded = true, time.Until(j.Fight.Next), true
	return result
}

func (j *job) flagged(reason v1alpha1.Reason, message string, differences compare.Differences) schedule.Outcome {
	problem := model.NewProblem(j.site.Name, j.Key, j.View.Kind.Version, reason, message)
	problem.Diffs = j.applier.describe(j.Key.GroupKind, differences)
	if j.live != nil {
		problem.ObservedGeneration = new(j.live.GetGeneration())
	}
	return schedule.Outcome{State: schedule.Flagged, Problem: problem}
}

// sickness says why kstatus does not find an object current, or is empty.
func sickness(object map[string]any) string {
	result, err := status.Compute(&unstructured.Unstructured{Object: object})
	switch {
	case err != nil:
		return "its status cannot be read"
	case result.Status == status.CurrentStatus:
		return ""
	}
	return fmt.Sprintf("%s (%s)", result.Message, result.Status)
}
