package staged

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/pick"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// compiledRules are those of one revision's pick.
type compiledRules struct {
	of *rollout.Revision
	*pick.Rules
	err error
}

// picking is a pick, before the stages have said which revision each cluster has.
type picking struct {
	newest  *rollout.Revision
	holders sets.Set[string]
	// isFull means that as many are picked as the count asks for, by the rules as they are now.
	isFull bool
}

// pick puts the new pick in the plan and in the request.
func (p *planner[T]) pick(ctx context.Context, plan *owner.Plan, subject T, request *rollout.Request) (*picking, error) {
	made := &picking{newest: request.Newest, holders: request.Holders}
	defer func() { request.Chosen = chosen(plan.Course.Picks) }()
	if plan.Annals.PickReasons = nil; request.Newest.Picking == nil {
		return made, nil
	}
	if p.rules.of != request.Newest {
		p.rules.of = request.Newest
		p.rules.Rules, p.rules.err = pick.Compile(request.Newest.Picking)
	}
	if p.rules.err != nil {
		request.Blocked = "the pick is invalid"
		plan.Problems = append(plan.Problems, v1alpha1.Problem{
			Reason: v1alpha1.ReasonInvalid, Message: words.Sentence(words.Cut(p.rules.err.Error(), v1alpha1.MaxMessageLength)) + " The picks stay as they are.",
		})
		return made, nil
	}
	in := pick.Input{Seed: p.name.Name, Previous: plan.Course.Picks, Holders: made.holders.Clone(), Clusters: request.Clusters}
	in.IsReturning = request.Rollback != nil
	if err := p.inherit(ctx, subject, &in); err != nil {
		return nil, err
	}
	out := p.rules.Pick(in)
	plan.Course.Picks, plan.Annals.PickReasons = out.Picks, out.Reasons
	switch {
	case out.Awaited != "":
		plan.WaitingFor, request.Blocked = "the member "+out.Awaited+" to be connected, before clusters are picked", "no clusters are picked yet"
	case len(out.Picked) < p.rules.Count:
		plan.Problems = append(plan.Problems, unschedulable(out, p.rules.Count))
	default:
		made.isFull = true
	}
	return made, nil
}

func chosen(picks v1alpha1.Picks) sets.Set[string] {
	return sets.New(picks.Picked...).Insert(picks.Leaving...)
}

// inherit starts a first pick where the owners that this one replaces are, so that a rename moves nothing.
func (p *planner[T]) inherit(ctx context.Context, subject T, in *pick.Input) error {
	for _, name := range subject.Placed().Replaces {
		if in.Previous.PickRules != "" {
			break
		}
		earlier, err := graph{p.host.Reader}.find(ctx, marks.Owner{Kind: p.name.Kind, Name: name})
		if err != nil {
			return err
		} else if earlier != nil {
			in.Previous, in.Holders = earlier.OwnerStatus().Picks, in.Holders.Union(owner.Holders(earlier.OwnerStatus()))
		}
	}
	return nil
}

func unschedulable(out pick.Outcome, count int) v1alpha1.Problem {
	var others []string
	for _, group := range out.Reasons {
		if !group.Picked {
			others = append(others, fmt.Sprintf("%s (%d)", group.Reason, len(group.Clusters)))
		}
	}
	return v1alpha1.Problem{Reason: v1alpha1.ReasonUnschedulable, Message: words.Cut(fmt.Sprintf("Only %d of %s can be picked. Passed over: %s.",
		len(out.Picked), words.Count(count, "cluster"), cmp.Or(strings.Join(others, "; "), "none")), v1alpha1.MaxMessageLength)}
}

// settle fills in where the owner goes. A cluster that is no longer picked is left only while all that are picked are healthy.
func (k *picking) settle(plan *owner.Plan, revisions map[string]*rollout.Revision, clusters owner.Fleet) {
	picks := &plan.Course.Picks
	lacking := k.lacking(*picks, revisions, clusters)
	picks.Leaving = slices.DeleteFunc(slices.Clone(picks.Leaving), func(name string) bool {
		version := cmp.Or(revisions[name], k.newest)
		// A pick that an edit has moved is a change like any other, and waits for its stage.
		return !version.Targets(clusters.Clusters[name].Target) || lacking == "" && (version.ID == k.newest.ID || clusters.Clusters[name].Drained)
	})
	kept, isUsed, waiting := chosen(*picks), k.newest.Picking != nil, ""
	for name, version := range revisions {
		cluster := clusters.Clusters[name].Target
		switch isUsed = isUsed || version != nil && version.Picking != nil; {
		case version == nil:
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		case version.Goes(cluster, kept):
			plan.Wants[name] = owner.Want{Writes: version.Writes()}
		// Its removal has begun, and goes no further, also after a restart.
		case lacking != "" && k.holders.Has(name) && version.Targets(cluster):
			plan.Wants[name], waiting = owner.Want{LeaveAlone: true}, max(waiting, name)
		}
	}
	if !isUsed {
		*picks = v1alpha1.Picks{}
	}
	if len(picks.Leaving) > 0 {
		waiting = picks.Leaving[0]
	}
	if waiting != "" && lacking != "" {
		plan.WaitingFor = cmp.Or(plan.WaitingFor, lacking+", before it leaves "+waiting)
	}
}

// lacking says what must happen before any cluster may be left, or nothing.
func (k *picking) lacking(picks v1alpha1.Picks, revisions map[string]*rollout.Revision, clusters owner.Fleet) string {
	if !k.isFull {
		return "enough clusters to be picked"
	}
	if clusters.Answer == nil {
		return ""
	}
	// A cluster that has none of the target namespaces is in sync, and replaces nothing.
	needsObjects := slices.ContainsFunc(picks.Leaving, func(name string) bool {
		report := clusters.Answer(name)
		return report == nil || !report.Counted || report.Desired > 0
	})
	// Nor does one that skips a kind which a leaving cluster may serve.
	isMissed := func(skipped string) bool {
		return slices.ContainsFunc(picks.Leaving, func(name string) bool {
			return !slices.Contains(cmp.Or(clusters.Answer(name), model.Pending).Skipped, skipped)
		})
	}
	for _, name := range picks.Picked {
		switch report := cmp.Or(clusters.Answer(name), model.Pending); {
		case clusters.Clusters[name].Fault != nil, revisions[name] == nil, report.Revision != revisions[name].ID,
			!report.Counted, report.IsUndecided(), report.Obstacle != "", report.Healthy < report.Desired:
			return name + " to be healthy"
		case needsObjects && report.Desired == 0:
			return name + " to have a target namespace"
		case slices.ContainsFunc(report.Skipped, isMissed):
			return name + " to serve " + strings.Join(report.Skipped, ", ")
		}
	}
	return ""
}
