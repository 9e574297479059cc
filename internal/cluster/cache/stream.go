package cache

import (
	"context"
	"errors"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/internal/cluster/client"
)

// streamPatience is how long a streamed list may be silent before it counts as one that will never end.
const streamPatience = 3 * time.Second

var errNoStreaming = errors.New("the server does not stream lists")

// WatchFailed may be nil. It hears of each watch that a server refuses or that cannot be sent. Set it before the first is started.
var WatchFailed func(server, resource string, err error, isFirst bool)

// stream starts the watches of one reflector, and has it list again where it would otherwise go on in the wrong.
type stream struct {
	connection *client.Connection
	resource   string
	start      func(context.Context, metav1.ListOptions) (watch.Interface, error)

	// socket carried the last watch, which was asked to last until ends.
	socket  string
	ends    time.Time
	failing bool
	// ofOwners marks a stream of Tenure's own resources.
	ofOwners bool
	hasRun   atomic.Bool
	// life ends when the stream is no longer needed.
	life context.Context
}

// listing is called before each list. No resourceVersion means a consistent read, also of a server that has gone back in time.
func (s *stream) listing(options *metav1.ListOptions) { options.ResourceVersion, s.socket = "", "" }

func (s *stream) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	streamsList := options.SendInitialEvents != nil && *options.SendInitialEvents
	if streamsList {
		if s.listing(&options); s.connection.ListsOnly.Load() {
			return nil, errNoStreaming
		}
	}
	var socket atomic.Value
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { socket.Store(info.Conn.LocalAddr().String()) }})
	// A server starts its answer to a watch at once. The reflector's context ends the watch itself.
	traced, cancel := context.WithCancel(traced)
	defer time.AfterFunc(client.AnswerTimeout, cancel).Stop()
	events, err := s.start(traced, options)
	if err != nil {
		return nil, s.failed(ctx, err, streamsList)
	}
	// A watch that broke off may now reach a server whose etcd was restored. It would resume there in silence, and miss all that differs.
	previous, brokeOff := s.socket, time.Now().Before(s.ends)
	s.socket, _ = socket.Load().(string)
	s.ends, s.failing = time.Now().Add(time.Duration(ptr.Deref(options.TimeoutSeconds, 0)-1)*time.Second), false
	switch {
	case previous != "" && previous != s.socket && brokeOff:
		events.Stop()
		return endedBy(apierrors.NewResourceExpired("the connection was lost")), nil
	case streamsList:
		events = s.untilListed(events)
	default:
		s.caughtUp(previous == "")
	}
	ends := s.ends
	return noticingStop{events, sync.OnceFunc(func() {
		if time.Now().Before(ends) {
			s.fellBehind()
		}
	})}, nil
}

func (s *stream) failed(ctx context.Context, err error, streamsList bool) error {
	if s.fellBehind(); apierrors.IsNotFound(err) {
		s.caughtUp(false)
	}
	// An old server refuses to stream a list, and a kind may just have gone.
	isExpected := streamsList && (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)) || apierrors.IsNotFound(err) || apierrors.IsResourceExpired(err)
	if WatchFailed != nil && ctx.Err() == nil && !isExpected {
		WatchFailed(s.connection.Config.Host, s.resource, err, !s.failing)
		s.failing = true
	}
	if utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err) {
		// The reflector would retry these in silence, and its store would look current.
		return errors.New(err.Error())
	}
	return err
}

func endedBy(err *apierrors.StatusError) watch.Interface {
	events := make(chan watch.Event, 1)
	events <- watch.Event{Type: watch.Error, Object: &err.ErrStatus}
	return watch.NewProxyWatcher(events)
}

// untilListed gives up on a server that ignores sendInitialEvents, and so never says that the list is complete.
func (s *stream) untilListed(from watch.Interface) watch.Interface {
	events := make(chan watch.Event)
	to := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer from.Stop()
		silence := time.NewTimer(streamPatience)
		for listed, open := false, true; ; {
			var event watch.Event
			select {
			case <-to.StopChan():
				return
			case <-silence.C:
				event = watch.Event{Type: watch.Deleted}
			case event, open = <-from.ResultChan():
			}
			switch {
			case !open:
				return
			case listed || event.Type == watch.Error:
			case event.Type == watch.Added:
				silence.Reset(streamPatience)
			case event.Type == watch.Bookmark:
				if object, err := meta.Accessor(event.Object); err == nil && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
					listed = true
					silence.Stop()
					s.caughtUp(true)
				}
			// Changes come only after the end of a list.
			default:
				s.connection.ListsOnly.Store(true)
				event = watch.Event{Type: watch.Error, Object: &apierrors.NewBadRequest(errNoStreaming.Error()).ErrStatus}
			}
			select {
			case events <- event:
			case <-to.StopChan():
				return
			}
		}
	}()
	return to
}

// listPage converts one page at a time, so that a long list is never held as it came.
func listPage(ctx context.Context, list cache.ListWithContextFunc, options metav1.ListOptions,
	convert func(runtime.Object) (runtime.Object, error)) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, err := list(ctx, options)
	if err != nil {
		return nil, err
	}
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	converted := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: position.GetResourceVersion(), Continue: position.GetContinue()}}
	return converted, meta.EachListItem(page, func(object runtime.Object) error {
		item, err := convert(object)
		converted.Items = append(converted.Items, item)
		return err
	})
}

// fellBehind counts only for the watches that every write rests on: the owners, the namespaces that they select, and the guard.
func (s *stream) fellBehind() {
	if s.hasRun.Load() && (s.ofOwners || s.resource == "namespaces" || strings.HasPrefix(s.resource, "validatingadmissionpolic")) {
		s.connection.Currency.FellBehind(s.life, s)
	}
}

func (s *stream) caughtUp(relisted bool) {
	s.hasRun.Store(true)
	s.connection.Currency.CaughtUp(s, relisted)
}

// noticingStop tells of a watch that its reflector gives up.
type noticingStop struct {
	watch.Interface
	stopped func()
}

func (n noticingStop) Stop() {
	n.stopped()
	n.Interface.Stop()
}
