package operator

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	ctrlcache "sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// Scheme has Kubernetes' kinds and Tenure's.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// newManager takes a nil lock for no election.
func newManager(hub *client.Connection, lock resourcelock.Interface, options Options) (manager.Manager, error) {
	scheme, err := Scheme()
	if err != nil {
		return nil, err
	}
	serving := metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, "0"), SecureServing: options.SecureMetrics}
	if options.SecureMetrics {
		serving.FilterProvider = func(*rest.Config, *http.Client) (metricsserver.Filter, error) {
			return func(_ logr.Logger, next http.Handler) (http.Handler, error) { return authorized(hub, next), nil }, nil
		}
	}
	mgr, err := manager.New(hub.Config, manager.Options{
		Scheme: scheme, Logger: options.LibraryLog, Metrics: serving,
		Cache:                  ctrlcache.Options{NewInformer: informersOn(hub), ReaderFailOnMissingInformer: true},
		HealthProbeBindAddress: options.ProbeAddress, PprofBindAddress: options.ProfileAddress,
		LeaderElection: lock != nil, LeaderElectionID: LeaseName(options.Shard), LeaderElectionResourceLockInterface: lock, LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

// informersOn decodes each resource by itself, and lists again when the engine's caches would.
func informersOn(hub *client.Connection) func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer {
	return func(_ toolscache.ListerWatcher, like runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		kind, _ := catalog.Find(reflect.TypeOf(like).Elem().Name()) // Only Tenure's kinds are cached here.
		return toolscache.NewSharedIndexInformer(cache.ListWatch(hub, kind.Resource(), metav1.ListOptions{}, func(data []byte) runtime.Object {
			object := stored.Empty(like.(ctrlclient.Object))
			stored.Decode(data, object)
			return object
		}), like, resync, indexers)
	}
}

// loadAll fills the cache with all kinds at once.
func loadAll(ctx context.Context, mgr manager.Manager) error {
	for _, kind := range catalog.All() {
		if _, err := mgr.GetCache().GetInformerForKind(ctx, v1alpha1.GroupVersion.WithKind(kind.Kind), ctrlcache.BlockUntilSynced(false)); err != nil {
			return err
		}
	}
	mgr.GetCache().WaitForCacheSync(ctx)
	return ctx.Err()
}
