package apply

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

var dryRun = []string{metav1.DryRunAll}

// create never writes over an object that has appeared meanwhile.
func (j *job) create(ctx context.Context, verb model.Verb) error {
	object := j.marked(j.Want.Manifest.Content, !j.RecreatingAdopted)
	if !j.createConflicted {
		object.SetResourceVersion(client.CreateOnly)
		err := j.apply(ctx, object)
		j.createConflicted = apierrors.IsConflict(err)
		if err == nil || j.createConflicted || !strings.Contains(strings.ToLower(err.Error()), "resourceversion") {
			return err
		}
		object.SetResourceVersion("")
	}
	// Some aggregated APIs take no resourceVersion on a new object. A plain create is as safe, and the next attempt applies.
	err := j.learn(ctx, j.request(http.MethodPost, &metav1.CreateOptions{FieldManager: marks.Manager}), object.Object)
	if err != nil {
		return err
	}
	j.Posted, j.Did = j.live.UID, cmp.Or(j.Did, verb)
	return errWritten
}

// update is one apply, unless an apply alone would leave something behind.
func (j *job) update(ctx context.Context, a *assessment) error {
	// Whoever had the object could have left it open for themselves.
	if a.UnlockIsOver {
		if err := j.lock(ctx, a); err != nil {
			return err
		}
	}
	if a.Standing != decide.Foreign && a.ManifestChanged && a.input.Managers.Shared() {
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
	if err != nil || a.Standing != decide.Foreign {
		return err
	}
	j.Did = model.Adopt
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

// finishAdoption gives errWritten if it lost a race, since the object is then not only what Tenure wrote.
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
		if j.live == nil || j.live.GetUID() != uid || marks.ProvenOwner(j.live) != j.OwnerID {
			break
		}
	}
	return errWritten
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
	if j.Policy.ClearsSquatters && j.Did == model.Adopt {
		metadata["ownerReferences"] = nil
	}
	return j.patchMetadata(ctx, metadata)
}

func (j *job) patchMetadata(ctx context.Context, metadata map[string]any) error {
	return j.patch(ctx, types.MergePatchType, metadataPatch(&j.live.ObjectMeta, metadata), metav1.PatchOptions{})
}

// rehearseCreate works whether or not the object exists: the server validates a new one before it looks for its name.
func (j *job) rehearseCreate(ctx context.Context) error {
	options := &metav1.CreateOptions{FieldManager: marks.Manager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun}
	manifest := j.Want.Manifest.Content
	if j.live != nil {
		manifest = builtin.Beside(j.Key.GroupKind, manifest, j.live.Content)
	}
	_, err := client.Send(ctx, j.request(http.MethodPost, options), j.marked(manifest, true).Object)
	return ctrlclient.IgnoreAlreadyExists(err)
}

func (j *job) remove(ctx context.Context, verb model.Verb) (err error) {
	if verb == model.Release {
		err = j.patch(ctx, types.MergePatchType, ReleasePatch(&j.live.ObjectMeta, j.View.Kind.GroupVersion()), metav1.PatchOptions{})
	} else {
		_, err = client.Send(ctx, j.request(http.MethodDelete, &metav1.GetOptions{}), DeleteExactly(&j.live.ObjectMeta))
	}
	if err == nil {
		j.Did = verb
	}
	return err
}
