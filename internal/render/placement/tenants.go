package placement

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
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

// PatchNamespace applies a tenant's overrides to the labels and annotations that it keeps on a namespace. Tenure's own stay as they are.
func (p *Program) PatchNamespace(cluster model.Cluster, name string, labels, annotations map[string]string) (_, _ map[string]string, err error) {
	kind, fault := cluster.Kind(builtin.Namespace.WithVersion("v1"))
	if fault != nil || p.err != nil {
		return labels, annotations, p.err
	}
	r, namespace := p.rendering(cluster, nil), cluster.Namespace(name)
	namespace.Labels = k8slabels.Merge(namespace.Labels, k8slabels.Set{v1alpha1.TenantLabel: labels[v1alpha1.TenantLabel]})
	at, patched := r.in(namespace), &unstructured.Unstructured{}
	patched.SetLabels(labels)
	patched.SetAnnotations(k8slabels.Merge(annotations, nil))
	overrides, _, _ := r.applicable(model.Key{GroupKind: builtin.Namespace, Name: name}, at)
	for _, o := range overrides {
		if patched.Object, _, err = o.patch(r.evaluating(at)(), patched.Object, kind); err != nil {
			return nil, nil, err
		}
	}
	var groups [2]map[string]string
	for i, group := range []string{"labels", "annotations"} {
		if groups[i], _, err = unstructured.NestedStringMap(patched.Object, "metadata", group); err != nil {
			return nil, nil, fmt.Errorf("overrides: a namespace's %s must be texts", group)
		}
		maps.DeleteFunc(groups[i], func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.Group+"/") })
	}
	return k8slabels.Merge(groups[0], k8slabels.Set{v1alpha1.TenantLabel: labels[v1alpha1.TenantLabel]}), groups[1], nil
}
