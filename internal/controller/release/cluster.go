package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/chart"
)

const maxListed = 5000

var errClosed = errors.New("the Secrets in Tenure's own namespaces are closed to charts")

type clusterFacts struct {
	chart.Capabilities
	id types.UID
}

// readCluster goes on without the APIs of a server that is down, as Helm does.
func (t *turn) readCluster(ctx context.Context) (*clusterFacts, error) {
	if t.cluster != nil {
		return t.cluster, nil
	}
	served := t.Connection.Typed.Discovery()
	version, err := served.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	groups, resources, err := served.ServerGroupsAndResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	apis := sets.New[string]()
	for _, group := range groups {
		for _, version := range group.Versions {
			apis.Insert(version.GroupVersion)
		}
	}
	for _, list := range resources {
		for _, resource := range list.APIResources {
			apis.Insert(list.GroupVersion + "/" + resource.Kind)
		}
	}
	id, err := t.Connection.ID(ctx)
	if err != nil {
		return nil, err
	}
	minor := version.Major + "." + strings.TrimSuffix(version.Minor, "+")
	t.cluster = &clusterFacts{chart.Capabilities{Version: version.GitVersion, Minor: minor, APIs: sets.List(apis)}, id}
	return t.cluster, nil
}

// lookup only reads, and shows no chart the credentials and keys in Tenure's own namespaces.
func (t *turn) lookup(ctx context.Context) chart.Lookup {
	return func(apiVersion, kindName, namespace, name string) (map[string]any, error) {
		kind, err := clusterschema.Locate(ctx, t.Connection, schema.FromAPIVersionAndKind(apiVersion, kindName))
		if errors.Is(err, clusterschema.ErrNotServed) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if !kind.Namespaced {
			namespace = ""
		}
		if home := t.order.source.Home(); home != "" && namespace != home {
			return nil, nil
		}
		isClosed := func(object unstructured.Unstructured) bool {
			place := object.GetNamespace()
			return kind.GroupKind() == builtin.Secret && (place == v1alpha1.SystemNamespace || strings.HasPrefix(place, v1alpha1.ControlPlanePrefix))
		}
		objects := t.Connection.Dynamic.Resource(kind.GroupVersionResource()).Namespace(namespace)
		if name == "" {
			list, err := objects.List(ctx, metav1.ListOptions{Limit: maxListed})
			if err != nil || list.GetContinue() != "" {
				return nil, cmp.Or(err, fmt.Errorf("the list is longer than the limit of %d objects", maxListed))
			}
			list.Items = slices.DeleteFunc(list.Items, isClosed)
			return list.UnstructuredContent(), nil
		}
		// Helm finds nothing there either.
		if kind.Namespaced && namespace == "" {
			return nil, nil
		}
		object, err := objects.Get(ctx, name, metav1.GetOptions{})
		switch {
		case client.IsAbsent(err, name):
			return nil, nil
		case err != nil:
			return nil, err
		case isClosed(*object):
			return nil, errClosed
		}
		return object.Object, nil
	}
}
