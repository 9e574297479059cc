package placement

import (
	"context"
	"errors"
	"slices"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/release"
	"github.com/tenure/tenure/internal/controller/shelf"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/source/live"
)

// Register adds the Placement kind to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	return staged.Register(ctx, host, directory, staged.Kind[*v1alpha1.Placement]{
		Name: "Placement", Resource: "placements", New: func() *v1alpha1.Placement { return &v1alpha1.Placement{} },
		NewList: func() ctrlclient.ObjectList { return &v1alpha1.PlacementList{} },
		NewFetcher: func(name marks.Owner, changed func()) staged.Fetcher[*v1alpha1.Placement] {
			return &fetcher{name: name, changed: changed, charts: shelf.Shelf{Process: ctx, IsPreview: host.Manager == nil, Owner: name, Changed: changed}}
		},
	})
}

type fetcher struct {
	name    marks.Owner
	changed func()
	sources live.Reader
	charts  shelf.Shelf
}

func (f *fetcher) Fetch(ctx context.Context, placement *v1alpha1.Placement, hub *engine.Engine, edited bool) staged.Fetched {
	found := staged.Fetched{Reading: f.sources.Current(ctx, hub.Cache, live.Access{Owner: f.name}, placement.Spec.Copy, f.changed)}
	stock := f.charts.Take(ctx, placement.Spec.Charts, hub, edited, len(placement.Status.Charts) > 0)
	found.Charts, found.InUse, found.WaitingFor, found.Unusable = stock.Charts, stock.InUse, stock.WaitingFor, stock.JustBegan
	found.Problems, found.IsNew = slices.Concat(found.Problems, stock.Problems), found.IsNew || stock.IsNew
	found.RetryAfter = staged.Sooner(found.RetryAfter, stock.RetryAfter)
	return found
}

// Discard removes the stored charts, and the records of releases on clusters that have left.
func (f *fetcher) Discard(ctx context.Context, placement *v1alpha1.Placement, hub *engine.Engine) error {
	if f.charts.Stop(); len(placement.Spec.Charts)+len(placement.Status.Charts) == 0 {
		return nil
	}
	return errors.Join(f.charts.Discard(ctx, hub), release.Discard(ctx, hub.Connection, f.name.ID(hub.Guard.Hub)))
}
