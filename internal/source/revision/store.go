package revision

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

// A revision is stored as gzipped JSON, cut into Secrets named revision-<owner>-<revision>-<part>.
// Any revision may hold a copied Secret's values, so all are stored this way. The format never changes.
const (
	secretType    = "tenure.dev/revision.v1"
	ownerLabel    = "tenure.dev/revision-of"
	revisionLabel = "tenure.dev/revision"
	partsKey      = "parts"
	contentKey    = "content"

	partBytes = 900 << 10
	// MaxBytes is the largest revision, before compression.
	MaxBytes = 72 << 20
)

// ErrTooLarge is final for a revision.
var ErrTooLarge = fmt.Errorf("the spec and its sources are larger than the limit of %d MiB for a rollout", MaxBytes>>20)

// Store keeps one owner's revisions on the hub.
type Store struct {
	Hub *client.Connection
	// Owner also has the garbage collector remove what is left when it goes. With no kind, its UID is only a key.
	Owner metav1.OwnerReference
	// Shelf, if set, keeps these apart from the owner's revisions.
	Shelf string
	// Labels are added to each Secret.
	Labels labels.Set
}

func (s Store) references() []metav1.OwnerReference {
	if s.Owner.Kind == "" {
		return nil
	}
	return []metav1.OwnerReference{s.Owner}
}

func (s Store) owner() string { return marks.Hash([]byte(string(s.Owner.UID) + s.Shelf))[:12] }

// Holds reports whether a Secret is part of one of its revisions.
func (s Store) Holds(secret metav1.Object) bool { return secret.GetLabels()[ownerLabel] == s.owner() }

func (s Store) name(revision string, part int) string {
	return fmt.Sprintf("revision-%s-%s-%d", s.owner(), revision, part)
}

// Save stores a revision, unless it is there.
func (s Store) Save(ctx context.Context, revision string, content []byte) error {
	return s.save(ctx, revision, content, true)
}

// Add is Save for one that is most likely new, which spares a request.
func (s Store) Add(ctx context.Context, revision string, content []byte) error {
	return s.save(ctx, revision, content, false)
}

func (s Store) save(ctx context.Context, revision string, content []byte, looksFirst bool) error {
	if len(content) > MaxBytes {
		return ErrTooLarge
	}
	parts := slices.Collect(slices.Chunk(Compress(content), partBytes))
	for i, part := range parts {
		var err error
		if looksFirst {
			_, err = s.Hub.Metadata.Resource(secrets).Namespace(v1alpha1.SystemNamespace).Get(ctx, s.name(revision, i), metav1.GetOptions{})
		}
		if !looksFirst || apierrors.IsNotFound(err) {
			_, err = s.Hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Create(ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{
					Name: s.name(revision, i), OwnerReferences: s.references(),
					Labels: labels.Merge(s.Labels, labels.Set{ownerLabel: s.owner(), revisionLabel: revision}),
				},
				Type: secretType, Immutable: new(true), Data: map[string][]byte{contentKey: part, partsKey: []byte(strconv.Itoa(len(parts)))},
			}, metav1.CreateOptions{})
		}
		if err != nil && !apierrors.IsAlreadyExists(err) {
			// Admission may quote what it refused.
			return fmt.Errorf("cannot store the Secret %s/%s: %s", v1alpha1.SystemNamespace, s.name(revision, i),
				cmp.Or(apierrors.ReasonForError(err), "no answer"))
		}
	}
	return nil
}

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// Load returns a stored revision.
func (s Store) Load(ctx context.Context, revision string) ([]byte, error) {
	var compressed bytes.Buffer
	for part, parts := 0, 1; part < parts; part++ {
		secret, err := s.Hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Get(ctx, s.name(revision, part), metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if parts, err = strconv.Atoi(string(secret.Data[partsKey])); err != nil || secret.Type != secretType {
			return nil, fmt.Errorf("the Secret %s is not a revision", secret.Name)
		}
		compressed.Write(secret.Data[contentKey])
	}
	return Expand(compressed.Bytes())
}

// A compressor is most of a megabyte, and most revisions are a few kilobytes.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Compress returns the stored form of content.
func Compress(content []byte) []byte {
	var compressed bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&compressed)
	// A Buffer takes everything.
	_, _ = writer.Write(content)
	_ = writer.Close()
	return compressed.Bytes()
}

// Expand undoes Compress.
func Expand(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, MaxBytes))
}

// Prune deletes the owner's revisions, except some.
func (s Store) Prune(ctx context.Context, keep sets.Set[string]) error {
	return s.delete(ctx, func(revision string) bool { return !keep.Has(revision) })
}

// Replace is Save for content whose name does not follow from it, so that parts of an earlier try may be other.
func (s Store) Replace(ctx context.Context, name string, content []byte) error {
	if err := s.delete(ctx, func(revision string) bool { return revision == name }); err != nil {
		return err
	}
	return s.Save(ctx, name, content)
}

func (s Store) delete(ctx context.Context, picks func(revision string) bool) error {
	objects := s.Hub.Metadata.Resource(secrets).Namespace(v1alpha1.SystemNamespace)
	stored, err := objects.List(ctx, metav1.ListOptions{LabelSelector: ownerLabel + "=" + s.owner(), FieldSelector: "type=" + secretType})
	if err != nil {
		return err
	}
	for _, secret := range stored.Items {
		if !picks(secret.Labels[revisionLabel]) {
			continue
		}
		if err := objects.Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID))); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
