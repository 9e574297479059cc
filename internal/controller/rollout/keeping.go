package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/source/revision"
)

func (s *Stager) remember(version *Revision) {
	if s.stored == nil {
		s.stored = map[string]*Revision{}
	}
	if s.stored[version.ID] = version; s.tidy != nil {
		s.tidy.Insert(version.ID)
	}
}

func (s *Stager) save(ctx context.Context, r Request, a *Outline, version *Revision) bool {
	if s.stored[version.ID] != nil {
		return true
	}
	if err := r.Store.Save(ctx, version.ID, version.Encoded); err != nil {
		reason := v1alpha1.ReasonUnreachable
		if errors.Is(err, revision.ErrTooLarge) {
			reason = v1alpha1.ReasonInvalid
		}
		a.fail(reason, "The rollout cannot begin: %v.", err)
		return false
	}
	s.remember(version)
	return true
}

// load returns nil for no revision.
func (s *Stager) load(ctx context.Context, store revision.Store, id string) (*Revision, error) {
	if id == "" || s.stored[id] != nil {
		return s.stored[id], nil
	}
	encoded, err := store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	version, err := ReadRevision(id, encoded)
	if err == nil {
		s.remember(version)
	}
	return version, err
}

// prune keeps what the stored status names as well as what the new one does, since the new one may never be stored.
func (s *Stager) prune(ctx context.Context, r Request, a *Outline) {
	needed := kept(a.Status, r.Rollback, a.History)
	keep := kept(r.Status.Rollout, r.Status.Rollback, r.Status.History).Union(needed)
	if !keep.Equal(needed) {
		a.retryIn(100 * time.Millisecond)
	}
	running := kept(r.Status.Rollout, r.Rollback, nil).Union(kept(a.Status, nil, nil))
	maps.DeleteFunc(s.stored, func(id string, _ *Revision) bool { return !running.Has(id) })
	if s.tidy != nil && keep.IsSuperset(s.tidy) {
		return
	}
	if err := r.Store.Prune(ctx, keep); err != nil {
		a.retryIn(retry)
		return
	}
	if s.tidy = keep; !keep.Has(s.recording.entry.Revision) && s.recording.retryAt.IsZero() {
		s.recording = recording{}
	}
}

// kept are the revisions that parts of a status name.
func kept(status *v1alpha1.RolloutStatus, back *v1alpha1.Rollback, history []v1alpha1.FinishedRevision) sets.Set[string] {
	revisions := sets.New(cmp.Or(back, &v1alpha1.Rollback{}).Revision)
	for _, entry := range history {
		revisions.Insert(entry.Revision)
	}
	if status != nil {
		revisions.Insert(status.Revision, status.FinishedRevision)
		for _, stage := range status.Stages {
			revisions.Insert(stage.Revision)
			for _, group := range stage.Held {
				revisions.Insert(group.Revision)
			}
		}
	}
	return revisions.Delete("")
}
