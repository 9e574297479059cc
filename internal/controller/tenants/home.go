package tenants

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Home follows the namespace that one owner is in.
type Home struct {
	Host      *owner.Host
	Directory *Directory
	Owner     marks.Owner
	Changed   func()
	// Namespace is as Tenant last read it.
	Namespace *metav1.ObjectMeta
	stale     atomic.Bool
}

// Tenant returns the one that the namespace belongs to on the hub, or nil.
func (h *Home) Tenant(ctx context.Context) (*v1alpha1.Tenant, error) {
	if h.Namespace == nil {
		h.stale.Store(true)
		h.Host.Hub.Cache.Follow(h.Owner, "home", []cache.Interest{{Kind: builtin.Namespace.WithVersion("v1"), Name: h.Owner.Namespace}}, func() {
			h.stale.Store(true)
			h.Changed()
		})
	}
	if h.stale.Swap(false) {
		home, err := h.Host.ReadNamespace(ctx, h.Owner.Namespace)
		if err != nil {
			h.stale.Store(true)
			return nil, err
		}
		h.Namespace = home
	}
	all, _, err := h.Directory.Read(ctx)
	for _, tenant := range all {
		if tenant.Name == v1alpha1.TenantOf(h.Namespace.Name, h.Namespace.Labels) && tenancy.IsOn(tenant, model.Target{Name: v1alpha1.Hub}) {
			return tenant, nil
		}
	}
	return nil, err
}
