package cache

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

// Events hears what a Cache learns. No lock of the cache is held during a call.
type Events interface {
	ObjectChanged(watch *Watch, before, after *Entry)
	// ObjectDeleted comes first, if the watch saw an object with the owner label go.
	ObjectDeleted(kind *shape.Kind, last *client.Encoded)
	KindChanged(watch *Watch)
	// NamespaceChanged gets nil for a namespace that is gone.
	NamespaceChanged(name string, namespace *Entry)
	// NamespacesListed gets nil after each complete list, and each failure.
	NamespacesListed(err error)
	// NamespacesOverdue is called once, when the first list should have ended.
	NamespacesOverdue()
}

// Cache follows one cluster's namespaces, and the kinds that someone has acquired.
type Cache struct {
	Connection *client.Connection
	followers
	events     Events
	keepsWhole func(marks.Owner) bool
	// spawn runs a task until it is stopped or the cache ends.
	spawn func(task func(context.Context)) context.CancelFunc
	// definitions are followed from when the first kind is that may have one.
	definitions sync.Once

	mu      sync.Mutex
	watches map[schema.GroupVersionKind]*Watch
	listed  bool
}

// New returns a cache that works until ctx ends. KeepsWhole, if set, says whose objects to keep more than the metadata of.
func New(ctx context.Context, connection *client.Connection, keepsWhole func(marks.Owner) bool) *Cache {
	c := &Cache{Connection: connection, events: unheard{}, keepsWhole: keepsWhole, watches: map[schema.GroupVersionKind]*Watch{}}
	c.spawn = func(task func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go task(ctx)
		return cancel
	}
	return c
}

// Start follows the namespaces, and must come before anything is acquired. A cache that is only for Follow needs none.
func (c *Cache) Start(events Events) {
	c.events = events
	store := NewStore(func(before, after *Entry) { events.NamespaceChanged(cmp.Or(after, before).Name, after) })
	namespaces := metadataFeed(c.Connection, corev1.SchemeGroupVersion.WithResource("namespaces"), store, c.namespacesListed)
	time.AfterFunc(patience, events.NamespacesOverdue)
	namespaces.convert = annotatedEntry
	c.spawn(namespaces.run)
}

type unheard struct{ Events }

func (unheard) ObjectChanged(*Watch, *Entry, *Entry)       {}
func (unheard) ObjectDeleted(*shape.Kind, *client.Encoded) {}
func (unheard) KindChanged(*Watch)                         {}

func (c *Cache) definitionChanged(before, after *Entry) {
	_, group, _ := strings.Cut(cmp.Or(after, before).Name, ".")
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, watch := range c.watches {
		if name.Group == group {
			watch.rediscover()
		}
	}
}

// namespacesListed also hears of a server's restart, after which it may serve other APIs.
func (c *Cache) namespacesListed(err error) {
	c.events.NamespacesListed(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, watch := range c.watches {
		if err == nil && c.listed {
			watch.rediscover()
		}
	}
	c.listed = c.listed || err == nil
}

// Acquire starts following a kind, or joins those who do. With no version, any that is served will do.
func (c *Cache) Acquire(name schema.GroupVersionKind) *Watch {
	if !builtin.IsOwnGroup(name.Group) {
		// Discovery is repeated anyway, so a failure here only makes it slower.
		c.definitions.Do(func() {
			c.spawn(metadataFeed(c.Connection, builtin.CRDResource, NewStore(c.definitionChanged), func(error) {}).run)
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	watch := c.watches[name]
	if watch == nil && name.Version == "" {
		watch = c.anyVersion(name.GroupKind())
	}
	if watch == nil {
		watch = &Watch{Name: name, cache: c, poke: make(chan struct{}, 1), discovery: ErrLoading, view: View{Err: ErrLoading}}
		watch.stop = c.spawn(watch.run)
		c.watches[name] = watch
	}
	watch.users++
	return watch
}

func (c *Cache) anyVersion(name schema.GroupKind) *Watch {
	for _, watch := range c.watches {
		if watch.Name.GroupKind() == name && !errors.Is(watch.View().Err, clusterschema.ErrNotServed) {
			return watch
		}
	}
	return nil
}

// Peek returns the state of a kind without starting to follow it.
func (c *Cache) Peek(name schema.GroupKind) View {
	c.mu.Lock()
	defer c.mu.Unlock()
	if watch := c.anyVersion(name); watch != nil {
		return watch.View()
	}
	return View{Err: ErrLoading}
}

// Release undoes one Acquire.
func (c *Cache) Release(watch *Watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if watch.users--; watch.users == 0 {
		watch.stop()
		delete(c.watches, watch.Name)
	}
}
