package tenant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Register adds the Tenant kind to a host.
func Register(host *owner.Host, directory *tenants.Directory) error {
	if host.Manager != nil && host.Shard == "" {
		if err := host.Manager.Add(newSharer(host, directory)); err != nil {
			return err
		}
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Tenant]{
		Name: "Tenant", Resource: "tenants", New: func() *v1alpha1.Tenant { return &v1alpha1.Tenant{} },
		NewPlanner: func(marks.Owner, func()) owner.Planner[*v1alpha1.Tenant] {
			return &planner{host: host, directory: directory}
		},
	})
}

type planner struct {
	host      *owner.Host
	directory *tenants.Directory
	yielded   map[tenancy.Place]string
	compiled  *tenancy.Tenant
	program   *model.Program
}

func (p *planner) Plan(ctx context.Context, tenant *v1alpha1.Tenant, clusters owner.Fleet) (*owner.Plan, error) {
	all, _, err := p.directory.Read(ctx)
	if err != nil {
		return nil, err
	}
	yielded := yieldedTo(all, tenant, clusters.Clusters)
	if p.compiled == nil || p.compiled.Generation != tenant.Generation || !maps.Equal(yielded, p.yielded) {
		p.yielded = yielded
		p.compiled, p.program = compile(sourceOf(tenant, yielded), p.host.Hub.Guard, p.host.Hub.HashKey)
	}
	compiled, itself := p.compiled, model.NewTenants(map[string]model.Target{tenant.Name: tenants.AsTarget(tenant)})
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Revision: fmt.Sprint(tenant.Generation, p.yielded), Policy: &tenant.Spec.Policy}
	plan.Assign = owner.Everywhere(model.Assignment{Tenants: itself}, p.program)
	if tenant.DeletionTimestamp != nil {
		return plan, nil
	}
	plan.Sees = func(cluster model.Target) owner.Sight {
		return owner.SightOf(compiled.Targets(cluster), compiled.ReadsClusterLabels())
	}
	for name, cluster := range clusters.Clusters {
		if compiled.Targets(cluster.Target) {
			plan.Wants[name] = owner.Want{Writes: true}
		}
	}
	plan.NoteUnknown(clusters.Unknown(tenant.Spec.Clusters, "spec.clusters"))
	if len(p.yielded) > 0 {
		plan.RetryAfter = 5 * time.Second
	}
	plan.Describe = func(object owner.Object, reports owner.Reports) {
		describeNamespaces(object.(*v1alpha1.Tenant), plan, reports)
	}
	return plan, nil
}

// yieldedTo keeps a tenant out of a namespace that it once lost, for as long as another declares it.
// Otherwise the two would race for it whenever it is deleted.
func yieldedTo(all []*v1alpha1.Tenant, tenant *v1alpha1.Tenant, clusters fleet.Clusters) map[tenancy.Place]string {
	yielded := map[tenancy.Place]string{}
	for _, problem := range tenant.Status.Problems {
		if problem.Kind != "Namespace" || problem.Reason != v1alpha1.ReasonOwnedByAnother {
			continue
		}
		for _, other := range all {
			if other.Name != tenant.Name && slices.Contains(other.Spec.Namespaces, v1alpha1.DNSLabel(problem.Name)) &&
				tenancy.IsOn(other, clusters[problem.Cluster].Target) {
				yielded[tenancy.Place{Cluster: problem.Cluster, Namespace: problem.Name}] = other.Name
			}
		}
	}
	return yielded
}

// describeNamespaces keeps what it last knew of a cluster that cannot say.
func describeNamespaces(tenant *v1alpha1.Tenant, plan *owner.Plan, reports owner.Reports) {
	previous, total := tenant.Status.Namespaces, int32(0)
	tenant.Status.Namespaces = nil
	for _, name := range slices.Sorted(maps.Keys(plan.Wants)) {
		entry := v1alpha1.ClusterNamespaces{Cluster: name}
		if i := slices.IndexFunc(previous, func(known v1alpha1.ClusterNamespaces) bool { return known.Cluster == name }); i >= 0 {
			entry = previous[i]
		}
		if report := reports[name]; report != nil && report.Namespaces != nil {
			entry = *report.Namespaces
		}
		tenant.Status.Namespaces, total = append(tenant.Status.Namespaces, entry), total+entry.Count
	}
	tenant.Status.NamespaceCount = &total
}
