package apply

import (
	"context"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

// Unlocks closes the unlocks that no job has, because their objects are unwanted or cannot be rendered.
type Unlocks struct {
	// open maps a key to the resourceVersion at which that object was last seen open.
	open sync.Map
}

// Note takes an object as the cache has it now.
func (u *Unlocks) Note(kind schema.GroupKind, entry *cache.Entry) {
	if entry != nil && entry.UnlockedUntil != "" {
		u.open.Store(model.Key{GroupKind: kind, Namespace: entry.Namespace, Name: entry.Name}, entry.ResourceVersion)
	}
}

// CloseOverdue leaves what fails for the next call.
func (u *Unlocks) CloseOverdue(ctx context.Context, site *Site) {
	for noted, version := range u.open.Range {
		key := noted.(model.Key)
		view := site.Cache.Peek(key.GroupKind)
		var entry *cache.Entry
		if view.Objects != nil {
			entry = view.Objects.Get(key.NamespacedName())
		}
		if entry == nil || entry.UnlockedUntil == "" || entry.Owner != marks.ParseOwner(entry.OwnerRef).ID(site.HubID) {
			u.open.CompareAndDelete(key, version)
		} else if until, _ := time.Parse(time.RFC3339, entry.UnlockedUntil); time.Since(until) > time.Second {
			closeUnlock(ctx, site, view.Kind, key, entry)
		}
	}
}

func closeUnlock(ctx context.Context, site *Site, kind *shape.Kind, key model.Key, entry *cache.Entry) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// Nothing else is known of it, and nothing else may be written.
	decision := decide.Decide(decide.Facts{
		Wanted: true, Policy: &model.Policy{}, ReadOnly: true, Object: decide.Object{Standing: decide.Ours, UnlockIsOver: true},
	})
	seen := &metav1.ObjectMeta{UID: entry.UID, ResourceVersion: entry.ResourceVersion}
	patch := metadataPatch(seen, map[string]any{"annotations": nulls([]string{marks.UnlockedUntil})})
	request := site.Cache.Connection.Objects(kind).Request(http.MethodPatch, key.Namespace, key.Name, &metav1.PatchOptions{FieldManager: marks.Manager})
	if _, err := client.Send(ctx, request.SetHeader("Content-Type", string(types.MergePatchType)), patch); err == nil {
		site.Wrote(marks.ParseOwner(entry.OwnerRef), key, decision)
	}
}
