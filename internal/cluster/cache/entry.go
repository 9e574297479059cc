package cache

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/lru"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

// Entry is what a cache keeps of an object. It never changes.
type Entry struct {
	Namespace, Name, ResourceVersion string
	UID                              types.UID
	Generation                       int64
	Terminating                      bool
	labelled                         bool
	// Labels are left out if the object is Tenure's.
	Labels map[string]string
	// Annotations and Created, in seconds, are set only for a namespace.
	Annotations map[string]string
	Created     int64
	// Owner is the proven owner's ID. The others are set only with it.
	Owner, Guard, OwnerRef, UnlockedUntil string
	Sequence                              marks.Sequence
	// json is kept for an object that has the owner label, at a fifth the size of decoded maps.
	json sharedJSON
}

// Key is the entry's place in its cache.
func (e *Entry) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: e.Namespace, Name: e.Name}
}

// Whole returns all of the object, or nil if only its metadata is kept.
func (e *Entry) Whole() (*client.Encoded, error) {
	if e.json.own == "" {
		return nil, nil
	}
	whole := &client.Encoded{}
	return whole, whole.Adopt(e.json.join())
}

// GetObjectMeta lets an Entry pass through a reflector, and so do the next two.
func (e *Entry) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name, UID: e.UID, ResourceVersion: e.ResourceVersion}
}

// GetObjectKind is empty.
func (e *Entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject needs no copy.
func (e *Entry) DeepCopyObject() runtime.Object { return e }

func metadataEntry(object metav1.Object) *Entry {
	return &Entry{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), Generation: object.GetGeneration(),
		ResourceVersion: object.GetResourceVersion(), Terminating: object.GetDeletionTimestamp() != nil, Labels: object.GetLabels(),
	}
}

func annotatedEntry(object metav1.Object) *Entry {
	e := metadataEntry(object)
	e.Annotations, e.Created = object.GetAnnotations(), object.GetCreationTimestamp().Unix()
	return e
}

// entry keeps only the metadata of an object whose owner is another shard's, unless rendering reads it.
func (s *Store) entry(object metav1.Object) *Entry {
	e := metadataEntry(object)
	whole, isWhole := object.(*client.Encoded)
	if _, labelled := e.Labels[marks.OwnerLabel]; !labelled || !isWhole {
		return e
	}
	annotations := object.GetAnnotations()
	if e.labelled, e.Owner = true, shared(marks.ProvenOwner(object)); e.Owner != "" {
		e.Guard, e.OwnerRef = shared(e.Labels[marks.GuardLabel]), shared(annotations[marks.OwnerAnnotation])
		e.UnlockedUntil, e.Sequence, e.Labels = annotations[marks.UnlockedUntil], marks.Sequence(annotations[marks.SequenceAnnotation]), nil
	}
	if e.Owner == "" || s.keepsWhole == nil || annotations[marks.RotationAnnotation] != "" || s.keepsWhole(marks.ParseOwner(e.OwnerRef)) {
		e.json = share(whole.JSON)
	}
	return e
}

// recentTexts keeps one copy of each of the marks that many objects have. A handle's value would last only until the next collection.
var recentTexts = lru.New(4096)

func shared(text string) string {
	if known, found := recentTexts.Get(text); found {
		return known.(string)
	}
	recentTexts.Add(text, text)
	return text
}

// newer compares resourceVersions. Those of an aggregated server may have no order; then any change is news.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return order > 0 || err != nil && version != than
}
