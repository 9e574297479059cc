package topology

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// Register adds Topology and Blueprint to a host.
func Register(ctx context.Context, host *owner.Host) error {
	blueprints := newLibrary(host.Reader)
	watchBlueprints, err := used.Register(ctx, host, blueprints.Kind())
	if err != nil {
		return err
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Topology]{
		Name: "Topology", Resource: "topologies", New: func() *v1alpha1.Topology { return &v1alpha1.Topology{} },
		NewPlanner: func(name marks.Owner, _ func()) owner.Planner[*v1alpha1.Topology] {
			return &planner{name: name, host: host, library: blueprints}
		},
		Watch: watchBlueprints,
	})
}

type planner struct {
	host    *owner.Host
	name    marks.Owner
	library *library

	// entry and stamp are what problem, or else good, was worked out from.
	entry   *compiled
	stamp   string
	problem *v1alpha1.Problem
	// good is the last that had no problem. Objects are kept to it meanwhile.
	good       *blueprint.Topology
	goodFrom   *compiled
	goodDigest string
}

func (p *planner) Plan(ctx context.Context, topology *v1alpha1.Topology, _ owner.Fleet) (*owner.Plan, error) {
	entry, err := p.library.Get(ctx, topology.Spec.Blueprint)
	if err != nil {
		return nil, err
	}
	if stamp := fmt.Sprint(topology.Generation, topology.Labels, topology.Annotations); entry != p.entry || stamp != p.stamp {
		p.entry, p.stamp = entry, stamp
		p.problem = p.refresh(ctx, topology, p.host.Hub.HashKey)
	}
	// onRemove stays the default here, so any other is stored on each object and outlives the Blueprint's resource.
	program := &model.Program{Revision: model.Digest(p.host.Hub.HashKey, cmp.Or(entry, &compiled{}).Digest, p.goodDigest), Policy: model.DefaultPolicy()}
	tenant := v1alpha1.TenantOf(topology.Namespace, p.host.Hub.Namespace(topology.Namespace).Labels)
	assignment := model.Assignment{WatchesHealth: true, Removal: model.Removal{Last: true}, Tenant: cmp.Or(tenant, "namespace "+topology.Namespace)}
	plan := &owner.Plan{
		Assign:   owner.Everywhere(assignment, program),
		NoPolicy: fmt.Sprintf("It is in the Blueprint %s, which is missing or unreadable.", topology.Spec.Blueprint),
	}
	if entry != nil && entry.Removal != nil {
		plan.Policy, program.PolicyFor = entry.Policy, entry.Removal.PolicyFor
	}
	if topology.DeletionTimestamp != nil {
		return plan, nil
	}
	want := owner.Want{LeaveAlone: true}
	if p.good != nil {
		want = owner.Want{Writes: p.good.Writes()}
		program.Renderer = p.good
	}
	plan.Wants = map[string]owner.Want{v1alpha1.Hub: want}
	if p.problem != nil {
		plan.Problems = []v1alpha1.Problem{*p.problem}
	}
	plan.Describe, plan.DescribesHealth = describeHealth, true
	return plan, nil
}

func (p *planner) refresh(ctx context.Context, topology *v1alpha1.Topology, hashKey []byte) *v1alpha1.Problem {
	problem := func(reason v1alpha1.Reason, cause string) *v1alpha1.Problem {
		return &v1alpha1.Problem{Reason: reason, Message: words.Cut(cause, v1alpha1.MaxMessageLength) + " The objects stay as they were."}
	}
	name := topology.Spec.Blueprint
	// Wrong variables, or another Blueprint's name, must not keep alive a version that the platform has since changed.
	if brokenEdit := p.entry != nil && p.entry.Compiled == nil && p.good != nil && p.good.Name() == name; p.entry != p.goodFrom && !brokenEdit {
		p.good, p.goodDigest = nil, ""
	}
	switch {
	case p.entry == nil:
		return problem(v1alpha1.ReasonSourceMissing, fmt.Sprintf("There is no Blueprint %s.", name))
	case p.entry.Compiled == nil:
		return problem(v1alpha1.ReasonInvalid, fmt.Sprintf("The Blueprint %s is broken; its status says how.", name))
	}
	filled, err := p.entry.Compiled.Use(ctx, topology, hashKey)
	if err != nil {
		return problem(v1alpha1.ReasonInvalid, words.Sentence(err.Error()))
	}
	p.good, p.goodFrom, p.goodDigest = filled, p.entry, model.Digest(hashKey, p.entry.Digest, topology.Spec, topology.Labels, topology.Annotations)
	return nil
}

func describeHealth(object owner.Object, reports owner.Reports) {
	conditions := &object.OwnerStatus().Conditions
	health := metav1.Condition{Type: v1alpha1.ConditionHealthy, Status: metav1.ConditionTrue, Reason: "Current", ObservedGeneration: object.GetGeneration()}
	switch progress := cmp.Or(reports[v1alpha1.Hub], model.Pending); {
	case progress.IsUndecided():
		health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
	case progress.Obstacle != "":
		health.Status, health.Reason, health.Message = metav1.ConditionFalse, "NotCurrent", words.Cut(progress.Obstacle, v1alpha1.MaxMessageLength)
	}
	meta.SetStatusCondition(conditions, health)
}
