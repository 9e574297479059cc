package model

import (
	"cmp"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// Key identifies an object on one cluster. It has no version: a new apiVersion is the same object.
type Key struct {
	schema.GroupKind
	Namespace, Name string
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Object is one object that an owner wants. It has a Manifest or a Fault.
type Object struct {
	Key
	Version  string
	Policy   *Policy
	Manifest *Manifest
	Fault    *Fault

	// The rest must hold before the object is first placed. After are objects of the same owner that
	// must be in sync, Probe a policy that must be in force, and Role a ClusterRole that must exist.
	After []Key
	Probe *Probe
	Role  string
	// Ordered has changes wait for After too.
	Ordered bool

	// Proofs are policies that must be in force before the object counts as in sync.
	Proofs []*Probe
	// Retained objects have no Manifest. They are left as they are and not counted.
	Retained bool
	// PerNamespace marks one that Once yields and that is repeated for each namespace all the same.
	PerNamespace bool
	// IsRotated means that its name stands for its content. Its manifest also counts the versions that exist.
	IsRotated bool
	// Hidden are texts that must not be shown.
	Hidden Hidden

	// Interest says what the renderer reads of the live object. A Ref is only read, and has no Manifest.
	Interest Interest
	IsRef    bool
	// WaitsFor, if set, has all but repairs wait. It reads as the end of "It waits for".
	WaitsFor string
	// Sketch is set while a value is not known, and is never written. There is then no Manifest, or the last that was whole.
	Sketch *Manifest
	// Sequence is its place in the order of removal.
	Sequence marks.Sequence
}

// Probe is a dry run that shows whether an admission policy is in force, which takes a server a moment.
// It creates a ClusterRole, which needs no namespace that a platform could close, and the policy refuses it to everyone.
type Probe struct {
	Policy, Name string
	Labels       map[string]string
	// Question, if set, asks for one row of the policy's table.
	Question string
	// Mutating policies cannot refuse, so their probe creates a Namespace and they answer on it.
	Mutating bool
}

// QuestionAnnotation carries a Probe's Question.
const QuestionAnnotation = "tenure.dev/probe"

// Answer is what the policy says to the probe.
func (p *Probe) Answer() string { return "in force: " + p.Name + p.Question }

// GroupVersionKind is the kind in the version that the object is written in.
func (o *Object) GroupVersionKind() schema.GroupVersionKind { return o.WithVersion(o.Version) }

// IsSkipped is true if its kind is not served, and its policy says to go on without it.
func (o *Object) IsSkipped() bool {
	return o.Fault != nil && o.Fault.Reason == v1alpha1.ReasonUnsupported && o.Policy.OnUnsupported == v1alpha1.OnUnsupportedSkip
}

// Manifest is an object's content without its namespace, so that copies can share it.
type Manifest struct {
	Content map[string]any
	// Digest must not leave the process for a Secret.
	Digest string
	// Size is that of its JSON.
	Size int
	// Written is what Digest was made from. Content lacks those of its values that declare nothing.
	Written map[string]any
	// Incidental are the fields that came along from another cluster. They are left as this one has them.
	Incidental []fieldpath.Path
}

// NewManifest takes ownership of the content.
func NewManifest(content map[string]any) (*Manifest, error) {
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return &Manifest{Content: content, Written: content, Digest: marks.Hash(encoded), Size: len(encoded)}, nil
}

// Fault is why an object cannot be placed. The live object, if there is one, is left as it is.
type Fault struct {
	Reason  v1alpha1.Reason `json:"reason"`
	Message string          `json:"message"`
	// NameUnknown means that the fault may stand for any object of its kind and namespace, so none of
	// them is pruned. An empty kind or namespace stands for all.
	NameUnknown bool `json:"nameUnknown,omitempty"`
}

func (f *Fault) Error() string { return f.Message }

// Faultf makes a Fault.
func Faultf(reason v1alpha1.Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Unique replaces objects that share a key with one fault.
func Unique(objects []Object) []Object {
	if len(objects) < 2 {
		return objects
	}
	unique, seen := objects[:0], make(map[Key]int, len(objects))
	for _, object := range objects {
		first, repeated := seen[object.Key]
		switch {
		case !repeated:
			seen[object.Key] = len(unique)
			unique = append(unique, object)
		case unique[first].Fault == nil:
			unique[first].Manifest = nil
			unique[first].Fault = Faultf(v1alpha1.ReasonInvalid, "%s is declared more than once; keep one.", object.Key)
		}
	}
	return unique
}

// NamespacedName is the object's place among those of its kind.
func (k Key) NamespacedName() types.NamespacedName {
	return types.NamespacedName{Namespace: k.Namespace, Name: k.Name}
}

// Compare orders keys by namespace, kind and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Group, other.Group), cmp.Compare(k.Name, other.Name))
}
