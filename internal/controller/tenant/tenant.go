package tenant

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Register adds Tenant and TenantClass to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	if host.Manager != nil && host.Shard == "" {
		if err := host.Manager.Add(newSharer(host, directory)); err != nil {
			return err
		}
	}
	watchClasses, err := used.Register(ctx, host, used.Kind{
		Resource: "tenantclasses", UserResource: "tenants",
		New: func() ctrlclient.Object { return &v1alpha1.TenantClass{} }, NewUser: func() ctrlclient.Object { return &v1alpha1.Tenant{} },
		NewUsers: func() ctrlclient.ObjectList { return &v1alpha1.TenantList{} },
		NamedBy:  func(user ctrlclient.Object) []string { return []string{user.(*v1alpha1.Tenant).Spec.ClassName} },
		Describe: func(class ctrlclient.Object, users int32) {
			class.(*v1alpha1.TenantClass).Status = v1alpha1.TenantClassStatus{ObservedGeneration: class.GetGeneration(), Tenants: &users}
		},
	})
	if err != nil {
		return err
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Tenant]{
		Watch: func(b *builder.Builder) {
			watchClasses(b)
			watchOffers(b, host.Reader)
		},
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
	// stamp stands for all that they were made from.
	stamp string
}

func (p *planner) Plan(ctx context.Context, declared *v1alpha1.Tenant, clusters owner.Fleet) (*owner.Plan, error) {
	tenant, class, err := tenants.Resolve(ctx, p.host.Reader, declared)
	if err != nil {
		return nil, err
	}
	if class == nil && tenant.Spec.ClassName != "" && tenant.DeletionTimestamp == nil {
		return withoutClass(tenant, clusters), nil
	}
	offers, err := readOffers(ctx, p.host.Reader)
	if err != nil {
		return nil, err
	}
	all, _, err := p.directory.Read(ctx)
	if err != nil {
		return nil, err
	}
	yielded := yieldedTo(all, tenant, clusters.Clusters)
	inherited := ""
	if class != nil {
		inherited = model.Digest(p.host.Hub.HashKey, class.Spec)
	}
	if stamp := fmt.Sprint(tenant.Generation, yielded, inherited, model.Digest(nil, offers)); stamp != p.stamp {
		p.yielded, p.stamp = yielded, stamp
		sight := tenancy.Sight{SeesTenant: !tenancy.ShowsASecret(declared, tenant), Offers: offers}
		p.compiled, p.program = compile(sourceOf(tenant, yielded, sight), p.host.Hub.Guard, p.host.Hub.HashKey)
		p.compiled.SharesAssumed = p.host.Manager == nil
	}
	compiled, itself := p.compiled, model.NewTenants(map[string]model.Target{tenant.Name: tenants.AsTarget(tenant)})
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Revision: fmt.Sprint(tenant.Generation, p.yielded) + inherited, Policy: &tenant.Spec.Policy}
	plan.Overrides, plan.Inherited = len(declared.Spec.Overrides), len(tenant.Spec.Overrides)-len(declared.Spec.Overrides)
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
	// Only the controller with no shard keeps shares, so only its reports have findings.
	usage := heedQuota(plan, tenant, clusters, p.host.Shard == "" && p.host.Manager != nil)
	plan.Describe = func(object owner.Object, reports owner.Reports) {
		described := object.(*v1alpha1.Tenant)
		describeNamespaces(described, plan, reports)
		described.Status.Usage, described.Status.Violations = usage, violations(tenant, plan, clusters.Reports)
		described.Status.Effective = tenancy.Effective(tenant.Spec)
	}
	return plan, nil
}

func withoutClass(tenant *v1alpha1.Tenant, clusters owner.Fleet) *owner.Plan {
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Problems: []v1alpha1.Problem{{
		Kind: "TenantClass", Name: tenant.Spec.ClassName, Reason: v1alpha1.ReasonSourceMissing,
		Message: "It does not exist, or cannot be read. The Tenant stays as it is, and no change to its owners, namespaces or objects is made meanwhile.",
	}}}
	for name := range clusters.Clusters {
		plan.Wants[name] = owner.Want{LeaveAlone: true}
	}
	return plan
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
