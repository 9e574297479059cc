// Package staged plans the owners whose changes go to clusters in stages: Placements and Bundles.
package staged

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/rollout"
	"github.com/tenure/tenure/internal/sources"
	"github.com/tenure/tenure/internal/tenancy"
)

// Owner has targets and a rollout.
type Owner interface {
	peers.Peer
	Staging() (v1alpha1.Targets, v1alpha1.Rollout)
}

// Kind is what sets one such owner apart.
type Kind[T Owner] struct {
	Name, Resource string
	New            func() T
	NewList        func() client.ObjectList
	IsBundle       bool
	// NewFetcher is called once for each owner. Calling changed has that owner planned again.
	NewFetcher func(name marks.Owner, changed func()) Fetcher[T]
}

// Fetcher reads the content that is not in an owner's spec.
type Fetcher[T Owner] interface {
	// Fetch may leave out Bundled if the spec was not edited since the last call and nothing is new.
	Fetch(ctx context.Context, owner T, hub *engine.Cluster, edited bool) Fetched
}

// Fetched is a Fetcher's answer.
type Fetched struct {
	sources.Reading
	Bundled []map[string]any
	// Unusable means that no revision can be made from the spec, so the last one stays.
	Unusable bool
}

// Register adds a kind to a host.
func Register[T Owner](ctx context.Context, host *owner.Host, directory *tenancy.Directory, kind Kind[T]) error {
	generic := owner.Kind[T]{Name: kind.Name, Resource: kind.Resource, New: kind.New, DependsOn: directory.OnChange}
	others, err := peers.New(ctx, host, generic, kind.NewList)
	if err != nil {
		return err
	}
	generic.NewPlanner = func(name marks.Owner, changed func()) owner.Planner[T] {
		return &planner[T]{
			name: name, isBundle: kind.IsBundle, fetcher: kind.NewFetcher(name, changed), peers: others, directory: directory,
			stager: rollout.Stager{Owner: name, Compile: compile},
		}
	}
	return owner.Register(host, generic, others.Watch)
}

func compile(encoded []byte) (rollout.Program, error) {
	var input render.Input
	if json.Unmarshal(encoded, &input) != nil || len(input.Sources) != len(input.Content.Copy) {
		return nil, errors.New("it is damaged")
	}
	return render.Compile(input), nil
}

type planner[T Owner] struct {
	name      marks.Owner
	isBundle  bool
	fetcher   Fetcher[T]
	peers     *peers.Peers[T]
	directory *tenancy.Directory
	stager    rollout.Stager

	generation int64
	newest     *rollout.Revision
}

func (p *planner[T]) Plan(ctx context.Context, subject T, clusters fleet.Clusters) (*owner.Plan, error) {
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Policy: &subject.Placed().Policy}
	_, staging := subject.Staging()
	request := rollout.Request{
		Stages: staging.Stages, Status: subject.OwnerStatus(), Clusters: clusters, Approved: subject.GetAnnotations()[v1alpha1.ApprovedAnnotation],
		Store: rollout.Store{Hub: clusters.Hub().Connection, Owner: metav1.OwnerReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: p.name.Kind, Name: subject.GetName(), UID: subject.GetUID(),
		}},
	}
	if subject.GetDeletionTimestamp() != nil {
		return plan, p.planIntents(ctx, plan, subject, p.planDeletion(ctx, plan, subject, request))
	}
	revisions, err := p.planContent(ctx, plan, subject, request)
	if err != nil {
		return nil, err
	}
	return plan, p.planIntents(ctx, plan, subject, revisions)
}

func (p *planner[T]) bundled(objects []map[string]any) *render.Bundled {
	if !p.isBundle {
		return nil
	}
	return &render.Bundled{Objects: objects}
}

// refresh makes a new revision if the spec or what it names has changed.
func (p *planner[T]) refresh(ctx context.Context, subject T, hub *engine.Cluster) (Fetched, error) {
	edited := p.generation != subject.GetGeneration()
	found := p.fetcher.Fetch(ctx, subject, hub, edited)
	if (edited || found.IsNew) && !found.Unusable {
		p.generation = 0
		content := *subject.Placed()
		// These say how to treat any revision, and take effect everywhere at once.
		content.Suspend, content.Replaces, content.Policy.MaxRemovals = false, nil, nil
		targets, _ := subject.Staging()
		encoded, err := json.Marshal(render.Input{Content: content, Targets: targets, Sources: found.Sources, Bundled: p.bundled(found.Bundled)})
		if err != nil {
			return found, err
		}
		if p.newest, err = p.stager.NewRevision(hub.HashKey, encoded); err != nil {
			return found, err
		}
	}
	p.generation = subject.GetGeneration()
	return found, nil
}

