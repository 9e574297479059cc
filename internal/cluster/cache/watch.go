package cache

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

const (
	// The server's own kinds change only when it is replaced, which ends every watch.
	rediscoverEvery, rediscoverOwnEvery = 30 * time.Second, 10 * time.Minute
	discoveryTimeout                    = 20 * time.Second
	// patience is how long a first list may take before status says so.
	patience = 10 * time.Second
	// Discovery lags a change to a CRD by a moment, so it is repeated a few times.
	eagerRounds, eagerPause = 8, 250 * time.Millisecond
)

var (
	// ErrLoading means that the first list is under way.
	ErrLoading = errors.New("loading")
	// ErrSlow replaces ErrLoading when that lasts too long.
	ErrSlow = errors.New("the server has not finished the first list")
)

var discoveries = client.NewTurns(64, time.Second)

// View is the state of a Watch at one moment. Only with a nil Err is Objects complete and current.
type View struct {
	// Kind is nil if discovery has not found it.
	Kind    *shape.Kind
	Objects *Store
	Err     error
}

// Watch follows one kind: objects with the owner label in full, and the rest by metadata.
type Watch struct {
	// Name has no version if any will do.
	Name schema.GroupVersionKind

	cache *Cache
	users int
	stop  context.CancelFunc
	poke  chan struct{}

	mu                         sync.Mutex
	view                       View
	discovery, labelled, other error
	overdue                    bool
}

// Fixed returns a watch that shows one view and follows no server.
func Fixed(name schema.GroupVersionKind, view View) *Watch { return &Watch{Name: name, view: view} }

// View returns the current state.
func (w *Watch) View() View {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.view
}

func (w *Watch) change(apply func()) {
	w.mu.Lock()
	before := w.view
	apply()
	w.view.Err = cmp.Or(w.discovery, w.labelled, w.other)
	if w.overdue && errors.Is(w.view.Err, ErrLoading) {
		w.view.Err = ErrSlow
	}
	after := w.view
	w.mu.Unlock()
	if before.Kind != after.Kind {
		w.cache.Connection.Served.InvalidateWithContext(context.Background())
	}
	if before.Kind != after.Kind || errorText(before.Err) != errorText(after.Err) {
		w.cache.kindChanged(w)
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (w *Watch) rediscover() {
	select {
	case w.poke <- struct{}{}:
	default:
	}
}

func (w *Watch) run(ctx context.Context) {
	var known *clusterschema.Description
	stopFeeds := func() {}
	defer func() { stopFeeds() }()
	defer w.expect().Stop()
	for backoff, eager := retries, 0; ; eager = max(0, eager-1) {
		found, err := w.describe(ctx, known)
		pause := rediscoverEvery
		if builtin.IsOwnGroup(w.Name.Group) {
			pause = rediscoverOwnEvery
		}
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, clusterschema.ErrNotServed):
			stopFeeds()
			known, backoff = nil, retries
			w.change(func() { w.view, w.discovery = View{}, err })
		case err != nil:
			// Eager rounds would use up the steps before the server has had time to publish a schema.
			if eager == 0 {
				pause = backoff.Step()
			}
			// A kind that is known stays so: its feeds tell whether the cluster is reachable.
			if known == nil && (!errors.Is(err, clusterschema.ErrUnpublished) || backoff.Steps == 0) {
				w.change(func() { w.discovery = err })
			}
		case found.IsUnborn && known == nil:
			known = found
			w.change(func() { w.view, w.discovery = View{Kind: found.Kind, Objects: NewStore(func(_, _ *Entry) {})}, nil })
		case known == nil || known.GroupVersionResource() != found.GroupVersionResource():
			stopFeeds()
			known, backoff = found, retries
			stopFeeds = w.startFeeds(ctx, found.Kind)
		case found != known:
			if known = found; !reflect.DeepEqual(found.Kind, w.View().Kind) {
				w.change(func() { w.view.Kind = found.Kind })
			}
		}
		if eager > 0 {
			pause = eagerPause
		}
		select {
		case <-ctx.Done():
		case <-w.poke:
			eager = eagerRounds
		case <-time.After(pause):
		}
	}
}

func (w *Watch) describe(ctx context.Context, known *clusterschema.Description) (*clusterschema.Description, error) {
	defer discoveries.Take(ctx)()
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return clusterschema.Describe(ctx, w.cache.Connection, w.Name, known)
}

// expect turns a wait that lasts too long into an error, so that it holds up no other kind.
func (w *Watch) expect() *time.Timer {
	return time.AfterFunc(patience, func() { w.change(func() { w.overdue = true }) })
}

func (w *Watch) startFeeds(ctx context.Context, kind *shape.Kind) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	store := NewStore(func(before, after *Entry) { w.cache.objectChanged(w, before, after) })
	store.keepsWhole = w.cache.keepsWhole
	w.change(func() {
		w.view, w.overdue = View{Kind: kind, Objects: store}, false
		w.discovery, w.labelled, w.other = nil, ErrLoading, ErrLoading
	})
	reportTo := func(state *error) func(error) {
		return func(err error) {
			if apierrors.IsNotFound(err) {
				w.rediscover()
			}
			w.change(func() {
				if w.view.Objects == store {
					*state = err
				}
			})
		}
	}
	resource, connection := kind.GroupVersionResource(), w.cache.Connection
	objects := connection.Objects(kind)
	watchWhole := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		return objects.Watch(ctx, options, nil)
	}
	whole := &feed{
		store: store, report: reportTo(&w.labelled), list: objects.List, convert: store.entry, holds: func(*Entry) bool { return true },
		stream:  &stream{connection: connection, resource: resource.Resource, start: watchWhole},
		deleted: func(last *client.Encoded) { w.cache.events.ObjectDeleted(kind, last) },
	}
	// A cluster has few admission policies, and every engine follows them, so one watch does for all.
	if builtin.Guardable(kind.GroupKind()) {
		other := metadataFeed(connection, resource, store, reportTo(&w.other))
		other.selector, other.holds = "!"+marks.OwnerLabel, func(e *Entry) bool { return !e.labelled }
		whole.selector, whole.holds = marks.OwnerLabel, func(e *Entry) bool { return e.labelled }
		go other.run(ctx)
	} else {
		reportTo(&w.other)(nil)
	}
	go whole.run(ctx)
	timer := w.expect()
	return func() {
		timer.Stop()
		cancel()
	}
}
