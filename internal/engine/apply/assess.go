package apply

import (
	"context"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// assessment is the Facts about an object, and what acting on them needs.
type assessment struct {
	decide.Facts
	input     compare.Input
	projected map[string]any
	// defaults are undeclared fields that the server would set by itself.
	defaults compare.Differences
	coOwner  string
	sourceOf string
	// refusal is the server's answer to the dry run, if it was no.
	refusal       error
	unlockedUntil time.Time
}

var neverCompared = slices.Concat(builtin.ServerSet, marks.Paths, fieldpath.MustParse("apiVersion", "kind", "metadata.namespace"))

// assess gathers the facts that need no request.
func (j *job) assess(attempt decide.Attempt) (*assessment, error) {
	attempt.Placed, attempt.Throttled = j.Placed, time.Now().Before(j.Fight.Next)
	a := &assessment{Facts: decide.Facts{
		Wanted: j.Want != nil, Policy: j.Policy, ReadOnly: j.ReadOnly, Blocked: j.Blocked, Attempt: attempt,
		Object: decide.Object{HoldsData: builtin.HoldsData(j.Key.GroupKind), Inert: builtin.IsInert(j.Key.GroupKind)},
		Removal: decide.Removal{
			PolicyUnknown: j.Removal.PolicyUnknown != "", Gated: j.Gated, Early: time.Now().Before(j.RemovableAt), Hooked: j.Hooked, Finalizing: j.Finalizing,
			Followed: j.Followed,
		},
		Awaits: j.Awaits, ValueUnknown: j.Want != nil && j.Want.Sketch != nil,
	}}
	if j.live == nil {
		a.HasRun = j.Run.Happened && !j.Run.Seen
		return a, nil
	}
	entries, annotations := j.live.GetManagedFields(), j.live.GetAnnotations()
	a.Standing, a.Terminating = j.standing(entries), j.live.GetDeletionTimestamp() != nil
	place := annotations[marks.PlaceAnnotation]
	isMoved := place != "" && place != j.place()
	a.IsStray = isMoved || !j.WasWanted && marks.IsRestored(j.live)
	a.Created = a.Standing != decide.Foreign && annotations[marks.OriginAnnotation] == marks.OriginCreated && !isMoved
	if j.UID = ""; a.Standing == decide.Ours {
		j.UID = j.live.GetUID()
	}
	own := annotations[marks.OnRemoveAnnotation]
	isKept := own == marks.OnRemoveKeep
	if isKept {
		own = string(v1alpha1.OnRemoveRelease)
	}
	if j.Want == nil && own != "" && (isKept || j.Policy.OnRemove == j.Program.Policy.OnRemove) && j.Policy.OnRemove != v1alpha1.OnRemoveRelease {
		policy := *j.Policy
		policy.OnRemove, a.Policy = v1alpha1.OnRemove(own), &policy
	}
	if j.Want == nil || a.Standing == decide.Taken {
		return a, nil
	}
	if j.assessUnlock(a); a.Standing == decide.Foreign {
		j.assessClaims(a)
	}
	// If the mark goes missing from an object that had it, that is drift and no new manifest.
	a.ManifestChanged = annotations[marks.AppliedAnnotation] != j.applied() && (!j.Placed || a.Standing != decide.Ours)
	if a.Standing == decide.Ours && !a.ManifestChanged && j.Run.ID != "" {
		a.HasRun = j.Run.Observe(j.live.Content) && a.Terminating
	}
	j.keepFormerRule(a)
	labels, wanted := j.marks(a.Created)
	// An object from before this mark gets it with its next write.
	if place == "" {
		delete(wanted, marks.PlaceAnnotation)
	}
	a.MarksStale = !agree(marks.Labels, labels, j.live.GetLabels()) || !agree(marks.Annotations, wanted, annotations) ||
		marks.ProvenOwner(j.live) == "" || j.provenInOldVersion(entries) || j.lacksFingerprints()
	return a, j.compare(a, entries)
}

// keepFormerRule leaves an object under the rule that an earlier release gave it, while its manifest is the same.
func (j *job) keepFormerRule(a *assessment) {
	label := j.live.Labels[marks.GuardLabel]
	if j.Rule == nil || !j.Rule.ReadsDeclared || label == j.Rule.ID || a.Standing != decide.Ours || a.ManifestChanged {
		return
	}
	if former := guard.Former(j.site.HubID, j.GuardedApart(), j.Rule.Kind, j.Policy, j.Want.Manifest); former != nil && former.ID == label {
		j.Rule = former
	}
}

// provenInOldVersion asks for one more apply after an upgrade: a server drops the manager entries of a version that it no longer knows.
func (j *job) provenInOldVersion(entries []metav1.ManagedFieldsEntry) bool {
	return builtin.IsAdmissionPolicy(j.Key.GroupKind) && slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return marks.IsEntry(entry) && entry.APIVersion != j.View.Kind.GroupVersion().String()
	})
}

func agree(keys []string, one, other map[string]string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return one[key] != other[key] })
}

func (j *job) standing(entries []metav1.ManagedFieldsEntry) decide.Standing {
	id := marks.ProvenOwner(j.live)
	switch {
	case id == j.OwnerID:
		return decide.Ours
	// An exempt person took the label off an object that was ours a moment ago. A release also removes the entry.
	case id == "" && j.live.GetUID() == j.UID && slices.ContainsFunc(entries, marks.IsEntry):
		return decide.Ours
	case id == "" && j.Posted != "" && j.live.GetUID() == j.Posted:
		return decide.Inherited
	case id == "":
		return decide.Foreign
	case slices.ContainsFunc(j.Succession.Replaces, func(previous marks.Owner) bool { return previous.ID(j.site.HubID) == id }):
		return decide.Inherited
	// A tenant must not be able to squat on a name that the platform needs.
	case j.Owner.Namespace == "" && j.Policy.Takeover == v1alpha1.TakeoverAlways && marks.IsNamespaced(j.live, j.site.HubID):
		return decide.Inherited
	}
	return decide.Taken
}

