package topology

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// Register adds Topology and Blueprint to a host.
func Register(ctx context.Context, host *owner.Host, directory *tenants.Directory) error {
	blueprints := newLibrary(host.Reader)
	watchBlueprints, err := used.Register(ctx, host, blueprints.Kind())
	if err != nil {
		return err
	}
	return owner.Register(host, owner.Kind[*v1alpha1.Topology]{
		Name: "Topology", Resource: "topologies", New: func() *v1alpha1.Topology { return &v1alpha1.Topology{} },
		NewPlanner: func(name marks.Owner, changed func()) owner.Planner[*v1alpha1.Topology] {
			return &planner{host: host, library: blueprints, home: &tenants.Home{Host: host, Directory: directory, Owner: name, Changed: changed}}
		},
		Watch: watchBlueprints, DependsOn: directory.OnChange,
	})
}

type planner struct {
	host    *owner.Host
	home    *tenants.Home
	library *library

	// entry and stamp are what problem, or else good, was worked out from.
	entry   *compiled
	stamp   string
	problem *v1alpha1.Problem
	// good is the last that had no problem. Objects are kept to it meanwhile.
	good                   *blueprint.Topology
	goodFrom               *compiled
	goodDigest, goodTenant string
	goodUse                *v1alpha1.Topology
}

func (p *planner) Plan(ctx context.Context, topology *v1alpha1.Topology, clusters owner.Fleet) (*owner.Plan, error) {
	entry, err := p.library.Get(ctx, topology.Spec.Blueprint)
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
	if stamp := fmt.Sprint(topology.Generation, topology.Labels, topology.Annotations, onMembers); entry != p.entry || stamp != p.stamp {
		p.entry, p.stamp = entry, stamp
		p.problem = p.refresh(ctx, topology, onMembers, p.host.Hub.HashKey)
	}
	from := source{Tenant: onMembers}
	if entry != nil && entry.Removal != nil {
		from.Current = entry.from
	}
	good := p.good
	if topology.DeletionTimestamp != nil {
		good = nil
	} else if good != nil {
		from.Good, from.Use = p.goodFrom.from, p.goodUse
	}
	program := from.program(cmp.Or(entry, &compiled{}).Removal, good)
	program.Revision = model.Digest(p.host.Hub.HashKey, cmp.Or(entry, &compiled{}).Digest, p.goodDigest, onMembers, good == nil)
	tenant := v1alpha1.TenantOf(topology.Namespace, p.host.Hub.Namespace(topology.Namespace).Labels)
	assignment := model.Assignment{WatchesHealth: true, Removal: model.Removal{Last: true}, Tenant: cmp.Or(tenant, "namespace "+topology.Namespace)}
	plan := &owner.Plan{
		Assign:   owner.Everywhere(assignment, program),
		NoPolicy: fmt.Sprintf("It is in the Blueprint %s, which is missing or unreadable.", topology.Spec.Blueprint),
	}
	if from.Current != nil {
		plan.Policy = entry.Policy
	}
	if topology.DeletionTimestamp != nil {
		return plan, nil
	}
	want := owner.Want{LeaveAlone: true}
	if p.good != nil {
		want, reach.Forbids = owner.Want{Writes: p.good.Writes()}, p.good.Forbids
	}
	if p.problem != nil {
		plan.Problems = []v1alpha1.Problem{*p.problem}
		// An edit that is refused moves nothing either.
		reach.Asked = cmp.Or(p.goodUse, topology).Spec.Clusters
	}
	if reach.Plan(plan, clusters.Clusters, want); p.good == nil {
		for name := range reach.Holders {
			plan.Wants[name] = want
		}
	}
	plan.Describe, plan.DescribesHealth = describeHealth, true
	return plan, nil
}

func (p *planner) refresh(ctx context.Context, topology *v1alpha1.Topology, tenant string, hashKey []byte) *v1alpha1.Problem {
	problem := func(reason v1alpha1.Reason, cause string) *v1alpha1.Problem {
		return &v1alpha1.Problem{Reason: reason, Message: words.Cut(cause, v1alpha1.MaxMessageLength) + " The objects stay as they were."}
	}
	name := topology.Spec.Blueprint
	// Wrong variables, or another Blueprint's name, must not keep alive a version that the platform has since changed.
	brokenEdit := p.entry != nil && p.entry.Compiled == nil && p.good != nil && p.good.Name() == name
	if p.entry != p.goodFrom && !brokenEdit || p.goodTenant != "" && tenant != p.goodTenant {
		p.good, p.goodUse, p.goodDigest = nil, nil, ""
	}
	switch {
	case p.entry == nil:
		return problem(v1alpha1.ReasonSourceMissing, fmt.Sprintf("There is no Blueprint %s.", name))
	case p.entry.Compiled == nil:
		return problem(v1alpha1.ReasonInvalid, fmt.Sprintf("The Blueprint %s is broken; its status says how.", name))
	}
	filled, err := p.entry.Compiled.Use(ctx, topology, tenant, hashKey)
	if err != nil {
		return problem(v1alpha1.ReasonInvalid, words.Sentence(err.Error()))
	}
	p.good, p.goodFrom, p.goodDigest = filled, p.entry, model.Digest(hashKey, p.entry.Digest, topology.Spec, topology.Labels, topology.Annotations)
	p.goodUse, p.goodTenant = &v1alpha1.Topology{Spec: topology.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: topology.Name, Namespace: topology.Namespace, Labels: topology.Labels, Annotations: topology.Annotations,
	}}, tenant
	return nil
}

func describeHealth(object owner.Object, reports owner.Reports) {
	conditions := &object.OwnerStatus().Conditions
	health := metav1.Condition{Type: v1alpha1.ConditionHealthy, Status: metav1.ConditionTrue, Reason: "Current", ObservedGeneration: object.GetGeneration()}
	if len(reports) == 0 {
		health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
	}
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		progress := reports[name]
		obstacle := progress.Obstacle
		if progress.Engine == "" && len(progress.Listed) > 0 {
			obstacle = string(progress.Listed[0].Reason)
		}
		switch {
		case health.Status == metav1.ConditionFalse:
		case progress.IsUndecided():
			health.Status, health.Reason = metav1.ConditionUnknown, "NotKnown"
		case obstacle != "":
			health.Status, health.Reason = metav1.ConditionFalse, "NotCurrent"
			health.Message = words.Cut(strings.TrimPrefix(name+": ", v1alpha1.Hub+": ")+obstacle, v1alpha1.MaxMessageLength)
		}
	}
	meta.SetStatusCondition(conditions, health)
}
