package bundle

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

var neverCompared = append(fieldpath.MustParse("apiVersion", "kind"), builtin.ServerSet...)

// place reports whether it wrote. Each write is conditional on what it read.
func (in *installation) place(ctx context.Context, kind *shape.Kind, written *unstructured.Unstructured) (bool, error) {
	manifest, err := model.NewManifest(written.Object)
	if err != nil {
		return false, err
	}
	live, err := in.client(kind).Get(ctx, written.GetName(), metav1.GetOptions{})
	absent := client.IsAbsent(err, written.GetName())
	if err != nil && !absent {
		return false, err
	}
	want, annotations := written.DeepCopy(), labels.Set{appliedAnnotation: manifest.Digest}
	if absent || live.GetAnnotations()[createdAnnotation] == in.name {
		annotations[createdAnnotation] = in.name
	}
	want.SetGroupVersionKind(kind.GroupVersionKind)
	want.SetLabels(labels.Merge(want.GetLabels(), labels.Set{nameLabel: in.name}))
	want.SetAnnotations(labels.Merge(want.GetAnnotations(), annotations))
	if want.SetResourceVersion(client.CreateOnly); !absent {
		if err := in.mayTake(want, live); err != nil {
			return false, err
		}
		version, err := in.clear(ctx, kind, want, live)
		if version == "" {
			return false, err
		}
		want.SetResourceVersion(version)
		want.SetUID(live.GetUID())
	}
	_, err = in.client(kind).Apply(ctx, want.GetName(), want, metav1.ApplyOptions{FieldManager: in.manager(), Force: true})
	return err == nil, err
}

func (in *installation) mayTake(want, live *unstructured.Unstructured) error {
	switch other := live.GetLabels()[nameLabel]; {
	case marks.ProvenOwner(live) != "":
		return model.Faultf(v1alpha1.ReasonOwnedByAnother, "It belongs to %s of Tenure. Take it out of one of the two.",
			live.GetAnnotations()[marks.OwnerAnnotation])
	case other != "" && other != in.name:
		return model.Faultf(v1alpha1.ReasonOwnedByAnother, "It belongs to the bundle %s. Take it out of one of the two.", other)
	case want.GetKind() == builtin.CRD.Kind && marks.SchemaOf(live) > marks.SchemaOf(want):
		// An older schema would make the server drop the fields that it lacks.
		return model.Faultf(v1alpha1.ReasonOwnedByAnother, "It belongs to a later release of Tenure. Leave it to that release.")
	case live.GetDeletionTimestamp() != nil:
		return model.Faultf(v1alpha1.ReasonDrifted, "It is being deleted. Call again once it is gone.")
	}
	return nil
}

// clear removes what others added to a policy's spec, which an apply would keep. It returns the
// resourceVersion to apply over, or nothing if the object is as it should be.
func (in *installation) clear(ctx context.Context, kind *shape.Kind, want, live *unstructured.Unstructured) (string, error) {
	managers, err := compare.ReadManagers(live.GetManagedFields())
	if err != nil {
		return "", err
	}
	input := compare.Input{Shape: kind.Shape, Want: want.Object, Have: live.Object, Managers: managers, Ignore: neverCompared}
	// Others add to a CRD for good reasons, such as a conversion webhook's certificate.
	if kind.GroupKind() != builtin.CRD {
		input.Authoritative = fieldpath.MustParse("spec")
	}
	projected, differences := compare.Project(input)
	update := func(dryRun ...string) (*unstructured.Unstructured, error) {
		return in.client(kind).Update(ctx, &unstructured.Unstructured{Object: projected}, metav1.UpdateOptions{FieldManager: in.manager(), DryRun: dryRun})
	}
	if len(differences) == 0 {
		return "", nil
	}
	if input.Authoritative == nil && live.GetAnnotations()[appliedAnnotation] != want.GetAnnotations()[appliedAnnotation] {
		return live.GetResourceVersion(), nil
	}
	stored, err := update(metav1.DryRunAll)
	if err != nil {
		return "", err
	}
	if differences, _ = differences.Confirm(stored.Object); len(differences) == 0 {
		return "", nil
	}
	if differences.Has(compare.Unwanted) {
		if live, err = update(); err != nil {
			return "", err
		}
	}
	return live.GetResourceVersion(), nil
}

func (in *installation) prune(ctx context.Context, kind *shape.Kind, wanted []*unstructured.Unstructured) error {
	client := in.cluster.Metadata.Resource(kind.GroupVersionResource())
	labelled, err := client.List(ctx, metav1.ListOptions{LabelSelector: nameLabel + "=" + in.name})
	// An operator that ships nothing of a kind need have no rights to it.
	if apierrors.IsForbidden(err) && len(wanted) == 0 {
		return nil
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", kind.Resource, err)
	}
	for _, live := range labelled.Items {
		// A label can be copied; the manager entry is the proof.
		if slices.ContainsFunc(wanted, func(want *unstructured.Unstructured) bool { return want.GetName() == live.Name }) || marks.ProvenOwner(&live) != "" ||
			!slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == in.manager() }) {
			continue
		}
		object, done := Object{kind.Kind, live.Name}, &in.result.Released
		if kind.GroupKind() != builtin.CRD && live.Annotations[createdAnnotation] == in.name {
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(in.enforcedAt)):
			}
			done = &in.result.Pruned
			err = client.Delete(ctx, live.Name,
				metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &live.UID, ResourceVersion: &live.ResourceVersion}})
		} else {
			patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "labels": {%q: null}, "annotations": {%q: null, %q: null}}}`,
				live.ResourceVersion, nameLabel, appliedAnnotation, createdAnnotation)
			_, err = client.Patch(ctx, live.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: in.manager()})
		}
		if err == nil || apierrors.IsNotFound(err) {
			*done = append(*done, object)
		} else if err := in.note(object, err); err != nil {
			return err
		}
	}
	return nil
}
