package engine

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/compare"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/marks"
)

var dryRun = []string{metav1.DryRunAll}

// marks returns the labels and annotations that make the object this owner's.
func (j *job) marks(created bool) (labels, annotations map[string]string) {
	labels = map[string]string{marks.OwnerLabel: j.owner.id}
	if j.rule != nil {
		labels[marks.GuardLabel] = j.rule.ID
	}
	annotations = map[string]string{
		marks.OwnerAnnotation: j.intent.Owner.String(), marks.HubAnnotation: j.cluster.Guard.Hub,
		marks.OriginAnnotation: marks.OriginAdopted, marks.AppliedAnnotation: j.applied(), marks.PlaceAnnotation: j.place(),
	}
	if created {
		annotations[marks.OriginAnnotation] = marks.OriginCreated
	}
	if j.rule != nil && j.rule.Declared != "" {
		annotations[marks.DeclaredAnnotation] = j.rule.Declared
	}
	if j.policy.OnRemove != j.intent.Policy.OnRemove {
		annotations[marks.OnRemoveAnnotation] = string(j.policy.OnRemove)
	}
	return labels, annotations
}

func (j *job) applied() string {
	switch {
	case j.key.GroupKind != builtin.Secret:
		return j.want.Manifest.Digest
	// A preview that may not read the key goes by the values alone.
	case j.cluster.HashKey == nil && j.live != nil:
		return j.live.Annotations[marks.AppliedAnnotation]
	}
	return marks.KeyedHash(j.cluster.HashKey, []byte(j.want.Manifest.Digest))
}

func (j *job) place() string {
	// A preview of a member from outside its hub does not know the name that it has there.
	if j.cluster.Preview != nil && j.cluster.Preview.NameUnknown && j.live != nil {
		return j.live.Annotations[marks.PlaceAnnotation]
	}
	return marks.Place(j.cluster.Name, j.key.Namespace, j.key.Name)
}

// marked returns a manifest with its namespace and marks, and leaves the shared one as it is.
func (j *job) marked(manifest map[string]any, created bool) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: maps.Clone(manifest)}
	object.Object["metadata"] = maps.Clone(manifest["metadata"].(map[string]any))
	labels, annotations := j.marks(created)
	object.SetLabels(withMarks(object.GetLabels(), labels))
	object.SetAnnotations(withMarks(object.GetAnnotations(), annotations))
	object.SetNamespace(j.key.Namespace)
	object.SetAPIVersion(j.view.Kind.GroupVersion().String())
	return object
}

// withMarks drops the old marks that come along when all labels or annotations are ignored.
func withMarks(declared, current map[string]string) map[string]string {
	for key, value := range declared {
		if !marks.IsMark(key) {
			current[key] = value
		}
	}
	return current
}

func (j *job) write(ctx context.Context, a *assessment, verb Verb) error {
	if err := j.cluster.guards.admit(j); err != nil {
		return err
	}
	if a.Standing != Ours {
		if err := j.checkPrerequisites(ctx); err != nil {
			return err
		}
	}
	j.guarded = true
	var err error
	if j.live == nil {
		err = j.create(ctx, verb)
	} else if err = j.update(ctx, a); len(builtin.ImmutableFields(err)) > 0 {
		return j.recreate(ctx, a, err)
	}
	if err != nil {
		return err
	}
	if j.did == "" {
		j.did = verb
	}
	if j.recreatingAdopted = false; verb == Repair {
		j.repaired(time.Now())
	}
	return nil
}

// create never writes over an object that has appeared meanwhile.
func (j *job) create(ctx context.Context, verb Verb) error {
	object := j.marked(j.want.Manifest.Content, !j.recreatingAdopted)
	if !j.createConflicted {
		object.SetResourceVersion(clusters.CreateOnly)
		err := j.apply(ctx, object)
		if j.createConflicted = apierrors.IsConflict(err); err == nil || j.createConflicted || !strings.Contains(strings.ToLower(err.Error()), "resourceversion") {
			return err
		}
		object.SetResourceVersion("")
	}
	// Some aggregated APIs take no resourceVersion on a new object. A plain create is as safe, and the next attempt applies.
	err := j.learn(ctx, j.request(http.MethodPost, &metav1.CreateOptions{FieldManager: marks.Manager}), object.Object)
	if err != nil {
		return err
	}
	j.posted, j.did = j.live.UID, cmp.Or(j.did, verb)
	return errStale
}

