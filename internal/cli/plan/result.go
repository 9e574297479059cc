package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// Result is a whole plan. Its JSON is the output of tenure plan -o json.
type Result struct {
	Changes []Change `json:"changes"`
	// Summary counts changes by action, and the objects that are unchanged.
	Summary map[Action]int `json:"summary"`
	Notes   []string       `json:"notes"`
	// Picks has an entry for each owner that has a pick.
	Picks []Pick `json:"picks,omitempty"`
}

// Action is what would happen to an object.
type Action string

// The actions. An Error means that the files are wrong, or that part of the plan could not be made.
const (
	Create   Action = "create"
	Update   Action = "change"
	Recreate Action = "recreate"
	Adopt    Action = "adopt"
	Release  Action = "release"
	Delete   Action = "delete"
	// Run is for a chart's hook. The summary has it only if there is one.
	Run       Action = "run"
	Blocked   Action = "blocked"
	Error     Action = "error"
	Unchanged Action = "unchanged"
)

var actions = map[model.Verb]Action{
	model.Create: Create, model.Update: Update, model.Repair: Update, model.Recreate: Recreate, model.Clear: Recreate,
	model.Lock: Update, model.Run: Run,
	model.Adopt: Adopt, model.Release: Release, model.Delete: Delete, model.Flag: Blocked,
}

// Change is about one object, or with no kind about a whole cluster or owner.
type Change struct {
	Owner      string          `json:"owner"`
	Action     Action          `json:"action"`
	Cluster    string          `json:"cluster,omitempty"`
	APIVersion string          `json:"apiVersion,omitempty"`
	Kind       string          `json:"kind,omitempty"`
	Namespace  string          `json:"namespace,omitempty"`
	Name       string          `json:"name,omitempty"`
	Reason     v1alpha1.Reason `json:"reason,omitempty"`
	Message    string          `json:"message,omitempty"`
	Diffs      []v1alpha1.Diff `json:"diffs,omitempty"`
}

func (r *run) collect(ctx context.Context, outcomes []outcome) {
	r.result.Summary = map[Action]int{Create: 0, Update: 0, Recreate: 0, Adopt: 0, Release: 0, Delete: 0, Blocked: 0, Error: 0, Unchanged: 0}
	takers := map[string]marks.Owner{}
	for _, o := range outcomes {
		r.describeStages(o)
		r.describeCourse(o)
		unchanged := r.result.Summary[Unchanged]
		changes := append(r.limitChanges(ctx, o.name), r.changesOf(o)...)
		if len(changes) == 0 && r.result.Summary[Unchanged] == unchanged {
			r.note("%s places nothing. If it should, check its targets.", o.name)
		}
		holdRemovals(changes, o.plan.MaxRemovals())
		for _, change := range changes {
			object := fmt.Sprint(change.Cluster, " ", schema.FromAPIVersionAndKind(change.APIVersion, change.Kind).GroupKind(),
				" ", change.Namespace, "/", change.Name)
			if first, taken := takers[object]; taken && (change.Verb == model.Create || change.Verb == model.Adopt) {
				change.Verb, change.Reason, change.Diffs = model.Flag, v1alpha1.ReasonOwnedByAnother, nil
				change.Message = fmt.Sprintf("%s would have it too, and only the first to be applied gets it. Take it out of one of the two.", first)
			} else if change.Verb == model.Create || change.Verb == model.Adopt {
				takers[object] = o.name
			}
			r.add(o.name, change)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.clusters)) {
		if running := r.previews[name]; running != nil && len(running.ComparedLocally()) > 0 {
			r.note("You may send no dry run of a %s on %s, so those were compared locally: defaults can show as differences, and refusals do not show.",
				strings.Join(slices.Sorted(slices.Values(running.ComparedLocally())), ", "), name)
		}
	}
}

func (r *run) changesOf(o outcome) (changes []model.Change) {
	problems := slices.Clone(o.plan.Problems)
	for _, name := range slices.Sorted(maps.Keys(o.reports)) {
		if running := r.previews[name]; running == nil {
			problems = append(problems, o.reports[name].Listed...)
		} else {
			found, unchanged := running.Changes(o.name)
			changes = append(changes, found...)
			r.result.Summary[Unchanged] += unchanged
		}
	}
	for _, problem := range problems {
		changes = append(changes, model.Change{Verb: model.Flag, Problem: problem})
	}
	return changes
}

func holdRemovals(changes []model.Change, limit *int32) {
	total := len(slices.DeleteFunc(slices.Clone(changes), func(change model.Change) bool { return !change.Gated }))
	for i, change := range changes {
		if change.Gated && limit != nil && total > int(*limit) {
			changes[i].Verb, changes[i].Reason = model.Flag, v1alpha1.ReasonRemovalBlocked
			changes[i].Message = fmt.Sprintf("It is one of %d objects to delete, and policy.maxRemovals is %d, so it would wait for tenure approve.",
				total, *limit)
		}
	}
}

func (r *run) add(name marks.Owner, from model.Change) {
	change := Change{
		Owner: name.String(), Action: actions[from.Verb], Cluster: from.Cluster, APIVersion: from.APIVersion, Kind: from.Kind,
		Namespace: from.Namespace, Name: from.Name, Reason: from.Reason, Message: from.Message, Diffs: from.Diffs,
	}
	unread := from.Reason == v1alpha1.ReasonUnreachable || from.Reason == v1alpha1.ReasonForbidden && from.Kind != "" && from.Name == ""
	// Old clusters are expected to lack admission policies. Any other kind that is not served is probably misspelt.
	unknown := from.Reason == v1alpha1.ReasonUnsupported && !builtin.IsAdmissionPolicy(schema.FromAPIVersionAndKind(from.APIVersion, from.Kind).GroupKind())
	if unread || unknown || from.Reason == v1alpha1.ReasonInvalid {
		change.Action = Error
	}
	r.result.Changes = append(r.result.Changes, change)
	r.result.Summary[change.Action]++
}
