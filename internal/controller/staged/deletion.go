package staged

import (
	"context"
	"errors"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/placement"
)

// planDeletion says whose policies govern the removals on each cluster. Nothing is rendered.
func (p *planner[T]) planDeletion(ctx context.Context, plan *owner.Plan, subject T, request rollout.Request) error {
	policies := v1alpha1.Content{Policy: subject.Placed().Policy, Overrides: subject.Placed().Overrides}
	newest, err := rollout.NewRevision(p.host.Hub.HashKey, placement.Input{Content: policies, OnlyPolicies: true, Bundled: p.bundled(nil)})
	if err != nil {
		return err
	}
	held := p.stager.Held(ctx, request)
	plan.Rollout, plan.Problems, plan.RetryAfter = held.Status, held.Problems, held.RetryAfter
	plan.CleanUp = func(ctx context.Context) (err error) {
		if held.Status != nil || len(request.Status.History) > 0 {
			err = request.Store.Prune(ctx, nil)
		}
		if keeper, keeps := p.fetcher.(Keeper[T]); keeps {
			err = errors.Join(err, keeper.Discard(ctx, subject, p.host.Hub))
		}
		return err
	}
	plan.Charts = request.Status.Charts
	revisions, programs := map[string]*rollout.Revision{}, map[*rollout.Revision]*model.Program{newest: programOf(newest)}
	for name := range request.Clusters {
		switch own, isHeld := held.Revisions[name]; {
		case !isHeld:
			revisions[name] = newest
		case own == nil:
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		default:
			revisions[name], programs[own] = own, milder(newest, own)
		}
	}
	return p.planAssignments(ctx, plan, subject, revisions, programs)
}
