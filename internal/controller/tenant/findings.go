package tenant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
)

// heedQuota has a Tenant wait for its shares, and reports use beyond its quota. It keeps what it last knew of a cluster that cannot say.
func heedQuota(plan *owner.Plan, tenant *v1alpha1.Tenant, clusters owner.Fleet, expectsFindings bool) (all []v1alpha1.Usage) {
	quota := tenant.Spec.Quota
	if len(quota) == 0 {
		return nil
	}
	digest := model.Digest(nil, quota)
	for _, name := range slices.Sorted(maps.Keys(plan.Wants)) {
		usage := v1alpha1.Usage{Cluster: name}
		if i := slices.IndexFunc(tenant.Status.Usage, func(known v1alpha1.Usage) bool { return known.Cluster == name }); i >= 0 {
			usage = tenant.Status.Usage[i]
		}
		if found := cmp.Or(clusters.Reports[name], model.Pending).Findings; found.Quota != digest {
			plan.Busy = plan.Busy || expectsFindings && clusters.Clusters[name].Fault == nil
		} else if usage.Used = found.Used; found.WaitingFor != "" {
			plan.WaitingFor = found.WaitingFor + " on " + name
		}
		for _, key := range slices.Sorted(maps.Keys(quota)) {
			if used, limit := usage.Used[key], quota[key]; used.Cmp(limit) > 0 {
				plan.Problems = append(plan.Problems, v1alpha1.Problem{
					Reason: v1alpha1.ReasonOverQuota, Kind: "ResourceQuota", Name: string(key), Message: fmt.Sprintf(
						"On %s, %s is used, and the quota is %s. Nothing is evicted, and no more is admitted until use falls.", name, &used, &limit),
				})
			}
		}
		all = append(all, usage)
	}
	return all
}

func violations(tenant *v1alpha1.Tenant, plan *owner.Plan, reports owner.Reports) (all []v1alpha1.Violation) {
	if tenant.Spec.Rules == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Wants)) {
		if found := cmp.Or(reports[name], model.Pending).Findings; found.IsScanned {
			all = append(all, found.Violations...)
		} else {
			all = append(all, slices.DeleteFunc(slices.Clone(tenant.Status.Violations), func(v v1alpha1.Violation) bool { return v.Cluster != name })...)
		}
	}
	return all[:min(len(all), v1alpha1.MaxProblems)]
}