// update is one apply, unless an apply alone would leave something behind.
func (j *job) update(ctx context.Context, a *assessment) error {
	// Whoever had the object could have left it open for themselves.
	if a.UnlockIsOver {
		if err := j.lock(ctx, a); err != nil {
			return err
		}
	}
	if a.Standing != Foreign && a.ManifestChanged && a.input.Managers.Shared() {
		if err := j.takeSoleOwnership(ctx, nil); err != nil {
			return err
		}
	}
	if a.Differences.Has(compare.Unwanted) {
		if err := j.replace(ctx, a.input); err != nil {
			return err
		}
	}
	err := j.applyOver(ctx, a)
	if obstacles := defaultsInTheWay(err, a.input); obstacles != nil {
		if err = j.replace(ctx, *obstacles); err == nil {
			err = j.applyOver(ctx, a)
		}
	}
	if err != nil || a.Standing != Foreign {
		return err
	}
	j.did = Adopt
	return j.finishAdoption(ctx, a.defaults)
}

func (j *job) applyOver(ctx context.Context, a *assessment) error {
	input := a.input
	input.Ignore = j.ignored()
	object := j.marked(compare.LeaveIgnored(input), a.Created)
	object.SetResourceVersion(j.live.GetResourceVersion())
	object.SetUID(j.live.GetUID())
	return j.apply(ctx, object)
}

// defaultsInTheWay answers a refusal that is only about fields that the server itself defaulted, such as
// a Deployment's rollingUpdate when its strategy becomes Recreate. It returns the input that removes them.
func defaultsInTheWay(refusal error, input compare.Input) *compare.Input {
	if !apierrors.IsInvalid(refusal) {
		return nil
	}
	input.Authoritative, input.Full = nil, false
	for _, cause := range builtin.Causes(refusal) {
		path, err := fieldpath.Parse(cause.Field)
		if err != nil || cause.Type != metav1.CauseTypeForbidden || path.First(input.Want) != nil {
			return nil
		}
		input.Authoritative = append(input.Authoritative, path)
	}
	input.TrustUnmanaged = true
	_, managed := compare.Project(input)
	input.TrustUnmanaged = false
	if _, all := compare.Project(input); managed.Has(compare.Unwanted) || !all.Has(compare.Unwanted) {
		return nil
	}
	return &input
}

