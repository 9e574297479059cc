package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/render/placement"
)

const name, accountNamespace, accountName = "tenure-ci", "tenure-ci", "plan"

// Options are the flags of tenure ci-access.
type Options struct {
	// Subject is empty for an account that the output makes.
	Subject v1alpha1.Subject
	Also    []string
	Secrets bool
	Members reach.Members
}

// needs has, for each kind, a cluster that is known to have it.
type needs map[schema.GroupKind]string

// ForPlans returns the objects for the hub. The last is a Placement with those for the members.
func ForPlans(ctx context.Context, hub *client.Connection, options Options) (objects []*unstructured.Unstructured, _ error) {
	kinds, err := catalog.OwnersOn(ctx, hub)
	if err != nil {
		return nil, err
	}
	onHub, onMembers := needs{builtin.ValidatingPolicy: v1alpha1.Hub}, needs{}
	// The Placement that is made here has to be planned too.
	for _, object := range options.grant(nil) {
		onMembers[object.GroupVersionKind().GroupKind()] = v1alpha1.Hub
	}
	own := []schema.GroupResource{}
	for _, kind := range append(catalog.All(), kinds...) {
		own = append(own, kind.Resource().GroupResource())
	}
	for _, kind := range kinds {
		owners, err := stored.List(ctx, hub, kind.Stored(), kind.New())
		if err != nil {
			return nil, err
		}
		for _, found := range owners {
			note(found.(owner.Object), onHub, onMembers)
		}
	}
	hubRules, hubErr := options.rules(ctx, hub, onHub, own...)
	memberRules, memberErr := options.rules(ctx, hub, onMembers)
	if err := errors.Join(hubErr, memberErr); err != nil {
		return nil, err
	}
	var placed []any
	for _, object := range options.grant(memberRules) {
		placed = append(placed, object.Object)
	}
	return append(options.grant(hubRules), object(v1alpha1.GroupVersion.WithKind("Placement"), "", name, map[string]any{
		"spec": map[string]any{"targets": map[string]any{"clusters": map[string]any{"selector": map[string]any{}}}, "objects": placed},
	})), nil
}

func note(subject owner.Object, onHub, onMembers needs) {
	for _, held := range subject.OwnerStatus().Inventory {
		into := onMembers
		if held.Cluster == v1alpha1.Hub {
			into = onHub
		}
		for _, kind := range held.Kinds {
			into[schema.ParseGroupKind(kind)] = cmp.Or(into[schema.ParseGroupKind(kind)], held.Cluster)
		}
	}
	if peer, copies := subject.(peers.Peer); copies {
		for _, source := range peer.Placed().Copy {
			onHub[schema.FromAPIVersionAndKind(source.APIVersion, source.Kind).GroupKind()] = v1alpha1.Hub
		}
	}
	// Chunks and files of values are ConfigMaps.
	_, isBundle := subject.(*v1alpha1.Bundle)
	if isBundle || placement.HasReleases(subject.OwnerStatus()) {
		onHub[schema.GroupKind{Kind: "ConfigMap"}] = v1alpha1.Hub
	}
}

func (o Options) rules(ctx context.Context, hub *client.Connection, kinds needs, more ...schema.GroupResource) (rules []any, _ error) {
	resources := sets.New(more...).Insert(corev1.Resource("namespaces"), builtin.CRDResource.GroupResource())
	for _, also := range o.Also {
		resources.Insert(schema.ParseGroupResource(strings.ToLower(also)))
	}
	for kind, cluster := range kinds {
		if kind == placement.ReleaseKind.GroupKind() {
			continue
		}
		found, err := o.locate(ctx, hub, kind, cluster)
		if err == nil {
			resources.Insert(found.GroupVersionResource().GroupResource())
		} else if !errors.Is(err, clusterschema.ErrNotServed) {
			return nil, fmt.Errorf("looking for the kind %s on %s: %w", kind, cluster, err)
		}
	}
	if resources.Delete(corev1.Resource("secrets")); o.Secrets {
		resources.Insert(corev1.Resource("secrets"))
	}
	byGroup := map[string][]string{}
	for resource := range resources {
		byGroup[resource.Group] = append(byGroup[resource.Group], resource.Resource)
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		slices.Sort(byGroup[group])
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: byGroup[group], Verbs: []string{"get", "list", "watch"}})
	}
	return rules, nil
}

// locate asks a member only about a kind that the hub does not serve.
func (o Options) locate(ctx context.Context, hub *client.Connection, kind schema.GroupKind, cluster string) (*shape.Kind, error) {
	found, err := clusterschema.Recall(ctx, hub, kind.WithVersion(""))
	if cluster == v1alpha1.Hub || !errors.Is(err, clusterschema.ErrNotServed) {
		return found, err
	}
	member := &v1alpha1.MemberCluster{}
	if err := stored.Get(ctx, hub, "memberclusters", ctrlclient.ObjectKey{Name: cluster}, member); err != nil {
		return nil, err
	}
	connection, err := o.Members.Connect(ctx, hub, member)
	if err != nil {
		return nil, err
	}
	return clusterschema.Locate(ctx, connection, kind.WithVersion(""))
}

func (o Options) grant(rules []any) (objects []*unstructured.Unstructured) {
	subject := rbacv1.Subject{Kind: o.Subject.Kind, Namespace: string(o.Subject.Namespace), Name: o.Subject.Name}
	if subject.Kind == "" {
		subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: accountNamespace, Name: accountName}
		objects = append(objects, object(builtin.Namespace.WithVersion("v1"), "", accountNamespace, map[string]any{}),
			object(builtin.ServiceAccount.WithVersion("v1"), accountNamespace, accountName, map[string]any{}))
	} else if subject.Kind != rbacv1.ServiceAccountKind {
		subject.APIGroup = rbacv1.GroupName
	}
	return append(objects, object(rbacv1.SchemeGroupVersion.WithKind("ClusterRole"), "", name, map[string]any{"rules": rules}),
		object(rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding"), "", name, map[string]any{
			"subjects": []rbacv1.Subject{subject}, "roleRef": rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		}))
}

func object(kind schema.GroupVersionKind, namespace, name string, fields map[string]any) *unstructured.Unstructured {
	made := &unstructured.Unstructured{Object: fields}
	made.SetGroupVersionKind(kind)
	made.SetNamespace(namespace)
	made.SetName(name)
	return made
}
