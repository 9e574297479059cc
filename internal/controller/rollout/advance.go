package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// Stage is a stage's settings and what its clusters show.
type Stage struct {
	Name     string
	Soak     time.Duration
	Manual   bool
	Clusters int
	// Obstacle says why the clusters are not in sync and healthy at the newest revision.
	Obstacle string
	// Unknown means that some cluster has not been looked at yet, as after a restart.
	Unknown bool
	// Deadline and MaxUnavailable are 0 if there is none. Members are the Clusters, in order of name.
	Deadline       time.Duration
	MaxUnavailable int
	Members        []Member
}

// Input is all that the next state depends on.
type Input struct {
	Previous v1alpha1.RolloutStatus
	Revision string
	Stages   []Stage
	// Harmless revisions write nothing, so they need no staging.
	Harmless bool
	// IsRollback means that the revision has finished before, so it needs none either.
	IsRollback bool
	// Paused, if set, says why no stage may move.
	Paused string
	// Blocked is like Paused, but lets a rollback through.
	Blocked            string
	Approved, Approver string
	// Salt sets this owner's approvals apart from those of an earlier one of the same name.
	Salt string
	// Began is when this process first saw the owner. Time in which nothing ran does not count toward a deadline.
	Began, Now time.Time
}

// Outcome is the next state.
type Outcome struct {
	Status   v1alpha1.RolloutStatus
	Approval *v1alpha1.Approval
	// Wake, if set, is how long until the state changes with no event.
	Wake time.Duration
}

func (out *Outcome) wakeIn(left time.Duration) { out.Wake = min(left, cmp.Or(out.Wake, left)) }

func stamp(now time.Time) *metav1.MicroTime {
	return new(metav1.NewMicroTime(now.Truncate(time.Microsecond)))
}

// Advance is pure. It lets the revision into each stage whose earlier stages are all done.
func Advance(in Input) Outcome {
	out := Outcome{Status: v1alpha1.RolloutStatus{Revision: in.Revision, Number: in.Previous.Number, FinishedRevision: in.Previous.FinishedRevision}}
	if in.Revision != in.Previous.Revision {
		out.Status.Number++
	}
	// Going back to the finished revision is a rollback, and waits for nothing.
	everywhere := in.Paused == "" && (in.Harmless || in.IsRollback || in.Revision == in.Previous.FinishedRevision)
	open := true
	for _, stage := range in.Stages {
		status := previousStage(in.Previous, stage.Name)
		status.Clusters = int32(stage.Clusters)
		switch {
		case everywhere, in.Revision == in.Previous.FinishedRevision && status.Revision == in.Revision:
			status = v1alpha1.StageStatus{Name: stage.Name, Clusters: status.Clusters, Revision: in.Revision, State: v1alpha1.StageDone}
		case status.Revision == in.Revision:
			out.follow(&status, stage, in, open)
		default:
			out.enter(&status, stage, in, open)
		}
		open = open && status.State == v1alpha1.StageDone && (!stage.Unknown || status.HealthySince == nil)
		out.Status.Stages = append(out.Status.Stages, status)
	}
	// A revision that only reports has proved nothing, and must not replace the one to roll back to.
	if open && !in.Harmless {
		out.Status.FinishedRevision = in.Revision
	}
	return out
}

// previousStage starts a stage that is new on the finished revision.
func previousStage(previous v1alpha1.RolloutStatus, name string) v1alpha1.StageStatus {
	if i := slices.IndexFunc(previous.Stages, func(stage v1alpha1.StageStatus) bool { return stage.Name == name }); i >= 0 {
		return previous.Stages[i]
	}
	return v1alpha1.StageStatus{Name: name, Revision: previous.FinishedRevision}
}

