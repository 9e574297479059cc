package placement

import (
	"strings"

	"github.com/tenure/tenure/internal/render"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// Confinement keeps an owner inside one tenant. Its expressions see no annotations and only the
// tenant's name, since they are evaluated with nobody's rights.
type Confinement struct {
	Tenant string
	// Home is the namespace of an object that names none.
	Home string
}

func (c *Confinement) excludes(namespace model.Target) bool {
	return c != nil && (c.Tenant == "" || v1alpha1.TenantOf(namespace.Name, namespace.Labels) != c.Tenant)
}

func (c *Confinement) outside(namespace string) *model.Fault {
	return model.Faultf(v1alpha1.ReasonForbidden, "The namespace %s is not one of the tenant %s, so nothing is read or written there.", namespace, c.Tenant)
}

func (r *rendering) awayFromHome() *model.Fault {
	if r.confined == nil {
		return nil
	}
	return render.AwayFromHome(r.cluster, r.confined.Tenant, r.confined.Home)
}

// Reaches reports whether a namespace may be a target.
func (p *Program) Reaches(namespace model.Target) bool {
	// A broad selector must not put a role binding or a looser NetworkPolicy beside a virtual cluster's keys.
	if strings.HasPrefix(namespace.Name, v1alpha1.ControlPlanePrefix) && (p.namespaces == nil || !p.namespaces.Names.Has(v1alpha1.DNSLabel(namespace.Name))) {
		return false
	}
	return p.err == nil && (p.namespaces != nil || p.tenants != nil) && (p.namespaces == nil || p.namespaces.Matches(namespace)) &&
		(p.tenants == nil || v1alpha1.TenantOf(namespace.Name, namespace.Labels) != "") && !p.confined.excludes(namespace)
}

// in returns the targets of an object in a namespace.
func (r *rendering) in(namespace model.Target) targets {
	at := targets{cluster: r.target, namespace: &namespace}
	name := v1alpha1.TenantOf(namespace.Name, namespace.Labels)
	switch {
	case r.confined != nil:
		namespace.Annotations, at.tenant = nil, &model.Target{Name: name}
	case name != "":
		tenant, exists := r.cluster.Tenant(name)
		at.tenant, at.tenantIsGone = &tenant, !exists
	}
	return at
}

// selectsTenant matches a tenant that does not exist by its name alone.
func (r *rendering) selectsTenant(at targets) bool {
	if r.tenants == nil {
		return true
	}
	return r.tenants.Names.Has(v1alpha1.DNSLabel(at.tenant.Name)) || !at.tenantIsGone && r.tenants.Matches(*at.tenant)
}

// trespasses reports the target namespaces that are named outright and lie outside the confinement.
func (r *rendering) trespasses() (objects []model.Object) {
	if r.confined == nil || r.namespaces == nil {
		return nil
	}
	for name := range r.namespaces.Names {
		if r.confined.excludes(r.cluster.Namespace(string(name))) {
			objects = append(objects, model.Object{
				Key: model.Key{GroupKind: builtin.Namespace, Name: string(name)}, Version: "v1", Policy: &r.policy, Fault: r.confined.outside(string(name)),
			})
		}
	}
	return objects
}
