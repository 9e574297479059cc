// Package tenantplacement plans TenantPlacements.
package tenantplacement

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/sources"
	"github.com/tenure/tenure/internal/tenancy"
)

// Register adds the TenantPlacement kind to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenancy.Directory) error {
	kind := owner.Kind[*v1alpha1.TenantPlacement]{
		Name: "TenantPlacement", Resource: "tenantplacements", New: func() *v1alpha1.TenantPlacement { return &v1alpha1.TenantPlacement{} },
		DependsOn: directory.OnChange,
	}
	others, err := peers.New(ctx, host, kind, func() client.ObjectList { return &v1alpha1.TenantPlacementList{} })
	if err != nil {
		return err
	}
	compiling := &sync.Map{}
	kind.NewPlanner = func(name marks.Owner, changed func()) owner.Planner[*v1alpha1.TenantPlacement] {
		return &planner{name: name, changed: changed, peers: others, compiling: compiling, directory: directory}
	}
	return owner.Register(host, kind, others.Watch)
}

type planner struct {
	name    marks.Owner
	changed func()
	peers   *peers.Peers[*v1alpha1.TenantPlacement]
	// compiling has the tenants that are using one of the few workers to compile.
	compiling *sync.Map
	directory *tenancy.Directory

	home      *corev1.Namespace
	homeStale atomic.Bool
	account   *clusters.Connection
	sources   sources.Reader

	compiledFor string
	compilings  int
	program     *render.Program
}

func (p *planner) Plan(ctx context.Context, placement *v1alpha1.TenantPlacement, all fleet.Clusters) (*owner.Plan, error) {
	hub, deleting := all.Hub(), placement.DeletionTimestamp != nil
	plan := &owner.Plan{Policy: &placement.Spec.Policy}
	intent, err := p.baseIntent(ctx, plan, placement, hub)
	if err != nil {
		return nil, err
	}
	tenant, err := p.tenant(ctx, hub)
	if err != nil {
		return nil, err
	}
	if tenant == "" && !deleting {
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {LeaveAlone: true}}
		plan.Problems = []v1alpha1.Problem{{Reason: v1alpha1.ReasonForbidden,
			Message: fmt.Sprintf("The namespace %s belongs to no Tenant on this cluster, so nothing is read or written.", placement.Namespace)}}
		return plan, nil
	}
	input := render.Input{
		Content: placement.Spec.Content, Targets: v1alpha1.Targets{Namespaces: placement.Spec.Targets.Namespaces},
		Confined: &render.Confinement{Tenant: tenant, Home: placement.Namespace},
	}
	var found sources.Reading
	if deleting {
		input.Content.Objects, input.Content.Copy = nil, nil
		// Nobody can edit it once its namespace is going, so nothing may keep it waiting.
		if p.home.DeletionTimestamp != nil {
			intent.Evicted, intent.Suspended, plan.Policy = true, false, &v1alpha1.Policy{}
		}
	} else {
		found = p.sources.Current(ctx, hub, sources.Access{Owner: p.name, As: intent.Actor, Tenant: tenant}, placement.Spec.Copy, p.changed)
		plan.Problems, plan.RetryAfter, input.Sources = append(plan.Problems, found.Problems...), found.RetryAfter, found.Sources
	}
	if stamp := fmt.Sprint(placement.Generation, " ", tenant); found.IsNew || stamp != p.compiledFor {
		if _, taken := p.compiling.LoadOrStore(tenant, true); taken {
			p.compiledFor = ""
			return nil, owner.ErrLater
		}
		defer p.compiling.Delete(tenant)
		p.program, p.compiledFor = render.Compile(input), stamp
		p.compilings++
	}
	if !deleting {
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {Renderer: p.program, Writes: p.program.Writes()}}
	}
	intent.Revision, intent.Policy, intent.PolicyFor = strconv.Itoa(p.compilings), p.program.Policy(), p.program.PolicyFor
	intent.Tenant, intent.Deleting = tenant, deleting
	plan.Intent = func(fleet.Cluster) engine.Intent { return intent }
	return plan, nil
}

func (p *planner) baseIntent(ctx context.Context, plan *owner.Plan, placement *v1alpha1.TenantPlacement, hub *engine.Cluster) (intent engine.Intent, err error) {
	chain, err := p.peers.Chain(ctx, placement)
	if err != nil {
		return intent, err
	}
	intent.Suspended, intent.CanReplace, intent.Replaces = placement.Spec.Suspend, true, chain.Replaces
	plan.Problems, plan.ReplacedBy = chain.Problems, chain.ReplacedBy
	for _, next := range chain.Successors {
		intent.Successors = append(intent.Successors, p.peers.Name(next.Namespace, next.Name))
	}
	// The guard accepts the extra for these owners' objects alone. An account cannot give it to itself.
	as := rest.ImpersonationConfig{UserName: serviceaccount.MakeUsername(placement.Namespace, placement.Spec.ServiceAccountName), Extra: map[string][]string{}}
	for _, name := range append([]marks.Owner{p.name}, intent.Replaces...) {
		as.Extra[marks.OwnerLabel] = append(as.Extra[marks.OwnerLabel], name.ID(hub.Guard.Hub))
	}
	if p.account == nil || !reflect.DeepEqual(p.account.Config.Impersonate, as) {
		p.account, err = hub.Connection.As(as)
	}
	// Someone who asks for a plan and may not act as the account is answered with their own rights.
	if intent.Actor = p.account; err == nil && hub.Preview != nil && (hub.Connection.Config.Impersonate.UserName != "" || !p.account.IsLetIn(ctx)) {
		intent.Actor = hub.Connection
	}
	return intent, err
}

// tenant returns the Tenant of the owner's namespace, or nothing.
func (p *planner) tenant(ctx context.Context, hub *engine.Cluster) (string, error) {
	if hub.Preview != nil {
		p.home = &corev1.Namespace{ObjectMeta: hub.Namespace(p.name.Namespace)}
	} else if p.home == nil {
		p.homeStale.Store(true)
		hub.Follow(p.name, "home", []engine.Interest{{Kind: builtin.Namespace.WithVersion("v1"), Name: p.name.Namespace}}, func() {
			p.homeStale.Store(true)
			p.changed()
		})
	}
	if p.homeStale.Swap(false) {
		home, err := hub.Connection.Typed.CoreV1().Namespaces().Get(ctx, p.name.Namespace, metav1.GetOptions{})
		if err != nil {
			p.homeStale.Store(true)
			return "", err
		}
		p.home = home
	}
	tenants, _, err := p.directory.Read(ctx)
	name := v1alpha1.TenantOf(p.home.Name, p.home.Labels)
	if !slices.ContainsFunc(tenants, func(t *v1alpha1.Tenant) bool {
		return t.Name == name && tenancy.IsOn(t, desired.Target{Name: v1alpha1.Hub})
	}) {
		return "", err
	}
	return name, err
}
