package tenantplacement

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/placement"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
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
		return &planner{host: host, name: name, changed: changed, peers: others, compiling: compiling, directory: directory}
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
	directory *tenants.Directory

	home      *metav1.ObjectMeta
	homeStale atomic.Bool
	account   *client.Connection
	accountOf model.Actor
	sources   live.Reader

	compiledFor string
	writes      bool
	program     *model.Program
}

func (p *planner) Plan(ctx context.Context, subject *v1alpha1.TenantPlacement, _ owner.Fleet) (*owner.Plan, error) {
	hub, deleting := p.host.Hub, subject.DeletionTimestamp != nil
	plan := &owner.Plan{Policy: &subject.Spec.Policy}
	assignment, err := p.baseAssignment(ctx, plan, subject)
	if err != nil {
		return nil, err
	}
	tenant, err := p.tenant(ctx)
	if err != nil {
		return nil, err
	}
	if tenant == "" && !deleting {
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {LeaveAlone: true}}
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
		if p.home.DeletionTimestamp != nil {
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
		compiled := placement.Compile(input)
		p.program = &model.Program{
			Revision: model.Digest(hub.HashKey, input, input.Confined), Renderer: compiled, Policy: compiled.Policy(), PolicyFor: compiled.PolicyFor,
		}
		p.writes, p.compiledFor = compiled.Writes(), stamp
	}
	if !deleting {
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {Writes: p.writes}}
	}
	assignment.Tenant, assignment.Actor.Deleting = tenant, deleting
	plan.Assign = owner.Everywhere(assignment, p.program)
	return plan, nil
}

func (p *planner) baseAssignment(ctx context.Context, plan *owner.Plan, subject *v1alpha1.TenantPlacement) (a model.Assignment, err error) {
	chain, err := p.peers.Chain(ctx, subject)
	if err != nil {
		return a, err
	}
	a.Suspended, a.Succession = subject.Spec.Suspend, model.Succession{Possible: true, Replaces: chain.Replaces}
	plan.Problems, plan.ReplacedBy = chain.Problems, chain.ReplacedBy
	for _, next := range chain.Successors {
		a.Succession.Successors = append(a.Succession.Successors, p.peers.Name(next.Namespace, next.Name))
	}
	a.Actor.User = serviceaccount.MakeUsername(subject.Namespace, subject.Spec.ServiceAccountName)
	for _, name := range append([]marks.Owner{p.name}, chain.Replaces...) {
		a.Actor.Owners = append(a.Actor.Owners, name.ID(p.host.Hub.Guard.Hub))
	}
	if p.account == nil || !reflect.DeepEqual(p.accountOf, a.Actor) {
		p.accountOf = a.Actor
		p.account, err = p.host.Hub.ActAs(ctx, a.Actor)
	}
	return a, err
}

// tenant returns the Tenant of the owner's namespace, or nothing.
func (p *planner) tenant(ctx context.Context) (string, error) {
	if p.home == nil {
		p.homeStale.Store(true)
		p.host.Hub.Cache.Follow(p.name, "home", []cache.Interest{{Kind: builtin.Namespace.WithVersion("v1"), Name: p.name.Namespace}}, func() {
			p.homeStale.Store(true)
			p.changed()
		})
	}
	if p.homeStale.Swap(false) {
		home, err := p.host.ReadNamespace(ctx, p.name.Namespace)
		if err != nil {
			p.homeStale.Store(true)
			return "", err
		}
		p.home = home
	}
	all, _, err := p.directory.Read(ctx)
	name := v1alpha1.TenantOf(p.home.Name, p.home.Labels)
	if !slices.ContainsFunc(all, func(t *v1alpha1.Tenant) bool {
		return t.Name == name && tenancy.IsOn(t, model.Target{Name: v1alpha1.Hub})
	}) {
		return "", err
	}
	return name, err
}
