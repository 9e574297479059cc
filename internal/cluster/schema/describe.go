package schema

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
)

// Description is a kind with its shape.
type Description struct {
	*shape.Kind
	// document is the address of the OpenAPI document, which holds a hash of its content.
	document string
	// IsUnborn means that the kind is only assumed, and so has no objects.
	IsUnborn bool
}

// Describe finds a kind and its shape. It returns known itself if nothing has changed.
func Describe(ctx context.Context, c *client.Connection, name schema.GroupVersionKind, known *Description) (*Description, error) {
	kind, err := Locate(ctx, c, name)
	if assumed := c.AssumedKinds[name.GroupKind()]; assumed != nil && (err == nil || errors.Is(err, ErrNotServed)) {
		found, missing := describeAssumed(assumed, name, err != nil)
		return cmp.Or(known, found), missing
	}
	if err != nil {
		return nil, err
	}
	documents, err := c.Typed.Discovery().OpenAPIV3WithContext(ctx).PathsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	published := documents[client.APIPath(kind.GroupVersion())]
	switch {
	case published == nil:
		return nil, fmt.Errorf("%s: %w", kind.Kind, ErrUnpublished)
	case known != nil && known.document == published.ServerRelativeURL():
		return known, nil
	}
	if kind.Shape, err = sharedShape(ctx, published, kind.GroupVersionKind); err != nil {
		return nil, err
	}
	return &Description{Kind: kind, document: published.ServerRelativeURL()}, readReplicasPath(ctx, c, kind)
}

func describeAssumed(assumed *apiextensionsv1.CustomResourceDefinition, name schema.GroupVersionKind, isUnborn bool) (*Description, error) {
	for _, version := range assumed.Spec.Versions {
		if !version.Served || version.Schema == nil || cmp.Or(name.Version, version.Name) != version.Name {
			continue
		}
		var root definition
		encoded, err := json.Marshal(version.Schema.OpenAPIV3Schema)
		if err := errors.Join(err, json.Unmarshal(encoded, &root)); err != nil {
			return nil, err
		}
		// A server adds these to what it publishes.
		if delete(root.Properties, "metadata"); len(root.Properties) > 0 {
			root.Properties["apiVersion"], root.Properties["kind"] = &definition{Type: "string"}, &definition{Type: "string"}
		}
		return &Description{IsUnborn: isUnborn, Kind: &shape.Kind{
			GroupVersionKind: name.GroupKind().WithVersion(version.Name), Resource: assumed.Spec.Names.Plural, IsAssumed: true,
			Namespaced: assumed.Spec.Scope == apiextensionsv1.NamespaceScoped,
			Shape:      withMetadata(converter{done: map[*definition]*shape.Shape{}}.convert(&root)),
		}}, nil
	}
	return nil, ErrNotServed
}

// readReplicasPath asks a custom kind's definition which field its scale subresource writes.
func readReplicasPath(ctx context.Context, c *client.Connection, kind *shape.Kind) error {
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
