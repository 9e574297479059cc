package schema

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
)

// ErrNotServed is the server's own answer that it has no such kind. A failed request is never this.
var ErrNotServed = errors.New("not served")

// Locate finds a kind's resource, but not its shape. With no version it takes the first that serves the kind.
// An admission policy or binding is found in the newest version that is served, whichever is asked for.
func Locate(ctx context.Context, c *client.Connection, name schema.GroupVersionKind) (*shape.Kind, error) {
	return locate(ctx, c.Typed.Discovery(), name)
}

// Recall is Locate for a kind that a cache follows, and which has the connection forget it when it changes.
// Only a yes is taken from memory, since a no can have objects forgotten.
func Recall(ctx context.Context, c *client.Connection, name schema.GroupVersionKind) (*shape.Kind, error) {
	if kind, err := locate(ctx, c.Served, name); err == nil {
		return kind, nil
	}
	return Locate(ctx, c, name)
}

func locate(ctx context.Context, served discovery.DiscoveryInterfaceWithContext, name schema.GroupVersionKind) (*shape.Kind, error) {
	versions := []string{name.Version}
	switch {
	case builtin.IsAdmissionPolicy(name.GroupKind()) && (name.Version == "" || slices.Contains(builtin.AdmissionPolicyVersions, name.Version)):
		versions = builtin.AdmissionPolicyVersions
	case name.Version == "":
		var err error
		if versions, err = versionsOf(ctx, served, name.Group); err != nil {
			return nil, err
		}
	}
	for _, version := range versions {
		resources, err := resourcesOf(ctx, served, schema.GroupVersion{Group: name.Group, Version: version})
		if err != nil {
			return nil, err
		}
		if kind := find(resources, name.GroupKind().WithVersion(version)); kind != nil {
			return kind, nil
		}
	}
	return nil, ErrNotServed
}

// versionsOf asks about the one group. The list of all leaves out the versions of a group whose server is away.
func versionsOf(ctx context.Context, served discovery.DiscoveryInterfaceWithContext, name string) (versions []string, err error) {
	if name == "" {
		return []string{"v1"}, nil
	}
	var group metav1.APIGroup
	if err = served.RESTClient().Get().AbsPath("apis", name).Do(ctx).Into(&group); apierrors.IsNotFound(err) {
		return nil, nil
	}
	for _, version := range group.Versions {
		versions = append(versions, version.Version)
	}
	return versions, err
}

func resourcesOf(ctx context.Context, served discovery.DiscoveryInterfaceWithContext, version schema.GroupVersion) ([]metav1.APIResource, error) {
	list, err := served.ServerResourcesForGroupVersionWithContext(ctx, version.String())
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return list.APIResources, nil
}

func find(resources []metav1.APIResource, name schema.GroupVersionKind) *shape.Kind {
	for _, resource := range resources {
		if resource.Kind != name.Kind || strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "watch") {
			continue
		}
		kind := &shape.Kind{GroupVersionKind: name, Resource: resource.Name, Namespaced: resource.Namespaced}
		if slices.ContainsFunc(resources, func(other metav1.APIResource) bool { return other.Name == resource.Name+"/scale" }) {
			kind.ReplicasPath = "spec.replicas"
		}
		return kind
	}
	return nil
}

// AdmissionPolicyAPIs lists the admission policy kinds that the cluster serves, as Kind/version.
func AdmissionPolicyAPIs(ctx context.Context, c *client.Connection) (apis []string, err error) {
	served, group := c.Typed.Discovery(), builtin.ValidatingPolicy.Group
	versions, err := versionsOf(ctx, served, group)
	for _, version := range versions {
		resources, err := resourcesOf(ctx, served, schema.GroupVersion{Group: group, Version: version})
		if err != nil {
			return nil, err
		}
		for _, kind := range []schema.GroupKind{builtin.ValidatingPolicy, builtin.MutatingPolicy} {
			if find(resources, kind.WithVersion(version)) != nil {
				apis = append(apis, kind.Kind+"/"+version)
			}
		}
	}
	slices.Sort(apis)
	return apis, err
}
