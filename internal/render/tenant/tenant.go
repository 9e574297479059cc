package tenant

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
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
	// SharesAssumed is for a plan, in which no namespace waits for its share of the quota.
	SharesAssumed bool
	// metadata has the overrides for namespaces, or is nil.
	baseline, metadata *placement.Program
	sight              Sight
	// rules is the proof that the policy for tenants' namespaces is in force.
	rules *model.Probe
	// rows prove that the policies know this tenant as it is now.
	rows, limits []*model.Probe
	yielded      map[Place]string
}

// Place is a namespace on a cluster.
type Place struct{ Cluster, Namespace string }

// Compile keeps the Tenant, which must not be changed afterwards. Yielded names who else has
// the first claim to a declared namespace, even while that does not exist.
func Compile(tenant *v1alpha1.Tenant, settings guard.Settings, yielded map[Place]string, sight Sight) *Tenant {
	content := v1alpha1.Content{Objects: tenant.Spec.Objects, Policy: tenant.Spec.Policy}
	var forNamespaces v1alpha1.Content
	for _, override := range tenant.Spec.Overrides {
		// Each list keeps a place for the other's entries, so that errors have the right index.
		unused := v1alpha1.Override{Namespaces: &v1alpha1.Selection{}}
		if override.Object != nil && strings.EqualFold(override.Object.Kind, builtin.Namespace.Kind) {
			override, unused = unused, override
		}
		content.Overrides, forNamespaces.Overrides = append(content.Overrides, override), append(forNamespaces.Overrides, unused)
	}
	if tenant.DeletionTimestamp != nil {
		content.Policy.OnRemove = v1alpha1.OnRemoveRelease
	}
	everywhere := v1alpha1.Targets{Clusters: tenant.Spec.Clusters, Namespaces: &v1alpha1.Selection{Selector: &v1alpha1.LabelSelector{}}}
	t := &Tenant{Tenant: tenant, yielded: yielded, baseline: placement.Compile(placement.Input{Content: content, Targets: everywhere, Base: new(BasePolicy())})}
	if t.sight = sight; len(forNamespaces.Overrides) > 0 {
		t.metadata = placement.Compile(placement.Input{Content: forNamespaces})
	}
	t.rules, t.rows = settings.TenantProbes(tenant)
	t.limits = settings.TenantRuleProbes(tenant)
	return t
}

// Targets reports whether the tenant is rendered for a cluster.
func (t *Tenant) Targets(cluster model.Target) bool { return t.baseline.Targets(cluster) }

// ReadsClusterLabels is false if a cluster's labels can only decide whether it is a target.
func (t *Tenant) ReadsClusterLabels() bool {
	return t.baseline.ReadsClusterLabels() || t.metadata != nil && t.metadata.ReadsClusterLabels()
}

// Policy is that of the tenant's objects.
func (t *Tenant) Policy() model.Policy { return t.baseline.Policy() }

// PolicyFor has namespaces always kept and owners' access always removed.
func (t *Tenant) PolicyFor(key model.Key, at model.Surroundings) model.Policy {
	switch {
	case key.GroupKind == builtin.Namespace:
		return namespacePolicy
	case isAccess(key) && t.baseline.IsSound():
		return ownPolicy
	case len(t.Spec.Overrides) == 0:
		return t.Policy()
	}
	policy := t.baseline.PolicyFor(key, at)
	if t.DeletionTimestamp != nil {
		policy.OnRemove = v1alpha1.OnRemoveRelease
	}
	return policy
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
		if len(r.limits) > 0 {
			prerequisites = append(prerequisites, model.Key{GroupKind: clusterBindingKind.GroupKind(), Name: selfServicePrefix + r.Name})
		}
		objects = slices.Concat(append(objects, baseline...), r.otherNamespace(member.Name), r.bindings(member, prerequisites, r.fits(rank+1)))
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
	return r.declares(namespace) || r.hasRoles(namespace)
}

func (r *rendering) hasRoles(namespace string) bool {
	return slices.ContainsFunc(append(allRoles(r.Tenant.Tenant), cordonedRole), func(role string) bool {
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
	var err error
	if r.metadata != nil {
		content.Labels, content.Annotations, err = r.metadata.PatchNamespace(r.cluster, name, content.Labels, content.Annotations)
	}
	object := render.Built(r.cluster, namespaceKind, model.Key{Name: name}, content, policy)
	if err != nil {
		object.Manifest, object.Fault = nil, model.Faultf(v1alpha1.ReasonInvalid, "%v.", err)
	}
	return object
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

// IsOn reports whether a tenant exists on a cluster. One whose selection is wrong is on none.
func IsOn(tenant *v1alpha1.Tenant, cluster model.Target) bool {
	selection, err := render.ClusterTargets(tenant.Spec.Clusters)
	return err == nil && selection.MatchesCluster(cluster)
}
