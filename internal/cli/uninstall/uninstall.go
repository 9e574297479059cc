package uninstall

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/engine/search"
	"github.com/tenure/tenure/internal/model/marks"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Site is a cluster and what it holds of one hub.
type Site struct {
	Name       string
	Connection *client.Connection
	Holdings   []search.Holding
	// Skipped are the kinds that could not be searched.
	Skipped []string
	member  *v1alpha1.MemberCluster
}

// Fate deletes Tenure's own machinery: locks, which would stay in force, and the roles that are safe only
// under the tenancy policies. All else is released, the roles of tenants' owners in their namespaces too.
func Fate(h search.Holding) search.Fate {
	switch name := marks.ParseOwner(h.Owner); {
	case !h.IsOf(name):
		return search.Released
	case name.Kind == "FieldLock", name.Kind == "Tenant" && tenancy.NeedsPolicy(h.Key):
		return search.DeletedFirst
	case name.Kind == marks.TenancyKind:
		return search.DeletedLast
	}
	return search.Leaving(h)
}

// Members connects to all that are not skipped, or fails.
func Members(ctx context.Context, hub *client.Connection, skipped, allowedPlugins []string) ([]Site, error) {
	var members v1alpha1.MemberClusterList
	if err := hub.Read(ctx, v1alpha1.GroupVersion.WithResource("memberclusters"), "", "", &members); ctrlclient.IgnoreNotFound(err) != nil {
		return nil, err
	}
	// A member that never connected holds nothing, and its kubeconfig may be of no use.
	joined := slices.DeleteFunc(members.Items, func(member v1alpha1.MemberCluster) bool {
		return member.Status.ClusterID == "" || slices.Contains(skipped, member.Name)
	})
	sites := make([]Site, len(joined))
	var group errgroup.Group
	for i := range joined {
		group.Go(func() (err error) {
			sites[i] = Site{Name: joined[i].Name, member: &joined[i]}
			if sites[i].Connection, err = fleet.Connect(ctx, hub, &joined[i], allowedPlugins); err != nil {
				return fmt.Errorf("%w; nothing was changed. Bring it back, or give it up with --skip-member %s", err, joined[i].Name)
			}
			return nil
		})
	}
	return sites, group.Wait()
}

// Release carries out the fates on one site, and says what it did.
func (s Site) Release(ctx context.Context, hub ctrlclient.Client, hubID string) (string, error) {
	released, err := (&search.Search{Connection: s.Connection, Hub: hubID}).Abandon(ctx, Fate)
	if err == nil && s.member != nil {
		err = membership.Forget(ctx, hub, s.Connection, s.member)
	}
	if err != nil {
		return released, fmt.Errorf("on %s: %w; run this again to go on", s.Name, err)
	}
	return released, nil
}
