// Package blueprint checks Blueprints, counts their Topologies, and keeps them compiled.
package blueprint

import (
	"context"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/contain"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/stored"
)

// Library compiles each generation of a Blueprint once.
type Library struct {
	client client.Reader

	mu      sync.Mutex
	entries map[string]*Entry
}

// Entry is one generation of a Blueprint. It has Compiled or Fault.
type Entry struct {
	Compiled *render.Blueprint
	Fault    string
	// Policy and Removal hold even with a Fault. They are nil only if the Blueprint cannot be read.
	Policy  *v1alpha1.Policy
	Removal *render.BlueprintRemoval

	from *v1alpha1.Blueprint
}

// NewLibrary compiles the Blueprints that a reader has.
func NewLibrary(reader client.Reader) *Library {
	return &Library{client: reader, entries: map[string]*Entry{}}
}

// Kind describes Blueprints as something that Topologies use.
func (l *Library) Kind() used.Kind {
	return used.Kind{
		Resource: "blueprints", UserResource: "topologies",
		New: func() client.Object { return &v1alpha1.Blueprint{} }, NewUser: func() client.Object { return &v1alpha1.Topology{} },
		NewUsers: func() client.ObjectList { return &v1alpha1.TopologyList{} },
		NamedBy:  func(user client.Object) string { return user.(*v1alpha1.Topology).Spec.Blueprint },
		Describe: func(object client.Object, users int32) { l.describe(object.(*v1alpha1.Blueprint), users) },
		Gone: func(name string) {
			l.mu.Lock()
			defer l.mu.Unlock()
			delete(l.entries, name)
		},
	}
}

// Get returns nil for a Blueprint that does not exist.
func (l *Library) Get(ctx context.Context, name string) (*Entry, error) {
	var blueprint v1alpha1.Blueprint
	if err := l.client.Get(ctx, client.ObjectKey{Name: name}, &blueprint, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return l.entry(&blueprint), nil
}

func (l *Library) entry(blueprint *v1alpha1.Blueprint) *Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	// After a restore of the hub, a generation can stand for another spec than it did.
	if known := l.entries[blueprint.Name]; known != nil && (known.from.ResourceVersion == blueprint.ResourceVersion || reflect.DeepEqual(known.from.Spec, blueprint.Spec)) {
		known.from.ResourceVersion = blueprint.ResourceVersion
		return known
	}
	entry, fault := &Entry{from: blueprint.DeepCopy()}, stored.Fault(blueprint)
	if fault == nil {
		fault = contain.Do(entry.compile)
	}
	if fault != nil {
		entry.Fault = fault.Message
	}
	l.entries[blueprint.Name] = entry
	return entry
}

func (e *Entry) compile() {
	e.Policy, e.Removal = &e.from.Spec.Policy, render.NewBlueprintRemoval(e.from)
	if compiled, err := render.CompileBlueprint(e.from); err != nil {
		e.Fault = engine.Cut(render.Sentence(strings.ReplaceAll(err.Error(), "\n", "; ")), v1alpha1.MaxMessageLength)
	} else {
		e.Compiled = compiled
	}
}

func (l *Library) describe(blueprint *v1alpha1.Blueprint, users int32) {
	blueprint.Status.ObservedGeneration, blueprint.Status.Topologies = blueprint.Generation, &users
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Checked", ObservedGeneration: blueprint.Generation}
	stalled := ready
	stalled.Type, stalled.Status = v1alpha1.ConditionStalled, metav1.ConditionFalse
	if fault := l.entry(blueprint).Fault; fault != "" {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, string(v1alpha1.ReasonInvalid), fault
		stalled.Status, stalled.Reason, stalled.Message = metav1.ConditionTrue, ready.Reason, fault
	}
	meta.SetStatusCondition(&blueprint.Status.Conditions, ready)
	meta.SetStatusCondition(&blueprint.Status.Conditions, stalled)
}