// planContent says which revision each cluster gets.
func (p *planner[T]) planContent(ctx context.Context, plan *owner.Plan, subject T, request rollout.Request) (map[string]*rollout.Revision, error) {
	clusters := request.Clusters
	targets, _ := subject.Staging()
	found, err := p.refresh(ctx, subject, clusters.Hub())
	if err != nil {
		return nil, err
	}
	// The last revision may write, and the spec may since have said not to.
	if p.newest == nil || found.Unusable && subject.Placed().Policy.Mode == v1alpha1.ModeReport {
		for name := range clusters {
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		}
		plan.Rollout, plan.Problems, plan.RetryAfter = request.Status.Rollout, found.Problems, found.RetryAfter
		return nil, nil
	}
	switch request.Newest = p.newest; {
	case subject.Placed().Suspend:
		request.Paused = "spec.suspend is true"
	case len(found.Problems) > 0:
		request.Paused = "a source cannot be read"
	}
	assigned := p.stager.Assign(ctx, request)
	plan.Revision, plan.Rollout, plan.Approval, plan.RetryAfter = p.newest.ID, assigned.Status, assigned.Approval, assigned.RetryAfter
	plan.Problems = slices.Concat(found.Problems, assigned.Problems)
	plan.NoteUnknown(clusters.Unknown(targets.Clusters, "targets.clusters"))
	plan.RetryAfter = cmp.Or(found.RetryAfter, plan.RetryAfter)
	for name, revision := range assigned.Revisions {
		switch {
		case revision == nil:
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		case revision.Targets(clusters[name].Target):
			plan.Wants[name] = owner.Want{Renderer: revision.Program, Writes: revision.Writes()}
		}
	}
	return assigned.Revisions, nil
}

func (p *planner[T]) planIntents(ctx context.Context, plan *owner.Plan, subject T, revisions map[string]*rollout.Revision) error {
	chain, err := p.peers.Chain(ctx, subject)
	if err != nil {
		return err
	}
	_, tenants, err := p.directory.Read(ctx)
	plan.Problems, plan.ReplacedBy = append(plan.Problems, chain.Problems...), chain.ReplacedBy
	plan.Intent = func(cluster fleet.Cluster) engine.Intent {
		revision := revisions[cluster.Name]
		intent := engine.Intent{
			Revision: revision.ID, Policy: revision.Policy(), PolicyFor: revision.PolicyFor, WatchHealth: plan.Rollout != nil,
			Held: revision.ID != plan.Revision, Suspended: subject.Placed().Suspend, CanReplace: true, Replaces: chain.Replaces, Successors: p.targeting(chain.Successors, cluster.Target),
		}
		// Others need not be rendered again whenever a Tenant changes.
		if revision.Mentions("tenant") {
			intent.Tenants = tenants
		}
		if revision.SelectsTenants() {
			intent.PolicyFor = keepingDataOfGoneTenants(revision, *tenants)
		}
		return intent
	}
	return err
}

// keepingDataOfGoneTenants releases an object that is unwanted in a namespace whose Tenant was deleted.
func keepingDataOfGoneTenants(revision *rollout.Revision, tenants desired.Tenants) func(desired.Key, desired.Target, *desired.Target) desired.Policy {
	return func(key desired.Key, cluster desired.Target, namespace *desired.Target) desired.Policy {
		policy := revision.PolicyFor(key, cluster, namespace)
		if namespace != nil {
			if name := v1alpha1.TenantOf(namespace.Name, namespace.Labels); name != "" && tenants[name].Name == "" {
				policy.OnRemove = v1alpha1.OnRemoveRelease
			}
		}
		return policy
	}
}

// targeting names the peers that go to a cluster, or may.
func (p *planner[T]) targeting(others []T, cluster desired.Target) (owners []marks.Owner) {
	for _, other := range others {
		targets, _ := other.Staging()
		if selection, err := render.ClusterTargets(targets.Clusters); err != nil || selection.MatchesCluster(cluster) {
			owners = append(owners, p.peers.Name("", other.GetName()))
		}
	}
	return owners
}
