package clusters

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/shape"
)

// Events hears what a Cache learns. No lock of the cache is held during a call.
type Events interface {
	ObjectChanged(watch *Watch, before, after *Entry)
	// ObjectDeleted comes first, if the watch saw an object with the owner label go.
	ObjectDeleted(kind *shape.Kind, last *Encoded)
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
	Connection *Connection

	events     Events
	keepsWhole func(marks.Owner) bool
	// spawn runs a task until it is stopped or the cache ends.
	spawn func(task func(context.Context)) context.CancelFunc

	mu      sync.Mutex
	watches map[schema.GroupVersionKind]*Watch
	listed  bool
}

// StartCache follows the cluster until ctx ends. KeepsWhole, if set, says whose objects to keep more than the metadata of.
func StartCache(ctx context.Context, connection *Connection, events Events, keepsWhole func(marks.Owner) bool) *Cache {
	c := &Cache{Connection: connection, events: events, keepsWhole: keepsWhole, watches: map[schema.GroupVersionKind]*Watch{}}
	c.spawn = func(task func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go task(ctx)
		return cancel
	}
	namespaces := connection.metadataFeed(corev1.SchemeGroupVersion.WithResource("namespaces"),
		newStore(func(before, after *Entry) { events.NamespaceChanged(cmp.Or(after, before).Name, after) }), events.NamespacesListed)
	time.AfterFunc(patience, events.NamespacesOverdue)
	namespaces.convert = annotatedEntry
	go namespaces.run(ctx)
	// Discovery is repeated anyway, so a failure here only makes it slower.
	go connection.metadataFeed(builtin.CRDResource, newStore(c.definitionChanged), c.definitionsListed).run(ctx)
	return c
}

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

// definitionsListed hears of a server's restart, after which it may serve other APIs.
func (c *Cache) definitionsListed(err error) {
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
		if watch.Name.GroupKind() == name && !errors.Is(watch.View().Err, ErrNotServed) {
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

// Learn sends a request that returns an object, and keeps the reply in the store.
func (s *Store) Learn(key types.NamespacedName, send func() (*Encoded, error)) (reply *Encoded, err error) {
	known := s.Get(key)
	s.track(key, func() (entry *Entry) {
		if reply, err = send(); err == nil {
			if entry = s.known(reply); entry == nil {
				entry = s.entry(reply)
			}
		}
		return entry
	})
	if known != nil && IsAbsent(err, key.Name) {
		s.forget(known)
	}
	return reply, err
}

// IsAbsent reports whether the server said that this very object does not exist,
// and not its namespace or its kind.
func IsAbsent(err error, name string) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}
