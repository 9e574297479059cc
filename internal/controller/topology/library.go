package topology

import (
	"context"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// library compiles each generation of a Blueprint once.
type library struct {
	client ctrlclient.Reader

	mu      sync.Mutex
	entries map[string]*compiled
}

// compiled is one generation of a Blueprint. It has Compiled or Fault.
type compiled struct {
	Compiled *blueprint.Blueprint
	Fault    string
	// Policy and Removal hold even with a Fault. They are nil only if the Blueprint cannot be read.
	Policy  *v1alpha1.Policy
	Removal *blueprint.Removal

	// Digest is of its name and spec.
	Digest string
	// from has its name and spec, and is never changed.
	from   *v1alpha1.Blueprint
	seenAt string
}

func newLibrary(reader ctrlclient.Reader) *library {
	return &library{client: reader, entries: map[string]*compiled{}}
}

// Kind describes Blueprints as something that Topologies use.
func (l *library) Kind() used.Kind {
	return used.Kind{
		Resource: "blueprints", UserResource: "topologies",
		New: func() ctrlclient.Object { return &v1alpha1.Blueprint{} }, NewUser: func() ctrlclient.Object { return &v1alpha1.Topology{} },
		NewUsers: func() ctrlclient.ObjectList { return &v1alpha1.TopologyList{} },
		NamedBy:  func(user ctrlclient.Object) string { return user.(*v1alpha1.Topology).Spec.Blueprint },
		Describe: func(object ctrlclient.Object, users int32) { l.describe(object.(*v1alpha1.Blueprint), users) },
		Gone: func(name string) {
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.entries, name)
		},
	}
}

// Get returns nil for a Blueprint that does not exist.
func (l *library) Get(ctx context.Context, name string) (*compiled, error) {
	var subject v1alpha1.Blueprint
	if err := l.client.Get(ctx, ctrlclient.ObjectKey{Name: name}, &subject, ctrlclient.UnsafeDisableDeepCopy); err != nil {
		return nil, ctrlclient.IgnoreNotFound(err)
	}
	return l.entry(&subject), nil
}

func (l *library) entry(subject *v1alpha1.Blueprint) *compiled {
	l.mu.Lock()
	defer l.mu.Unlock()
	// After a restore of the hub, a generation can stand for another spec than it did.
	known := l.entries[subject.Name]
	if known != nil && (known.seenAt == subject.ResourceVersion || reflect.DeepEqual(known.from.Spec, subject.Spec)) {
		known.seenAt = subject.ResourceVersion
		return known
	}
	entry, fault := &compiled{
		from: &v1alpha1.Blueprint{ObjectMeta: metav1.ObjectMeta{Name: subject.Name}, Spec: *subject.Spec.DeepCopy()}, seenAt: subject.ResourceVersion,
		Digest: model.Digest(nil, subject.Name, subject.Spec, stored.Unreadable(subject)),
	}, stored.Fault(subject)
	if fault == nil {
		fault = contain.Do(entry.compile)
	}
	if fault != nil {
		entry.Fault = fault.Message
	}
	l.entries[subject.Name] = entry
	return entry
}

func (e *compiled) compile() {
	e.Policy, e.Removal = &e.from.Spec.Policy, blueprint.NewRemoval(e.from)
	if checked, err := blueprint.Compile(e.from); err != nil {
		e.Fault = words.Cut(words.Sentence(strings.ReplaceAll(err.Error(), "\n", "; ")), v1alpha1.MaxMessageLength)
	} else {
		e.Compiled = checked
	}
}

func (l *library) describe(subject *v1alpha1.Blueprint, users int32) {
	subject.Status.ObservedGeneration, subject.Status.Topologies = subject.Generation, &users
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Checked", ObservedGeneration: subject.Generation}
	stalled := ready
	stalled.Type, stalled.Status = v1alpha1.ConditionStalled, metav1.ConditionFalse
	if fault := l.entry(subject).Fault; fault != "" {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, string(v1alpha1.ReasonInvalid), fault
		stalled.Status, stalled.Reason, stalled.Message = metav1.ConditionTrue, ready.Reason, fault
	}
	meta.SetStatusCondition(&subject.Status.Conditions, ready)
	meta.SetStatusCondition(&subject.Status.Conditions, stalled)
}
