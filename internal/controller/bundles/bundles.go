package bundles

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/source/archive"
	"github.com/tenure/tenure/internal/source/live"
)

const (
	fetchTimeout = 30 * time.Second
	retry        = 10 * time.Second
)

// Register adds the Bundle kind to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	return staged.Register(ctx, host, directory, staged.Kind[*v1alpha1.Bundle]{
		Name: "Bundle", Resource: "bundles", New: func() *v1alpha1.Bundle { return &v1alpha1.Bundle{} }, IsBundle: true,
		NewList: func() ctrlclient.ObjectList { return &v1alpha1.BundleList{} },
		NewFetcher: func(name marks.Owner, changed func()) staged.Fetcher[*v1alpha1.Bundle] {
			return &fetcher{name: name, changed: changed}
		},
	})
}

// fetcher keeps the compressed content, so that a chunk or registry that goes away later does no harm.
type fetcher struct {
	name    marks.Owner
	changed func()
	packed  archive.Packed
	// failed is the last answer, if it was a problem. It stands until a watch or the clock says otherwise.
	failed  *staged.Fetched
	retryAt time.Time
	stale   atomic.Bool
}

func (f *fetcher) Fetch(ctx context.Context, bundle *v1alpha1.Bundle, hub *engine.Engine, edited bool) staged.Fetched {
	if edited {
		hub.Cache.Follow(f.name, "content", interests(bundle.Spec.Source), func() {
			f.stale.Store(true)
			f.changed()
		})
	}
	switch stale := f.stale.Swap(false); {
	case edited:
	case f.failed == nil:
		return staged.Fetched{}
	case !stale && (f.failed.RetryAfter == 0 || time.Now().Before(f.retryAt)):
		return *f.failed
	}
	objects, fault := f.objects(ctx, bundle, hub.Connection)
	if f.failed = nil; fault == nil {
		return staged.Fetched{Reading: live.Reading{IsNew: true}, Bundled: objects}
	}
	f.failed, f.retryAt = &staged.Fetched{Unusable: true}, time.Now().Add(retry)
	f.failed.Problems = []v1alpha1.Problem{{Reason: fault.Reason, Message: words.Cut(fault.Message, v1alpha1.MaxMessageLength) + " What is installed stays."}}
	if fault.Reason == v1alpha1.ReasonUnreachable {
		f.failed.RetryAfter = retry
	}
	return *f.failed
}

func interests(source v1alpha1.BundleSource) (followed []cache.Interest) {
	follow := func(kind, name string) {
		followed = append(followed, cache.Interest{Kind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: v1alpha1.SystemNamespace, Name: name})
	}
	if source.Chunks != nil {
		for _, name := range archive.ChunkNames(source.Chunks) {
			follow(archive.ChunkKind(source.Chunks), name)
		}
	} else if source.OCI.PullSecret != "" {
		follow("Secret", source.OCI.PullSecret)
	}
	return followed
}

func (f *fetcher) objects(ctx context.Context, bundle *v1alpha1.Bundle, hub *client.Connection) ([]map[string]any, *model.Fault) {
	packed, err := f.packed, error(nil)
	if packed.Digest != bundle.Spec.Source.Digest {
		packed, err = download(ctx, bundle.Spec.Source, hub)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "In %s, %v. Apply all of the import's output, and any pull secret.",
			v1alpha1.SystemNamespace, err)
	case err != nil && !errors.Is(err, archive.ErrMismatch):
		return nil, model.Faultf(v1alpha1.ReasonUnreachable, "Cannot read spec.source: %v.", err)
	}
	content, err := packed.Unpack()
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "spec.source is refused: %v. Import and apply it again.", err)
	}
	f.packed = packed
	var components []string
	if bundle.Spec.Components != nil {
		components = []string{}
	}
	for _, name := range bundle.Spec.Components {
		components = append(components, string(name))
	}
	objects, err := content.Select(components)
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "spec.components: %v.", err)
	}
	return objects, nil
}

func download(ctx context.Context, source v1alpha1.BundleSource, hub *client.Connection) (archive.Packed, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	switch {
	case source.Chunks != nil:
		content, err := archive.ReadChunks(ctx, hub, source.Chunks)
		return archive.Packed{Digest: source.Digest, Compressed: content}, err
	case source.OCI.PullSecret == "":
		return archive.Pull(ctx, source, nil)
	}
	secret, err := hub.Typed.CoreV1().Secrets(v1alpha1.SystemNamespace).Get(ctx, source.OCI.PullSecret, metav1.GetOptions{})
	if err != nil {
		return archive.Packed{}, err
	}
	return archive.Pull(ctx, source, append([]byte{}, secret.Data[corev1.DockerConfigJsonKey]...))
}
