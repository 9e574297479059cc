// Package topology plans Topologies.
package topology

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/blueprint"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/render"
)

// Register adds Topology and Blueprint to a host.
func Register(ctx context.Context, host *owner.Host) error {
	library := blueprint.NewLibrary(host.Reader)
	watchBlueprints, err := used.Register(ctx, host, library.Kind())
	if err != nil {
		return err
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Topology]{
		Name: "Topology", Resource: "topologies", New: func() *v1alpha1.Topology { return &v1alpha1.Topology{} },
		NewPlanner: func(name marks.Owner, _ func()) owner.Planner[*v1alpha1.Topology] {
			return &planner{name: name, library: library}
		},
	}, watchBlueprints)
}

type planner struct {
	name    marks.Owner
	library *blueprint.Library

	// entry and stamp are what problem, or else good, was worked out from.
	entry   *blueprint.Entry
	stamp   string
	problem *v1alpha1.Problem
	// good is the last that had no problem. Objects are kept to it meanwhile.
	good     *render.Topology
	goodFrom *blueprint.Entry
	revision int
}

func (p *planner) Plan(ctx context.Context, topology *v1alpha1.Topology, clusters fleet.Clusters) (*owner.Plan, error) {
	entry, err := p.library.Get(ctx, topology.Spec.Blueprint)
	if err != nil {
		return nil, err
	}
	if stamp := fmt.Sprint(topology.Generation, topology.Labels, topology.Annotations); entry != p.entry || stamp != p.stamp {
		p.entry, p.stamp, p.revision = entry, stamp, p.revision+1
		p.problem = p.refresh(ctx, topology, clusters.Hub().HashKey)
	}
	// onRemove stays the default here, so any other is stored on each object and outlives the Blueprint's resource.
	intent := engine.Intent{
		Revision: strconv.Itoa(p.revision), Policy: desired.DefaultPolicy(),
		WatchHealth: true, RemoveLast: true,
		Tenant: cmp.Or(v1alpha1.TenantOf(topology.Namespace, clusters.Hub().Namespace(topology.Namespace).Labels), "namespace "+topology.Namespace),
	}
	plan := &owner.Plan{
		Intent:   func(fleet.Cluster) engine.Intent { return intent },
		NoPolicy: fmt.Sprintf("It is in the Blueprint %s, which is missing or unreadable.", topology.Spec.Blueprint),
	}
	if entry != nil && entry.Removal != nil {
		plan.Policy, intent.PolicyFor = entry.Policy, entry.Removal.PolicyFor
	}
	if topology.DeletionTimestamp != nil {
		return plan, nil
	}
	want := owner.Want{LeaveAlone: true}
	if p.good != nil {
		want = owner.Want{Renderer: p.good, Writes: p.good.Writes()}
	}
	plan.Wants = map[string]owner.Want{v1alpha1.Hub: want}
	if p.problem != nil {
		plan.Problems = []v1alpha1.Problem{*p.problem}
	}
	plan.Describe = func(object owner.Object) { p.describeHealth(object, clusters.Hub()) }
	return plan, nil
}

func (p *planner) refresh(ctx context.Context, topology *v1alpha1.Topology, hashKey []byte) *v1alpha1.Problem {
	problem := func(reason v1alpha1.Reason, cause string) *v1alpha1.Problem {
		return &v1alpha1.Problem{Reason: reason, Message: engine.Cut(cause, v1alpha1.MaxMessageLength) + " The objects stay as they were."}
	}
	name := topology.Spec.Blueprint
	// Wrong variables, or another Blueprint's name, must not keep alive a version that the platform has since changed.
	if brokenEdit := p.entry != nil && p.entry.Compiled == nil && p.good != nil && p.good.Name() == name; p.entry != p.goodFrom && !brokenEdit {
		p.good = nil
	}
	switch {
	case p.entry == nil:
		return problem(v1alpha1.ReasonSourceMissing, fmt.Sprintf("There is no Blueprint %s.", name))
	case p.entry.Compiled == nil:
		return problem(v1alpha1.ReasonInvalid, fmt.Sprintf("The Blueprint %s is broken; its status says how.", name))
	}
	filled, err := p.entry.Compiled.Use(ctx, topology, hashKey)
	if err != nil {
		return problem(v1alpha1.ReasonInvalid, render.Sentence(err.Error()))
	}
	p.good, p.goodFrom = filled, p.entry
	return nil
}

func (p *planner) describeHealth(object owner.Object, hub *engine.Cluster) {
	conditions := &object.OwnerStatus().Conditions
	health := metav1.Condition{Type: v1alpha1.ConditionHealthy, Status: metav1.ConditionTrue, Reason: "Current", ObservedGeneration: object.GetGeneration()}
	switch progress := hub.Progress(p.name); {
	case progress.Busy:
		health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
	case progress.Obstacle != "":
		health.Status, health.Reason, health.Message = metav1.ConditionFalse, "NotCurrent", engine.Cut(progress.Obstacle, v1alpha1.MaxMessageLength)
	}
	meta.SetStatusCondition(conditions, health)
}