func (j *job) assessClaims(a *assessment) {
	if !builtin.IsHelmsAlone(j.live, j.Policy.HelmRelease) {
		a.coOwner = builtin.CoOwner(j.live)
	}
	j.assessReceipts(a)
	if j.site.CopierOf != nil && a.Policy.Takeover != v1alpha1.TakeoverNever {
		a.sourceOf = j.site.CopierOf(j.Owner, j.Key, j.live.GetLabels())
	}
	a.CoOwned, a.IsSource = a.coOwner != "", a.sourceOf != ""
}

// assessReceipts lets an owner take back what it, or one that it replaces, has released, unless that has changed since.
func (j *job) assessReceipts(a *assessment) {
	// An object with the label and no proof may be one whose creation in two steps was cut short.
	released, unchanged := j.live.Labels[marks.OwnerLabel] == j.OwnerID && j.live.Annotations[marks.PlaceAnnotation] == j.place(), false
	for _, name := range append([]marks.Owner{j.Owner}, j.Succession.Replaces...) {
		if !released {
			released, unchanged = marks.ReleasedBy(name.ID(j.site.HubID), j.live)
		}
	}
	if released && j.Policy.Takeover != v1alpha1.TakeoverAlways {
		policy := *j.Policy
		// Whoever can write an object can write a receipt, so one in a namespace earns only the strictest comparison.
		if policy.Takeover == v1alpha1.TakeoverNever {
			policy.Compare, policy.CoOwnership = v1alpha1.CompareFull, policy.CoOwnership && len(j.live.OwnerReferences) == 0
		}
		if policy.Takeover, a.Policy = v1alpha1.TakeoverIfNoDiff, &policy; unchanged && j.Key.Namespace == "" {
			policy.Takeover = v1alpha1.TakeoverAlways
		}
	}
}

func (j *job) compare(a *assessment, entries []metav1.ManagedFieldsEntry) error {
	managers, err := compare.ReadManagers(entries)
	if err != nil {
		return err
	}
	a.input = compare.Input{
		Shape: j.View.Kind.Shape, Want: j.Want.Manifest.Content, Have: j.live.Content, Managers: managers,
		Ignore: slices.Concat(neverCompared, j.ignored()), Authoritative: j.Policy.Authoritative,
		LeftToCluster: builtin.LeftToCluster(j.Key.GroupKind, j.live.Content), Full: j.comparesInFull(a),
		// Whoever made an object or may write it can falsify its managedFields. On a Secret,
		// applying stringData leaves data without a manager.
		TrustUnmanaged: a.Standing == decide.Ours && a.Created && !a.Unlocked && !a.UnlockIsOver && j.Rule != nil && j.Key.GroupKind != builtin.Secret,
	}
	a.projected, a.Differences = compare.Project(a.input)
	if a.JustWritten {
		// Whatever a write did not settle is how the server stores that manifest.
		j.Harmless = nil
		j.rememberHarmless(slices.DeleteFunc(slices.Clone(a.Differences), func(d compare.Difference) bool { return d.Cause == compare.Added }))
	}
	if a.Standing == decide.Ours && len(j.Harmless) > 0 {
		a.Differences = slices.DeleteFunc(a.Differences, func(d compare.Difference) bool { return j.Harmless.Has(d.Fingerprint()) })
	}
	return nil
}

func (j *job) ignored() []fieldpath.Path {
	return slices.Concat(j.Policy.Ignore, j.Want.Manifest.Incidental)
}

func (j *job) comparesInFull(a *assessment) bool {
	if a.Standing != decide.Foreign {
		return j.Policy.Compare == v1alpha1.CompareFull
	}
	// An adoption that is certain reports no difference, but must learn which fields are only defaults.
	certain := a.Facts
	certain.Confirmed, certain.Attempt = true, decide.Attempt{Prepared: true}
	adopts := decide.Decide(certain).Verb == model.Adopt && a.Policy.Takeover == v1alpha1.TakeoverAlways
	return adopts || a.Policy.Compare == v1alpha1.CompareFull || a.Policy.Compare == "" && a.Policy.Takeover == v1alpha1.TakeoverIfNoDiff
}

func (j *job) rememberHarmless(differences compare.Differences) {
	if len(differences) == 0 {
		return
	}
	j.Harmless = j.Harmless.Union(sets.New[string]())
	for _, difference := range differences {
		j.Harmless.Insert(difference.Fingerprint())
	}
}

// confirm asks the server, by one dry run, which of the differences are real.
func (j *job) confirm(ctx context.Context, a *assessment) error {
	reply, err := client.Send(ctx, j.request(http.MethodPut, &metav1.UpdateOptions{FieldManager: marks.Manager, DryRun: dryRun}), a.projected)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		// The server refuses the change, so there is one. The local differences are the best account of it.
		a.refusal = err
		return nil
	}
	if err != nil {
		return err
	}
	stored, err := reply.Decode(j.View.Kind)
	if err != nil {
		return err
	}
	a.Differences, a.defaults = a.Differences.Confirm(stored.Content)
	if a.Standing == decide.Ours {
		j.rememberHarmless(a.defaults)
	}
	return nil
}
