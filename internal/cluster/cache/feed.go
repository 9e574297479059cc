package cache

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/tenure/tenure/internal/cluster/client"
)

const pageTimeout = 20 * time.Second

// retries is how every failed list, watch and discovery is repeated.
var retries = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 4 * time.Second}

// feed is one list and watch that fills a Store. It is a cache.TransformingStore.
type feed struct {
	store    *Store
	selector string
	list     func(context.Context, metav1.ListOptions) (runtime.Object, error)
	stream   *stream
	convert  func(metav1.Object) *Entry
	// holds says which of the store's entries are this feed's.
	holds func(*Entry) bool
	// report hears nil after each complete list, and each failure.
	report func(error)
	// deleted, if set, hears the last state of an object that leaves the watch, before the store does.
	deleted func(*client.Encoded)
}

func metadataFeed(c *client.Connection, resource schema.GroupVersionResource, store *Store, report func(error)) *feed {
	objects := c.Metadata.Resource(resource)
	return &feed{
		store: store, report: report, stream: &stream{connection: c, resource: resource.Resource, start: objects.Watch},
		convert: store.entry, holds: func(*Entry) bool { return true },
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
	}
}

func (f *feed) run(ctx context.Context) {
	f.stream.life = ctx
	keepReflecting(ctx, &cache.ListWatch{ListWithContextFunc: f.listEntries, WatchFuncWithContext: f.startWatch}, f, f.report)
}

// keepReflecting fills a store until ctx ends, and starts again soon after each break.
func keepReflecting(ctx context.Context, source cache.ListerWatcher, store cache.ReflectorStore, failed func(error)) {
	// Failures go to status and to WatchFailed.
	ctx = logr.NewContext(ctx, logr.Discard())
	for backoff := retries; ; {
		reflector := cache.NewReflectorWithOptions(source, nil, store, cache.ReflectorOptions{Name: "tenure", Backoff: new(retries)})
		round, endRound := context.WithCancel(ctx)
		err := reflector.ListAndWatchWithContext(round)
		endRound()
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			failed(err)
		}
		if reflector.LastSyncResourceVersion() != "" {
			backoff = retries
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Step()):
		}
	}
}

func (f *feed) listEntries(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.LabelSelector = f.selector
	f.stream.listing(&options)
	return listPage(ctx, f.list, options, func(object runtime.Object) (runtime.Object, error) { return f.entry(object) })
}

func (f *feed) startWatch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = f.selector
	return f.stream.watch(ctx, options)
}

func (f *feed) entry(object any) (*Entry, error) {
	if entry, converted := object.(*Entry); converted {
		return entry, nil
	}
	accessor, err := meta.Accessor(object)
	if err != nil {
		return nil, err
	}
	return f.convert(accessor), nil
}

func (f *feed) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return f.entry(object) }
}

func (f *feed) Add(object any) error {
	accessor, err := meta.Accessor(object)
	if err != nil {
		return err
	}
	if f.store.known(accessor) == nil {
		f.store.Put(f.convert(accessor))
	}
	return nil
}

func (f *feed) Update(object any) error { return f.Add(object) }

func (f *feed) Delete(object any) error {
	if last, isWhole := object.(*client.Encoded); isWhole && f.deleted != nil {
		f.deleted(last)
	}
	accessor, err := meta.Accessor(object)
	if err == nil {
		f.store.remove(types.NamespacedName{Namespace: accessor.GetNamespace(), Name: accessor.GetName()}, accessor.GetResourceVersion(), f.holds)
	}
	return err
}

func (f *feed) Replace(objects []any, _ string) error {
	entries := make([]*Entry, len(objects))
	for i, object := range objects {
		var err error
		if entries[i], err = f.entry(object); err != nil {
			return err
		}
	}
	f.store.replace(entries, f.holds)
	f.report(nil)
	return nil
}

func (f *feed) Resync() error { return nil }
