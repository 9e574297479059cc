package rollout

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/revision"
)

// Spec is what an owner's spec and sources come to.
type Spec struct {
	// Revision is the last that could be made from them.
	Revision string
	// IsWhole is false while a source cannot be read, which is no change to it.
	IsWhole bool
}

// Steer is pure. It acts on a new request to roll back, and ends a rollback whose spec or sources have changed.
func Steer(subject metav1.Object, status *v1alpha1.OwnerStatus, spec Spec) v1alpha1.Course {
	course := status.Course
	if back := course.Rollback; back != nil {
		changed := back.From != spec.Revision && (spec.IsWhole || back.Generation != subject.GetGeneration())
		needless := back.Revision == spec.Revision && (status.Rollout == nil || status.Rollout.FinishedRevision == spec.Revision)
		if changed || needless {
			course.Rollback = nil
		} else if back.From == spec.Revision {
			course.Rollback = new(*back)
			course.Rollback.Generation = subject.GetGeneration()
		}
	}
	var request v1alpha1.RollbackRequest
	if json.Unmarshal([]byte(subject.GetAnnotations()[v1alpha1.RollbackAnnotation]), &request) != nil {
		return course
	}
	if request.ID = words.Cut(request.ID, 64); request.ID == course.RollbackRequest {
		return course
	}
	if course.RollbackRequest = request.ID; request.UID != string(subject.GetUID()) || request.From != spec.Revision {
		return course
	}
	if course.Rollback != nil {
		request.From = course.Rollback.From
	}
	if i := slices.IndexFunc(status.History, func(entry v1alpha1.FinishedRevision) bool { return entry.Number == request.To }); i >= 0 {
		course.Rollback = &v1alpha1.Rollback{
			Number: request.To, Revision: status.History[i].Revision, From: request.From, Generation: subject.GetGeneration(),
			By: words.Cut(request.By, MaxUserLength),
		}
	} else if request.To == 0 {
		course.Rollback = nil
	}
	return course
}

// MaxUserLength is how much of a user's name a status has.
const MaxUserLength = 253

// Retreat returns the rollback for a rollout that has failed, or nil if no other revision has finished.
func (a *Outline) Retreat(generation int64) *v1alpha1.Rollback {
	to := a.Status.FinishedRevision
	if to == "" || to == a.Status.Revision {
		return nil
	}
	back := &v1alpha1.Rollback{Revision: to, From: a.Status.Revision, Generation: generation, By: "onFailure", Cause: a.Failure}
	for _, entry := range a.History {
		if entry.Revision == to {
			back.Number = entry.Number
		}
	}
	return back
}

// RolledBackTo reads the revision of a rollback. If it cannot, the outline says why.
func (s *Stager) RolledBackTo(ctx context.Context, store revision.Store, back *v1alpha1.Rollback) (*Revision, *Outline) {
	a := &Outline{}
	return s.rolledBackTo(ctx, store, a, back), a
}

func (s *Stager) rolledBackTo(ctx context.Context, store revision.Store, a *Outline, back *v1alpha1.Rollback) *Revision {
	version, err := s.load(ctx, store, back.Revision)
	if err != nil {
		a.fail(v1alpha1.ReasonSourceMissing,
			"The revision %s to roll back to cannot be read: %v. Nothing is changed until you roll back to another, or add --cancel.", back.Revision, err)
	}
	return version
}
