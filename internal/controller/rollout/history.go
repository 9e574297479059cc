package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/source/revision"
)

const (
	defaultHistoryLimit = 10
	// A revision that cannot be kept is no problem of its objects, so it is tried again rarely.
	recordRetry, never = time.Minute, 1 << 62
)

// recording is the last entry that was made, which the status may not have yet.
type recording struct {
	entry v1alpha1.FinishedRevision
	// retryAt is set if its revision could not be stored.
	retryAt time.Time
}

// record adds the finished revision to the history, and trims that.
func (s *Stager) record(ctx context.Context, r Request, a *Outline) {
	limit := int(*cmp.Or(r.HistoryLimit, new(int32(defaultHistoryLimit))))
	var last v1alpha1.FinishedRevision
	if len(a.History) > 0 {
		last = a.History[len(a.History)-1]
	}
	if id := finished(r, a); limit > 0 && id != "" && id != last.Revision {
		known := s.recording
		if known.entry.Revision != id || known.entry.Number != last.Number+1 || !known.retryAt.IsZero() && time.Now().After(known.retryAt) {
			s.recording = s.makeEntry(ctx, r, a, id, last)
		}
		if s.recording.retryAt.IsZero() {
			a.History = append(slices.Clip(a.History), s.recording.entry)
		} else {
			a.retryIn(recordRetry)
		}
	}
	a.History = a.History[max(0, len(a.History)-limit):]
}

// finished names no revision until a cluster has it, so that keeping one never delays its first write.
func finished(r Request, a *Outline) string {
	if a.Status != nil && a.Status.FinishedRevision != r.Newest.ID {
		return a.Status.FinishedRevision
	}
	isOut := slices.ContainsFunc(slices.Collect(maps.Values(r.Reports)), func(report *model.Report) bool { return report.Revision == r.Newest.ID })
	if isOut && r.IsWhole && r.Paused == "" && r.Newest.Writes() {
		return r.Newest.ID
	}
	return ""
}

func (s *Stager) makeEntry(ctx context.Context, r Request, a *Outline, id string, last v1alpha1.FinishedRevision) recording {
	made := recording{entry: v1alpha1.FinishedRevision{Number: last.Number + 1, Revision: id, FinishedAt: metav1.Now().Rfc3339Copy()}}
	encoded, err := r.Newest.Encoded, error(nil)
	if id != r.Newest.ID {
		encoded, err = r.Store.Load(ctx, id)
	} else if s.stored[id] == nil {
		err = r.Store.Add(ctx, id, encoded)
	}
	if s.tidy != nil && err == nil {
		s.tidy.Insert(id)
	}
	if errors.Is(err, revision.ErrTooLarge) {
		made.retryAt = time.Now().Add(never)
	} else if err != nil {
		made.retryAt = time.Now().Add(recordRetry)
	}
	if back := r.Rollback; back != nil {
		made.entry.RolledBackTo = back.Number
		made.entry.Changes = []string{fmt.Sprintf("rolled back to %d by %s", back.Number, cmp.Or(back.By, "unknown"))}
	}
	if last.Revision != "" && err == nil {
		if before, err := r.Store.Load(ctx, last.Revision); err == nil {
			made.entry.Changes = append(made.entry.Changes, Changes(before, encoded)...)
		}
	}
	for _, stage := range cmp.Or(a.Status, &v1alpha1.RolloutStatus{}).Stages {
		if stage.ApprovedBy != "" && stage.Revision == id {
			made.entry.ApprovedBy = append(made.entry.ApprovedBy, stage.Name+": "+stage.ApprovedBy)
		}
	}
	return made
}
