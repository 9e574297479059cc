package tenant

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/placement"
)

var namespaceKind = builtin.Namespace.WithVersion("v1")

// BasePolicy has a Tenant's defaults, under which its objects cannot be squatted on.
func BasePolicy() model.Policy {
	policy := model.DefaultPolicy()
	policy.Takeover, policy.CoOwnership, policy.OnImmutable = v1alpha1.TakeoverAlways, true, v1alpha1.OnImmutableRecreate
	policy.AuthoritativeBody, policy.ClearsSquatters = true, true
	return policy
}

// namespacePolicy leaves guarding to the policy for tenants' namespaces, which lets owners do more.
var namespacePolicy = func() model.Policy {
	policy := model.DefaultPolicy()
	policy.Takeover, policy.CoOwnership = v1alpha1.TakeoverAlways, true
	policy.Protect, policy.OnRemove = v1alpha1.ProtectNone, v1alpha1.OnRemoveRelease
	return policy
}()

// Tenant is a compiled Tenant. It is a model.Renderer.
type Tenant struct {
	*v1alpha1.Tenant
	baseline *placement.Program
	// rules is the proof that the policy for tenants' namespaces is in force.
	rules *model.Probe
	// rows prove that the policies know this tenant as it is now.
	rows    []*model.Probe
	yielded map[Place]string
}

// Place is a namespace on a cluster.
type Place struct{ Cluster, Namespace string }

// Compile keeps the Tenant, which must not be changed afterwards. Yielded names who else has
// the first claim to a declared namespace, even while that does not exist.
func Compile(tenant *v1alpha1.Tenant, settings guard.Settings, yielded map[Place]string) *Tenant {
	content := v1alpha1.Content{Objects: tenant.Spec.Objects, Policy: tenant.Spec.Policy}
	if tenant.DeletionTimestamp != nil {
		content.Policy.OnRemove = v1alpha1.OnRemoveRelease
	}
	everywhere := v1alpha1.Targets{Clusters: tenant.Spec.Clusters, Namespaces: &v1alpha1.Selection{Selector: &v1alpha1.LabelSelector{}}}
	t := &Tenant{Tenant: tenant, yielded: yielded, baseline: placement.Compile(placement.Input{Content: content, Targets: everywhere, Base: new(BasePolicy())})}
	t.rules, t.rows = settings.TenantProbes(tenant)
	return t
}

// Targets reports whether the tenant is rendered for a cluster.
func (t *Tenant) Targets(cluster model.Target) bool { return t.baseline.Targets(cluster) }

// ReadsClusterLabels is false if a cluster's labels can only decide whether it is a target.
func (t *Tenant) ReadsClusterLabels() bool { return t.baseline.ReadsClusterLabels() }

// Policy is that of the tenant's objects.
func (t *Tenant) Policy() model.Policy { return t.baseline.Policy() }

// PolicyFor has namespaces always kept and owners' access always removed.
func (t *Tenant) PolicyFor(key model.Key, _ model.Surroundings) model.Policy {
	switch {
	case key.GroupKind == builtin.Namespace:
		return namespacePolicy
	case isAccess(key) && t.baseline.IsSound():
		return ownPolicy
	}
	return t.Policy()
}

// Kinds lists every kind that the tenant can render.
func (t *Tenant) Kinds() []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{namespaceKind, roleKind, bindingKind, clusterBindingKind}
	for _, kind := range t.baseline.Kinds() {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Reaches is false: a tenant's namespaces are counted and ranked, so they are rendered together.
func (t *Tenant) Reaches(model.Target) bool { return false }

// For prepares to render for one cluster.
func (t *Tenant) For(cluster model.Cluster) model.Rendering {
	return &rendering{Tenant: t, cluster: cluster, baseline: t.baseline.For(cluster)}
}

type rendering struct {
	*Tenant
	cluster      model.Cluster
	baseline     model.Rendering
	roleBindings map[string]model.Object
}

func (r *rendering) In(model.Target) []model.Object { return nil }

func (r *rendering) Once() []model.Object {
	objects := r.baseline.Once()
	if !IsOn(r.Tenant.Tenant, r.cluster.Target()) {
		return objects
	}
	everywhere := keys(objects)
	for _, name := range r.Spec.Namespaces {
		objects = append(objects, r.declaredNamespace(string(name)))
	}
	members := r.ranked()
	for rank, member := range members {
		baseline := r.baseline.In(member)
		prerequisites := slices.Concat(everywhere, keys(baseline), []model.Key{{GroupKind: builtin.Namespace, Name: member.Name}})
		objects = slices.Concat(append(objects, baseline...), r.otherNamespace(member.Name), r.bindings(member.Name, prerequisites, r.fits(rank+1)))
	}
	return model.Unique(append(objects, r.selfService(members)...))
}

func keys(objects []model.Object) (keys []model.Key) {
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

func (r *rendering) fits(count int) bool {
	return r.Spec.MaxNamespaces == nil || count <= int(*r.Spec.MaxNamespaces)
}

func (r *rendering) declares(name string) bool {
	return slices.Contains(r.Spec.Namespaces, v1alpha1.DNSLabel(name))
}

// ranked orders the tenant's namespaces by their claim to a place within maxNamespaces.
func (r *rendering) ranked() []model.Target {
	var established, others []model.Target
	for _, member := range r.cluster.TenantNamespaces(r.Name) {
		if r.Spec.MaxNamespaces == nil || r.isEstablished(member.Name) {
			established = append(established, member)
		} else {
			others = append(others, member)
		}
	}
	return append(established, others...)
}

// isEstablished is true where the owners are to keep their roles even beyond the limit.
func (r *rendering) isEstablished(namespace string) bool {
	return r.declares(namespace) || slices.ContainsFunc(append([]string{cordonedRole}, r.Spec.OwnerRoles...), func(role string) bool {
		return r.cluster.Has(ownerBinding(namespace, role))
	})
}

func ownerBinding(namespace, role string) model.Key {
	return model.Key{GroupKind: bindingKind.GroupKind(), Namespace: namespace, Name: accessPrefix + "owner:" + role}
}

func (r *rendering) namespace(name string, policy model.Policy) model.Object {
	labels := map[string]string{v1alpha1.TenantLabel: r.Name}
	for key, value := range r.Spec.NamespaceMetadata.Labels {
		labels[key] = string(value)
	}
	content := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: r.Spec.NamespaceMetadata.Annotations}}
	return render.Built(r.cluster, namespaceKind, model.Key{Name: name}, content, policy)
}

