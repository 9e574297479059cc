package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/health"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// conclude turns a decision that writes nothing into the job's outcome.
func (j *job) conclude(ctx context.Context, a *assessment, decision decide.Decision) (schedule.Outcome, error) {
	switch {
	case decision.Hold == decide.ForCalm:
		return j.fighting(a), nil
	case decision.Hold == decide.ForDelay:
		return schedule.Outcome{State: schedule.Untried, After: max(time.Until(j.RemovableAt), time.Millisecond)}, nil
	case decision.Verb == model.Wait:
		// What is in place keeps its guard while a change waits.
		j.Guarded = j.Want != nil && a.Standing == decide.Ours && j.Rule != nil && j.live.Labels[marks.GuardLabel] == j.Rule.ID
		return schedule.Outcome{State: schedule.StateWhile(decision.Hold), Hold: decision.Hold, Parked: decision.Hold == decide.ForGuard}, nil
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
		return j.prove(ctx, j.kept(ctx, a))
	}
	result := j.flagged(decision.Reason, j.explain(a, decision.Reason), a.Differences)
	// No event says that an object has stopped being a source.
	if result.Retry = a.IsSource; a.Unlocked {
		j.Checked, result.After = "", max(time.Until(a.unlockedUntil), time.Millisecond)
	}
	return result, nil
}

func (j *job) kept(ctx context.Context, a *assessment) schedule.Outcome {
	switch {
	case j.Want == nil:
	case a.HasRun && j.Run.Failed:
		return schedule.Outcome{State: schedule.Synced, Sickness: model.Sickness{Why: "it has failed", Failed: true}}
	case a.HasRun:
		return schedule.Outcome{State: schedule.Synced, Seen: j.sighting()}
	case j.Key.GroupKind == builtin.CRD && builtin.RefusedNames(j.live.Content) != "":
		return j.flagged(v1alpha1.ReasonInvalid, builtin.RefusedNames(j.live.Content), nil)
	// Later phases wait for the event that says so.
	case j.Key.GroupKind == builtin.CRD && !builtin.IsEstablished(j.live.Content):
		return schedule.Outcome{State: schedule.Untried}
	default:
		return j.examine(ctx)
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
	hidden := j.hidden()
	problem := model.NewProblem(j.site.Name, j.Key, j.View.Kind.Version, reason, hidden.Redact(message))
	problem.Diffs = j.applier.describe(j.Key.GroupKind, differences, hidden)
	if j.mayHoldUnknownSecrets() {
		problem.Diffs = model.HideLive(problem.Diffs)
	}
	if j.live != nil {
		problem.ObservedGeneration = new(j.live.GetGeneration())
	}
	return schedule.Outcome{State: schedule.Flagged, Problem: problem}
}

// examine tells the health of an object that is in sync.
func (j *job) examine(ctx context.Context) schedule.Outcome {
	result := schedule.Outcome{State: schedule.Synced, Sickness: health.Of(j.Key.GroupKind, j.live.Content, j.Policy.Judge)}
	if j.Policy.ReadyWhen != nil {
		// The usual test knows more of why something has failed.
		if own := j.Policy.ReadyWhen.Judge(j.live.Content); own.Why == "" || !result.Sickness.Failed {
			result.Sickness = own
		}
	}
	if result.Sickness.Why == "" {
		result.Seen = j.sighting()
		return result
	}
	if j.Policy.Judge == nil && health.HasPods(j.live.Content) {
		if pods := health.OfPods(ctx, cmp.Or(j.actor, j.site.Cache.Connection).Typed.CoreV1(), j.live.Content); pods.Why != "" {
			result.Sickness = model.Sickness{Why: pods.Why, Failed: pods.Failed || result.Sickness.Failed}
		}
		// No event on a workload says that one of its pods has failed.
		j.Checked, result.Retry = "", true
	}
	result.Sickness.Why = words.Cut(j.hidden().Redact(result.Sickness.Why), maxSickness)
	return result
}

const maxSickness = 400

// sighting is what the renderer is told of an object that is ready.
func (j *job) sighting() *model.Sighting {
	switch {
	case j.Want.Interest == model.NoInterest, j.isSketch:
		return nil
	case j.Want.Interest == model.InReadiness, j.live == nil:
		return &model.Sighting{}
	}
	return &model.Sighting{Content: j.live.Content, ResourceVersion: j.live.GetResourceVersion()}
}
