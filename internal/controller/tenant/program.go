package tenant

import (
	"cmp"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// source is all that a Tenant's program is made from.
type source struct {
	Tenant  *v1alpha1.Tenant `json:"tenant"`
	Yielded []yield          `json:"yielded,omitempty"`
	Sight   tenancy.Sight    `json:"sight"`
}

type yield struct {
	tenancy.Place
	To string
}

func sourceOf(tenant *v1alpha1.Tenant, yielded map[tenancy.Place]string, sight tenancy.Sight) source {
	identity := metav1.ObjectMeta{Name: tenant.Name, Generation: tenant.Generation, DeletionTimestamp: tenant.DeletionTimestamp}
	from := source{Tenant: &v1alpha1.Tenant{ObjectMeta: identity, Spec: tenant.Spec}, Sight: sight}
	for place, to := range yielded {
		from.Yielded = append(from.Yielded, yield{place, to})
	}
	slices.SortFunc(from.Yielded, func(a, b yield) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace))
	})
	return from
}

func compile(from source, settings guard.Settings, hashKey []byte) (*tenancy.Tenant, *model.Program) {
	yielded := map[tenancy.Place]string{}
	for _, entry := range from.Yielded {
		yielded[entry.Place] = entry.To
	}
	compiled := tenancy.Compile(from.Tenant, settings, yielded, from.Sight)
	return compiled, &model.Program{
		Revision: model.Digest(hashKey, from), Renderer: compiled, Policy: compiled.Policy(), PolicyFor: compiled.PolicyFor,
		// Keeping them could keep someone in who was just taken out.
		IfTooMuch: "Only its owners lose their roles meanwhile.",
		Content:   func() ([]byte, error) { return json.Marshal(from) },
	}
}

// Load undoes the Content of a Tenant's program.
func Load(content []byte, settings guard.Settings) (*model.Program, error) {
	var from source
	if json.Unmarshal(content, &from) != nil || from.Tenant == nil {
		return nil, errors.New("it is damaged")
	}
	_, program := compile(from, settings, nil)
	return program, nil
}

// sharedProgram leaves out the Tenants' objects, which no shared policy reads.
func sharedProgram(all []*v1alpha1.Tenant, settings guard.Settings) *model.Program {
	shared := tenancy.Shared{Guard: settings}
	for _, tenant := range all {
		rules := &v1alpha1.Tenant{ObjectMeta: metav1.ObjectMeta{Name: tenant.Name}, Spec: tenant.Spec}
		rules.Spec.Objects, shared.Tenants = nil, append(shared.Tenants, rules)
	}
	return &model.Program{
		Revision: model.Digest(nil, shared.Tenants), Renderer: shared, Policy: shared.Policy(),
		Tenancy: &model.Tenancy{Tenants: shared.Tenants, With: func(defaults model.Defaults) model.Renderer {
			return tenancy.Shared{Guard: settings, Tenants: shared.Tenants, Defaults: defaults}
		}},
		Content: func() ([]byte, error) { return json.Marshal(shared.Tenants) },
	}
}

// LoadShared undoes the Content of what tenants share.
func LoadShared(content []byte, settings guard.Settings) (*model.Program, error) {
	var all []*v1alpha1.Tenant
	err := json.Unmarshal(content, &all)
	return sharedProgram(all, settings), err
}
