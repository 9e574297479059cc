package topology

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/blueprints"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/release"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Register adds Topology, Blueprint and the Blueprints' own kinds to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	library := blueprints.NewLibrary(host)
	kindOf := func(name, resource, blueprint string) owner.Kind[*v1alpha1.Topology] {
		return owner.Kind[*v1alpha1.Topology]{
			Name: name, Resource: resource, New: func() *v1alpha1.Topology { return &v1alpha1.Topology{} }, DependsOn: directory.OnChange,
			NewPlanner: func(name marks.Owner, changed func()) owner.Planner[*v1alpha1.Topology] {
				home := &tenants.Home{Host: host, Directory: directory, Owner: name, Changed: changed}
				return &planner{host: host, library: library, name: name, kindsBlueprint: blueprint, home: home}
			},
		}
	}
	topologies := kindOf("Topology", "topologies", "")
	topologies.Watch = func(b *builder.Builder) { b.Watches(&v1alpha1.Blueprint{}, library.Changes(nil)) }
	if err := library.Register(ctx, func(own *blueprints.OwnKind) {
		kind := kindOf(own.Name, stored.NameOf(own.Resource), own.Blueprint)
		kind.Informer = own.Informer
		changes := ctrlsource.Kind[ctrlclient.Object](host.Manager.GetCache(), &v1alpha1.Blueprint{}, library.Changes(own))
		if err := owner.Serve(ctx, own.Withdrawn, host, kind, changes); err != nil && ctx.Err() == nil {
			host.Hub.Log.Error(err, "Cannot serve a Blueprint's kind", "kind", own.Name)
		}
	}); err != nil {
		return err
	}
	return owner.Register(host, topologies)
}

type planner struct {
	host    *owner.Host
	library *blueprints.Library
	name    marks.Owner
	// kindsBlueprint is set for an object of a Blueprint's own kind.
	kindsBlueprint string
	home           *tenants.Home
	choice
}

func (p *planner) Plan(ctx context.Context, topology *v1alpha1.Topology, clusters owner.Fleet) (*owner.Plan, error) {
	name, isDeleted := cmp.Or(p.kindsBlueprint, topology.Spec.Blueprint), topology.DeletionTimestamp != nil
	offer, err := p.library.Offer(ctx, name)
	if err != nil {
		return nil, err
	}
	reach := tenants.Reach{Asked: topology.Spec.Clusters, Field: "spec.clusters", Holders: owner.Holders(&topology.Status)}
	if reach.Asked != nil || reach.Holders.Clone().Delete(v1alpha1.Hub).Len() > 0 {
		if reach.Tenant, err = p.home.Tenant(ctx); err != nil {
			return nil, err
		}
	}
	onMembers := cmp.Or(reach.Tenant, &v1alpha1.Tenant{}).Name
	if isDeleted {
		p.choice = choice{}
	} else if err := p.choose(ctx, name, offer, topology, onMembers); err != nil {
		return nil, err
	}

	plan := &owner.Plan{
		Assign:   owner.Everywhere(p.assignment(topology), p.program(offer, topology.Namespace, onMembers)),
		NoPolicy: "It is in the Blueprint " + name + ", which is missing or unreadable.",
	}
	if offer != nil && offer.Removal != nil {
		plan.Policy = &offer.Spec.Policy
	}
	if !isDeleted {
		p.place(plan, offer, reach, clusters)
	} else if offer == nil || len(offer.Spec.Charts) > 0 {
		// A member that has left keeps no release, but the hub has its record.
		plan.CleanUp = func(ctx context.Context) error {
			return release.Discard(ctx, p.host.Hub.Connection, p.name.ID(p.host.Hub.Guard.Hub))
		}
	}
	return plan, nil
}

func (p *planner) assignment(topology *v1alpha1.Topology) model.Assignment {
	tenant := v1alpha1.TenantOf(topology.Namespace, p.host.Hub.Namespace(topology.Namespace).Labels)
	return model.Assignment{
		WatchesHealth: true, Suspended: topology.Spec.Suspend, Removal: model.Removal{Last: true}, Tenant: cmp.Or(tenant, "namespace "+topology.Namespace),
	}
}

func (p *planner) program(offer *blueprints.Offer, namespace, tenant string) *model.Program {
	from, terms, good := source{Namespace: namespace, Tenant: tenant}, &blueprints.Terms{}, cmp.Or(p.good, &use{})
	if offer != nil && offer.Removal != nil {
		from.Current, terms = &offer.Spec, offer.Terms
	}
	if p.good != nil {
		from.Good, from.Use = &good.version.Content, good.topology
	}
	program := from.program(terms.Removal, good.filled)
	program.Revision = model.Digest(p.host.Hub.HashKey, terms.Digest, good.digest, tenant)
	return program
}

// place says where the Topology goes.
func (p *planner) place(plan *owner.Plan, offer *blueprints.Offer, reach tenants.Reach, clusters owner.Fleet) {
	want, good := owner.Want{LeaveAlone: true}, p.good
	if good != nil {
		want, reach.Forbids = owner.Want{Writes: good.filled.Writes()}, good.filled.Forbids
		if plan.Course = new(v1alpha1.Course); offer != nil && offer.Status.Rollout != nil {
			plan.Course.BlueprintRevision = new(good.record)
		}
	}
	if plan.WaitingFor = p.waitingFor; p.problem != nil {
		plan.Problems = []v1alpha1.Problem{*p.problem}
	}
	// An edit that is refused moves nothing either.
	if good != nil {
		reach.Asked = good.topology.Spec.Clusters
	}
	if reach.Plan(plan, clusters.Clusters, want); good == nil {
		for name := range reach.Holders {
			plan.Wants[name] = want
		}
	}
	plan.DescribesHealth, plan.Describe = true, func(object owner.Object, reports owner.Reports) {
		if describeHealth(object, reports); good != nil && len(plan.Wants) > 0 {
			describeOutputs(object.OwnerStatus(), reach.Holders.Has(v1alpha1.Hub), good.filled.Blueprint, plan.Wants, reports)
		}
	}
}
