package member

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// claims says which name each cluster goes by. Under two names, each would prune what the other placed.
type claims struct {
	mu    sync.Mutex
	names map[string]string
	// elsewhere may be nil. It returns the name that a cluster has with another replica.
	elsewhere func(clusterID string) string
}

func (c *claims) take(name, clusterID string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	holder := c.names[clusterID]
	if holder == "" && c.elsewhere != nil {
		holder = c.elsewhere(clusterID)
	}
	switch holder {
	case "", name:
		maps.DeleteFunc(c.names, func(_, holder string) bool { return holder == name })
		c.names[clusterID] = name
		return nil
	case v1alpha1.Hub:
		return model.Faultf(v1alpha1.ReasonInvalid, "it is the hub itself, which targets name as %q", v1alpha1.Hub)
	default:
		return model.Faultf(v1alpha1.ReasonInvalid, "this cluster is already joined as %s", holder)
	}
}

func (c *claims) drop(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.names, func(_, holder string) bool { return holder == name })
}

func (c *claims) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.names)
}

// firstJoinedAs returns the oldest member whose status has a cluster's ID, or nothing.
func firstJoinedAs(ctx context.Context, reader ctrlclient.Reader, clusterID string) string {
	var list v1alpha1.MemberClusterList
	// It fails only when Tenure is stopping.
	if reader.List(ctx, &list, ctrlclient.MatchingFields{byClusterID: clusterID}, ctrlclient.UnsafeDisableDeepCopy) != nil || len(list.Items) == 0 {
		return ""
	}
	return slices.MinFunc(list.Items, func(a, b v1alpha1.MemberCluster) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	}).Name
}

const byClusterID = "clusterID"

// Index must come before all else, once the kind is served.
func Index(ctx context.Context, mgr manager.Manager) error {
	return mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.MemberCluster{}, byClusterID, func(object ctrlclient.Object) []string {
		return []string{object.(*v1alpha1.MemberCluster).Status.ClusterID}
	})
}
