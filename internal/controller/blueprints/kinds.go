package blueprints

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model/builtin"
)

// OwnKind is a Blueprint's, as the hub serves it. Its informer has Topologies.
type OwnKind struct {
	identity
	Informer toolscache.SharedIndexInformer
	// Withdrawn is closed when its CRD goes, or passes to another Blueprint.
	Withdrawn <-chan struct{}

	withdraw context.CancelFunc
	done     chan struct{}
}

type identity struct {
	// Name is Kind.group.
	Name, Blueprint string
	Resource        schema.GroupVersionResource
	uid             types.UID
}

// ownKinds follows the CRDs that Blueprints have made. A kind is served for as long as its CRD lasts,
// so that its objects can still be deleted when the Blueprint is gone.
type ownKinds struct {
	hub *client.Connection
	// serve returns once the kind is withdrawn. The other two take a Blueprint's name.
	serve                           func(*OwnKind)
	definitionChanged, usersChanged func(blueprint string)

	mu     sync.Mutex
	byName map[string]*OwnKind
}

// follow returns once the kinds that exist are known.
func (k *ownKinds) follow(ctx context.Context) error {
	labelled := cache.ListWatch(k.hub, builtin.CRDResource, metav1.ListOptions{LabelSelector: v1alpha1.APILabel}, withoutSchema)
	definitions := toolscache.NewSharedInformer(labelled, &apiextensionsv1.CustomResourceDefinition{}, 0)
	changed := func(object any, exists bool) {
		if last, isLast := object.(toolscache.DeletedFinalStateUnknown); isLast {
			object = last.Obj
		}
		k.update(ctx, object.(*apiextensionsv1.CustomResourceDefinition), exists)
	}
	handling, err := definitions.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(object, true) }, UpdateFunc: func(_, object any) { changed(object, true) },
		DeleteFunc: func(object any) { changed(object, false) },
	})
	if err != nil {
		return err
	}
	go definitions.RunWithContext(ctx)
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return handling.HasSynced(), nil })
}

func withoutSchema(data []byte) runtime.Object {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	_ = json.Unmarshal(data, definition) // The server has checked it.
	definition.ManagedFields = nil
	for i := range definition.Spec.Versions {
		definition.Spec.Versions[i].Schema = nil
	}
	return definition
}

func (k *ownKinds) update(ctx context.Context, definition *apiextensionsv1.CustomResourceDefinition, exists bool) {
	next := identity{
		Name: definition.Spec.Names.Kind + "." + definition.Spec.Group, Blueprint: blueprintOf(definition),
		Resource: resourceIn(definition), uid: definition.UID,
	}
	exists = exists && next.Blueprint != "" && apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established)
	defer k.definitionChanged(next.Blueprint)
	k.mu.Lock()
	defer k.mu.Unlock()
	last := k.byName[definition.Name]
	if last != nil && (!exists || last.identity != next) {
		last.withdraw()
		<-last.done
		delete(k.byName, definition.Name)
		defer k.definitionChanged(last.Blueprint)
	}
	if exists && k.byName[definition.Name] == nil {
		k.byName[definition.Name] = k.start(ctx, next)
	}
}

func (k *ownKinds) start(ctx context.Context, of identity) *OwnKind {
	ctx, withdraw := context.WithCancel(ctx)
	kind := &OwnKind{identity: of, Withdrawn: ctx.Done(), withdraw: withdraw, done: make(chan struct{})}
	kind.Informer = toolscache.NewSharedIndexInformer(cache.ListWatch(k.hub, of.Resource, metav1.ListOptions{}, func(data []byte) runtime.Object {
		instance := &v1alpha1.Topology{}
		stored.Decode(data, instance)
		return instance
	}), &v1alpha1.Topology{}, 0, nil)
	changed := func(any) { k.usersChanged(of.Blueprint) }
	// Only an informer that has stopped refuses one.
	_, _ = kind.Informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: changed, UpdateFunc: func(_, _ any) { changed(nil) }, DeleteFunc: changed,
	})
	go kind.Informer.RunWithContext(ctx)
	go func() {
		defer close(kind.done)
		k.serve(kind)
	}()
	return kind
}

// of returns the kinds whose CRDs name a Blueprint.
func (k *ownKinds) of(blueprint string) (kinds []*OwnKind) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, kind := range k.byName {
		if kind.Blueprint == blueprint {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
