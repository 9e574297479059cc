package syncer

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

// Options are what a syncer needs.
type Options struct {
	Hub, Inside *rest.Config
	// Translator gets its Data from the virtual cluster.
	Translator workload.Translator
	// Tunnel is the socket on which the virtual API server asks for connections. Kubelet has the keys for those to a node.
	Tunnel  string
	Kubelet *tls.Config
	Log     logr.Logger
}

const (
	retriesPerSecond        = 20
	workers                 = 16
	firstRetry, lastRetry   = 50 * time.Millisecond, 15 * time.Second
	requestTimeout          = 30 * time.Second
	podKind, serviceKind    = "Pod", "Service"
	nodeKind, componentName = "Node", "tenure-syncer"
)

// key is an object inside the virtual cluster.
type key struct {
	kind string
	types.NamespacedName
}

type syncer struct {
	Options
	workload.Translator
	hub, inside       side
	originalsMetadata metadata.Interface
	namespaces, nodes toolscache.Indexer
	queue             workqueue.TypedDelayingInterface[key]
	backoff           workqueue.TypedRateLimiter[key]
	// retries paces what the hub has refused, and readmissions what it would now take.
	retries, readmissions *rate.Limiter
	// sent has the copies that may be on the hub before they are in the cache.
	sent     *utilcache.Expiring
	creating singleflight.Group
}

// side is one of the two clusters.
type side struct {
	typed.CoreV1Interface
	caches map[string]toolscache.Indexer
	events record.EventRecorder
}

// Run syncs until ctx ends. It outlasts the absence of either server.
func Run(ctx context.Context, options Options) error {
	s := &syncer{Options: options, Translator: options.Translator, sent: utilcache.NewExpiring(),
		queue: workqueue.NewTypedDelayingQueue[key](), backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstRetry, lastRetry),
		retries: rate.NewLimiter(retriesPerSecond, retriesPerSecond), readmissions: rate.NewLimiter(retriesPerSecond, retriesPerSecond)}
	var hubErr, insideErr, metadataErr error
	s.hub, hubErr = connect(ctx, options.Hub, askPacing)
	s.inside, insideErr = connect(ctx, options.Inside, record.CorrelatorOptions{})
	s.originalsMetadata, metadataErr = metadata.NewForConfig(options.Inside)
	if err := errors.Join(hubErr, insideErr, metadataErr); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	synced := s.watch(ctx)
	group.Go(func() error { return s.serveTunnel(ctx) })
	group.Go(func() error {
		defer s.queue.ShutDown()
		err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			var err error
			s.Data, err = s.dataID(ctx)
			return err == nil, nil
		})
		if err == nil && toolscache.WaitForCacheSync(ctx.Done(), synced...) {
			s.Log.Info("The syncer is running")
			for range workers {
				go s.work(ctx)
			}
		}
		<-ctx.Done()
		return nil
	})
	return group.Wait()
}

func connect(ctx context.Context, config *rest.Config, pacing record.CorrelatorOptions) (side, error) {
	core, err := typed.NewForConfig(config)
	if err != nil {
		return side{}, err
	}
	events := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(pacing))
	events.StartRecordingToSink(&typed.EventSinkImpl{Interface: core.Events("")})
	return side{core, map[string]toolscache.Indexer{}, events.NewRecorder(scheme.Scheme, corev1.EventSource{Component: componentName})}, nil
}

func (s *syncer) dataID(ctx context.Context) (string, error) {
	system, err := s.inside.Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	return string(system.UID), err
}

func (s *syncer) work(ctx context.Context) {
	for {
		item, stopped := s.queue.Get()
		if stopped {
			return
		}
		if err := s.sync(ctx, item); err == nil {
			s.backoff.Forget(item)
		} else {
			s.retry(item, err)
		}
		s.queue.Done(item)
	}
}

func (s *syncer) retry(item key, cause error) {
	pause := s.backoff.When(item)
	// Thousands of pods can be over a quota at once.
	if isRefusal(cause) {
		pause = max(pause, s.retries.Reserve().Delay())
	}
	// A conflict or a duplicate only means that a cache is behind.
	if s.queue.AddAfter(item, pause); !apierrors.IsConflict(cause) && !apierrors.IsAlreadyExists(cause) && s.backoff.NumRequeues(item) == 1 {
		s.Log.Info("An object is tried again", "kind", item.kind, "name", item.NamespacedName, "cause", explain(item.kind, cause))
	}
}

func (s *syncer) sync(ctx context.Context, item key) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch item.kind {
	case podKind:
		return s.syncPod(ctx, item)
	case serviceKind:
		return s.syncService(ctx, item)
	case workload.Claim:
		return s.syncClaim(ctx, item)
	case nodeKind:
		return s.syncNode(ctx, item.Name)
	}
	return s.syncContent(ctx, item)
}

// cached returns nil for an object that is not there. The result must not be changed.
func cached[T any](cache toolscache.Indexer, namespace, name string) *T {
	found, _, _ := cache.GetByKey(toolscache.NewObjectName(namespace, name).String()) // A cache in memory does not fail.
	object, _ := found.(*T)
	return object
}

func indexed[T any](cache toolscache.Indexer, index, value string) (objects []*T) {
	found, _ := cache.ByIndex(index, value) // Every index is registered.
	for _, object := range found {
		objects = append(objects, object.(*T))
	}
	return objects
}

// pair returns an object and its copy, as far as the caches know them.
func pair[T any](s *syncer, item key) (original, copied *T) {
	return cached[T](s.inside.caches[item.kind], item.Namespace, item.Name), cached[T](s.hub.caches[item.kind], s.Namespace, s.nameOf(item))
}

func (s *syncer) nameOf(item key) string { return s.Name(item.Namespace, item.Name) }

func isCopyOf(copied, original metav1.Object) bool {
	return copied.GetAnnotations()[virtual.UIDAnnotation] == string(original.GetUID())
}
