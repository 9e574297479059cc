package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/chart"
)

// hooksAt returns none for a release that is only reported on.
func (t *turn) hooksAt(r *release, result *chart.Result, events ...chart.Event) []chart.Hook {
	if t.policy(r).Mode != v1alpha1.ModeEnforce {
		return nil
	}
	return result.HooksAt(events...)
}

func (t *turn) foreseeHooks(r *release, result *chart.Result, events ...chart.Event) {
	for _, event := range events {
		for _, hook := range t.hooksAt(r, result, event) {
			key := hook.Key()
			if kind, err := clusterschema.Recall(t.rendering, t.Connection, hook.GroupVersionKind()); err == nil && !kind.Namespaced {
				key.Namespace = ""
			}
			if manifest, err := t.order.source.Hook(t.site, hook.Object, key.Namespace != ""); manifest != nil || err != nil {
				t.foresee(model.Run, key, hook.GroupVersionKind().Version, fmt.Sprintf("It is a %s hook.", event))
			}
		}
	}
}

// runHooks returns nil once all of an event's have succeeded. The caller then ends the run.
func (t *turn) runHooks(ctx context.Context, r *release, result *chart.Result, event chart.Event) error {
	hooks := t.hooksAt(r, result, event)
	if len(hooks) == 0 {
		return nil
	}
	run := &hookRunner{turn: t, release: r, event: event, hooks: hooks, hidden: result.Hidden}
	if !t.Schedule.MayChange(t.name) {
		return &waitError{what: fmt.Sprintf("the %s hooks of the release %s to begin", event, r.name)}
	}
	if err := run.begin(ctx); err != nil {
		return err
	}
	for i := r.Run.Done; i < len(hooks); i++ {
		hasRun, err := run.step(ctx, i)
		if failure, failed := errors.AsType[*hookError](err); failed {
			return run.fail(ctx, i, failure)
		}
		if err == nil && hasRun {
			err = r.update(ctx, func(s *state) { s.Run.Done = i + 1 })
		}
		if err != nil {
			return err
		}
	}
	return run.tidy(ctx, 0, len(hooks), chart.OnSuccess)
}

// hookRunner runs the hooks of one event.
type hookRunner struct {
	*turn
	release *release
	event   chart.Event
	hooks   []chart.Hook
	hidden  model.Hidden
}

// hookError is a Job or Pod that has failed.
type hookError struct{ message string }

func (e *hookError) Error() string { return e.message }

// begin goes on with the run at hand, unless it has failed. A failed one starts anew once there is a reason to.
func (h *hookRunner) begin(ctx context.Context) error {
	r, run := h.release, h.release.Run
	if run.Event == h.event && run.Failure == "" {
		return nil
	}
	if run.Event == h.event && run.FailedUnder == h.order.Revision && run.Done < len(h.hooks) {
		failure := model.Faultf(v1alpha1.ReasonHookFailed, "%s To run the hooks again, change the spec", run.Failure)
		if !run.IsKept {
			return failure
		}
		if object, err := h.find(ctx, run.Done); err != nil || object != nil && object.live != nil {
			return model.Faultf(failure.Reason, "%s or delete that %s", failure.Message, h.hooks[run.Done].Kind)
		}
	}
	return r.update(ctx, func(s *state) { s.Run = hookRun{Event: h.event, Token: newID()} })
}

// fail does what Helm does: the hooks before it count as having succeeded.
func (h *hookRunner) fail(ctx context.Context, index int, failure *hookError) error {
	hook := h.hooks[index]
	err := h.release.update(ctx, func(s *state) {
		s.Run.Done, s.Run.Failure, s.Run.FailedUnder, s.Run.IsKept = index, failure.message, h.order.Revision, !slices.Contains(hook.Deleted, chart.OnFailure)
	})
	if err != nil {
		return err
	}
	// What cannot be deleted now is replaced by the next run.
	_ = errors.Join(h.tidy(ctx, 0, index, chart.OnSuccess), h.tidy(ctx, index, index+1, chart.OnFailure))
	return h.begin(ctx)
}
