package schema

import (
	"context"
	"fmt"
	"strings"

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
}

// Describe finds a kind and its shape. It returns known itself if nothing has changed.
func Describe(ctx context.Context, c *client.Connection, name schema.GroupVersionKind, known *Description) (*Description, error) {
	kind, err := Locate(ctx, c, name)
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
