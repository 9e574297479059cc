package staged

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

const byDependency = "dependsOn"

// orderedKinds can depend on each other.
var orderedKinds = []struct {
	name string
	one  Owner
	list ctrlclient.ObjectList
}{{"Placement", &v1alpha1.Placement{}, &v1alpha1.PlacementList{}}, {"Bundle", &v1alpha1.Bundle{}, &v1alpha1.BundleList{}}}

// graph reads dependsOn from the cached owners.
type graph struct{ reader ctrlclient.Reader }

func dependenciesOf(subject Owner) (names []marks.Owner) {
	for _, dependency := range subject.Dependencies() {
		names = append(names, marks.Owner{Kind: dependency.Kind, Name: dependency.Name})
	}
	return names
}

func indexDependencies(object ctrlclient.Object) (keys []string) {
	for _, name := range dependenciesOf(object.(Owner)) {
		keys = append(keys, name.String())
	}
	return keys
}

// find returns nil for an owner that does not exist.
func (g graph) find(ctx context.Context, name marks.Owner) (Owner, error) {
	for _, kind := range orderedKinds {
		if kind.name == name.Kind {
			found := kind.one.DeepCopyObject().(Owner)
			if err := g.reader.Get(ctx, ctrlclient.ObjectKey{Name: name.Name}, found, ctrlclient.UnsafeDisableDeepCopy); err != nil {
				return nil, ctrlclient.IgnoreNotFound(err)
			}
			return found, nil
		}
	}
	return nil, nil
}

func (g graph) dependents(ctx context.Context, name marks.Owner) (map[marks.Owner]Owner, error) {
	found := map[marks.Owner]Owner{}
	for _, kind := range orderedKinds {
		list := kind.list.DeepCopyObject().(ctrlclient.ObjectList)
		if err := g.reader.List(ctx, list, ctrlclient.MatchingFields{byDependency: name.String()}, ctrlclient.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error { // It is a list, and nothing here fails.
			found[marks.Owner{Kind: kind.name, Name: item.(Owner).GetName()}] = item.(Owner)
			return nil
		})
	}
	return found, nil
}

// upstream maps each owner that one depends on, directly or not, to an owner through which it does.
func (g graph) upstream(ctx context.Context, name marks.Owner, subject Owner) (map[marks.Owner]marks.Owner, error) {
	through := map[marks.Owner]marks.Owner{}
	for queue := []marks.Owner{name}; len(queue) > 0; queue = queue[1:] {
		next, err := subject, error(nil)
		if queue[0] != name {
			if next, err = g.find(ctx, queue[0]); err != nil {
				return nil, err
			} else if next == nil {
				continue
			}
		}
		for _, dependency := range dependenciesOf(next) {
			if _, seen := through[dependency]; !seen {
				through[dependency], queue = queue[0], append(queue, dependency)
			}
		}
	}
	return through, nil
}

// order is an owner's place among the others.
type order struct {
	after []model.Dependency
	// dependents names, by cluster, an owner that depends on this one and may have objects there.
	dependents map[string]string
	problems   []v1alpha1.Problem
}

func (o *order) refuse(format string, args ...any) {
	o.problems = append(o.problems, v1alpha1.Problem{Reason: v1alpha1.ReasonInvalid, Message: fmt.Sprintf(format, args...)})
}

func (g graph) orderOf(ctx context.Context, name marks.Owner, subject Owner) (*order, error) {
	upstream, err := g.upstream(ctx, name, subject)
	if err != nil {
		return nil, err
	}
	dependents, err := g.dependents(ctx, name)
	if err != nil {
		return nil, err
	}
	o := &order{dependents: map[string]string{}}
	for other, dependent := range dependents {
		// Owners in a cycle would wait for each other to go.
		if _, inCycle := upstream[other]; inCycle {
			continue
		}
		for cluster := range clustersOf(dependent) {
			o.dependents[cluster] = max(o.dependents[cluster], other.String())
		}
	}
	if subject.GetDeletionTimestamp() != nil {
		return o, nil
	}
	if _, inCycle := upstream[name]; inCycle {
		cycle := []string{name.String()}
		for at := upstream[name]; at != name; at = upstream[at] {
			cycle = append(cycle, at.String())
		}
		cycle = append(cycle, name.String())
		slices.Reverse(cycle)
		o.refuse("dependsOn has a cycle: %s. Take one of them out.", strings.Join(cycle, " → "))
	}
	for _, first := range dependenciesOf(subject) {
		found, err := g.find(ctx, first)
		if err != nil {
			return nil, err
		}
		dependency := model.Dependency{Owner: first}
		if found != nil {
			if dependency.Generation = found.GetGeneration(); found.GetLabels()[v1alpha1.ShardLabel] != subject.GetLabels()[v1alpha1.ShardLabel] {
				o.refuse("dependsOn names %s, which another controller serves. Give both the same label %s.", first, v1alpha1.ShardLabel)
			}
		}
		o.after = append(o.after, dependency)
	}
	return o, nil
}

func clustersOf(subject Owner) sets.Set[string] { return owner.Holders(subject.OwnerStatus()) }

// watch has the owners of one kind planned again when another that they are ordered with changes.
func (g graph) watch(b *builder.Builder, watching string) {
	moved := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(Owner), e.ObjectNew.(Owner)
		return len(after.Dependencies()) > 0 && !clustersOf(before).Equal(clustersOf(after))
	}}
	for _, kind := range orderedKinds {
		b.Watches(kind.one, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object ctrlclient.Object) (requests []reconcile.Request) {
			// These fail only when Tenure is stopping.
			name := marks.Owner{Kind: kind.name, Name: object.GetName()}
			upstream, _ := g.upstream(ctx, name, object.(Owner))
			dependents, _ := g.dependents(ctx, name)
			for other := range sets.KeySet(upstream).Union(sets.KeySet(dependents)) {
				if other.Kind == watching {
					requests = append(requests, reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: other.Name}})
				}
			}
			return requests
		}), builder.WithPredicates(predicate.Or(owner.Edited, moved)))
	}
}
