package clusters

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/shape"
)

// ErrNotServed is the server's own answer that it has no such kind. A failed request is never this.
var ErrNotServed = errors.New("not served")

// get keeps the path of the server's own address, behind which a proxy may have several clusters.
func (c *Connection) get(ctx context.Context, uri string) rest.Result {
	location, query, _ := strings.Cut(uri, "?")
	request := c.Typed.Discovery().RESTClient().Get().AbsPath(location).SetHeader("Accept", runtime.ContentTypeJSON)
	if hash, found := strings.CutPrefix(query, "hash="); found {
		request = request.Param("hash", hash)
	}
	return request.Do(ctx)
}

func (c *Connection) getJSON(ctx context.Context, uri string, into any) error {
	return decodeResult(c.get(ctx, uri), into)
}

func (c *Connection) discover(ctx context.Context, uri string, into any) error {
	err := c.getJSON(ctx, uri, into)
	if apierrors.IsNotFound(err) {
		return ErrNotServed
	}
	return err
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("api", version.Version)
	}
	return path.Join("apis", version.Group, version.Version)
}

// Locate finds a kind's resource, but not its shape. With no version it takes the first that serves the kind.
// An admission policy or binding is found in the newest version that is served, whichever is asked for.
func (c *Connection) Locate(ctx context.Context, name schema.GroupVersionKind) (*shape.Kind, error) {
	switch {
	case builtin.IsAdmissionPolicy(name.GroupKind()) && (name.Version == "" || slices.Contains(builtin.AdmissionPolicyVersions, name.Version)):
		return c.locateFirst(ctx, name.GroupKind(), builtin.AdmissionPolicyVersions)
	case name.Version == "":
		return c.locateInAnyVersion(ctx, name.GroupKind())
	}
	return c.locateExactly(ctx, name)
}

func (c *Connection) locateExactly(ctx context.Context, name schema.GroupVersionKind) (*shape.Kind, error) {
	var served metav1.APIResourceList
	if err := c.discover(ctx, "/"+apiPath(name.GroupVersion()), &served); err != nil {
		return nil, err
	}
	for _, resource := range served.APIResources {
		if resource.Kind != name.Kind || strings.Contains(resource.Name, "/") || !slices.Contains(resource.Verbs, "watch") {
			continue
		}
		kind := &shape.Kind{GroupVersionKind: name, Resource: resource.Name, Namespaced: resource.Namespaced}
		if slices.ContainsFunc(served.APIResources, func(other metav1.APIResource) bool { return other.Name == resource.Name+"/scale" }) {
			kind.ReplicasPath = "spec.replicas"
		}
		return kind, nil
	}
	return nil, ErrNotServed
}

func (c *Connection) locateInAnyVersion(ctx context.Context, name schema.GroupKind) (*shape.Kind, error) {
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if name.Group != "" {
		if err := c.discover(ctx, "/apis/"+name.Group, &group); err != nil {
			return nil, err
		}
	}
	var versions []string
	for _, version := range group.Versions {
		versions = append(versions, version.Version)
	}
	return c.locateFirst(ctx, name, versions)
}

func (c *Connection) locateFirst(ctx context.Context, name schema.GroupKind, versions []string) (*shape.Kind, error) {
	for _, version := range versions {
		if kind, err := c.locateExactly(ctx, name.WithVersion(version)); !errors.Is(err, ErrNotServed) {
			return kind, err
		}
	}
	return nil, ErrNotServed
}

// Description is a kind with its shape.
type Description struct {
	*shape.Kind
	// document is the address of the OpenAPI document, which holds a hash of its content.
	document string
}

// Describe finds a kind and its shape. It returns known itself if nothing has changed.
func (c *Connection) Describe(ctx context.Context, name schema.GroupVersionKind, known *Description) (*Description, error) {
	kind, err := c.Locate(ctx, name)
	if err != nil {
		return nil, err
	}
	var index struct {
		Paths map[string]struct {
			URL string `json:"serverRelativeURL"`
		} `json:"paths"`
	}
	if err := c.getJSON(ctx, "/openapi/v3", &index); err != nil {
		return nil, err
	}
	address := index.Paths[apiPath(kind.GroupVersion())].URL
	switch {
	case address == "":
		return nil, fmt.Errorf("%s: %w", kind.Kind, shape.ErrUnpublished)
	case known != nil && known.document == address:
		return known, nil
	}
	document, err := c.get(ctx, address).Raw()
	if err != nil {
		return nil, err
	}
	if kind.Shape, err = shape.FromOpenAPI(document, kind.GroupVersionKind); err != nil {
		return nil, err
	}
	return &Description{Kind: kind, document: address}, c.readReplicasPath(ctx, kind)
}

// readReplicasPath asks a custom kind's definition which field its scale subresource writes.
func (c *Connection) readReplicasPath(ctx context.Context, kind *shape.Kind) error {
	if kind.ReplicasPath == "" || !strings.Contains(kind.Group, ".") {
		return nil
	}
	definition, err := c.Dynamic.Resource(builtin.CRDResource).Get(ctx, kind.Resource+"."+kind.Group, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
	for _, entry := range versions {
		if version, _ := entry.(map[string]any); version["name"] == kind.Version {
			replicas, _, _ := unstructured.NestedString(version, "subresources", "scale", "specReplicasPath")
			kind.ReplicasPath = strings.TrimPrefix(replicas, ".")
		}
	}
	return nil
}

// AdmissionPolicyAPIs lists the admission policy kinds that the cluster serves, as Kind/version.
func (c *Connection) AdmissionPolicyAPIs(ctx context.Context) ([]string, error) {
	var group metav1.APIGroup
	if err := c.discover(ctx, "/apis/"+builtin.ValidatingPolicy.Group, &group); err != nil {
		return nil, err
	}
	var served []string
	for _, version := range group.Versions {
		for _, kind := range []schema.GroupKind{builtin.ValidatingPolicy, builtin.MutatingPolicy} {
			switch _, err := c.locateExactly(ctx, kind.WithVersion(version.Version)); {
			case err == nil:
				served = append(served, kind.Kind+"/"+version.Version)
			case !errors.Is(err, ErrNotServed):
				return nil, err
			}
		}
	}
	slices.Sort(served)
	return served, nil
}
