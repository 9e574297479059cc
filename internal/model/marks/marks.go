package marks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// The marks.
const (
	// Manager is the field manager whose Apply entry proves ownership.
	Manager = "tenure"

	OwnerLabel = "tenure.dev/owner"
	GuardLabel = "tenure.dev/guard"

	OwnerAnnotation   = "tenure.dev/owner-ref"
	HubAnnotation     = "tenure.dev/hub"
	OriginAnnotation  = "tenure.dev/origin"
	AppliedAnnotation = "tenure.dev/applied"
	// OnRemoveAnnotation holds an object's own onRemove, which must outlive the override that set it.
	OnRemoveAnnotation = "tenure.dev/on-remove"

	// PlaceAnnotation is a hash of where Tenure put the object. A restored backup carries it elsewhere.
	PlaceAnnotation = "tenure.dev/place"
	// DeclaredAnnotation lists the fields that protect: Fields guards.
	DeclaredAnnotation = "tenure.dev/declared"
	// SequenceAnnotation holds a Sequence, which must outlive the Blueprint's resource.
	SequenceAnnotation = "tenure.dev/sequence"

	// HiddenAnnotation holds Fingerprints. It is not among Annotations, since it stays on an object that is released.
	HiddenAnnotation = "tenure.dev/hidden"

	// UnlockedUntil, a time in RFC 3339, opens an object. The other two say who opened it and why.
	UnlockedUntil = "tenure.dev/unlocked-until"
	UnlockedBy    = "tenure.dev/unlocked-by"
	UnlockReason  = "tenure.dev/unlock-reason"

	// RotationAnnotation is equal on the versions of one rotated object. Unlike a mark, it is part of the manifest.
	RotationAnnotation = "tenure.dev/rotation"

	// OnRemoveKeep, in place of an onRemove, releases the object whatever the policy says by then.
	OnRemoveKeep = "Keep"

	OriginCreated = "created"
	OriginAdopted = "adopted"
)

// The kinds of the owners that have no resource. They own Tenure's own policies and roles.
const GuardKind, TenancyKind = "Guard", "Tenancy"

// Labels and Annotations list every mark that Tenure applies, and Unlock those that people set.
var (
	Labels      = []string{OwnerLabel, GuardLabel}
	Annotations = []string{
		OwnerAnnotation, HubAnnotation, OriginAnnotation, AppliedAnnotation, OnRemoveAnnotation, PlaceAnnotation, DeclaredAnnotation, SequenceAnnotation,
	}
	Unlock = []string{UnlockedUntil, UnlockedBy, UnlockReason}
)

// Paths lead to every mark.
var Paths = func() (paths []fieldpath.Path) {
	for _, key := range Labels {
		paths = append(paths, fieldpath.Fields("metadata", "labels", key))
	}
	for _, key := range slices.Concat(Annotations, Unlock, []string{HiddenAnnotation}) {
		paths = append(paths, fieldpath.Fields("metadata", "annotations", key))
	}
	return paths
}()

// IsMark reports whether a label or annotation key is one of Tenure's.
func IsMark(key string) bool {
	return slices.Contains(Labels, key) || slices.Contains(Annotations, key) || slices.Contains(Unlock, key) || key == HiddenAnnotation
}

// Owner names one of Tenure's resources.
type Owner struct{ Kind, Namespace, Name string }

// String is the value of OwnerAnnotation.
func (o Owner) String() string {
	if o.Namespace == "" {
		return o.Kind + "/" + o.Name
	}
	return o.Kind + "/" + o.Namespace + "/" + o.Name
}

// IsInstance is true for an object of a Blueprint's own kind, which is written Kind.group.
func (o Owner) IsInstance() bool { return strings.Contains(o.Kind, ".") }

// ParseOwner undoes String.
func ParseOwner(text string) Owner {
	kind, name, _ := strings.Cut(text, "/")
	if namespace, name, namespaced := strings.Cut(name, "/"); namespaced {
		return Owner{kind, namespace, name}
	}
	return Owner{Kind: kind, Name: name}
}

// ID is the value of OwnerLabel. It leaves out the UID, so an owner that is made again owns its objects again.
func (o Owner) ID(hub string) string {
	return Hash([]byte(strings.Join([]string{hub, o.Kind, o.Namespace, o.Name}, "\x00")))
}

const hashBytes = 16

// Hash returns 128 bits of SHA-256 as text that fits a label.
func Hash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:hashBytes])
}

// KeyedHash is a Hash that cannot be used to test guesses without the key.
func KeyedHash(key, content []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	return hex.EncodeToString(mac.Sum(nil)[:hashBytes])
}

// IsEntry reports whether a manager entry is Tenure's Apply entry.
func IsEntry(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// ProvenOwner returns the ID of an object's owner, if Tenure itself applied the label.
// A label that was copied or edited proves nothing.
func ProvenOwner(object metav1.Object) string {
	id := object.GetLabels()[OwnerLabel]
	if id == "" {
		return ""
	}
	for _, entry := range object.GetManagedFields() {
		if IsEntry(entry) && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:`+OwnerLabel+`"`) {
			return id
		}
	}
	return ""
}

// IsNamespaced reports whether an object's owner is a namespaced one of this hub.
func IsNamespaced(object metav1.Object, hub string) bool {
	owner := ParseOwner(object.GetAnnotations()[OwnerAnnotation])
	return owner.Namespace != "" && owner.ID(hub) == object.GetLabels()[OwnerLabel]
}

// Place is the value of PlaceAnnotation.
func Place(cluster, namespace, name string) string {
	return Hash([]byte(cluster + "/" + namespace + "/" + name))[:8]
}

// IsRestored reports whether an object is younger than Tenure's last write to it, as one from a backup is.
func IsRestored(object metav1.Object) bool {
	// An entry gets its time before admission, and a request lasts a minute at most.
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return IsEntry(entry) && entry.Time != nil && object.GetCreationTimestamp().Sub(entry.Time.Time) > time.Minute
	})
}
