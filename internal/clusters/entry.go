package clusters

import (
	"bytes"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/tenure/tenure/internal/marks"
)

// Entry is what a cache keeps of an object. It never changes.
type Entry struct {
	// PartialObjectMetadata has the name, UID, generation, resourceVersion, deletionTimestamp and, unless
	// the object is Tenure's, its labels.
	metav1.PartialObjectMetadata
	// Owner is the proven owner's ID. The others are set only with it.
	Owner, Guard, OwnerRef, UnlockedUntil string
	labelled                              bool
	// head, place and tail are the JSON of an object that has the owner label, a fifth the size of decoded maps.
	// In a built-in kind all that sets copies apart comes before the labels, but for the place, so they share the rest.
	head, place string
	tail        [2]unique.Handle[string]
}

// Key is the entry's place in its cache.
func (e *Entry) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: e.Namespace, Name: e.Name}
}

// Whole returns all of the object, or nil if only its metadata is kept.
func (e *Entry) Whole() (*Encoded, error) {
	if e.head == "" {
		return nil, nil
	}
	whole := &Encoded{}
	return whole, whole.adopt([]byte(e.head + e.tail[0].Value() + e.place + e.tail[1].Value()))
}

// DeepCopyObject lets an Entry pass through a reflector.
func (e *Entry) DeepCopyObject() runtime.Object { return e }

func metadataEntry(object metav1.Object) *Entry {
	e := &Entry{}
	e.ObjectMeta = metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		Generation:      object.GetGeneration(),
		ResourceVersion: object.GetResourceVersion(), DeletionTimestamp: object.GetDeletionTimestamp(), Labels: object.GetLabels(),
	}
	return e
}

func annotatedEntry(object metav1.Object) *Entry {
	e := metadataEntry(object)
	e.Annotations, e.CreationTimestamp = object.GetAnnotations(), object.GetCreationTimestamp()
	return e
}

// entry keeps only the metadata of an object whose owner is another shard's, unless rendering reads it.
func (s *Store) entry(object metav1.Object) *Entry {
	e := metadataEntry(object)
	whole, isWhole := object.(*Encoded)
	if _, labelled := e.Labels[marks.OwnerLabel]; !labelled || !isWhole {
		return e
	}
	annotations := object.GetAnnotations()
	if e.labelled, e.Owner = true, shared(marks.ProvenOwner(object)); e.Owner != "" {
		e.Guard, e.OwnerRef = shared(e.Labels[marks.GuardLabel]), shared(annotations[marks.OwnerAnnotation])
		e.UnlockedUntil, e.Labels = annotations[marks.UnlockedUntil], nil
	}
	if e.Owner == "" || s.keepsWhole == nil || annotations[marks.RotationAnnotation] != "" || s.keepsWhole(marks.ParseOwner(e.OwnerRef)) {
		cut := max(1, bytes.Index(whole.json, []byte(`"labels":`)))
		tail, rest := whole.json[cut:], []byte(nil)
		if place := annotations[marks.PlaceAnnotation]; place != "" {
			if before, after, found := bytes.Cut(tail, []byte(place)); found {
				tail, e.place, rest = before, place, after
			}
		}
		e.head, e.tail = string(whole.json[:cut]), [2]unique.Handle[string]{unique.Make(string(tail)), unique.Make(string(rest))}
	}
	return e
}

func shared(text string) string { return unique.Make(text).Value() }

// newer compares resourceVersions. Those of an aggregated server may have no order; then any change is news.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return order > 0 || err != nil && version != than
}
