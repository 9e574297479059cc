// Package tenant plans Tenants, and keeps what they share on each cluster.
package tenant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/tenancy"
)

// Register adds the Tenant kind to a host.
func Register(host *owner.Host, directory *tenancy.Directory) error {
	if host.Manager != nil && host.Shard == "" {
		if err := host.Manager.Add(newSharer(host.Fleet, directory)); err != nil {
			return err
		}
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Tenant]{
		Name: "Tenant", Resource: "tenants", New: func() *v1alpha1.Tenant { return &v1alpha1.Tenant{} },
		NewPlanner: func(marks.Owner, func()) owner.Planner[*v1alpha1.Tenant] { return &planner{directory: directory} },
	}, func(*builder.Builder) {})
}

type planner struct {
	directory *tenancy.Directory
	yielded   map[tenancy.Place]string
	compiled  *tenancy.Tenant
	itself    *desired.Tenants
}

func (p *planner) Plan(ctx context.Context, tenant *v1alpha1.Tenant, clusters fleet.Clusters) (*owner.Plan, error) {
	all, _, err := p.directory.Read(ctx)
	if err != nil {
		return nil, err
	}
	if yielded := yieldedTo(all, tenant, clusters); p.compiled == nil || p.compiled.Generation != tenant.Generation || !maps.Equal(yielded, p.yielded) {
		p.yielded = yielded
		p.compiled = tenancy.Compile(tenant.DeepCopy(), clusters.Hub().Guard, yielded)
	}
	if target := tenancy.AsTarget(tenant); p.itself == nil || !target.Equal((*p.itself)[tenant.Name]) {
		p.itself = &desired.Tenants{tenant.Name: target}
	}
	compiled, revision := p.compiled, fmt.Sprint(tenant.Generation, p.yielded)
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Revision: revision, Policy: &tenant.Spec.Policy}
	plan.Intent = func(fleet.Cluster) engine.Intent {
		return engine.Intent{Revision: revision, Policy: compiled.Policy(), PolicyFor: compiled.PolicyFor, Tenants: p.itself}
	}
	if tenant.DeletionTimestamp != nil {
		return plan, nil
	}
	for name, cluster := range clusters {
		if compiled.Targets(cluster.Target) {
			plan.Wants[name] = owner.Want{Renderer: compiled, Writes: true}
		}
	}
	plan.NoteUnknown(clusters.Unknown(tenant.Spec.Clusters, "spec.clusters"))
	if len(p.yielded) > 0 {
		plan.RetryAfter = 5 * time.Second
	}
	plan.Describe = func(object owner.Object) { describeNamespaces(object.(*v1alpha1.Tenant), plan, clusters) }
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
			if other.Name != tenant.Name && slices.Contains(other.Spec.Namespaces, v1alpha1.DNSLabel(problem.Name)) && tenancy.IsOn(other, clusters[problem.Cluster].Target) {
				yielded[tenancy.Place{Cluster: problem.Cluster, Namespace: problem.Name}] = other.Name
			}
		}
	}
	return yielded
}

// describeNamespaces keeps what it last knew of a cluster that cannot say.
func describeNamespaces(tenant *v1alpha1.Tenant, plan *owner.Plan, clusters fleet.Clusters) {
	previous, total := tenant.Status.Namespaces, int32(0)
	tenant.Status.Namespaces = nil
	for _, name := range slices.Sorted(maps.Keys(plan.Wants)) {
		entry := v1alpha1.ClusterNamespaces{Cluster: name}
		if i := slices.IndexFunc(previous, func(known v1alpha1.ClusterNamespaces) bool { return known.Cluster == name }); i >= 0 {
			entry = previous[i]
		}
		if running := clusters[name].Engine; running != nil {
			if members, known := running.TenantNamespaces(tenant.Name); known {
				entry.Count, entry.Names = int32(len(members)), nil
				for _, member := range members {
					entry.Names = append(entry.Names, member.Name)
				}
				slices.Sort(entry.Names)
				entry.Names = entry.Names[:min(len(members), v1alpha1.MaxListedNamespaces)]
			}
		}
		tenant.Status.Namespaces, total = append(tenant.Status.Namespaces, entry), total+entry.Count
	}
	tenant.Status.NamespaceCount = &total
}
