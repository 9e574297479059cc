package search

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/pager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// searchTimeout is for one page of one kind.
const searchTimeout = 15 * time.Second

// Search looks through every kind on a cluster, so it also finds the objects of owners that are gone.
type Search struct {
	Connection *client.Connection
	// Hub is empty for all hubs.
	Hub string
	// Except, if set, returns the IDs of the owners whose objects of a kind are of no interest.
	Except func(schema.GroupKind) []string

	mu sync.Mutex
	// skipped are the kinds whose own server or webhook does not answer, each with the cause.
	skipped map[string]string
}

// maxExcepted keeps a selector short enough for any proxy.
const maxExcepted = 200

// Holdings returns what has the hub's marks, in order.
func (s *Search) Holdings(ctx context.Context) ([]Holding, error) {
	served, err := s.Connection.Typed.Discovery().ServerPreferredResourcesWithContext(ctx)
	broken, isPartial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !isPartial {
		return nil, err
	}
	var holdings []Holding
	var group errgroup.Group
	group.SetLimit(workers / 2)
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch", "patch"}}, served) {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // Discovery has parsed it.
		for _, resource := range list.APIResources {
			group.Go(func() error {
				found, err := s.holdingsIn(ctx, version.WithResource(resource.Name), resource.Kind)
				s.mu.Lock()
				defer s.mu.Unlock()
				holdings = append(holdings, found...)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A broken aggregated API, such as metrics, is common. It is worth naming only if something in it is guarded.
	for version, cause := range broken {
		if slices.ContainsFunc(holdings, func(h Holding) bool {
			return strings.HasSuffix(h.metadata.Annotations[guard.KindAnnotation], "."+version.Group)
		}) {
			s.skip(version.String(), cause)
		}
	}
	slices.SortFunc(holdings, func(a, b Holding) int { return a.Compare(b.Key) })
	return holdings, nil
}

func (s *Search) holdingsIn(ctx context.Context, resource schema.GroupVersionResource, kind string) (holdings []Holding, _ error) {
	name, selector := schema.GroupKind{Group: resource.Group, Kind: kind}, marks.OwnerLabel
	var except []string
	if s.Except != nil {
		except = s.Except(name)
	}
	if len(except) > 0 {
		selector += fmt.Sprintf(",%s notin (%s)", marks.OwnerLabel, strings.Join(except[:min(len(except), maxExcepted)], ","))
	}
	if s.skips(name.String()) {
		return nil, nil
	}
	excepted := sets.New(except...)
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, searchTimeout)
		defer cancel()
		return s.Connection.Metadata.Resource(resource).List(ctx, options)
	}).EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		object := &item.(*metav1.PartialObjectMetadata).ObjectMeta
		if hub, id := object.Annotations[marks.HubAnnotation], marks.ProvenOwner(object); id != "" && !excepted.Has(id) && (s.Hub == "" || hub == s.Hub) {
			holdings = append(holdings, Holding{
				Key: model.Key{GroupKind: name, Namespace: object.Namespace, Name: object.Name},
				Hub: hub, Owner: object.Annotations[marks.OwnerAnnotation], resource: resource, metadata: object,
			})
		}
		return nil
	})
	switch {
	case err == nil:
		return holdings, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	// A kind that is not built in depends on a webhook or a server that may be gone for good.
	case ctx.Err() == nil && !scheme.Scheme.IsGroupRegistered(resource.Group) && name != builtin.CRD && client.ReasonFor(err) == v1alpha1.ReasonUnreachable:
		s.skip(name.String(), err)
		return nil, nil
	}
	return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
}

func (s *Search) skip(kind string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.skipped == nil {
		s.skipped = map[string]string{}
	}
	s.skipped[kind] = words.Cut(cause.Error(), model.MaxNameLength)
}

func (s *Search) skips(kind string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.skipped[kind] != ""
}

// Skipped names the kinds that could not be searched, each with its cause.
func (s *Search) Skipped() (kinds []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(s.skipped)) {
		kinds = append(kinds, fmt.Sprintf("%s (%s)", kind, s.skipped[kind]))
	}
	return kinds
}
