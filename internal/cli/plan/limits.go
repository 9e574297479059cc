package plan

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// limitsOf has what is enforced of a Tenant by policies and shares, which are none of its own objects.
func limitsOf(ctx context.Context, state *snapshot, declared *v1alpha1.Tenant) map[string]string {
	tenant, _, _ := tenants.Resolve(ctx, state, declared) // A snapshot does not fail.
	spec, limits := tenant.Spec, map[string]string{}
	var groups map[string]map[string]json.RawMessage
	encoded, _ := json.Marshal(map[string]any{"rules.": spec.Rules, "quota.": spec.Quota, "": v1alpha1.TenantSpec{
		MaxNamespaces: spec.MaxNamespaces, NamespacePrefix: spec.NamespacePrefix, AllowedNamespaceLabels: spec.AllowedNamespaceLabels,
	}})
	_ = json.Unmarshal(encoded, &groups) // API types always marshal, here to maps.
	for group, fields := range groups {
		for key, value := range fields {
			limits["spec."+group+key] = string(value)
		}
	}
	return limits
}

// limitChanges puts the limits of a new Tenant among the settings, since they change no object.
func (r *run) limitChanges(ctx context.Context, name marks.Owner) []model.Change {
	tenant, isTenant := r.subjects[name].(*v1alpha1.Tenant)
	live, exists := r.live.find(&v1alpha1.Tenant{}, ctrlclient.ObjectKey{Name: name.Name}).(*v1alpha1.Tenant)
	if !isTenant {
		return nil
	}
	after := limitsOf(ctx, r.state, tenant)
	if !exists {
		limits := slices.DeleteFunc(differences(nil, after), func(d v1alpha1.Diff) bool { return !isLimit(d.Path) })
		if len(limits) > 0 && r.isHub && !r.unreadable.Has(name.Kind) {
			r.result.Settings = append(r.result.Settings, Change{Owner: name.String(), Action: Create, Kind: name.Kind, Name: name.Name, Diffs: limits})
		}
		return nil
	}
	before := limitsOf(ctx, r.live, live)
	change := model.Change{Verb: model.Update, Problem: v1alpha1.Problem{APIVersion: v1alpha1.GroupVersion.String(), Kind: name.Kind, Name: name.Name}}
	if change.Diffs = differences(before, after); len(change.Diffs) == 0 {
		return nil
	}
	return []model.Change{change}
}

// isLimit is true for the paths that limitsOf has.
func isLimit(path string) bool {
	return slices.ContainsFunc([]string{"rules", "quota", "maxNamespaces", "namespacePrefix", "allowedNamespaceLabels"},
		func(field string) bool { return strings.HasPrefix(path, "spec."+field) })
}
