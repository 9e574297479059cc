package peers

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/source/live"
)

const bySource = "source"

// Sources knows what owners copy from.
type Sources struct{ host *owner.Host }

// NewSources indexes the kinds that copy by where their sources are.
func NewSources(ctx context.Context, host *owner.Host) (Sources, error) {
	index := func(object ctrlclient.Object) (places []string) {
		for _, interest := range live.Interests(object.(Peer).Placed().Copy) {
			places = append(places, sourcePlace(interest.Kind.GroupKind(), interest.Namespace))
		}
		return places
	}
	return Sources{host}, errors.Join(
		host.Indexer.IndexField(ctx, &v1alpha1.Placement{}, bySource, index), host.Indexer.IndexField(ctx, &v1alpha1.TenantPlacement{}, bySource, index))
}

func sourcePlace(kind schema.GroupKind, namespace string) string {
	return kind.String() + " " + namespace
}

// CopierOf names, to one owner, another that copies from an object on the hub. A TenantPlacement's sources
// count only within its tenant, or a tenant could shield an object from the platform by naming it.
func (s Sources) CopierOf(writer marks.Owner, key model.Key, labels map[string]string) string {
	tenantOf := func(namespace string) string {
		return v1alpha1.TenantOf(namespace, s.host.Hub.Namespace(namespace).Labels)
	}
	copiers, err := s.copiers("Placement", &v1alpha1.PlacementList{}, key, labels)
	if err == nil && len(copiers) == 0 && writer.Namespace != "" {
		copiers, err = s.copiers("TenantPlacement", &v1alpha1.TenantPlacementList{}, key, labels)
		copiers = slices.DeleteFunc(copiers, func(copier marks.Owner) bool {
			return tenantOf(copier.Namespace) == "" || tenantOf(copier.Namespace) != tenantOf(key.Namespace)
		})
	}
	switch {
	case err != nil:
		return "An owner that cannot be read now"
	case len(copiers) == 0:
		return ""
	}
	return slices.MinFunc(copiers, func(a, b marks.Owner) int { return strings.Compare(a.String(), b.String()) }).String()
}

func (s Sources) copiers(kind string, list ctrlclient.ObjectList, key model.Key, labels map[string]string) (copiers []marks.Owner, err error) {
	if err := s.host.Reader.List(context.Background(), list, ctrlclient.MatchingFields{bySource: sourcePlace(key.GroupKind, key.Namespace)},
		ctrlclient.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		peer := item.(Peer)
		if slices.ContainsFunc(live.Interests(peer.Placed().Copy), func(interest cache.Interest) bool { return interest.Matches(key, labels) }) {
			copiers = append(copiers, marks.Owner{Kind: kind, Namespace: peer.GetNamespace(), Name: peer.GetName()})
		}
		return nil
	})
	return copiers, err
}
