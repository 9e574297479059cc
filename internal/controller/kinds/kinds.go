package kinds

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenure/tenure/internal/controller/bundles"
	"github.com/tenure/tenure/internal/controller/fieldlock"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/placement"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/controller/tenant"
	"github.com/tenure/tenure/internal/controller/tenantplacement"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/controller/topology"
	"github.com/tenure/tenure/internal/controller/virtualcluster"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Register adds them all to a host.
func Register(ctx context.Context, host *owner.Host) error {
	directory := tenants.NewDirectory(host.Reader)
	if host.Manager != nil {
		if err := directory.Follow(ctx, host.Manager.GetCache()); err != nil {
			return err
		}
	}
	return errors.Join(
		fieldlock.Register(host),
		topology.Register(ctx, host, directory),
		placement.Register(ctx, host, directory),
		bundles.Register(ctx, host, directory),
		tenant.Register(ctx, host, directory),
		tenantplacement.Register(ctx, host, directory),
		virtualcluster.Register(ctx, host))
}

// Load compiles a program from its Content, for the kinds that go to members.
func Load(kind string, content []byte, settings guard.Settings, hashKey []byte) (*model.Program, error) {
	if (marks.Owner{Kind: kind}).IsInstance() {
		kind = "Topology"
	}
	switch kind {
	case "Placement", "Bundle":
		return staged.Load(content)
	case "TenantPlacement":
		return tenantplacement.Load(content)
	case "Topology":
		return topology.Load(content, hashKey)
	case "FieldLock":
		return fieldlock.Load(content, settings)
	case "Tenant":
		return tenant.Load(content, settings)
	case marks.TenancyKind:
		return tenant.LoadShared(content, settings)
	}
	return nil, fmt.Errorf("a %s does not go to members", kind)
}
