package shelf

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/source/charts"
	"github.com/tenure/tenure/internal/source/revision"
)

const hubTimeout = 10 * time.Second

// download is one try at getting a chart. It runs beside the plans, so a slow repository delays no other owner.
type download struct {
	began  time.Time
	cancel context.CancelFunc
	// failures counts the tries before it, and earlier is how the last of them ended.
	failures int
	earlier  *model.Fault
	// isOutdated means that its login or chunks changed after it began.
	isOutdated bool

	// The rest may be read once done is closed.
	done   chan struct{}
	packed charts.Packed
	fault  *model.Fault
}

func (d *download) outcome() (_ charts.Packed, _ *model.Fault, isDone bool) {
	select {
	case <-d.done:
		return d.packed, d.fault, true
	default:
		return charts.Packed{}, d.earlier, false
	}
}

func (d *download) retryAt() time.Time {
	return d.began.Add(min(firstRetry<<min(d.failures, 10), lastRetry))
}

// store has no owner reference: after a restore, the garbage collector would take it for a stale one.
func (s *Shelf) store(hub *engine.Engine) revision.Store {
	key := strings.TrimPrefix(s.Owner.String(), "Placement/")
	return revision.Store{Hub: hub.Connection, Owner: metav1.OwnerReference{UID: types.UID(key)}, Shelf: "/charts"}
}

func keyOf(entry v1alpha1.Chart, digest string) string {
	return model.Digest(nil, entry.Repository, entry.Chart, entry.Version, digest)[:20]
}

func (s *Shelf) fetch(ctx context.Context, entry v1alpha1.Chart, store revision.Store, isStale bool) *download {
	key := keyOf(entry, entry.Digest)
	next := &download{began: time.Now(), done: make(chan struct{})}
	if last := s.downloads[key]; last != nil {
		last.isOutdated = last.isOutdated || isStale
		_, fault, isDone := last.outcome()
		if !isDone || fault == nil || !last.isOutdated && time.Now().Before(last.retryAt()) {
			return last
		}
		if !last.isOutdated {
			next.failures, next.earlier = last.failures+1, fault
		}
	}
	if s.downloads == nil {
		s.downloads = map[string]*download{}
	}
	s.downloads[key] = next
	if next.packed, next.fault = stored(ctx, entry, store); next.packed.Archive != nil || next.fault != nil {
		close(next.done)
		return next
	}
	ctx, next.cancel = context.WithCancel(s.Process)
	go func() {
		defer s.Changed()
		defer close(next.done)
		defer next.cancel()
		next.packed, next.fault = s.download(ctx, entry, store)
	}()
	if s.IsPreview {
		<-next.done
	}
	return next
}

// stored is empty if the hub does not have the chart. To pin the digest that is in use takes no repository.
func stored(ctx context.Context, entry v1alpha1.Chart, store revision.Store) (charts.Packed, *model.Fault) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	for _, digest := range slices.Compact([]string{entry.Digest, ""}) {
		var packed charts.Packed
		content, err := store.Load(ctx, keyOf(entry, digest))
		if err == nil && json.Unmarshal(content, &packed) == nil && packed.Meets(entry.Digest) {
			return packed, nil
		}
		if err != nil && client.ReasonFor(err) == v1alpha1.ReasonUnreachable && !apierrors.IsNotFound(err) {
			return charts.Packed{}, model.Faultf(v1alpha1.ReasonUnreachable, "the hub's copy cannot be read: %v", err)
		}
	}
	return charts.Packed{}, nil
}

func (s *Shelf) download(ctx context.Context, entry v1alpha1.Chart, store revision.Store) (_ charts.Packed, _ *model.Fault) {
	var login charts.Login
	if entry.SecretRef != nil {
		var err error
		if login, err = store.Hub.Data(ctx, "Secret", v1alpha1.SystemNamespace, entry.SecretRef.Name); client.IsAbsent(err, entry.SecretRef.Name) {
			return charts.Packed{}, model.Faultf(v1alpha1.ReasonSourceMissing, "secretRef: there is no Secret %s in %s", entry.SecretRef.Name,
				v1alpha1.SystemNamespace)
		} else if err != nil {
			return charts.Packed{}, model.Faultf(client.ReasonFor(err), "secretRef cannot be read: %v", err)
		}
	}
	packed, fault := charts.Download(ctx, entry, login, store.Hub)
	if fault != nil {
		return charts.Packed{}, fault
	}
	if s.IsPreview {
		return packed, nil
	}
	content, err := json.Marshal(packed)
	if err == nil {
		err = store.Replace(ctx, keyOf(entry, entry.Digest), content)
	}
	if err != nil {
		return charts.Packed{}, model.Faultf(v1alpha1.ReasonUnreachable, "%v", err)
	}
	return packed, nil
}

func (s *Shelf) stopDownloads(except sets.Set[string]) {
	for key, running := range s.downloads {
		if except.Has(key) {
			continue
		}
		if delete(s.downloads, key); running.cancel != nil {
			running.cancel()
		}
	}
}
