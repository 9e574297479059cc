package tenant

import (
	"context"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/tenancy"
)

// pace keeps a burst of new tenants from rewriting the shared policies once each.
const pace = 300 * time.Millisecond

var sharedOwner = marks.Owner{Kind: marks.TenancyKind, Name: "tenure"}

// sharer is an owner with no resource: it hands each engine what that cluster's tenants have in common.
type sharer struct {
	fleet     *fleet.Fleet
	directory *tenancy.Directory
	changed   chan struct{}
	// logged has, for each cluster that has had tenants, its last problem.
	logged map[string]string
}

func newSharer(clusters *fleet.Fleet, directory *tenancy.Directory) *sharer {
	s := &sharer{fleet: clusters, directory: directory, changed: make(chan struct{}, 1), logged: map[string]string{}}
	clusters.OnChange(s.wake)
	directory.OnChange(s.wake)
	return s
}

func (s *sharer) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Start runs until ctx ends.
func (s *sharer) Start(ctx context.Context) error {
	for {
		if err := s.share(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pace):
		}
		select {
		case <-ctx.Done():
		case <-s.changed:
		}
	}
}

func (s *sharer) share(ctx context.Context) error {
	clusters, err := s.fleet.Clusters(ctx)
	if err != nil {
		return err
	}
	all, _, err := s.directory.Read(ctx)
	if err != nil {
		return err
	}
	for name, cluster := range clusters {
		// The rules stay for as long as a tenant that is going may have owners here.
		tenants := slices.DeleteFunc(slices.Clone(all), func(tenant *v1alpha1.Tenant) bool {
			return !tenancy.IsOn(tenant, cluster.Target) &&
				!slices.ContainsFunc(tenant.Status.Inventory, func(entry v1alpha1.ClusterInventory) bool { return entry.Cluster == name })
		})
		last, hadTenants := s.logged[name]
		if cluster.Engine == nil || len(tenants) == 0 && !hadTenants && name != v1alpha1.Hub {
			continue
		}
		var revision []byte
		for _, tenant := range tenants {
			revision = fmt.Append(revision, tenant.UID, tenant.ResourceVersion)
		}
		shared := tenancy.Shared{Guard: cluster.Engine.Guard, Tenants: tenants}
		cluster.Engine.Set(engine.Intent{
			Owner: sharedOwner, Renderer: shared, Revision: marks.Hash(revision), Cluster: cluster.Target, Policy: shared.Policy(),
			Notify: func(bool) { s.wake() },
		})
		s.logged[name] = ""
		if problems := cluster.Engine.Report(sharedOwner).Listed; len(problems) > 0 {
			if s.logged[name] = problems[0].Message; last != problems[0].Message {
				log.FromContext(ctx).Error(nil, "What tenants share is not in place", "cluster", name, "kind", problems[0].Kind, "name", problems[0].Name, "problem", problems[0].Message)
			}
		}
	}
	return nil
}
