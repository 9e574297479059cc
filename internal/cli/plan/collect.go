package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/variables"
)

func (r *run) warn(format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(format, args...))
}

// collect reads what the engines have recorded, while they still run.
func (r *run) collect(ctx context.Context) {
	takers := map[string]marks.Owner{}
	for i := range r.outcomes {
		o := &r.outcomes[i]
		changes := append(r.limitChanges(ctx, o.name), r.changesOf(o)...)
		holdRemovals(changes, o.plan.MaxRemovals())
		r.hideFormerValues(o.name, changes)
		for _, change := range changes {
			object := fmt.Sprint(change.Cluster, " ", schema.FromAPIVersionAndKind(change.APIVersion, change.Kind).GroupKind(),
				" ", change.Namespace, "/", change.Name)
			if first, taken := takers[object]; taken && (change.Verb == model.Create || change.Verb == model.Adopt) {
				change.Verb, change.Reason, change.Diffs = model.Flag, v1alpha1.ReasonOwnedByAnother, nil
				change.Message = fmt.Sprintf("%s would have it too, and only the first to be applied gets it. Take it out of one of the two.", first)
			} else if change.Verb == model.Create || change.Verb == model.Adopt {
				takers[object] = o.name
			}
			if r.shifts.notePlanned(change); !r.isGuesswork(o.name, change) {
				o.changes = append(o.changes, describe(o.name, r.checkAgainstAssumed(ctx, change)))
			}
		}
		r.doubtReaders(o.name, changes)
		r.keepManifests(o.name)
	}
	if accounts := r.previews[v1alpha1.Hub].Unimpersonated(); len(accounts) > 0 {
		r.note("You may not act as %s, so your own rights were used. What the account lacks a right for will be Forbidden.",
			some(slices.Sorted(slices.Values(accounts))))
	}
	for _, name := range slices.Sorted(maps.Keys(r.previews)) {
		if kinds := r.previews[name].ComparedLocally(); len(kinds) > 0 {
			r.local = append(r.local, name)
			r.localKinds = r.localKinds.Union(sets.New(kinds...))
		}
	}
}

// changesOf also replaces the outcome's reports with those that the engines would send now.
func (r *run) changesOf(o *outcome) (changes []model.Change) {
	problems := slices.Clone(o.plan.Problems)
	for _, name := range slices.Sorted(maps.Keys(o.reports)) {
		switch running := r.previews[name]; {
		case !r.concerns(o.name, name):
		case running == nil:
			problems = append(problems, o.reports[name].Listed...)
		default:
			found, unchanged := running.Changes(o.name)
			changes, o.unchanged, o.reports[name] = append(changes, found...), o.unchanged+unchanged, cmp.Or(running.Latest(o.name), model.Pending)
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

// checkAgainstAssumed stands in for the dry run that no server can make of an object whose CRD is yet to come.
func (r *run) checkAgainstAssumed(ctx context.Context, change model.Change) model.Change {
	kind := schema.FromAPIVersionAndKind(change.APIVersion, change.Kind)
	definition := r.kinds[change.Cluster][kind.GroupKind()]
	if definition == nil || change.After == nil {
		return change
	}
	for _, version := range definition.Spec.Versions {
		if version.Name != kind.Version || version.Schema == nil {
			continue
		}
		if err := variables.Admit(ctx, version.Schema.OpenAPIV3Schema, runtime.DeepCopyJSON(change.After), nil); err != nil {
			change.Verb, change.Reason, change.Diffs = model.Flag, v1alpha1.ReasonInvalid, nil
			change.Message = words.Cut("Its new CRD would refuse it: "+words.Sentence(change.Hidden.Redact(err.Error())), v1alpha1.MaxMessageLength)
		}
	}
	return change
}

func describe(name marks.Owner, from model.Change) Change {
	change := Change{
		Owner: name.String(), Action: actions[from.Verb], Cluster: from.Cluster, APIVersion: from.APIVersion, Kind: from.Kind,
		Namespace: from.Namespace, Name: from.Name, Reason: from.Reason, Message: from.Message, Diffs: from.Diffs,
	}
	kind := schema.FromAPIVersionAndKind(from.APIVersion, from.Kind).GroupKind()
	// Old clusters are expected to lack admission policies. Any other kind that is not served is probably misspelt.
	unknown := from.Reason == v1alpha1.ReasonUnsupported && !builtin.IsAdmissionPolicy(kind)
	switch {
	case change.isUnread() || unknown || from.Reason == v1alpha1.ReasonInvalid:
		change.Action = Error
	case change.Action == Delete && kind == builtin.Namespace:
		change.Message = "Everything in it goes too."
	case change.Action == Delete && kind == builtin.CRD:
		change.Message = "Every object of its kind goes too."
	}
	return change
}

// sum puts the outcomes together. A follower that would do nothing new is not mentioned.
func (r *run) sum() *Result {
	result := &r.result
	result.Summary = map[Action]int{Create: 0, Update: 0, Recreate: 0, Adopt: 0, Release: 0, Delete: 0, Blocked: 0, Error: 0, Unchanged: 0}
	for _, o := range r.outcomes {
		_, follows := r.followers[o.name]
		if follows && len(o.changes) == 0 {
			continue
		}
		result.Changes, result.Summary[Unchanged] = append(result.Changes, o.changes...), result.Summary[Unchanged]+o.unchanged
		if r.describeCourse(o); follows {
			r.note("%s is in none of the files, and follows from them.", o.name)
			continue
		}
		r.describeStages(o)
		if len(o.changes)+o.unchanged == 0 && r.subjects[o.name].GetDeletionTimestamp() == nil && r.Cluster == "" && result.Unknown == nil {
			r.note("%s places nothing. If it should, check its targets.", o.name)
		}
		if unmatched, canTell := o.plan.Unmatched(o.reports); canTell && len(o.plan.Wants) > 0 && !r.Here && !r.unreadable.Has("MemberCluster") {
			for _, warning := range unmatched {
				r.warn("%s: %s", o.name, warning)
			}
		}
	}
	for _, change := range result.Changes {
		result.Summary[change.Action]++
	}
	if r.within == nil && slices.ContainsFunc(result.Changes, func(c Change) bool { return c.isUnread() && c.Reason == v1alpha1.ReasonForbidden }) {
		r.note("If your roles come from tenure ci-access, run it again with --also for each kind that cannot be listed.")
	}
	if len(r.local) > 0 {
		r.note("You may send no dry run of a %s on %s, so those were compared locally: defaults can show as differences, and refusals do not show.",
			strings.Join(sets.List(r.localKinds), ", "), some(r.local))
	}
	result.finishSettings()
	return result
}