func (out *Outcome) enter(status *v1alpha1.StageStatus, stage Stage, in Input, open bool) {
	approval := fmt.Sprintf("%s-%d-%s", stage.Name, out.Status.Number, marks.Hash([]byte(in.Salt + in.Revision))[:8])
	wasAwaiting := status.State == v1alpha1.StageAwaitingApproval && in.Revision == in.Previous.Revision
	status.HealthySince, status.ProgressingSince, status.Message, status.ApprovedBy = nil, nil, "", ""
	switch halt := cmp.Or(in.Paused, in.Blocked); {
	case open && halt != "":
		status.State, status.Message = v1alpha1.StageWaiting, halt
	// While earlier stages are only being looked at again, the question stands but no answer counts.
	case stage.Manual && (open && in.Approved != approval || !open && wasAwaiting && out.allDone()):
		status.State = v1alpha1.StageAwaitingApproval
		out.Approval = &v1alpha1.Approval{
			ID: approval, Description: fmt.Sprintf("revision %s into stage %s (%s)", in.Revision, stage.Name, words.Count(stage.Clusters, "cluster")),
		}
	case !open:
		status.State = v1alpha1.StageWaiting
	case stage.Clusters == 0:
		status.Revision, status.State, status.Held = in.Revision, v1alpha1.StageDone, nil
	default:
		holdAll(status, stage, in.Revision)
		status.Revision, status.State = in.Revision, v1alpha1.StageProgressing
		release(status, stage)
		out.keepDeadline(status, stage, in, nil)
	}
	if stage.Manual && status.Revision == in.Revision {
		status.ApprovedBy = cmp.Or(in.Approver, "unknown")
	}
}

func (out *Outcome) allDone() bool {
	return !slices.ContainsFunc(out.Status.Stages, func(stage v1alpha1.StageStatus) bool { return stage.State != v1alpha1.StageDone })
}

// follow moves a stage that has the revision.
func (out *Outcome) follow(status *v1alpha1.StageStatus, stage Stage, in Input, open bool) {
	before, isHalted := *status, in.Paused != "" || in.Blocked != "" || !open
	if isHalted && len(status.Held) > 0 && stage.Obstacle == "" {
		in.Paused = "the wait is not this stage's doing"
	}
	if !isHalted && release(status, stage) {
		stage.Unknown, status.ProgressingSince, before.State = true, nil, v1alpha1.StageProgressing
	}
	held := len(heldIn(*status))
	if held > 0 {
		stage.Unknown, status.HealthySince = true, nil
	}
	if out.watch(status, stage, in.Now); held > 0 && stage.Obstacle == "" {
		status.Message = fmt.Sprintf("%d of %d clusters wait for their turn", held, stage.Clusters)
	}
	out.keepDeadline(status, stage, in, &before)
}

// keepDeadline fails a stage that has been progressing for too long. Before is nil for one that was just entered.
func (out *Outcome) keepDeadline(status *v1alpha1.StageStatus, stage Stage, in Input, before *v1alpha1.StageStatus) {
	if status.State != v1alpha1.StageProgressing || stage.Deadline == 0 || in.Paused != "" {
		status.ProgressingSince = nil
		return
	}
	status.ProgressingSince = cmp.Or(status.ProgressingSince, stamp(in.Now))
	since, hadFailed := status.ProgressingSince.Time, before != nil && before.State == v1alpha1.StageFailed
	if !hadFailed && in.Began.After(since) {
		since = in.Began
	}
	switch left := since.Add(stage.Deadline).Sub(in.Now); {
	case left > 0:
		out.wakeIn(left)
	case hadFailed && stage.Unknown && stage.Obstacle == "":
		status.State, status.Message = v1alpha1.StageFailed, before.Message
	default:
		status.State, status.Message = v1alpha1.StageFailed, cause(status, stage)
	}
}

// watch applies what a stage's clusters show. Any obstacle starts its soak again.
func (out *Outcome) watch(status *v1alpha1.StageStatus, stage Stage, now time.Time) {
	switch {
	// A stage that the change itself emptied, or whose clusters left, still soaks.
	case stage.Clusters == 0 && status.State == v1alpha1.StageDone:
		status.State, status.HealthySince, status.Message = v1alpha1.StageDone, nil, ""
	case stage.Obstacle != "":
		status.State, status.HealthySince, status.Message = v1alpha1.StageProgressing, nil, stage.Obstacle
	case stage.Unknown && status.HealthySince == nil:
		status.State = v1alpha1.StageProgressing
	case stage.Unknown:
	default:
		if status.HealthySince == nil {
			status.HealthySince = stamp(now)
		}
		ends := status.HealthySince.Add(stage.Soak)
		status.State, status.Message = v1alpha1.StageDone, ""
		if left := ends.Sub(now); left > 0 {
			status.State, status.Message = v1alpha1.StageSoaking, "until "+ends.UTC().Format(time.RFC3339)
			out.wakeIn(left)
		}
	}
}
