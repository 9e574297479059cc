package engine

import (
	"context"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/compare"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
)

// assessment is the Facts about an object, and what acting on them needs.
type assessment struct {
	Facts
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
func (j *job) assess(justWritten bool) (*assessment, error) {
	a := &assessment{Facts: Facts{
		Wanted: j.want != nil, Policy: j.policy, ReadOnly: j.readOnly, HoldsData: builtin.HoldsData(j.key.GroupKind), Inert: builtin.IsInert(j.key.GroupKind),
		PolicyUnknown: j.intent.PolicyUnknown != "",
	}}
	if j.live == nil {
		a.HasRun = j.jobRun.happened && !j.jobRun.seen
		return a, nil
	}
	entries, annotations := j.live.GetManagedFields(), j.live.GetAnnotations()
	a.Standing, a.Terminating = j.standing(entries), j.live.GetDeletionTimestamp() != nil
	place := annotations[marks.PlaceAnnotation]
	isMoved := place != "" && place != j.place()
	a.IsStray = isMoved || !j.wasWanted && marks.IsRestored(j.live)
	a.Created = a.Standing != Foreign && annotations[marks.OriginAnnotation] == marks.OriginCreated && !isMoved
	if j.uid = ""; a.Standing == Ours {
		j.uid = j.live.GetUID()
	}
	if own := annotations[marks.OnRemoveAnnotation]; j.want == nil && own != "" && j.policy.OnRemove == j.intent.Policy.OnRemove && j.policy.OnRemove != v1alpha1.OnRemoveRelease {
		policy := *j.policy
		policy.OnRemove, a.Policy = v1alpha1.OnRemove(own), &policy
	}
	if j.want == nil || a.Standing == Taken {
		return a, nil
	}
	if j.assessUnlock(a); a.Standing == Foreign {
		j.assessClaims(a)
	}
	// If the mark goes missing from an object that had it, that is drift and no new manifest.
	a.ManifestChanged = annotations[marks.AppliedAnnotation] != j.applied() && (!j.placed || a.Standing != Ours)
	if a.Standing == Ours && !a.ManifestChanged && j.jobRun.id != "" {
		a.HasRun = j.jobRun.observe(j.live.Content) && a.Terminating
	}
	j.keepFormerRule(a)
	labels, wanted := j.marks(a.Created)
	// An object from before this mark gets it with its next write.
	if place == "" {
		delete(wanted, marks.PlaceAnnotation)
	}
	a.MarksStale = !agree(marks.Labels, labels, j.live.GetLabels()) || !agree(marks.Annotations, wanted, annotations) ||
		marks.ProvenOwner(j.live) == "" || j.provenInOldVersion(entries)
	return a, j.compare(a, entries, justWritten)
}

// keepFormerRule leaves an object under the rule that an earlier release gave it, while its manifest is the same.
func (j *job) keepFormerRule(a *assessment) {
	label := j.live.Labels[marks.GuardLabel]
	if j.rule == nil || !j.rule.ReadsDeclared || label == j.rule.ID || a.Standing != Ours || a.ManifestChanged {
		return
	}
	if former := guard.Former(j.cluster.Guard.Hub, j.intent.guardedApart(), j.rule.Kind, j.policy, j.want.Manifest); former != nil && former.ID == label {
		j.rule = former
	}
}

// provenInOldVersion asks for one more apply after an upgrade: a server drops the manager entries of a version that it no longer knows.
func (j *job) provenInOldVersion(entries []metav1.ManagedFieldsEntry) bool {
	return builtin.IsAdmissionPolicy(j.key.GroupKind) && slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return marks.IsEntry(entry) && entry.APIVersion != j.view.Kind.GroupVersion().String()
	})
}

func agree(keys []string, one, other map[string]string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return one[key] != other[key] })
}

func (j *job) standing(entries []metav1.ManagedFieldsEntry) Standing {
	id := marks.ProvenOwner(j.live)
	switch {
	case id == j.owner.id:
		return Ours
	// An exempt person took the label off an object that was ours a moment ago. A release also removes the entry.
	case id == "" && j.live.GetUID() == j.uid && slices.ContainsFunc(entries, marks.IsEntry):
		return Ours
	case id == "" && j.posted != "" && j.live.GetUID() == j.posted:
		return Inherited
	case id == "":
		return Foreign
	case slices.ContainsFunc(j.intent.Replaces, func(previous marks.Owner) bool { return previous.ID(j.cluster.Guard.Hub) == id }):
		return Inherited
	// A tenant must not be able to squat on a name that the platform needs.
	case j.intent.Owner.Namespace == "" && j.policy.Takeover == v1alpha1.TakeoverAlways && marks.IsNamespaced(j.live, j.cluster.Guard.Hub):
		return Inherited
	}
	return Taken
}