// finishAdoption gives errStale if it lost a race, since the object is then not only what Tenure wrote.
func (j *job) finishAdoption(ctx context.Context, defaults compare.Differences) error {
	uid := j.live.GetUID()
	for attempt := range attempts {
		err := j.takeSoleOwnership(ctx, defaults)
		if err == nil && attempt > 0 {
			break
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		if err := j.read(ctx); err != nil {
			return err
		}
		if j.live == nil || j.live.GetUID() != uid || marks.ProvenOwner(j.live) != j.owner.id {
			break
		}
	}
	return errStale
}

func (j *job) apply(ctx context.Context, object *unstructured.Unstructured) error {
	// An apply refuses unknown fields anyway. Validation would parse it again, only to look for repeated keys.
	return j.patch(ctx, types.ApplyPatchType, object.Object, metav1.PatchOptions{Force: new(true), FieldValidation: metav1.FieldValidationIgnore})
}

func (j *job) patch(ctx context.Context, kind types.PatchType, body any, options metav1.PatchOptions) error {
	options.FieldManager = marks.Manager
	return j.learn(ctx, j.request(http.MethodPatch, &options).SetHeader("Content-Type", string(kind)), body)
}

// replace removes what others set at authoritative paths, which an apply cannot. It sets the declared
// values in the same request, as the object may be valid only with both.
func (j *job) replace(ctx context.Context, input compare.Input) error {
	input.Have, input.Full = j.live.Content, false
	projected, _ := compare.Project(input)
	return j.learn(ctx, j.request(http.MethodPut, &metav1.UpdateOptions{FieldManager: marks.Manager}), projected)
}

func (j *job) takeSoleOwnership(ctx context.Context, defaults compare.Differences) error {
	managers, err := compare.ReadManagers(j.live.GetManagedFields())
	if err != nil {
		return err
	}
	entries, err := managers.Exclusive(defaults)
	if err != nil {
		return err
	}
	metadata := map[string]any{"managedFields": entries}
	// Through an owner reference, the squatter could have the garbage collector delete the object.
	if j.policy.ClearsSquatters && j.did == Adopt {
		metadata["ownerReferences"] = nil
	}
	return j.patchMetadata(ctx, metadata)
}

func (j *job) patchMetadata(ctx context.Context, metadata map[string]any) error {
	return j.patch(ctx, types.MergePatchType, metadataPatch(&j.live.ObjectMeta, metadata), metav1.PatchOptions{})
}

// metadataPatch is a merge patch that applies only to the object as it was seen.
func metadataPatch(seen *metav1.ObjectMeta, metadata map[string]any) map[string]any {
	metadata["uid"], metadata["resourceVersion"] = seen.UID, seen.ResourceVersion
	return map[string]any{"metadata": metadata}
}

func deleteExactly(seen *metav1.ObjectMeta) metav1.DeleteOptions {
	return metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &seen.UID, ResourceVersion: &seen.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
}

// recreate answers a refusal to change an immutable field.
func (j *job) recreate(ctx context.Context, a *assessment, refusal error) error {
	if !j.mayRecreate() {
		return refusal
	}
	if err := j.rehearseCreate(ctx); err != nil {
		return err
	}
	if err := j.remove(ctx, Delete); err != nil {
		return err
	}
	j.did, j.placed, j.recreatingAdopted, j.jobRun = Recreate, false, !a.Created, jobRun{id: j.jobRun.id}
	return errStale
}

func (j *job) mayRecreate() bool {
	return j.policy.OnImmutable == v1alpha1.OnImmutableRecreate && !builtin.HoldsData(j.key.GroupKind)
}

// rehearseCreate works whether or not the object exists: the server validates a new one before it looks for its name.
func (j *job) rehearseCreate(ctx context.Context) error {
	options := &metav1.CreateOptions{FieldManager: marks.Manager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun}
	manifest := j.want.Manifest.Content
	if j.live != nil {
		manifest = builtin.Beside(j.key.GroupKind, manifest, j.live.Content)
	}
	_, err := clusters.Send(ctx, j.request(http.MethodPost, options), j.marked(manifest, true).Object)
	return client.IgnoreAlreadyExists(err)
}

func (j *job) remove(ctx context.Context, verb Verb) (err error) {
	if verb == Release {
		err = j.patchMetadata(ctx, releasePatch(&j.live.ObjectMeta, j.view.Kind.GroupVersion()))
	} else {
		_, err = clusters.Send(ctx, j.request(http.MethodDelete, &metav1.GetOptions{}), deleteExactly(&j.live.ObjectMeta))
	}
	if err == nil {
		j.did = verb
	}
	return err
}

func nulls(keys []string) map[string]any {
	values := map[string]any{}
	for _, key := range keys {
		values[key] = nil
	}
	return values
}

func releasePatch(object *metav1.ObjectMeta, version schema.GroupVersion) map[string]any {
	entries := slices.DeleteFunc(slices.Clone(object.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == marks.Manager || marks.IsReceipt(entry)
	})
	entries = append(entries, marks.Receipt(object.Labels[marks.OwnerLabel], object, version.String()))
	return map[string]any{"labels": nulls(marks.Labels), "annotations": nulls(slices.Concat(marks.Annotations, marks.Unlock)), "managedFields": entries}
}
