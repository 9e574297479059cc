package schema

import (
	"context"
	"crypto/sha512"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/openapi"
	"k8s.io/utils/lru"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/shape"
)

var (
	// shapes lets clusters of one version share a shape, and so the manifests that are rendered for it.
	shapes  = lru.New(512)
	parsing singleflight.Group
	// downloads are few at a time, since a document can have megabytes and a whole fleet may need it at once.
	downloads = client.NewTurns(2, 250*time.Millisecond)
)

type shapeKey struct {
	documentHash string
	kind         schema.GroupVersionKind
}

// sharedShape looks a shape up by the hash that a server gives, but stores one only under a hash that it has worked
// out itself. Otherwise one member could choose another's shape.
func sharedShape(ctx context.Context, published openapi.GroupVersionWithContext, kind schema.GroupVersionKind) (*shape.Shape, error) {
	_, claimed, _ := strings.Cut(published.ServerRelativeURL(), "hash=")
	if known, isKnown := shapes.Get(shapeKey{claimed, kind}); isKnown {
		return known.(*shape.Shape), nil
	}
	defer downloads.Take(ctx)()
	if known, isKnown := shapes.Get(shapeKey{claimed, kind}); isKnown {
		return known.(*shape.Shape), nil
	}
	document, err := published.SchemaWithContext(ctx, runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	key := shapeKey{fmt.Sprintf("%X", sha512.Sum512(document)), kind}
	found, err, _ := parsing.Do(fmt.Sprint(key), func() (any, error) {
		if known, isKnown := shapes.Get(key); isKnown {
			return known, nil
		}
		parsed, err := fromOpenAPI(document, kind)
		if err == nil {
			shapes.Add(key, parsed)
		}
		return parsed, err
	})
	return found.(*shape.Shape), err
}
