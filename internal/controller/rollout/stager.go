package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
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
	// tidy is what the Store was last pruned to; nil if it has not been.
	tidy sets.Set[string]
}

// Request is an owner at one moment.
type Request struct {
	Store    revision.Store
	Stages   []v1alpha1.Stage
	Status   *v1alpha1.OwnerStatus
	Newest   *Revision
	Paused   string
	Approved string
	Clusters fleet.Clusters
	// Reports has what each cluster last said of the owner.
	Reports map[string]*model.Report
}

// Outline is which revision each cluster is kept to.
type Outline struct {
	// Revisions has nil for a cluster that is to be left alone, as its stage has no revision.
	Revisions  map[string]*Revision
	Status     *v1alpha1.RolloutStatus
	Approval   *v1alpha1.Approval
	Problems   []v1alpha1.Problem
	RetryAfter time.Duration
}

func (a *Outline) fail(reason v1alpha1.Reason, format string, args ...any) {
	a.Problems = append(a.Problems, v1alpha1.Problem{Reason: reason, Message: fmt.Sprintf(format, args...)})
	a.RetryAfter = retry
}

// Assign advances the rollout. The caller must store the status before acting on the result.
func (s *Stager) Assign(ctx context.Context, r Request) *Outline {
	a := &Outline{Revisions: map[string]*Revision{}}
	if len(r.Stages) == 0 {
		for name := range r.Clusters {
			a.Revisions[name] = r.Newest
		}
		s.unstaged = r.Newest
		if r.Status.Rollout != nil || len(s.tidy) > 0 {
			s.prune(ctx, r, a)
		}
		return a
	}
	members, err := sortIntoStages(r.Stages, r.Clusters)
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
	if out.SoakEnds > 0 {
		a.RetryAfter = min(out.SoakEnds, cmp.Or(a.RetryAfter, out.SoakEnds))
	}
	for i, stage := range out.Status.Stages {
		var version *Revision
		if len(members[i]) > 0 {
			version = s.load(ctx, r, a, stage)
		}
		for _, cluster := range members[i] {
			a.Revisions[cluster.Name] = version
		}
	}
	s.prune(ctx, r, a)
	return a
}

// Held returns the revisions of the clusters that the newest has not reached, and moves nothing.
func (s *Stager) Held(ctx context.Context, r Request) *Outline {
	a := &Outline{Revisions: map[string]*Revision{}, Status: r.Status.Rollout}
	members, err := sortIntoStages(r.Stages, r.Clusters)
	if err != nil || a.Status == nil || len(r.Stages) == 0 {
		return a
	}
	for i, clusters := range members {
		name := v1alpha1.LastStage
		if i < len(r.Stages) {
			name = string(r.Stages[i].Name)
		}
		if stage := previousStage(*a.Status, name); stage.Revision != a.Status.Revision && stage.Revision != "" {
			for _, cluster := range clusters {
				a.Revisions[cluster.Name] = s.load(ctx, r, a, stage)
			}
		}
	}
	return a
}

func (s *Stager) input(ctx context.Context, r Request, a *Outline, members [][]fleet.Cluster) Input {
	in := Input{
		Revision: r.Newest.ID, Harmless: !r.Newest.Writes(), Paused: r.Paused, Approved: r.Approved, Salt: string(r.Store.Owner.UID), Now: time.Now(),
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
		stage := Stage{Name: v1alpha1.LastStage}
		if i < len(r.Stages) {
			stage = Stage{Name: string(r.Stages[i].Name), Manual: r.Stages[i].Manual}
			if soak := r.Stages[i].Soak; soak != nil {
				stage.Soak = soak.Duration
			}
		}
		for _, cluster := range clusters {
			observe(&stage, cluster, r)
		}
		in.Stages = append(in.Stages, stage)
	}
	return in
}

// observe adds what one cluster shows to its stage.
func observe(stage *Stage, cluster fleet.Cluster, r Request) {
	targeted := r.Newest.Targets(cluster.Target)
	if !targeted && !slices.ContainsFunc(r.Status.Inventory, func(entry v1alpha1.ClusterInventory) bool { return entry.Cluster == cluster.Name }) {
		return
	}
	stage.Clusters++
	report, obstacle := r.Reports[cluster.Name], ""
	switch {
	case cluster.Fault != nil:
		obstacle = string(cluster.Fault.Reason)
	case !targeted:
		obstacle = "its objects are not removed yet"
	case slices.ContainsFunc(r.Status.Problems, func(p v1alpha1.Problem) bool {
		return p.Cluster == cluster.Name && p.Reason == v1alpha1.ReasonRemovalBlocked
	}):
		obstacle = string(v1alpha1.ReasonRemovalBlocked)
	case report == nil || report.IsUndecided() || report.Revision != r.Newest.ID:
		stage.Unknown = true
	default:
		obstacle = report.Obstacle
	}
	if obstacle != "" && stage.Obstacle == "" {
		stage.Obstacle = words.Cut(cluster.Name+": "+obstacle, v1alpha1.MaxMessageLength)
	}
}

// sortIntoStages returns the clusters of each stage, and then the rest.
func sortIntoStages(stages []v1alpha1.Stage, all fleet.Clusters) ([][]fleet.Cluster, error) {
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

func (s *Stager) remember(version *Revision) {
	if s.stored == nil {
		s.stored = map[string]*Revision{}
	}
	s.stored[version.ID] = version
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

func (s *Stager) load(ctx context.Context, r Request, a *Outline, stage v1alpha1.StageStatus) *Revision {
	if stage.Revision == "" || s.stored[stage.Revision] != nil {
		return s.stored[stage.Revision]
	}
	var version *Revision
	encoded, err := r.Store.Load(ctx, stage.Revision)
	if err == nil {
		version, err = ReadRevision(stage.Revision, encoded)
	}
	if err != nil {
		a.fail(v1alpha1.ReasonSourceMissing,
			"The revision %s of stage %s cannot be read: %v. Its clusters are left as they are until the rollout reaches them.",
			stage.Revision, stage.Name, err)
		return nil
	}
	s.remember(version)
	return version
}

// prune keeps what the stored status names as well as what the new one does, since the new one may never be stored.
func (s *Stager) prune(ctx context.Context, r Request, a *Outline) {
	keep, needed := revisionsIn(r.Status.Rollout).Union(revisionsIn(a.Status)), revisionsIn(a.Status)
	if !keep.Equal(needed) {
		a.RetryAfter = 100 * time.Millisecond
	}
	if s.tidy != nil && keep.Equal(s.tidy) && len(s.stored) <= len(keep) {
		return
	}
	maps.DeleteFunc(s.stored, func(id string, _ *Revision) bool { return !keep.Has(id) })
	if err := r.Store.Prune(ctx, keep); err != nil {
		a.RetryAfter = retry
		return
	}
	s.tidy = keep
}

func revisionsIn(status *v1alpha1.RolloutStatus) sets.Set[string] {
	if status == nil {
		return sets.New[string]()
	}
	revisions := sets.New(status.Revision, status.FinishedRevision)
	for _, stage := range status.Stages {
		revisions.Insert(stage.Revision)
	}
	return revisions.Delete("")
}
