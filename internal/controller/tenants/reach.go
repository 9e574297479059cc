package tenants

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render"
)

// Reach is where an owner that a tenant wrote asks to go, and may.
type Reach struct {
	// Asked is the owner's selection, which is at Field. Nil is the hub alone.
	Asked *v1alpha1.Selection
	Field string
	// Tenant is nil if the owner has none, and then reaches no member.
	Tenant *v1alpha1.Tenant
	// Forbids, if set, says why one of the tenant's members is closed to this owner.
	Forbids func(member model.Target) string
	// Holders are the clusters on which it may have objects.
	Holders sets.Set[string]
}

// Plan has the owner want each cluster that it asks for and may use. On one that it has lost the right to, nothing is touched.
func (r Reach) Plan(plan *owner.Plan, clusters fleet.Clusters, want owner.Want) {
	plan.Wants = map[string]owner.Want{}
	if r.Asked == nil {
		plan.Wants[v1alpha1.Hub] = want
		return
	}
	asked, err := render.NewSelection(r.Asked)
	if err != nil {
		plan.NoteUnknown([]v1alpha1.Problem{{Reason: v1alpha1.ReasonInvalid,
			Message: fmt.Sprintf("%s: %v. Nothing is changed until this is fixed.", r.Field, err)}})
		return
	}
	plan.Sees = func(cluster model.Target) owner.Sight { return owner.SightOf(asked.MatchesCluster(cluster), true) }
	forbids := r.forbids()
	var unknown []v1alpha1.Problem
	for _, name := range sets.List(asked.Names) {
		if clusters[string(name)].Name == "" {
			unknown = append(unknown, refusal(string(name), r.notTheTenants()))
		}
	}
	objection := ""
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if !asked.MatchesCluster(clusters[name].Target) {
			continue
		}
		switch why := forbids(clusters[name].Target); {
		case why == "":
			plan.Wants[name] = want
		case r.Holders.Has(name):
			plan.Wants[name], plan.Problems = owner.Want{LeaveAlone: true}, append(plan.Problems, refusal(name, why+" What is there stays as it is."))
		case asked.Names.Has(v1alpha1.DNSLabel(name)):
			unknown = append(unknown, refusal(name, why))
		case why != r.notTheTenants():
			objection = " " + why
		}
	}
	if plan.NoteUnknown(unknown); len(plan.Wants)+len(unknown) == 0 && r.Asked.Selector != nil {
		plan.Problems = append(plan.Problems,
			v1alpha1.Problem{Reason: v1alpha1.ReasonUnschedulable, Message: r.Field + " selects no cluster that it may use." + objection})
	}
}

func refusal(cluster, why string) v1alpha1.Problem {
	return v1alpha1.Problem{Reason: v1alpha1.ReasonForbidden, Kind: "MemberCluster", Name: cluster, Message: why}
}

// notTheTenants is the same for a member that does not exist, so that a tenant cannot probe for others' clusters.
func (r Reach) notTheTenants() string {
	if r.Tenant == nil {
		return "This namespace belongs to no Tenant, so it reaches no member."
	}
	return "The tenant " + r.Tenant.Name + " is on no such member."
}

func (r Reach) forbids() func(model.Target) string {
	var tenants *render.Selection
	if r.Tenant != nil {
		tenants, _ = render.ClusterTargets(r.Tenant.Spec.Clusters) // One that is wrong is on no cluster.
	}
	return func(cluster model.Target) string {
		switch {
		case cluster.Name == v1alpha1.Hub:
			return ""
		case tenants == nil || !tenants.MatchesCluster(cluster):
			return r.notTheTenants()
		case r.Forbids != nil:
			return r.Forbids(cluster)
		}
		return ""
	}
}
