package ui

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/holdings"
	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// Feed follows the owners and members that the caller may list.
type Feed struct {
	hub   *client.Connection
	scope overview.Scope
	// kinds are all that were ever served. One that has gone is followed too, which clears it.
	kinds map[string]catalog.Kind

	mu sync.Mutex
	// entries are keyed as marks name an owner. Each has the edition in which it last changed.
	entries map[string]*entry
	edition int
	// states has, for each kind, what keeps it from being current, or nil.
	states map[string]error
	// failure is the hub's, and current is when all was last known to be so.
	failure error
	current time.Time
	pulses  map[string]pulse
}

type entry struct {
	overview.Owner
	shard   string
	edition int
	encoded json.RawMessage
}

var errLoading = errors.New("it is being read")

const retryPause, rediscoverEvery = time.Second, 15 * time.Second

// Follow runs a feed until ctx ends.
func Follow(ctx context.Context, hub *client.Connection, scope overview.Scope) *Feed {
	f := &Feed{hub: hub, scope: scope, entries: map[string]*entry{}, states: map[string]error{"kinds": errLoading}, pulses: map[string]pulse{}}
	members, _ := catalog.Find("membercluster")
	f.kinds = map[string]catalog.Kind{members.Kind: members}
	// A watch on a hub that has hung may never say so. All start again whenever the hub has failed to answer.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, stop := context.WithCancel(ctx)
		var following sync.WaitGroup
		following.Go(func() { f.followKinds(ctx, &following) })
		f.checkUntilFailure(ctx)
		stop()
		following.Wait()
	}, retryPause)
	return f
}

func (f *Feed) setState(kind string, state error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.states[kind] = state
}

func (f *Feed) followKinds(ctx context.Context, following *sync.WaitGroup) {
	for followed := sets.New[string](); ctx.Err() == nil; {
		kinds, err := catalog.OwnersOn(ctx, f.hub)
		for _, kind := range kinds {
			f.kinds[kind.OwnerKind()] = kind
		}
		for _, kind := range f.kinds {
			if (kind.Namespaced || !f.scope.Only) && !followed.Has(kind.OwnerKind()) {
				followed.Insert(kind.OwnerKind())
				f.setState(kind.Plural, errLoading)
				following.Go(func() { f.followKind(ctx, kind) })
			}
		}
		pause := rediscoverEvery
		if f.setState("kinds", err); err != nil {
			pause = retryPause
		}
		sleep(ctx, pause)
	}
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

func (f *Feed) followKind(ctx context.Context, kind catalog.Kind) {
	for ctx.Err() == nil {
		err := f.listAndWatch(ctx, kind)
		pause := retryPause
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			pause = rediscoverEvery
			f.replace(kind, nil)
		}
		f.setState(kind.Plural, ctrlclient.IgnoreNotFound(cmp.Or(err, errLoading)))
		if err != nil {
			sleep(ctx, pause)
		}
	}
}

func (f *Feed) listAndWatch(ctx context.Context, kind catalog.Kind) error {
	objects := f.hub.Dynamic.Resource(kind.Resource()).Namespace("")
	var list *unstructured.UnstructuredList
	var err error
	if !f.scope.Only {
		list, err = objects.List(ctx, metav1.ListOptions{})
	}
	if kind.Namespaced && (f.scope.Only || apierrors.IsForbidden(err)) {
		objects = f.hub.Dynamic.Resource(kind.Resource()).Namespace(f.scope.Namespace)
		if list, err = objects.List(ctx, metav1.ListOptions{}); err == nil && !f.scope.Only {
			f.setState(kind.Plural+" outside "+f.scope.Namespace, apierrors.NewForbidden(kind.Resource().GroupResource(), "", errors.ErrUnsupported))
		}
	}
	if err != nil {
		return err
	}
	f.replace(kind, list.Items)
	changes, err := objects.Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	if apierrors.IsForbidden(err) {
		// Whoever may only list gets a list now and then.
		f.setState(kind.Plural, nil)
		sleep(ctx, 3*retryPause)
		return nil
	} else if err != nil {
		return err
	}
	defer changes.Stop()
	f.setState(kind.Plural, nil)
	for change := range changes.ResultChan() {
		object, isObject := change.Object.(*unstructured.Unstructured)
		if change.Type == watch.Error || !isObject {
			return apierrors.FromObject(change.Object)
		}
		f.mu.Lock()
		if key := f.put(kind, object); change.Type == watch.Deleted {
			delete(f.entries, key)
		}
		f.mu.Unlock()
	}
	return nil
}

func (f *Feed) replace(kind catalog.Kind, objects []unstructured.Unstructured) {
	f.mu.Lock()
	defer f.mu.Unlock()
	present := sets.New[string]()
	for i := range objects {
		present.Insert(f.put(kind, &objects[i]))
	}
	maps.DeleteFunc(f.entries, func(key string, known *entry) bool { return known.Kind == kind.OwnerKind() && !present.Has(key) })
}

// put needs the lock.
func (f *Feed) put(kind catalog.Kind, object *unstructured.Unstructured) (key string) {
	data, _ := object.MarshalJSON()         // It came from JSON.
	owner, _ := overview.Decode(kind, data) // What cannot be read shows as not seen.
	next := &entry{Owner: owner, encoded: describe(owner, object)}
	if kind.Group == v1alpha1.Group && kind.IsOwner() {
		next.shard = object.GetLabels()[v1alpha1.ShardLabel]
	}
	key = owner.Holder().String()
	if known := f.entries[key]; known == nil || !bytes.Equal(known.encoded, next.encoded) {
		f.edition++
		next.edition, f.entries[key] = f.edition, next
	}
	return key
}

// describe is all that the page learns of one. Of its spec, that is only what has no manifest or value.
func describe(owner overview.Owner, object *unstructured.Unstructured) json.RawMessage {
	holders := []string{}
	for _, held := range owner.Status.Inventory {
		holders = append(holders, held.Cluster)
	}
	more := map[string]any{}
	for _, field := range []string{"kubernetesVersion", "namespaces", "namespaceCount", "usage", "violations", "phase"} {
		if value, has, _ := unstructured.NestedFieldNoCopy(object.Object, "status", field); has {
			more[field] = value
		}
	}
	owner.Status.Inventory = nil
	encoded, _ := json.Marshal(struct { // It is plain data.
		overview.Owner
		Spec     overview.Declared `json:"spec"`
		Labels   map[string]string `json:"labels,omitempty"`
		Holders  []string          `json:"holders"`
		More     map[string]any    `json:"more"`
		Deleting bool              `json:"deleting,omitempty"`
	}{owner, owner.Declared, object.GetLabels(), holders, more, object.GetDeletionTimestamp() != nil})
	return encoded
}

// holders returns the owners, or with a name only that one.
func (f *Feed) holders(only string) (owners []holdings.Owner) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, known := range f.entries {
		if known.Kind != "MemberCluster" && cmp.Or(only, key) == key {
			owners = append(owners, known.Holder())
		}
	}
	return owners
}
