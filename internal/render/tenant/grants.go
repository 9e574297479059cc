package tenant

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
)

func (r *rendering) bindings(member model.Target, prerequisites []model.Key, fits bool) (objects []model.Object) {
	namespace, roles := member.Name, allRoles(r.Tenant.Tenant)
	if !r.Spec.Cordoned {
		// This one waits for nothing, so that owners can delete a namespace that is of no use to them.
		objects = append(objects, r.roleBinding(model.Key{Namespace: namespace, Name: namespaceRole}, namespaceRole))
		objects[0].Probe = r.rules
	} else if len(roles) > 0 {
		roles = []string{cordonedRole}
	}
	// Owners could otherwise make what the quota counts before it counts anything.
	if len(r.Spec.Quota) > 0 && !r.SharesAssumed && member.Annotations[v1alpha1.ShareOf] != r.Name && !r.hasRoles(namespace) && fits {
		return objects
	}
	for _, role := range roles {
		object := r.roleBinding(ownerBinding(namespace, role), role)
		if object.After, object.Role, object.Probe = prerequisites, role, r.rules; !fits && !r.isEstablished(namespace) {
			object.Manifest, object.Fault = nil, model.Faultf(v1alpha1.ReasonForbidden,
				"The namespace %s is beyond maxNamespaces, so the owners get no role in it. Delete a namespace, or raise the limit.", namespace)
		}
		objects = append(objects, object)
	}
	return objects
}

// roleBinding shares one manifest between all namespaces.
func (r *rendering) roleBinding(key model.Key, role string) model.Object {
	object, known := r.roleBindings[key.Name]
	if !known {
		if object = render.Built(r.cluster, bindingKind, key, binding(holders(r.Tenant.Tenant, role), role), ownPolicy); r.roleBindings == nil {
			r.roleBindings = map[string]model.Object{}
		}
		r.roleBindings[key.Name] = object
	}
	object.Namespace = key.Namespace
	return object
}

func (r *rendering) selfService(members []model.Target) []model.Object {
	grant := func(name string, owners []v1alpha1.Subject, rules *rbacv1.ClusterRole) []model.Object {
		key := model.Key{Name: name}
		role := render.Built(r.cluster, roleKind, key, rules, ownPolicy)
		bound := render.Built(r.cluster, clusterBindingKind, key, binding(owners, name), ownPolicy)
		bound.After, bound.Probe = []model.Key{role.Key}, r.rules
		return []model.Object{role, bound}
	}
	names := r.cluster.TerminatingNamespaces(r.Name)
	for _, member := range members {
		names = append(names, member.Name)
	}
	name, role := selfServicePrefix+r.Name, selfServiceRole(r.Tenant.Tenant, r.fits(len(members)+1))
	// Every request of every user pays for each ClusterRoleBinding, so there is a second only to spare an upgrade a write.
	var second []model.Object
	reading := watching("", "namespaces", names)
	if r.cluster.Target().Name == v1alpha1.Hub {
		reading = append(reading, r.sight.rules(r.Name, members)...)
	}
	managers := holders(r.Tenant.Tenant, namespaceRole)
	if len(reading) > 0 && r.isFromFirstRelease(name) {
		second = grant(name+":namespaces", managers, &rbacv1.ClusterRole{Rules: reading})
	} else {
		role.Rules = append(role.Rules, reading...)
	}
	if others := slices.DeleteFunc(slices.Clone(r.Spec.Owners), func(o v1alpha1.Subject) bool { return slices.Contains(managers, o) }); len(others) > 0 {
		second = append(second, grant(name+":others", others, &rbacv1.ClusterRole{Rules: append(ownership(r.Name, []string{"get"}), reading...)})...)
	}
	serving := grant(name, managers, role)
	serving[1].Proofs = slices.Concat(r.rows, r.limits)
	return append(serving, second...)
}

func (r *rendering) isFromFirstRelease(role string) bool {
	return slices.ContainsFunc(r.cluster.Owned(roleKind), func(live model.Target) bool {
		return live.Name == role && live.Annotations[marks.PlaceAnnotation] == ""
	})
}
