package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
)

// defaultDeadline is for the stages that give none, if the rollout has an onFailure.
const defaultDeadline = 10 * time.Minute

func (s *Stager) input(ctx context.Context, r Request, a *Outline, members [][]fleet.Cluster) Input {
	s.began = cmp.Or(s.began, time.Now())
	in := Input{
		Revision: r.Newest.ID, Harmless: !r.Newest.Writes(), IsRollback: r.Rollback != nil, Paused: r.Paused, Blocked: r.Blocked,
		Approved: r.Approved, Approver: r.Approver, Salt: string(r.Store.Owner.UID), Began: s.began, Now: time.Now(),
	}
	switch {
	case r.Status.Rollout != nil:
		in.Previous, s.unstaged = *r.Status.Rollout, nil
	case s.unstaged != nil && s.save(ctx, r, a, s.unstaged):
		in.Previous = v1alpha1.RolloutStatus{Revision: s.unstaged.ID, FinishedRevision: s.unstaged.ID}
	}
	if !s.save(ctx, r, a, r.Newest) {
		in.Paused = "the revision is not stored"
	}
	// A misspelt name would leave a stage empty, and the change would go straight on.
	for i := range r.Stages {
		if unknown := r.Clusters.Unknown(&r.Stages[i].Clusters, fmt.Sprintf("rollout.stages[%d].clusters", i)); len(unknown) > 0 {
			a.Problems, in.Blocked = append(a.Problems, unknown...), "a stage names a cluster that is no member"
		}
	}
	for i, clusters := range members {
		settings := v1alpha1.Stage{Name: v1alpha1.LastStage}
		if i < len(r.Stages) {
			settings = r.Stages[i]
		}
		stage := Stage{Name: string(settings.Name), Manual: settings.Manual}
		held := heldIn(previousStage(in.Previous, stage.Name))
		for _, cluster := range clusters {
			// What a pick has moved away from is removed when the pick allows, and holds no stage.
			if r.Newest.Goes(cluster.Target, r.Chosen) || r.Holders.Has(cluster.Name) && !r.Newest.Targets(cluster.Target) {
				_, isHeld := held[cluster.Name]
				observe(&stage, cluster, r, isHeld)
			}
		}
		in.Stages = append(in.Stages, withLimits(stage, settings, r.OnFailure))
	}
	return in
}

func withLimits(stage Stage, settings v1alpha1.Stage, onFailure v1alpha1.OnFailure) Stage {
	if settings.Soak != nil {
		stage.Soak = settings.Soak.Duration
	}
	if settings.Deadline != nil {
		stage.Deadline = settings.Deadline.Duration
	} else if onFailure != "" {
		stage.Deadline = defaultDeadline
	}
	if settings.MaxUnavailable != nil {
		limit, _ := intstr.GetScaledValueFromIntOrPercent(settings.MaxUnavailable, stage.Clusters, false) // The schema has checked it.
		stage.MaxUnavailable = max(1, limit)
	}
	return stage
}

// observe adds what one cluster shows to its stage. One that waits for its turn has no say yet.
func observe(stage *Stage, cluster fleet.Cluster, r Request, isHeld bool) {
	report, obstacle, isUnknown := cmp.Or(r.Reports[cluster.Name], model.Pending), "", false
	switch {
	case cluster.Fault != nil:
		obstacle = string(cluster.Fault.Reason)
	case !r.Newest.Targets(cluster.Target):
		obstacle = "its objects are not removed yet"
	case slices.ContainsFunc(r.Status.Problems, func(p v1alpha1.Problem) bool {
		return p.Cluster == cluster.Name && p.Reason == v1alpha1.ReasonRemovalBlocked
	}):
		obstacle = string(v1alpha1.ReasonRemovalBlocked)
	case report.IsUndecided() || report.Revision != r.Newest.ID:
		isUnknown = true
	default:
		obstacle = report.Obstacle
	}
	stage.Clusters++
	stage.Members = append(stage.Members, Member{
		Name: cluster.Name, IsDone: obstacle == "" && !isUnknown, IsIll: cluster.Fault != nil || report.Obstacle != "", WaitingFor: report.WaitingFor,
	})
	stage.Unknown = stage.Unknown || isUnknown
	if obstacle != "" && stage.Obstacle == "" && !isHeld {
		stage.Obstacle = words.Cut(cluster.Name+": "+obstacle, v1alpha1.MaxMessageLength)
	}
}

// SortIntoStages returns the clusters of each stage, and then the rest.
func SortIntoStages(stages []v1alpha1.Stage, all fleet.Clusters) ([][]fleet.Cluster, error) {
	selections := make([]*render.Selection, len(stages))
	for i := range stages {
		var err error
		if selections[i], err = render.NewSelection(&stages[i].Clusters); err != nil {
			return nil, fmt.Errorf("rollout.stages[%d].clusters: %w", i, err)
		}
	}
	members := make([][]fleet.Cluster, len(stages)+1)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		stage := slices.IndexFunc(selections, func(selection *render.Selection) bool { return selection.MatchesCluster(all[name].Target) })
		if stage < 0 {
			stage = len(stages)
		}
		members[stage] = append(members[stage], all[name])
	}
	return members, nil
}
