package tenant

import (
	"slices"

	admission "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
)

var mutatingPolicy, mutatingBinding = builtin.MutatingPolicy.WithVersion("v1"), builtin.MutatingBinding.WithVersion("v1")

// Shared renders what all tenants on one cluster have in common. It is a model.Renderer.
type Shared struct {
	Guard    guard.Settings
	Tenants  []*v1alpha1.Tenant
	Defaults model.Defaults
}

// Policy governs the shared objects.
func (Shared) Policy() model.Policy { return ownPolicy }

// Kinds lists every kind that it can render.
func (Shared) Kinds() []schema.GroupVersionKind {
	return append([]schema.GroupVersionKind{roleKind, mutatingPolicy, mutatingBinding}, guard.Kinds...)
}

// Reaches is false: nothing here is namespaced.
func (Shared) Reaches(model.Target) bool { return false }

// For prepares to render for one cluster.
func (s Shared) For(cluster model.Cluster) model.Rendering {
	s.Guard.Self = cluster.Self()
	return sharedRendering{s, cluster}
}

type sharedRendering struct {
	Shared
	cluster model.Cluster
}

func (sharedRendering) In(model.Target) []model.Object { return nil }

func (r sharedRendering) Once() (objects []model.Object) {
	if r.cluster.Target().Name == v1alpha1.Hub {
		objects = slices.Concat(
			r.forAdmins("tenant-placements", "tenantplacements", r.Guard.TenantPlacementAuthors()),
			r.forAdmins("namespace-requests", "namespacerequests", r.Guard.NamespaceRequesters()),
			r.forAdmins("topologies", "topologies", r.Guard.Blueprints()),
			r.forAdmins("virtual-clusters", "virtualclusters", r.Guard.ControlPlaneNamespaces()),
			r.Guard.VirtualClusters().Objects(r.cluster, &ownPolicy),
			r.Guard.WorkloadAuthors().Objects(r.cluster, &ownPolicy), r.Guard.VirtualCopies().Objects(r.cluster, &ownPolicy),
			r.Guard.ClusterVersions().Objects(r.cluster, &ownPolicy), r.Guard.TenantClasses().Objects(r.cluster, &ownPolicy),
			r.Guard.ShardLabels().Objects(r.cluster, &ownPolicy))
	}
	if len(r.Tenants) == 0 {
		return objects
	}
	_, fault := r.cluster.Kind(mutatingPolicy)
	mutates := fault == nil || fault.Reason != v1alpha1.ReasonUnsupported
	if mutates {
		objects = slices.Concat(objects,
			r.mutating(guard.LabellingPolicy, r.Guard.TenantLabelling(r.Tenants)), r.mutating(guard.NodeSelectorPolicy, guard.TenantNodes(r.Tenants)))
	}
	limits := r.Guard.TenantRules(r.Tenants, r.Defaults, mutates)
	if slices.ContainsFunc(r.Tenants, func(tenant *v1alpha1.Tenant) bool { return len(tenant.Spec.Quota) > 0 }) {
		limits = append(limits, r.Guard.TenantShares())
	}
	for _, policy := range limits {
		objects = append(objects, policy.Objects(r.cluster, &ownPolicy)...)
	}
	role := r.role(namespaceRole, nil,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "patch", "update", "delete"}})
	return slices.Concat(objects, r.Guard.TenantNamespaces(r.Tenants).Objects(r.cluster, &ownPolicy),
		r.Guard.TenantBindings(r.Tenants).Objects(r.cluster, &ownPolicy), []model.Object{role})
}

func (r sharedRendering) role(name string, labels map[string]string, rule rbacv1.PolicyRule) model.Object {
	policy := ownPolicy
	// Only cluster admins can write a ClusterRole anyway.
	policy.Protect = v1alpha1.ProtectNone
	return render.Built(r.cluster, roleKind, model.Key{Name: name},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Rules: []rbacv1.PolicyRule{rule}}, policy)
}

// forAdmins adds one of Tenure's kinds to the role admin, once the policy that goes with it is in force.
func (r sharedRendering) forAdmins(name, resource string, rules guard.Policy) []model.Object {
	role := r.role(accessPrefix+name, map[string]string{"rbac.authorization.k8s.io/aggregate-to-admin": "true"}, rbacv1.PolicyRule{
		APIGroups: []string{v1alpha1.Group}, Resources: []string{resource},
		Verbs: []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"},
	})
	role.Probe = rules.Probe
	return append(rules.Objects(r.cluster, &ownPolicy), role)
}

func (r sharedRendering) mutating(name string, spec *admission.MutatingAdmissionPolicySpec) []model.Object {
	if spec == nil {
		return nil
	}
	key := model.Key{Name: name}
	return []model.Object{
		render.Built(r.cluster, mutatingPolicy, key, &admission.MutatingAdmissionPolicy{Spec: *spec}, ownPolicy),
		render.Built(r.cluster, mutatingBinding, key,
			&admission.MutatingAdmissionPolicyBinding{Spec: admission.MutatingAdmissionPolicyBindingSpec{PolicyName: key.Name}}, ownPolicy),
	}
}
