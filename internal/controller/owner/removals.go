package owner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/marks"
)

// gateRemovals counts the deletions that wait on all clusters together. It lets them go ahead, or turns
// them into problems in the reports. It returns the approval that they need, for as long as any is left.
func (r *Reconciler[T]) gateRemovals(t *tracked[T], plan *Plan, clusters fleet.Clusters, reports map[string]engine.Report) *v1alpha1.Approval {
	var total int32
	var digests []string
	counting := false
	for name, report := range reports {
		if report.Deletions > 0 {
			digests = append(digests, name+report.DeletionsDigest)
		}
		total, counting = total+report.Deletions, counting || report.Counting
	}
	slices.Sort(digests)
	these := removalPrefix(t.latest, plan) + marks.Hash([]byte(strings.Join(digests, " ")))[:6] + "-"
	approval, given := standingApproval(t.latest, plan), t.latest.GetAnnotations()[v1alpha1.ApprovedAnnotation]
	switch {
	case plan.MaxRemovals() == nil, total == 0 && !counting:
		return nil
	case counting:
		return approval
	case total <= *plan.MaxRemovals():
		approval = nil
	// An approval covers the objects that it was asked for, and no other.
	case approval == nil, !strings.HasPrefix(approval.ID, these):
		approval = &v1alpha1.Approval{
			ID: these + t.latest.GetResourceVersion(), Removals: total, Description: fmt.Sprintf("deleting %d objects", total),
		}
	}
	permitted := approval == nil || approval.ID == given
	for name, report := range reports {
		switch {
		case report.Deletions == 0:
		case permitted:
			clusters[name].Engine.PermitDeletions(t.name)
		default:
			report.BlockDeletions(fmt.Sprintf("It is one of %d objects to delete, and policy.maxRemovals is %d. If that is meant, run: %s",
				total, *plan.MaxRemovals(), approveCommand(t.name)))
			reports[name] = report
		}
	}
	return approval
}

// removalPrefix ties an approval to one generation and revision of one owner, and to one step of its rollout.
func removalPrefix(owner Object, plan *Plan) string {
	moment := fmt.Append(nil, owner.GetUID(), owner.GetGeneration(), plan.Revision)
	if plan.Rollout != nil {
		for _, stage := range plan.Rollout.Stages {
			moment = append(moment, stage.Revision...)
		}
	}
	return "removal-" + marks.Hash(moment)[:6]
}

func standingApproval(owner Object, plan *Plan) *v1alpha1.Approval {
	approvals := owner.OwnerStatus().Approvals
	if i := slices.IndexFunc(approvals, func(a v1alpha1.Approval) bool { return strings.HasPrefix(a.ID, removalPrefix(owner, plan)) }); i >= 0 {
		return new(approvals[i])
	}
	return nil
}

func approveCommand(name marks.Owner) string {
	command := fmt.Sprintf("tenure approve %s/%s", strings.ToLower(name.Kind), name.Name)
	if name.Namespace != "" {
		command += " -n " + name.Namespace
	}
	return command
}

func hasBlockedRemovals(owner Object) bool {
	return slices.ContainsFunc(owner.OwnerStatus().Problems, func(p v1alpha1.Problem) bool { return p.Reason == v1alpha1.ReasonRemovalBlocked })
}
