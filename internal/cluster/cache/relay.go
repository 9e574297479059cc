package cache

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/internal/cluster/client"
)

// relay shows an informer one list and one watch that never ends. An informer that sees breaks sleeps longer after
// each, up to a minute, and all writes would wait for it.
type relay struct {
	source *cache.ListWatch
	listed chan []runtime.Object
	events chan watch.Event
	done   <-chan struct{}
	// known is what the informer has been told. It is nil until the first list.
	known map[cache.ObjectName]runtime.Object
}

// ListWatch follows the objects of a kind that the selectors of picked match, for an informer. Decode turns each object into one of the informer's type.
func ListWatch(c *client.Connection, resource schema.GroupVersionResource, picked metav1.ListOptions, decode func([]byte) runtime.Object) cache.ListerWatcher {
	objects := c.Resource(resource)
	s := &stream{connection: c, resource: resource.Resource, ofOwners: true,
		start: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = picked.LabelSelector, picked.FieldSelector
			return objects.Watch(ctx, options, func(object *client.Encoded) runtime.Object { return decode(object.JSON) })
		}}
	r := &relay{listed: make(chan []runtime.Object, 1), events: make(chan watch.Event), source: &cache.ListWatch{
		WatchFuncWithContext: s.watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector, options.FieldSelector = picked.LabelSelector, picked.FieldSelector
			s.listing(&options)
			return listPage(ctx, objects.List, options,
				func(object runtime.Object) (runtime.Object, error) { return decode(object.(*client.Encoded).JSON), nil })
		},
	}}
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			s.life = ctx
			return r.start(ctx)
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			return watch.NewProxyWatcher(r.events), nil
		},
	}, r)
}

// IsWatchListSemanticsUnSupported has the informer begin with a list.
func (r *relay) IsWatchListSemanticsUnSupported() bool { return true }

func (r *relay) start(ctx context.Context) (runtime.Object, error) {
	r.done = ctx.Done()
	go keepReflecting(ctx, r.source, r, func(error) {})
	select {
	case objects := <-r.listed:
		return &internalversion.List{Items: objects}, nil
	case <-r.done:
		return nil, ctx.Err()
	}
}

func (r *relay) tell(sort watch.EventType, object any) error {
	name, err := cache.ObjectToName(object)
	if err != nil {
		return err
	}
	if r.known[name] = object.(runtime.Object); sort == watch.Deleted {
		delete(r.known, name)
	}
	select {
	case r.events <- watch.Event{Type: sort, Object: object.(runtime.Object)}:
	case <-r.done:
	}
	return nil
}

func (r *relay) Add(object any) error    { return r.tell(watch.Added, object) }
func (r *relay) Update(object any) error { return r.tell(watch.Modified, object) }
func (r *relay) Delete(object any) error { return r.tell(watch.Deleted, object) }
func (r *relay) Resync() error           { return nil }

func (r *relay) Replace(objects []any, _ string) (err error) {
	listed := make(map[cache.ObjectName]runtime.Object, len(objects))
	for _, object := range objects {
		listed[cache.MetaObjectToName(object.(metav1.Object))] = object.(runtime.Object)
	}
	if r.known == nil {
		r.known = listed
		r.listed <- slices.Collect(maps.Values(listed))
		return nil
	}
	for name, object := range r.known {
		if listed[name] == nil {
			err = errors.Join(err, r.Delete(object))
		}
	}
	for _, object := range listed {
		err = errors.Join(err, r.Update(object))
	}
	return err
}
