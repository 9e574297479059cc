package owner

import (
	"fmt"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

const maxWarnings = 10

// Unmatched warns of each override that applies to no object. It cannot tell unless every targeted cluster has rendered all of the owner.
func (p *Plan) Unmatched(reports Reports) (warnings []string, canTell bool) {
	var matches model.Matches
	for name := range p.Wants {
		report := reports[name]
		if report == nil || report.Engine == "" || !report.Counted || report.Busy || report.Waiting && report.Desired == 0 ||
			slices.ContainsFunc(report.Listed, func(problem v1alpha1.Problem) bool { return problem.Name == "" }) {
			return nil, false
		}
		matches.Add(report.Matches)
	}
	for i := range p.Overrides {
		if !matches.Has(p.Inherited+i) && len(warnings) < maxWarnings {
			warnings = append(warnings, fmt.Sprintf("overrides[%d] matches no object on any cluster. Check its clusters, namespaces and object.", i))
		}
	}
	return warnings, len(p.Problems) == 0 && p.WaitingFor == "" && !p.Busy
}

// warnings stay as they were while nobody can tell, as during a rollout, unless the spec has changed.
func warnings(previous, status *v1alpha1.OwnerStatus, plan *Plan, reports Reports) []string {
	if plan.Overrides == 0 || len(plan.Wants) == 0 {
		return nil
	}
	if found, canTell := plan.Unmatched(reports); canTell && currentStage(status) == nil && status.Rollback == nil {
		return found
	}
	if previous.ObservedGeneration != status.ObservedGeneration {
		return nil
	}
	return previous.Warnings
}
