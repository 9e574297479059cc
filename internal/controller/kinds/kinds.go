// Package kinds registers every kind of owner, for the controller and for tenure plan alike.
package kinds

import (
	"context"
	"errors"

	"github.com/tenure/tenure/internal/controller/bundles"
	"github.com/tenure/tenure/internal/controller/fieldlock"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/placement"
	"github.com/tenure/tenure/internal/controller/tenant"
	"github.com/tenure/tenure/internal/controller/tenantplacement"
	"github.com/tenure/tenure/internal/controller/topology"
	"github.com/tenure/tenure/internal/controller/virtualcluster"
	"github.com/tenure/tenure/internal/tenancy"
)

// Register adds them all to a host.
func Register(ctx context.Context, host *owner.Host) error {
	directory := tenancy.NewDirectory(host.Reader)
	if host.Manager != nil {
		if err := directory.Follow(ctx, host.Manager.GetCache()); err != nil {
			return err
		}
	}
	copiers, err := peers.NewSources(ctx, host)
	if err != nil {
		return err
	}
	host.SourcesFor = copiers.For
	return errors.Join(
		fieldlock.Register(host),
		topology.Register(ctx, host),
		placement.Register(ctx, host, directory),
		bundles.Register(ctx, host, directory),
		tenant.Register(host, directory),
		tenantplacement.Register(ctx, host, directory),
		virtualcluster.Register(ctx, host))
}