func (r *rendering) declaredNamespace(name string) model.Object {
	object := r.namespace(name, namespacePolicy)
	if holder := cmp.Or(r.cluster.Namespace(name).Labels[v1alpha1.TenantLabel],
		r.yielded[Place{r.cluster.Target().Name, name}]); holder != "" && holder != r.Name {
		object.Manifest, object.Fault = nil, model.Faultf(v1alpha1.ReasonOwnedByAnother,
			"The namespace %s belongs to the tenant %s. Take it out of spec.namespaces, "+
				"or move it by changing its label %s.", name, holder, v1alpha1.TenantLabel)
	}
	return object
}

// otherNamespace keeps the metadata of a namespace that is not declared. Its label is left to admins, who
// move it by that, and the namespace is not made again once it is deleted.
func (r *rendering) otherNamespace(name string) []model.Object {
	if r.declares(name) {
		return nil
	}
	policy := namespacePolicy
	policy.Ignore, policy.NeverCreates = []fieldpath.Path{fieldpath.Fields("metadata", "labels", v1alpha1.TenantLabel)}, true
	return []model.Object{r.namespace(name, policy)}
}

func (r *rendering) bindings(namespace string, prerequisites []model.Key, fits bool) (objects []model.Object) {
	roles := r.Spec.OwnerRoles
	if !r.Spec.Cordoned {
		// This one waits for nothing, so that owners can delete a namespace that is of no use to them.
		objects = append(objects, r.roleBinding(model.Key{Namespace: namespace, Name: namespaceRole}, namespaceRole))
		objects[0].Probe = r.rules
	} else if len(roles) > 0 {
		roles = []string{cordonedRole}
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
		if object = render.Built(r.cluster, bindingKind, key, binding(r.Tenant.Tenant, role), ownPolicy); r.roleBindings == nil {
			r.roleBindings = map[string]model.Object{}
		}
		r.roleBindings[key.Name] = object
	}
	object.Namespace = key.Namespace
	return object
}

func (r *rendering) selfService(members []model.Target) []model.Object {
	grant := func(name string, rules *rbacv1.ClusterRole) []model.Object {
		key := model.Key{Name: name}
		role := render.Built(r.cluster, roleKind, key, rules, ownPolicy)
		bound := render.Built(r.cluster, clusterBindingKind, key, binding(r.Tenant.Tenant, name), ownPolicy)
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
	if len(names) > 0 && r.isFromFirstRelease(name) {
		second = grant(name+":namespaces", &rbacv1.ClusterRole{Rules: watching(names)})
	} else {
		role.Rules = append(role.Rules, watching(names)...)
	}
	serving := grant(name, role)
	serving[1].Proofs = r.rows
	return append(serving, second...)
}

func (r *rendering) isFromFirstRelease(role string) bool {
	return slices.ContainsFunc(r.cluster.Owned(roleKind), func(live model.Target) bool {
		return live.Name == role && live.Annotations[marks.PlaceAnnotation] == ""
	})
}

// IsOn reports whether a tenant exists on a cluster. One whose selection is wrong is on none.
func IsOn(tenant *v1alpha1.Tenant, cluster model.Target) bool {
	selection, err := render.ClusterTargets(tenant.Spec.Clusters)
	return err == nil && selection.MatchesCluster(cluster)
}
