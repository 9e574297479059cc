package apply

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// assessUnlock notes an unlock. One whose time cannot be read, or that came with someone else's object, is over.
// So is one that tenure lock has ended, which leaves who opened it for Tenure to find.
func (j *job) assessUnlock(a *assessment) {
	annotations := j.live.Annotations
	a.unlockedUntil, _ = time.Parse(time.RFC3339, annotations[marks.UnlockedUntil])
	a.Unlocked = a.Standing == decide.Ours && time.Now().Before(a.unlockedUntil)
	a.UnlockIsOver = !a.Unlocked && annotations[marks.UnlockedUntil]+annotations[marks.UnlockedBy] != ""
}

func (j *job) explainUnlock() string {
	annotations := j.live.Annotations
	return fmt.Sprintf("%s unlocked it until %s: %s. It is not repaired until then, or until tenure lock.",
		words.Cut(annotations[marks.UnlockedBy],
			model.MaxNameLength), annotations[marks.UnlockedUntil], strings.TrimSuffix(words.Cut(annotations[marks.UnlockReason], model.MaxNameLength), "."))
}

// lock first clears authoritative paths. While the object was open, a field there could be made to look like the server's.
func (j *job) lock(ctx context.Context, a *assessment) error {
	if a.Standing == decide.Ours && !j.ReadOnly && j.Policy.OnDrift == v1alpha1.OnDriftRepair && a.Differences.Has(compare.Unwanted) {
		if err := j.replace(ctx, a.input); err != nil && !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) {
			return err
		}
	}
	return j.patchMetadata(ctx, map[string]any{"annotations": nulls(marks.Unlock)})
}
