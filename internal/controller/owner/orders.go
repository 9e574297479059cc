package owner

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// orders are what each cluster is told of one owner. A cluster that has none is told to stop.
type orders map[string]*order

// order has no program for a cluster that has no engine.
type order struct {
	model.Assignment
	program *model.Program
}

func makeOrders(name marks.Owner, subject Object, plan *Plan, clusters fleet.Clusters, recorded inventory) orders {
	all := orders{}
	for _, cluster := range clusters {
		want, targeted := plan.Wants[cluster.Name]
		held := recorded[cluster.Name]
		if want.LeaveAlone || !targeted && (plan.targetsInDoubt || len(held.kinds) == 0) {
			continue
		}
		o := &order{}
		if all[cluster.Name] = o; cluster.Engine != nil {
			o.Assignment, o.program = plan.Assign(cluster.Target)
			o.Revision, o.Removal.Kinds = o.program.Revision, recorded.kinds(cluster.Name)
		}
		o.Owner, o.Generation, o.Cluster, o.Places = name, subject.GetGeneration(), cluster.Target, targeted
		o.Record, o.Removal.Gated = model.Record{HasInventory: len(held.kinds) > 0, Ran: held.ran}, plan.MaxRemovals() != nil
		if plan.Policy == nil {
			o.Removal.PolicyUnknown = cmp.Or(plan.NoPolicy, "Its owner gives none.")
		}
		if targeted && o.program != nil {
			rendered := o.program.Renderer.Kinds()
			o.Removal.Kinds = slices.DeleteFunc(o.Removal.Kinds, func(kind schema.GroupKind) bool {
				return slices.ContainsFunc(rendered, func(other schema.GroupVersionKind) bool { return other.GroupKind() == kind })
			})
		}
	}
	return all
}

func (all orders) send(name marks.Owner, clusters fleet.Clusters) {
	for _, cluster := range clusters {
		switch o := all[cluster.Name]; {
		case cluster.Engine == nil:
		case o == nil:
			cluster.Engine.Unassign(name)
		default:
			cluster.Engine.Assign(o.Assignment, o.program)
		}
	}
}

// reports returns, for each order, its report or what stands in for one.
func (all orders) reports(subject Object, clusters fleet.Clusters, box *mailbox) Reports {
	answered := box.keep(func(report *model.Report) bool {
		o := all[report.Cluster]
		return o != nil && o.program != nil && report.Engine == clusters[report.Cluster].Engine.ID() &&
			report.Generation == o.Generation && report.Assignment == o.Digest()
	})
	for name, o := range all {
		if fault := clusters[name].Fault; o.program == nil && fault != nil {
			answered[name] = absentReport(name, fault, subject, o.Record.Ran)
		} else if answered[name] == nil {
			answered[name], o.Record.Unheard = model.Pending, true
		}
	}
	return answered
}

// absentReport stands in for a cluster that cannot be used. It has no engine's ID.
func absentReport(cluster string, fault *model.Fault, owner Object, ran []string) *model.Report {
	consequence := " Nothing there is changed or removed until it can be used."
	if owner.GetDeletionTimestamp() != nil {
		consequence = fmt.Sprintf(" The deletion waits for it; to give it up, run: tenure leave %s", cluster)
	}
	problem := v1alpha1.Problem{Cluster: cluster, Reason: fault.Reason, Message: words.Cut(fault.Message, v1alpha1.MaxMessageLength) + consequence}
	// How the hub reaches a member is not for tenants to read.
	if owner.GetNamespace() != "" {
		problem.Message = "The hub cannot use this member; its MemberCluster says why." + consequence
	}
	return &model.Report{Counted: true, Summary: v1alpha1.Summary{Problems: 1}, Ran: ran, Listed: []v1alpha1.Problem{problem}}
}

func (all orders) engines() (count int) {
	for _, o := range all {
		if o.program != nil {
			count++
		}
	}
	return count
}

// digests has those of the clusters that are to place objects.
func (all orders) digests(clusters []string) (digests map[string]string) {
	for _, name := range clusters {
		if o := all[name]; o != nil && o.Places && o.program != nil {
			if digests == nil {
				digests = map[string]string{}
			}
			digests[name] = o.Digest()
		}
	}
	return digests
}
