package rollout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/revision"
)

// retry is how soon a revision that could not be stored or read is tried again.
const retry = 5 * time.Second

// Stager keeps one owner's revisions and says which one each cluster gets.
type Stager struct {

	// stored are the revisions known to be in the Store.
	stored map[string]*Revision
	// unstaged is what every cluster had when there last were no stages.
	unstaged *Revision
	// tidy is all that the Store may hold; nil if that is not known.
	tidy      sets.Set[string]
	began     time.Time
	recording recording
}

// Request is an owner at one moment.
type Request struct {
	Store revision.Store
	v1alpha1.Rollout
	Status *v1alpha1.OwnerStatus
	// Newest is the spec's revision, or the one of the Rollback.
	Newest   *Revision
	Rollback *v1alpha1.Rollback
	// IsWhole is false if Newest lacks a source or a chart.
	IsWhole bool
	// Chosen are the clusters that are picked or leaving, and Holders those that may have objects.
	Chosen, Holders    sets.Set[string]
	Paused, Blocked    string
	Approved, Approver string
	Clusters           fleet.Clusters
	// Reports has what each cluster last said of the owner.
	Reports map[string]*model.Report
}

// Outline is which revision each cluster is kept to.
type Outline struct {
	// Revisions has nil for a cluster that is to be left alone, as its stage has no revision.
	Revisions map[string]*Revision
	Status    *v1alpha1.RolloutStatus
	Approval  *v1alpha1.Approval
	History   []v1alpha1.FinishedRevision
	// Failure is set while a stage is past its deadline.
	Failure    string
	Problems   []v1alpha1.Problem
	RetryAfter time.Duration
}

func (a *Outline) fail(reason v1alpha1.Reason, format string, args ...any) {
	a.Problems = append(a.Problems, v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
	a.RetryAfter = retry
}

// Assign advances the rollout. The caller must store the status before acting on the result.
func (s *Stager) Assign(ctx context.Context, r Request) *Outline {
	a := &Outline{Revisions: map[string]*Revision{}, History: r.Status.History}
	if !r.IsStaged() {
		for name := range r.Clusters {
			a.Revisions[name] = r.Newest
		}
		// Listing the Store at each start would cost every owner a request. What a crash leaves there goes with a later change.
		if s.unstaged = r.Newest; s.tidy == nil && r.Status.Rollout == nil {
			s.tidy = kept(r.Status.Rollout, r.Status.Rollback, r.Status.History)
		}
		s.record(ctx, r, a)
		s.prune(ctx, r, a)
		return a
	}
	members, err := SortIntoStages(r.Stages, r.Clusters)
	if err != nil {
		a.fail(v1alpha1.ReasonInvalid, "%v. Nothing is changed until this is fixed.", err)
		a.Status = r.Status.Rollout
		for name := range r.Clusters {
			a.Revisions[name] = nil
		}
		return a
	}
	in := s.input(ctx, r, a, members)
	out := Advance(in)
	a.Status, a.Approval = &out.Status, out.Approval
	if out.Wake > 0 {
		a.retryIn(out.Wake)
	}
	for i, stage := range out.Status.Stages {
		s.handOut(ctx, r, a, stage, members[i], "")
		if stage.State == v1alpha1.StageFailed && a.Failure == "" {
			a.Failure = fmt.Sprintf("Stage %s was not healthy within %s: %s",
				stage.Name, duration.HumanDuration(in.Stages[i].Deadline), words.Sentence(stage.Message))
		}
	}
	s.record(ctx, r, a)
	s.prune(ctx, r, a)
	return a
}

func (a *Outline) retryIn(after time.Duration) {
	a.RetryAfter = min(after, cmp.Or(a.RetryAfter, after))
}

// handOut gives the clusters of a stage their revisions. With except, it leaves out those that have that one or none.
func (s *Stager) handOut(ctx context.Context, r Request, a *Outline, stage v1alpha1.StageStatus, clusters []fleet.Cluster, except string) {
	held, loaded := heldIn(stage), map[string]*Revision{}
	for _, cluster := range clusters {
		id, isHeld := held[cluster.Name]
		if !isHeld {
			id = stage.Revision
		}
		if except != "" && (id == except || id == "") {
			continue
		}
		if _, tried := loaded[id]; !tried {
			var err error
			if loaded[id], err = s.load(ctx, r.Store, id); err != nil {
				a.fail(v1alpha1.ReasonSourceMissing,
					"The revision %s of stage %s cannot be read: %v. Its clusters are left as they are until the rollout reaches them.", id, stage.Name, err)
			}
		}
		a.Revisions[cluster.Name] = loaded[id]
	}
}

// Held returns the revisions of the clusters that the newest has not reached, and moves nothing.
func (s *Stager) Held(ctx context.Context, r Request) *Outline {
	a := &Outline{Revisions: map[string]*Revision{}, Status: r.Status.Rollout}
	if back := r.Status.Rollback; back != nil {
		version := s.rolledBackTo(ctx, r.Store, a, back)
		for name := range r.Clusters {
			a.Revisions[name] = version
		}
		return a
	}
	members, err := SortIntoStages(r.Stages, r.Clusters)
	if err != nil || a.Status == nil || !r.IsStaged() {
		return a
	}
	for i, clusters := range members {
		name := v1alpha1.LastStage
		if i < len(r.Stages) {
			name = string(r.Stages[i].Name)
		}
		s.handOut(ctx, r, a, previousStage(*a.Status, name), clusters, a.Status.Revision)
	}
	return a
}
