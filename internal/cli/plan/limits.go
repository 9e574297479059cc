package plan

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// limitsOf has what is enforced of a Tenant by policies and shares, which are none of its own objects.
func (r *run) limitsOf(ctx context.Context, declared *v1alpha1.Tenant) map[string]string {
	tenant, _, _ := tenants.Resolve(ctx, r.state, declared) // A snapshot does not fail.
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

func (r *run) limitChanges(ctx context.Context, name marks.Owner) []model.Change {
	tenant, isTenant := r.subjects[name].(*v1alpha1.Tenant)
	if !isTenant || r.limitsBefore[name.Name] == nil {
		return nil
	}
	before, after := r.limitsBefore[name.Name], r.limitsOf(ctx, tenant)
	change := model.Change{Verb: model.Update, Problem: v1alpha1.Problem{APIVersion: v1alpha1.GroupVersion.String(), Kind: name.Kind, Name: name.Name}}
	orNil := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	for _, path := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if before[path] != after[path] {
			change.Diffs = append(change.Diffs, v1alpha1.Diff{Path: path, Have: orNil(before[path]), Want: orNil(after[path])})
		}
	}
	if len(change.Diffs) == 0 {
		return nil
	}
	return []model.Change{change}
}
