package staged

import (
	"context"
	"maps"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
)

// planAssignments gives each cluster the program of its revision.
func (p *planner[T]) planAssignments(
	ctx context.Context, plan *owner.Plan, subject T, revisions map[string]*rollout.Revision, programs map[*rollout.Revision]*model.Program,
) error {
	chain, err := p.peers.Chain(ctx, subject)
	if err != nil {
		return err
	}
	order, err := graph{p.host.Reader}.orderOf(ctx, p.name, subject)
	if err != nil {
		return err
	}
	_, known, err := p.directory.Read(ctx)
	plan.Problems, plan.ReplacedBy = slices.Concat(plan.Problems, chain.Problems, order.problems), chain.ReplacedBy
	plan.Assign = func(cluster model.Target) (model.Assignment, *model.Program) {
		version := revisions[cluster.Name]
		assignment := model.Assignment{WatchesHealth: plan.Rollout != nil || version.Picking != nil, Suspended: subject.Placed().Suspend}
		assignment.Succession = model.Succession{
			Possible: true, Held: version.ID != plan.Revision, Replaces: chain.Replaces, Successors: p.targeting(chain.Successors, cluster),
		}
		if _, targeted := plan.Wants[cluster.Name]; targeted {
			assignment.Order = model.Order{After: order.after, Behind: p.isBehind && p.current == p.newest}
		} else {
			assignment.Order.Dependent = order.dependents[cluster.Name]
		}
		// Others need not be rendered again whenever a Tenant changes.
		if version.MentionsTenants {
			assignment.Tenants = known
		}
		return assignment, programs[version]
	}
	if subject.GetDeletionTimestamp() == nil && revisions != nil {
		_, staging := subject.Staging()
		plan.Sees = sees(append(slices.Collect(maps.Keys(programs)), p.current), staging.Stages, plan.Rollout, len(chain.Successors) > 0)
	}
	return err
}

// sees keeps no planner's state, since it outlasts the plan.
func sees(revisions []*rollout.Revision, stages []v1alpha1.Stage, status *v1alpha1.RolloutStatus, hasSuccessors bool) func(model.Target) owner.Sight {
	return func(cluster model.Target) (sight owner.Sight) {
		isNamed := func(stage v1alpha1.Stage) bool {
			return slices.Contains(stage.Clusters.Names, v1alpha1.DNSLabel(cluster.Name))
		}
		// During a rollout, a new member's stage may have a revision that no other cluster has.
		if status != nil && status.Revision != status.FinishedRevision || slices.ContainsFunc(stages, isNamed) {
			return owner.Labelled
		}
		for _, version := range revisions {
			if version.Picking != nil {
				return owner.Labelled
			}
			sight = max(sight, owner.SightOf(version.Targets(cluster), len(stages) > 0 || hasSuccessors || version.ReadsClusterLabels()))
		}
		return sight
	}
}

// targeting names the peers that go to a cluster, or may.
func (p *planner[T]) targeting(others []T, cluster model.Target) (owners []marks.Owner) {
	for _, other := range others {
		targets, _ := other.Staging()
		if picks := other.OwnerStatus().Picks; picks.PickRules != "" && !chosen(picks).Has(cluster.Name) {
			continue
		}
		if selection, err := render.ClusterTargets(targets.Clusters); err != nil || selection.MatchesCluster(cluster) {
			owners = append(owners, p.peers.Name("", other.GetName()))
		}
	}
	return owners
}
