// Package placement plans Placements.
package placement

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/sources"
	"github.com/tenure/tenure/internal/tenancy"
)

// Register adds the Placement kind to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenancy.Directory) error {
	return staged.Register(ctx, host, directory, staged.Kind[*v1alpha1.Placement]{
		Name: "Placement", Resource: "placements", New: func() *v1alpha1.Placement { return &v1alpha1.Placement{} },
		NewList: func() client.ObjectList { return &v1alpha1.PlacementList{} },
		NewFetcher: func(name marks.Owner, changed func()) staged.Fetcher[*v1alpha1.Placement] {
			return &fetcher{name: name, changed: changed}
		},
	})
}

type fetcher struct {
	name    marks.Owner
	changed func()
	sources sources.Reader
}

func (f *fetcher) Fetch(ctx context.Context, placement *v1alpha1.Placement, hub *engine.Cluster, _ bool) staged.Fetched {
	found := f.sources.Current(ctx, hub, sources.Access{Owner: f.name}, placement.Spec.Copy, f.changed)
	return staged.Fetched{Reading: found}
}
