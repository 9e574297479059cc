package clusters

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/shape"
)

const (
	rediscoverEvery  = 30 * time.Second
	discoveryTimeout = 20 * time.Second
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
	changed := before.Kind != w.view.Kind || errorText(before.Err) != errorText(w.view.Err)
	w.mu.Unlock()
	if changed {
		w.cache.events.KindChanged(w)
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
	var known *Description
	stopFeeds := func() {}
	defer func() { stopFeeds() }()
	defer w.expect().Stop()
	for backoff, eager := retries, 0; ; eager = max(0, eager-1) {
		found, err := w.describe(ctx, known)
		pause := rediscoverEvery
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ErrNotServed):
			stopFeeds()
			known = nil
			w.change(func() { w.view, w.discovery = View{}, err })
		case err != nil:
			// A kind that is known stays so: its feeds tell whether the cluster is reachable.
			if pause = backoff.Step(); known == nil && (!errors.Is(err, shape.ErrUnpublished) || backoff.Steps == 0) {
				w.change(func() { w.discovery = err })
			}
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

func (w *Watch) describe(ctx context.Context, known *Description) (*Description, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return w.cache.Connection.Describe(ctx, w.Name, known)
}

// expect turns a wait that lasts too long into an error, so that it holds up no other kind.
func (w *Watch) expect() *time.Timer {
	return time.AfterFunc(patience, func() { w.change(func() { w.overdue = true }) })
}

func (w *Watch) startFeeds(ctx context.Context, kind *shape.Kind) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	store := newStore(func(before, after *Entry) { w.cache.events.ObjectChanged(w, before, after) })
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
	other := connection.metadataFeed(resource, store, reportTo(&w.other))
	other.selector, other.holds = "!"+marks.OwnerLabel, func(e *Entry) bool { return !e.labelled }
	client := connection.Objects(kind)
	labelled := &feed{
		store: store, selector: marks.OwnerLabel, report: reportTo(&w.labelled), list: client.list,
		stream:  &stream{connection: connection, resource: resource.Resource, start: client.watch},
		deleted: func(last *Encoded) { w.cache.events.ObjectDeleted(kind, last) },
		convert: store.entry, holds: func(e *Entry) bool { return e.labelled },
	}
	go other.run(ctx)
	go labelled.run(ctx)
	timer := w.expect()
	return func() {
		timer.Stop()
		cancel()
	}
}
