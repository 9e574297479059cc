package release

import (
	"context"
	"fmt"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/render/chart"
)

const leaving = "leaving"

// uninstall runs a release's delete hooks around the engine's removals, and then forgets it.
// They run only if the engine is about to delete something, so an owner that releases its objects runs none.
func (t *turn) uninstall(ctx context.Context, r *release) error {
	placed := r.placed()
	if !r.isRecorded() || r.Owner != t.name {
		delete(t.releases, r.name)
		return nil
	}
	if !t.mayWrite() {
		if t.IsPreview && t.hasDeleteHooks(r, placed) && t.policy(r).OnRemove != v1alpha1.OnRemoveRelease {
			t.foreseeHooks(r, placed, chart.PreDelete, chart.PostDelete)
		}
		return nil
	}
	if placed != nil {
		standing := t.standing(r, leaving, placed.Objects)
		if standing.Hooked > 0 && !r.IsDeleting {
			if err := t.runHooks(ctx, r, placed, chart.PreDelete); err != nil {
				return err
			}
			if err := r.update(ctx, func(s *state) { s.IsDeleting, s.Run = true, hookRun{} }); err != nil {
				return err
			}
		}
		// What is still wanted belongs to another release by now.
		if !standing.Settled || standing.Left > standing.Wanted {
			return &waitError{what: fmt.Sprintf("the objects of the release %s to go", r.name)}
		}
		if r.IsDeleting {
			if err := t.runHooks(ctx, r, placed, chart.PostDelete); err != nil {
				return err
			}
		}
	}
	if err := r.discard(ctx); err != nil {
		return err
	}
	delete(t.releases, r.name)
	return nil
}

// hasDeleteHooks is false for a release that was there before Tenure, unless the policy deletes what was adopted.
func (t *turn) hasDeleteHooks(r *release, placed *chart.Result) bool {
	return placed != nil && len(t.hooksAt(r, placed, chart.PreDelete, chart.PostDelete)) > 0 &&
		(!r.IsAdopted || t.policy(r).OnRemove == v1alpha1.OnRemoveDelete)
}

func (t *turn) showLeaving(r *release, placed *chart.Result) {
	if t.next.showing[r.name] = leaving; !t.IsPreview && !r.IsDeleting && t.hasDeleteHooks(r, placed) {
		t.next.Hooked.Insert(keysOf(placed.Objects)...)
	}
	if placed != nil && len(placed.Hidden) > 0 {
		for _, key := range keysOf(placed.Objects) {
			t.next.LeftBehind[key] = placed.Hidden
		}
	}
}
