package tenant

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
)

const (
	// accessPrefix starts the name of every role and binding that a Tenant makes for its owners.
	accessPrefix = "tenure:"
	// namespaceRole is bound inside a namespace, where it gives rights to that namespace alone.
	namespaceRole     = accessPrefix + "namespace"
	selfServicePrefix = accessPrefix + "tenant:"
	cordonedRole      = "view"
)

var (
	roleKind           = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")
	bindingKind        = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
	clusterBindingKind = rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding")
)

// ownPolicy is for what Tenure makes for tenants itself, whatever their policy says.
var ownPolicy = func() model.Policy {
	policy := BasePolicy()
	policy.OnRemove, policy.GrantsAccess = v1alpha1.OnRemoveDelete, true
	policy.Authoritative = fieldpath.MustParse("spec", "rules", "aggregationRule", "subjects")
	return policy
}()

// NeedsPolicy is true for the roles and bindings that would give owners too much without the policy for tenants' namespaces.
func NeedsPolicy(key model.Key) bool {
	return isAccess(key) && (key.Name == namespaceRole || strings.HasPrefix(key.Name, selfServicePrefix))
}

func isAccess(key model.Key) bool {
	return key.Group == rbacv1.GroupName && strings.HasPrefix(key.Name, accessPrefix)
}

func subjects(owners []v1alpha1.Subject) (bound []rbacv1.Subject) {
	for _, owner := range owners {
		subject := rbacv1.Subject{Kind: owner.Kind, Name: owner.Name, Namespace: string(owner.Namespace)}
		if owner.Kind != rbacv1.ServiceAccountKind {
			subject.APIGroup = rbacv1.GroupName
		}
		bound = append(bound, subject)
	}
	return bound
}

// RolesOf returns the roles that an owner has in each namespace, unless the tenant is cordoned.
func RolesOf(tenant *v1alpha1.Tenant, owner v1alpha1.Subject) []string {
	switch {
	case owner.Roles != nil:
		return *owner.Roles
	case tenant.Spec.OwnerRoles != nil:
		return tenant.Spec.OwnerRoles
	}
	return []string{"admin"}
}

// allRoles leaves out namespaceRole, which is bound apart.
func allRoles(tenant *v1alpha1.Tenant) []string {
	roles := sets.New(RolesOf(tenant, v1alpha1.Subject{})...)
	for _, owner := range tenant.Spec.Owners {
		roles.Insert(RolesOf(tenant, owner)...)
	}
	return sets.List(roles.Delete(namespaceRole))
}

// holders are the owners who have a role in a namespace.
func holders(tenant *v1alpha1.Tenant, role string) []v1alpha1.Subject {
	return slices.DeleteFunc(slices.Clone(tenant.Spec.Owners), func(owner v1alpha1.Subject) bool {
		switch roles := sets.New(RolesOf(tenant, owner)...); {
		case role == namespaceRole:
			return owner.Roles != nil && !roles.HasAny("admin", "cluster-admin", namespaceRole)
		case tenant.Spec.Cordoned:
			return roles.Delete(namespaceRole).Len() == 0
		default:
			return !roles.Has(role)
		}
	})
}

func binding(owners []v1alpha1.Subject, role string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		Subjects: subjects(owners),
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind.Kind, Name: role},
	}
}

// selfServiceRole lets owners ask for namespaces; the admission policy decides which they get.
// They may get any namespace by name, because kubectl apply reads before it creates.
func selfServiceRole(tenant *v1alpha1.Tenant, hasRoom bool) *rbacv1.ClusterRole {
	var more []string
	if hasRoom && !tenant.Spec.Cordoned {
		more = append(more, guard.VerbGrow)
	}
	return &rbacv1.ClusterRole{Rules: ownership(tenant.Name, []string{"create", "get"}, more...)}
}

// ownership marks an owner to the policies, and gives verbs on all namespaces and on the tenant.
func ownership(tenant string, onNamespaces []string, onTenant ...string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: onNamespaces},
		{APIGroups: []string{v1alpha1.Group}, Resources: []string{"tenants"}, Verbs: []string{guard.VerbSelfServe}},
		{APIGroups: []string{v1alpha1.Group}, Resources: []string{"tenants"}, ResourceNames: []string{tenant},
			Verbs: append([]string{guard.VerbOwn}, onTenant...)},
	}
}

// watching lets owners get and follow objects by name, as kubectl delete does until one is gone.
func watching(group, resource string, names []string, verbs ...string) []rbacv1.PolicyRule {
	if len(names) == 0 {
		return nil // A rule with no names would allow all.
	}
	return []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: slices.Sorted(slices.Values(names)), Verbs: append(verbs, "list", "watch")},
	}
}
