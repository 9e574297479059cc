package owner

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/words"
)

// The reasons of conditions, besides those of problems.
const (
	reasonSynced           = "Synced"
	reasonProgressing      = "Progressing"
	reasonRollingOut       = "RollingOut"
	reasonAwaitingApproval = "AwaitingApproval"
	reasonDeleting         = "Deleting"
	reasonRolledBack       = "RolledBack"
	reasonHealthy          = "Healthy"
	reasonAsExpected       = "AsExpected"
)

// transient problems end without anyone editing the owner, so they do not stall it.
var transient = []v1alpha1.Reason{v1alpha1.ReasonUnreachable, v1alpha1.ReasonSourceMissing,
	v1alpha1.ReasonUnsupported, v1alpha1.ReasonUnlocked, v1alpha1.ReasonFailing, v1alpha1.ReasonUnhealthy, v1alpha1.ReasonDependencyNotReady,
	v1alpha1.ReasonUnschedulable, v1alpha1.ReasonOverQuota, v1alpha1.ReasonWaiting}

// isTrouble is false for an object that only waits for its turn.
func isTrouble(problem v1alpha1.Problem) bool { return problem.Reason != v1alpha1.ReasonWaiting }

// verdict is a condition's reason and message; nil is a condition with nothing to say.
type verdict struct{ reason, message string }

func setConditions(status *v1alpha1.OwnerStatus, work progress) {
	degraded := problemVerdict(status, isTrouble)
	reconciling := progressVerdict(status, work)
	stalled := problemVerdict(status, func(problem v1alpha1.Problem) bool { return problem.Reason == v1alpha1.ReasonRolloutFailed })
	if stalled == nil && !work.busy {
		stalled = problemVerdict(status, func(problem v1alpha1.Problem) bool { return !slices.Contains(transient, problem.Reason) })
	}
	switch {
	// The problems of a held stage may be what the change is about to mend.
	case reconciling != nil && reconciling.reason == reasonAwaitingApproval && !slices.ContainsFunc(status.Approvals,
		func(a v1alpha1.Approval) bool { return a.Removals > 0 }):
		stalled = nil
	case stalled != nil:
		reconciling = nil
	case degraded != nil && !work.busy:
		reconciling = degraded
	case len(status.Problems) > 0 && !work.busy:
		reconciling = problemVerdict(status, func(v1alpha1.Problem) bool { return true })
	}
	set := func(condition string, isTrue bool, v *verdict) { setCondition(status, condition, isTrue, v) }
	switch {
	case stalled != nil:
		set(v1alpha1.ConditionReady, false, stalled)
	case reconciling != nil:
		set(v1alpha1.ConditionReady, false, reconciling)
	default:
		set(v1alpha1.ConditionReady, true, readyVerdict(status, work))
	}
	set(v1alpha1.ConditionReconciling, reconciling != nil, reconciling)
	set(v1alpha1.ConditionStalled, stalled != nil, stalled)
	set(v1alpha1.ConditionDegraded, degraded != nil, degraded)
}

func setCondition(status *v1alpha1.OwnerStatus, condition string, isTrue bool, v *verdict) {
	if v == nil {
		v = &verdict{reason: reasonAsExpected}
	}
	state := metav1.ConditionFalse
	if isTrue {
		state = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: condition, Status: state, Reason: v.reason, Message: v.message, ObservedGeneration: status.ObservedGeneration,
	})
}

func setHealth(status *v1alpha1.OwnerStatus, work progress) {
	isHealthy, health := healthVerdict(status, work)
	setCondition(status, v1alpha1.ConditionHealthy, isHealthy, health)
}

func healthVerdict(status *v1alpha1.OwnerStatus, work progress) (isHealthy bool, _ *verdict) {
	count := fmt.Sprintf("%d of %d objects are healthy.", status.Summary.Healthy, status.Summary.Desired)
	// A problem of no object stands for objects that nobody could count.
	general := problemVerdict(status, func(problem v1alpha1.Problem) bool {
		return problem.Name == "" || problem.Reason == v1alpha1.ReasonHookFailed
	})
	switch {
	case work.hasFailed:
		return false, &verdict{string(v1alpha1.ReasonUnhealthy), count + " " + words.Sentence(work.sick)}
	case work.sick != "":
		return false, &verdict{reasonProgressing, count + " " + words.Sentence(work.sick)}
	case general != nil:
		return false, general
	case work.busy, work.waiting, work.deleting, status.Summary.Healthy < status.Summary.Desired:
		return false, &verdict{reasonProgressing, count}
	}
	return true, &verdict{reasonHealthy, count}
}

func readyVerdict(status *v1alpha1.OwnerStatus, work progress) *verdict {
	message := inSync(status)
	if len(work.skipped) > 0 {
		message += " Skipped, as not served: " + strings.Join(work.skipped, ", ") + "."
	}
	if back := status.Rollback; back != nil {
		return &verdict{reasonRolledBack, fmt.Sprintf("%s It is rolled back to revision %d, until the spec or a source changes.", message, back.Number)}
	}
	return &verdict{reasonSynced, message}
}

func inSync(status *v1alpha1.OwnerStatus) string {
	return fmt.Sprintf("%d of %d objects are in sync.", status.Summary.Synced, status.Summary.Desired)
}

func progressVerdict(status *v1alpha1.OwnerStatus, work progress) *verdict {
	v := &verdict{reasonProgressing, inSync(status)}
	switch stage := currentStage(status); {
	case work.deleting:
		v = &verdict{reasonDeleting, "Its objects are being deleted or released."}
	case stage != nil && stage.State == v1alpha1.StageAwaitingApproval:
		v = &verdict{reasonAwaitingApproval, fmt.Sprintf("Stage %s waits for: %s", stage.Name, work.approveCommand)}
	case stage != nil:
		v = &verdict{reasonRollingOut,
			strings.TrimSuffix(fmt.Sprintf("Stage %s is %s: %s", stage.Name, strings.ToLower(string(stage.State)), stage.Message), ": ") + "."}
	case !work.busy && !work.waiting:
		return nil
	}
	if work.waitingFor != "" {
		v.message += " Waiting for " + work.waitingFor + "."
	}
	if len(work.silent) > 0 {
		v.message += fmt.Sprintf(" No report yet from %s, starting with %s.", words.Count(len(work.silent), "member"), work.silent[0])
	}
	return v
}

// currentStage returns the first stage that the newest revision has not passed.
func currentStage(status *v1alpha1.OwnerStatus) *v1alpha1.StageStatus {
	if status.Rollout != nil {
		for i, stage := range status.Rollout.Stages {
			if stage.State != v1alpha1.StageDone {
				return &status.Rollout.Stages[i]
			}
		}
	}
	return nil
}

// problemVerdict describes the first problem that counts.
func problemVerdict(status *v1alpha1.OwnerStatus, counts func(v1alpha1.Problem) bool) *verdict {
	first := slices.IndexFunc(status.Problems, counts)
	if first < 0 {
		return nil
	}
	v := &verdict{string(status.Problems[first].Reason), describe(status.Problems[first])}
	if others := status.Summary.Problems - 1; others > 0 {
		v.message += fmt.Sprintf(" (and %d more: see status.problems)", others)
	}
	return v
}

func describe(problem v1alpha1.Problem) string {
	subject := strings.TrimPrefix(words.Subject(problem.Kind, problem.Namespace, problem.Name, problem.Cluster), "on ")
	if subject == "" {
		return problem.Message
	}
	return subject + ": " + problem.Message
}