func (j *job) assessClaims(a *assessment) {
	a.coOwner = builtin.CoOwner(j.live)
	j.assessReceipts(a)
	if j.intent.SourceOf != nil && a.Policy.Takeover != v1alpha1.TakeoverNever {
		a.sourceOf = j.intent.SourceOf(j.key, j.live.GetLabels())
	}
	a.CoOwned, a.IsSource = a.coOwner != "", a.sourceOf != ""
}

// assessReceipts lets an owner take back what it, or one that it replaces, has released, unless that has changed since.
func (j *job) assessReceipts(a *assessment) {
	// An object with the label and no proof may be one whose creation in two steps was cut short.
	released, unchanged := j.live.Labels[marks.OwnerLabel] == j.owner.id && j.live.Annotations[marks.PlaceAnnotation] == j.place(), false
	for _, name := range append([]marks.Owner{j.intent.Owner}, j.intent.Replaces...) {
		if !released {
			released, unchanged = marks.ReleasedBy(name.ID(j.cluster.Guard.Hub), j.live)
		}
	}
	if released && j.policy.Takeover != v1alpha1.TakeoverAlways {
		policy := *j.policy
		// Whoever can write an object can write a receipt, so one in a namespace earns only the strictest comparison.
		if policy.Takeover == v1alpha1.TakeoverNever {
			policy.Compare, policy.CoOwnership = v1alpha1.CompareFull, policy.CoOwnership && len(j.live.OwnerReferences) == 0
		}
		if policy.Takeover, a.Policy = v1alpha1.TakeoverIfNoDiff, &policy; unchanged && j.key.Namespace == "" {
			policy.Takeover = v1alpha1.TakeoverAlways
		}
	}
}

func (j *job) compare(a *assessment, entries []metav1.ManagedFieldsEntry, justWritten bool) error {
	managers, err := compare.ReadManagers(entries)
	if err != nil {
		return err
	}
	a.input = compare.Input{
		Shape: j.view.Kind.Shape, Want: j.want.Manifest.Content, Have: j.live.Content, Managers: managers,
		Ignore: slices.Concat(neverCompared, j.ignored()), Authoritative: j.policy.Authoritative,
		LeftToCluster: builtin.LeftToCluster(j.key.GroupKind, j.live.Content), Full: j.comparesInFull(a),
		// Whoever made an object or may write it can falsify its managedFields. On a Secret,
		// applying stringData leaves data without a manager.
		TrustUnmanaged: a.Standing == Ours && a.Created && !a.Unlocked && !a.UnlockIsOver && j.rule != nil && j.key.GroupKind != builtin.Secret,
	}
	a.projected, a.Differences = compare.Project(a.input)
	if justWritten {
		// Whatever a write did not settle is how the server stores that manifest.
		j.harmless = nil
		j.rememberHarmless(slices.DeleteFunc(slices.Clone(a.Differences), func(d compare.Difference) bool { return d.Cause == compare.Added }))
	}
	if a.Standing == Ours && len(j.harmless) > 0 {
		a.Differences = slices.DeleteFunc(a.Differences, func(d compare.Difference) bool { return j.harmless.Has(d.Fingerprint()) })
	}
	return nil
}

func (j *job) ignored() []fieldpath.Path {
	return slices.Concat(j.policy.Ignore, j.want.Manifest.Incidental)
}

func (j *job) comparesInFull(a *assessment) bool {
	if a.Standing != Foreign {
		return j.policy.Compare == v1alpha1.CompareFull
	}
	// An adoption that is certain reports no difference, but must learn which fields are only defaults.
	a.Confirmed = true
	adopts := Decide(a.Facts).Verb == Adopt && a.Policy.Takeover == v1alpha1.TakeoverAlways
	a.Confirmed = false
	return adopts || a.Policy.Compare == v1alpha1.CompareFull || a.Policy.Compare == "" && a.Policy.Takeover == v1alpha1.TakeoverIfNoDiff
}

func (j *job) rememberHarmless(differences compare.Differences) {
	if len(differences) == 0 {
		return
	}
	j.harmless = j.harmless.Union(sets.New[string]())
	for _, difference := range differences {
		j.harmless.Insert(difference.Fingerprint())
	}
}

// confirm asks the server, by one dry run, which of the differences are real.
func (j *job) confirm(ctx context.Context, a *assessment) error {
	preview := j.cluster.Preview
	if a.Confirmed = true; preview != nil && !preview.mayAsk(j) {
		return nil
	}
	if preview != nil {
		defer func() { a.refusal = preview.answered(j, a.refusal) }()
	}
	reply, err := clusters.Send(ctx, j.request(http.MethodPut, &metav1.UpdateOptions{FieldManager: marks.Manager, DryRun: dryRun}), a.projected)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
		// The server refuses the change, so there is one. The local differences are the best account of it.
		a.refusal = err
		return nil
	}
	if err != nil {
		return err
	}
	stored, err := reply.Decode(j.view.Kind)
	if err != nil {
		return err
	}
	a.Differences, a.defaults = a.Differences.Confirm(stored.Content)
	if a.Standing == Ours {
		j.rememberHarmless(a.defaults)
	}
	return nil
}
