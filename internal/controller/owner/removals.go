package owner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
)

// gateRemovals counts the deletions that wait on all clusters together. It lets them go ahead, or turns
// them into problems in the reports. It returns the approval that they need, for as long as any is left.
func gateRemovals(name marks.Owner, subject Object, plan *Plan, all orders, reports Reports) *v1alpha1.Approval {
	var total int32
	var digests []string
	counting := false
	for cluster, report := range reports {
		if report.Deletions.Count > 0 {
			digests = append(digests, cluster+report.Deletions.Digest)
		}
		total, counting = total+report.Deletions.Count, counting || report.Deletions.Counting
	}
	slices.Sort(digests)
	these := removalPrefix(subject, plan) + marks.Hash([]byte(strings.Join(digests, " ")))[:6] + "-"
	approval, given := standingApproval(subject, plan), subject.GetAnnotations()[v1alpha1.ApprovedAnnotation]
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
			ID: these + subject.GetResourceVersion(), Removals: total, Description: fmt.Sprintf("deleting %d objects", total),
		}
	}
	permitted := approval == nil || approval.ID == given
	for cluster, report := range reports {
		switch {
		case report.Deletions.Count == 0:
		case permitted:
			all[cluster].Record.Permitted = report.Deletions.Digest
		default:
			reports[cluster] = report.Blocking(fmt.Sprintf("It is one of %d objects to delete, and policy.maxRemovals is %d. If that is meant, run: %s",
				total, *plan.MaxRemovals(), approveCommand(name)))
		}
	}
	return approval
}

// removalPrefix ties an approval to one generation and revision of one owner, and to one step of its rollout.
func removalPrefix(owner Object, plan *Plan) string {
	moment := fmt.Append(nil, owner.GetUID(), owner.GetGeneration(), plan.Revision)
	if plan.Rollout != nil {
		for _, stage := range plan.Rollout.Stages {
			if moment = append(moment, stage.Revision...); len(stage.Held) > 0 {
				moment = fmt.Append(moment, stage.Held)
			}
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

func hasBlockedRemovals(status *v1alpha1.OwnerStatus) bool {
	return slices.ContainsFunc(status.Problems, func(p v1alpha1.Problem) bool { return p.Reason == v1alpha1.ReasonRemovalBlocked })
}
