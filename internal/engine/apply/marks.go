package apply

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// marks returns the labels and annotations that make the object this owner's.
func (j *job) marks(created bool) (labels, annotations map[string]string) {
	labels = map[string]string{marks.OwnerLabel: j.OwnerID}
	if j.Rule != nil {
		labels[marks.GuardLabel] = j.Rule.ID
	}
	annotations = map[string]string{
		marks.OwnerAnnotation: j.Owner.String(), marks.HubAnnotation: j.site.HubID,
		marks.OriginAnnotation: marks.OriginAdopted, marks.AppliedAnnotation: j.applied(), marks.PlaceAnnotation: j.place(),
	}
	if created {
		annotations[marks.OriginAnnotation] = marks.OriginCreated
	}
	if j.Rule != nil && j.Rule.Declared != "" {
		annotations[marks.DeclaredAnnotation] = j.Rule.Declared
	}
	if j.Want.Sequence != "" {
		annotations[marks.SequenceAnnotation] = string(j.Want.Sequence)
	}
	if j.Policy.IsKept {
		annotations[marks.OnRemoveAnnotation] = marks.OnRemoveKeep
	} else if j.Policy.OnRemove != j.Program.Policy.OnRemove {
		annotations[marks.OnRemoveAnnotation] = string(j.Policy.OnRemove)
	}
	return labels, annotations
}

func (j *job) applied() string {
	switch {
	case j.Key.GroupKind != builtin.Secret:
		return j.Want.Manifest.Digest
	// Someone who may not read the key goes by the values alone.
	case j.site.HashKey == nil && j.live != nil:
		return j.live.Annotations[marks.AppliedAnnotation]
	}
	return marks.KeyedHash(j.site.HashKey, []byte(j.Want.Manifest.Digest))
}

func (j *job) place() string {
	if j.site.NameUnknown && j.live != nil {
		return j.live.Annotations[marks.PlaceAnnotation]
	}
	return marks.Place(j.site.Name, j.Key.Namespace, j.Key.Name)
}

// marked returns a manifest with its namespace and marks, and leaves the shared one as it is.
func (j *job) marked(manifest map[string]any, created bool) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: maps.Clone(manifest)}
	object.Object["metadata"] = maps.Clone(manifest["metadata"].(map[string]any))
	labels, annotations := j.marks(created)
	if fingerprints := j.fingerprints(); fingerprints != "" {
		annotations[marks.HiddenAnnotation] = string(fingerprints)
	}
	object.SetLabels(withMarks(object.GetLabels(), labels))
	object.SetAnnotations(withMarks(object.GetAnnotations(), annotations))
	object.SetNamespace(j.Key.Namespace)
	object.SetAPIVersion(j.View.Kind.GroupVersion().String())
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

func nulls(keys []string) map[string]any {
	values := map[string]any{}
	for _, key := range keys {
		values[key] = nil
	}
	return values
}

// metadataPatch is a merge patch that applies only to the object as it was seen.
func metadataPatch(seen *metav1.ObjectMeta, metadata map[string]any) map[string]any {
	metadata["uid"], metadata["resourceVersion"] = seen.UID, seen.ResourceVersion
	return map[string]any{"metadata": metadata}
}

// DeleteExactly deletes only the object as it was seen.
func DeleteExactly(seen *metav1.ObjectMeta) metav1.DeleteOptions {
	return metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &seen.UID, ResourceVersion: &seen.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
}

// ReleasePatch is a merge patch that takes the marks off an object, as it was seen, and leaves a receipt.
func ReleasePatch(object *metav1.ObjectMeta, version schema.GroupVersion) map[string]any {
	entries := slices.DeleteFunc(slices.Clone(object.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == marks.Manager || marks.IsReceipt(entry)
	})
	entries = append(entries, marks.Receipt(object.Labels[marks.OwnerLabel], object, version.String()))
	annotations := nulls(slices.Concat(marks.Annotations, marks.Unlock))
	return metadataPatch(object, map[string]any{"labels": nulls(marks.Labels), "annotations": annotations, "managedFields": entries})
}
