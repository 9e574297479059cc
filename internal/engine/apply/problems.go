package apply

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// describeDifferences hides all of a Secret, since its annotations can repeat its data.
// Of another kind it hides both sides of a field if one shows a secret value, since the other is likely the one before it.
func describeDifferences(kind schema.GroupKind, differences compare.Differences, secret model.Hidden, valueLength int) []v1alpha1.Diff {
	var diffs []v1alpha1.Diff
	for _, difference := range differences {
		want, have := asText(difference.Want), asText(difference.Have)
		hide := kind == builtin.Secret || secret.Occur(want) || secret.Occur(have)
		if max(len(want), len(have)) > valueLength {
			want, have = words.CutAround(want, have, valueLength)
		}
		show := func(value any, text string) *string {
			switch {
			case value == nil:
				return nil
			case hide:
				return new(model.HiddenMark)
			}
			return &text
		}
		diffs = append(diffs, v1alpha1.Diff{
			Path: words.Cut(secret.Redact(difference.Path.String()), model.MaxNameLength), Want: show(difference.Want, want), Have: show(difference.Have, have),
		})
	}
	return diffs
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	encoded, _ := json.Marshal(value) // The value came from JSON.
	return string(encoded)
}

// explain says what happened and what to do.
func (j *job) explain(a *assessment, reason v1alpha1.Reason) string {
	switch {
	case reason == v1alpha1.ReasonUnlocked:
		return j.explainUnlock()
	case reason == v1alpha1.ReasonRemovalBlocked:
		return "It is no longer wanted, and stays until its removal policy can be read. " + j.Removal.PolicyUnknown
	case reason == v1alpha1.ReasonMissing:
		return "It does not exist. " + j.whyReadOnly()
	case reason == v1alpha1.ReasonDiffers && !a.Wanted:
		return "It is no longer wanted. " + j.whyReadOnly()
	case reason == v1alpha1.ReasonDiffers:
		return "It differs from its manifest. " + j.whyReadOnly()
	case reason == v1alpha1.ReasonOwnedByAnother:
		return j.explainOtherOwner()
	case reason == v1alpha1.ReasonCoOwned:
		return fmt.Sprintf("It belongs to %s and was left as it is. Set policy.coOwnership to take it over anyway.", a.coOwner)
	case a.IsSource:
		return fmt.Sprintf("%s copies from it, and a source is never written. Leave it out with an override.", a.sourceOf)
	case reason == v1alpha1.ReasonNotTakenOver && j.Policy.Takeover == v1alpha1.TakeoverNever &&
		a.Policy.Takeover != v1alpha1.TakeoverNever && j.Policy.IfNotTakenOver == "":
		return "This owner released it, and it differs from its manifest, so it was left as it is. Set policy.takeover to Always to take it back."
	case reason == v1alpha1.ReasonNotTakenOver && j.Policy.Takeover == v1alpha1.TakeoverNever:
		return "It exists and is not Tenure's, so it was left as it is. " + cmp.Or(j.Policy.IfNotTakenOver,
			"Set policy.takeover to IfNoDiff or Always to take it over.")
	case reason == v1alpha1.ReasonNotTakenOver:
		return "It exists and differs, so it was left as it is. Make the two agree, or set policy.takeover to Always."
	case a.Terminating:
		return fmt.Sprintf("It is being deleted, and is made again once it is gone. It has %d finalizers.", len(j.live.Finalizers))
	case a.Differences.Has(compare.Declared, compare.Unwanted):
		return "It was changed, and policy.onDrift is Hold. It is left as it is until its manifest changes."
	}
	return "Others added fields to it. List them under policy.authoritative to remove them, or under policy.ignore to accept them."
}

func (j *job) whyReadOnly() string {
	switch {
	case j.Suspended:
		return "Nothing is changed while spec.suspend is true."
	case j.HaltedBy != "":
		return "Nothing is changed while a kind is not served and policy.onUnsupported is Fail. " + j.HaltedBy
	}
	return "Nothing is changed while policy.mode is Report."
}

func (j *job) explainOtherOwner() string {
	annotations := j.live.GetAnnotations()
	if hub := annotations[marks.HubAnnotation]; hub != j.site.HubID {
		return fmt.Sprintf("It belongs to %s of the hub %s. Release it there first.", annotations[marks.OwnerAnnotation], hub)
	}
	if slices.ContainsFunc(j.Succession.Successors, func(next marks.Owner) bool { return next.String() == annotations[marks.OwnerAnnotation] }) {
		return fmt.Sprintf("It now belongs to %s, which replaces %s. Delete %[2]s.", annotations[marks.OwnerAnnotation], j.Owner)
	}
	if !j.Succession.Possible || !strings.HasPrefix(annotations[marks.OwnerAnnotation], j.Owner.Kind+"/") {
		return fmt.Sprintf("It belongs to %s. Take it out of one of the two.", annotations[marks.OwnerAnnotation])
	}
	return fmt.Sprintf("It belongs to %s. Take it out of one of the two, or list that one under spec.replaces.", annotations[marks.OwnerAnnotation])
}
