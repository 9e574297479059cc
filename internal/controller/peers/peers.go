package peers

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/marks"
)

const byReplaced, byReplacer = "replaces", "replacedBy"

// maxRemembered is how many deleted owners a chain of renames can pass through.
const maxRemembered = 32

// Peer is an owner that can replace others of its kind and namespace.
type Peer interface {
	owner.Object
	Placed() *v1alpha1.Content
}

// Peers are the owners of one kind.
type Peers[T Peer] struct {
	reader  ctrlclient.Reader
	kind    owner.Kind[T]
	newList func() ctrlclient.ObjectList
}

// New indexes a kind by whom it replaces and is replaced by.
func New[T Peer](ctx context.Context, host *owner.Host, kind owner.Kind[T], newList func() ctrlclient.ObjectList) (*Peers[T], error) {
	return &Peers[T]{host.Reader, kind, newList}, errors.Join(
		host.Indexer.IndexField(ctx, kind.New(), byReplaced, func(object ctrlclient.Object) []string { return object.(T).Placed().Replaces }),
		host.Indexer.IndexField(ctx, kind.New(), byReplacer, func(object ctrlclient.Object) []string { return object.(T).OwnerStatus().ReplacedBy }))
}

// Watch has an owner planned again when another in its chain of renames changes.
func (p *Peers[T]) Watch(b *builder.Builder) {
	relinked := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(T).OwnerStatus(), e.ObjectNew.(T).OwnerStatus()
		return !slices.Equal(before.ReplacedBy, after.ReplacedBy) || !reflect.DeepEqual(before.Picks, after.Picks)
	}}
	b.Watches(p.kind.New(), handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object ctrlclient.Object) (requests []reconcile.Request) {
		// These fail only when Tenure is stopping.
		earlier, _ := p.earlier(ctx, object.(T))
		later, _, _ := p.later(ctx, object.(T))
		for name := range earlier.Union(sets.KeySet(later)) {
			requests = append(requests, reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Namespace: object.GetNamespace(), Name: name}})
		}
		return requests
	}), builder.WithPredicates(predicate.Or(owner.Edited, relinked)))
}

// Name is how the engine knows a peer.
func (p *Peers[T]) Name(namespace, name string) marks.Owner {
	return marks.Owner{Kind: p.kind.Name, Namespace: namespace, Name: name}
}
