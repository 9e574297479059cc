package staged

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/live"
	"github.com/tenure/tenure/internal/source/revision"
)

// Owner has targets and a rollout.
type Owner interface {
	peers.Peer
	Staging() (v1alpha1.Targets, v1alpha1.Rollout)
	Dependencies() []v1alpha1.Dependency
}

// Kind is what sets one such owner apart.
type Kind[T Owner] struct {
	Name, Resource string
	New            func() T
	NewList        func() ctrlclient.ObjectList
	IsBundle       bool
	// NewFetcher is called once for each owner. Calling changed has that owner planned again.
	NewFetcher func(name marks.Owner, changed func()) Fetcher[T]
}

// Fetcher reads the content that is not in an owner's spec.
type Fetcher[T Owner] interface {
	// Fetch may leave out Bundled if the spec was not edited since the last call and nothing is new.
	Fetch(ctx context.Context, owner T, hub *engine.Engine, edited bool) Fetched
}

// Keeper is a Fetcher that stores something on the hub.
type Keeper[T Owner] interface {
	// Discard runs just before a deleted owner goes.
	Discard(ctx context.Context, owner T, hub *engine.Engine) error
}

// Fetched is a Fetcher's answer.
type Fetched struct {
	live.Reading
	Bundled []map[string]any
	Charts  []placement.Chart
	// InUse describes the charts that are fetched, and WaitingFor one that is not yet.
	InUse      []v1alpha1.ChartStatus
	WaitingFor string
	// Unusable means that no revision can be made from the spec, so the last one stays.
	Unusable bool
}

// Register adds a kind to a host.
func Register[T Owner](ctx context.Context, host *owner.Host, directory *tenants.Directory, kind Kind[T]) error {
	generic := owner.Kind[T]{Name: kind.Name, Resource: kind.Resource, New: kind.New, DependsOn: directory.OnChange}
	others, err := peers.New(ctx, host, generic, kind.NewList)
	if err != nil {
		return err
	}
	generic.NewPlanner = func(name marks.Owner, changed func()) owner.Planner[T] {
		return &planner[T]{
			name: name, isBundle: kind.IsBundle, fetcher: kind.NewFetcher(name, changed), peers: others, directory: directory,
			host: host,
		}
	}
	generic.Watch = func(b *builder.Builder) {
		others.Watch(b)
		graph{host.Reader}.watch(b, kind.Name)
	}
	return errors.Join(host.Indexer.IndexField(ctx, kind.New(), byDependency, indexDependencies), owner.Register(host, generic))
}

type planner[T Owner] struct {
	name      marks.Owner
	host      *owner.Host
	isBundle  bool
	fetcher   Fetcher[T]
	peers     *peers.Peers[T]
	directory *tenants.Directory
	stager    rollout.Stager

	generation int64
	// newest is the spec's revision, and current the one that goes out. They differ during a rollback.
	newest, current *rollout.Revision
	// isBehind means that no revision can be made from the spec for now.
	isBehind bool
	rules    compiledRules
}

func (p *planner[T]) Plan(ctx context.Context, subject T, clusters owner.Fleet) (*owner.Plan, error) {
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Policy: &subject.Placed().Policy, Overrides: len(subject.Placed().Overrides)}
	_, staging := subject.Staging()
	request := rollout.Request{
		Rollout: staging, Holders: owner.Holders(subject.OwnerStatus()), Status: subject.OwnerStatus(), Clusters: clusters.Clusters, Reports: clusters.Reports,
		Approved: subject.GetAnnotations()[v1alpha1.ApprovedAnnotation],
		Store: revision.Store{Hub: p.host.Hub.Connection, Owner: metav1.OwnerReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: p.name.Kind, Name: subject.GetName(), UID: subject.GetUID(),
		}},
	}
	request.Approver = words.Cut(owner.Approver(subject), rollout.MaxUserLength)
	if subject.GetDeletionTimestamp() != nil {
		return plan, p.planDeletion(ctx, plan, subject, request)
	}
	revisions, err := p.planContent(ctx, plan, subject, request, clusters)
	if err != nil {
		return nil, err
	}
	programs := map[*rollout.Revision]*model.Program{}
	for _, version := range revisions {
		if version != nil && programs[version] == nil {
			programs[version] = programOf(version)
		}
	}
	return plan, p.planAssignments(ctx, plan, subject, revisions, programs)
}

func (p *planner[T]) bundled(objects []map[string]any) *placement.Bundled {
	if !p.isBundle {
		return nil
	}
	return &placement.Bundled{Objects: objects}
}

// refresh makes a new revision if the spec or what it names has changed.
func (p *planner[T]) refresh(ctx context.Context, subject T, hub *engine.Engine) (Fetched, error) {
	edited := p.generation != subject.GetGeneration()
	found := p.fetcher.Fetch(ctx, subject, hub, edited)
	// A revision that lacks a chart is only for an owner that would otherwise have none, and repair nothing.
	found.Unusable = found.Unusable || found.WaitingFor != "" && p.newest != nil
	if (edited || found.IsNew || p.isBehind) && !found.Unusable {
		p.generation = 0
		content := *subject.Placed()
		// These say how to treat any revision, and take effect everywhere at once.
		content.Suspend, content.Replaces, content.Policy.MaxRemovals = false, nil, nil
		targets, _ := subject.Staging()
		newest, err := rollout.NewRevision(hub.HashKey,
			placement.Input{Content: content, Targets: targets, Sources: found.Sources, Bundled: p.bundled(found.Bundled), Charts: found.Charts})
		if err != nil {
			return found, err
		}
		p.newest = newest
	}
	p.generation, p.isBehind = subject.GetGeneration(), found.Unusable
	return found, nil
}
