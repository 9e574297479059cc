package tenantplacement

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/live"
)

// Register adds the TenantPlacement kind to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	kind := owner.Kind[*v1alpha1.TenantPlacement]{
		Name: "TenantPlacement", Resource: "tenantplacements", New: func() *v1alpha1.TenantPlacement { return &v1alpha1.TenantPlacement{} },
		DependsOn: directory.OnChange,
	}
	others, err := peers.New(ctx, host, kind, func() ctrlclient.ObjectList { return &v1alpha1.TenantPlacementList{} })
	if err != nil {
		return err
	}
	compiling := &sync.Map{}
	kind.NewPlanner = func(name marks.Owner, changed func()) owner.Planner[*v1alpha1.TenantPlacement] {
		return &planner{
			host: host, name: name, changed: changed, peers: others, compiling: compiling,
			home: &tenants.Home{Host: host, Directory: directory, Owner: name, Changed: changed},
		}
	}
	kind.Watch = others.Watch
	return owner.Register(host, kind)
}

type planner struct {
	host    *owner.Host
	name    marks.Owner
	changed func()
	peers   *peers.Peers[*v1alpha1.TenantPlacement]
	// compiling has the tenants that are using one of the few workers to compile.
	compiling *sync.Map

	home      *tenants.Home
	account   *client.Connection
	accountOf model.Actor
	sources   live.Reader

	compiledFor string
	writes      bool
	program     *model.Program
}

func (p *planner) Plan(ctx context.Context, subject *v1alpha1.TenantPlacement, clusters owner.Fleet) (*owner.Plan, error) {
	hub, deleting := p.host.Hub, subject.DeletionTimestamp != nil
	plan := &owner.Plan{Policy: &subject.Spec.Policy, Overrides: len(subject.Spec.Overrides)}
	assignment, successors, err := p.baseAssignment(ctx, plan, subject)
	if err != nil {
		return nil, err
	}
	belongsTo, err := p.home.Tenant(ctx)
	if err != nil {
		return nil, err
	}
	tenant, holders := cmp.Or(belongsTo, &v1alpha1.Tenant{}).Name, owner.Holders(&subject.Status)
	if tenant == "" && !deleting {
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {LeaveAlone: true}}
		for name := range holders {
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		}
		plan.Problems = []v1alpha1.Problem{{Reason: v1alpha1.ReasonForbidden,
			Message: fmt.Sprintf("The namespace %s belongs to no Tenant on this cluster, so nothing is read or written.", subject.Namespace)}}
		return plan, nil
	}
	input := placement.Input{
		Content: subject.Spec.Content, Targets: v1alpha1.Targets{Namespaces: subject.Spec.Targets.Namespaces},
		Confined: &placement.Confinement{Tenant: tenant, Home: subject.Namespace},
	}
	var found live.Reading
	if deleting {
		input.Content.Objects, input.Content.Copy = nil, nil
		// Nobody can edit it once its namespace is going, so nothing may keep it waiting.
		if p.home.Namespace.DeletionTimestamp != nil {
			assignment.Actor.Evicted, assignment.Suspended, plan.Policy = true, false, &v1alpha1.Policy{}
		}
	} else {
		found = p.sources.Current(ctx, hub.Cache, live.Access{Owner: p.name, As: p.account, Tenant: tenant}, subject.Spec.Copy, p.changed)
		plan.Problems, plan.RetryAfter, input.Sources = append(plan.Problems, found.Problems...), found.RetryAfter, found.Sources
	}
	if stamp := fmt.Sprint(subject.Generation, " ", tenant); found.IsNew || stamp != p.compiledFor {
		if _, taken := p.compiling.LoadOrStore(tenant, true); taken {
			p.compiledFor = ""
			return nil, owner.ErrLater
		}
		defer p.compiling.Delete(tenant)
		p.program, p.writes = source{input, input.Confined}.compile()
		p.program.Revision, p.compiledFor = model.Digest(hub.HashKey, input, input.Confined), stamp
	}
	if !deleting {
		reach := tenants.Reach{Asked: subject.Spec.Targets.Clusters, Field: "targets.clusters", Tenant: belongsTo, Holders: holders}
		reach.Plan(plan, clusters.Clusters, owner.Want{Writes: p.writes})
	}
	assignment.Tenant, assignment.Actor.Deleting = tenant, deleting
	plan.Assign = func(cluster model.Target) (model.Assignment, *model.Program) {
		here := assignment
		for _, next := range successors {
			if selection, err := render.ClusterTargets(next.Spec.Targets.Clusters); err != nil || selection.MatchesCluster(cluster) {
				here.Succession.Successors = append(here.Succession.Successors, p.peers.Name(next.Namespace, next.Name))
			}
		}
		return here, p.program
	}
	return plan, nil
}

func (p *planner) baseAssignment(
	ctx context.Context, plan *owner.Plan, subject *v1alpha1.TenantPlacement,
) (a model.Assignment, successors []*v1alpha1.TenantPlacement, err error) {
	chain, err := p.peers.Chain(ctx, subject)
	if err != nil {
		return a, nil, err
	}
	a.Suspended, a.Succession = subject.Spec.Suspend, model.Succession{Possible: true, Replaces: chain.Replaces}
	plan.Problems, plan.ReplacedBy = chain.Problems, chain.ReplacedBy
	a.Actor.User = serviceaccount.MakeUsername(subject.Namespace, subject.Spec.ServiceAccountName)
	for _, name := range append([]marks.Owner{p.name}, chain.Replaces...) {
		a.Actor.Owners = append(a.Actor.Owners, name.ID(p.host.Hub.Guard.Hub))
	}
	if p.account == nil || !reflect.DeepEqual(p.accountOf, a.Actor) {
		p.accountOf = a.Actor
		p.account, err = p.host.Hub.ActAs(ctx, a.Actor)
	}
	return a, chain.Successors, err
}
