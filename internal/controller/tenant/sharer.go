package tenant

import (
	"context"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
)

// pace keeps a burst of new tenants from rewriting the shared policies once each.
const pace = 300 * time.Millisecond

var sharedOwner = marks.Owner{Kind: marks.TenancyKind, Name: "tenure"}

// sharer is an owner with no resource: it hands each engine what that cluster's tenants have in common.
type sharer struct {
	host      *owner.Host
	directory *tenants.Directory
	changed   chan struct{}
	// served are the clusters that have had tenants.
	served sets.Set[string]
	// logged maps a cluster to its last problem.
	logged sync.Map
}

func newSharer(host *owner.Host, directory *tenants.Directory) *sharer {
	s := &sharer{host: host, directory: directory, changed: make(chan struct{}, 1), served: sets.New(v1alpha1.Hub)}
	host.Fleet.OnChange(func(_, _ fleet.Cluster) { s.wake() })
	host.Receive(sharedOwner.Kind, s.receive)
	directory.OnChange(s.wake)
	return s
}

// receive logs problems, as there is no status to put them in.
func (s *sharer) receive(report *model.Report) {
	if !report.Counted {
		s.wake()
	} else if len(report.Listed) == 0 {
		s.logged.Delete(report.Cluster)
	} else if problem := report.Listed[0]; s.isNews(report.Cluster, problem.Message) {
		s.host.Hub.Log.Error(nil, "What tenants share is not in place",
			"cluster", report.Cluster, "kind", problem.Kind, "name", problem.Name, "problem", problem.Message)
	}
}

func (s *sharer) isNews(cluster, message string) bool {
	last, _ := s.logged.Swap(cluster, message)
	return last != message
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
	clusters, err := s.host.Fleet.Clusters(ctx)
	if err != nil {
		return err
	}
	all, _, err := s.directory.Read(ctx)
	if err != nil {
		return err
	}
	// Clusters that have the same tenants have one program.
	programs := map[string]*model.Program{}
	for name, present := range tenantsOf(all, clusters) {
		if clusters[name].Engine == nil || len(present) == 0 && !s.served.Has(name) {
			continue
		}
		var names strings.Builder
		for _, tenant := range present {
			names.WriteString(tenant.Name + " ")
		}
		if s.served.Insert(name); programs[names.String()] == nil {
			programs[names.String()] = sharedProgram(present, s.host.Hub.Guard)
		}
		program := programs[names.String()]
		clusters[name].Engine.Assign(model.Assignment{Owner: sharedOwner, Revision: program.Revision, Places: true, Cluster: model.Target{Name: name}}, program)
	}
	return nil
}

// tenantsOf has an entry for every cluster. The rules stay for as long as a tenant that is going may have owners there.
func tenantsOf(all []*v1alpha1.Tenant, clusters fleet.Clusters) map[string][]*v1alpha1.Tenant {
	present := make(map[string][]*v1alpha1.Tenant, len(clusters))
	for name := range clusters {
		present[name] = nil
	}
	for _, tenant := range all {
		selection, err := render.ClusterTargets(tenant.Spec.Clusters)
		inventoried := sets.New[string]()
		for _, entry := range tenant.Status.Inventory {
			inventoried.Insert(entry.Cluster)
		}
		for name, cluster := range clusters {
			if inventoried.Has(name) || err == nil && selection.MatchesCluster(cluster.Target) {
				present[name] = append(present[name], tenant)
			}
		}
	}
	return present
}
