package blueprints

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model/marks"
)

const byBlueprint = "blueprint"

func (l *Library) topologies(ctx context.Context, blueprint string) ([]v1alpha1.Topology, error) {
	var list v1alpha1.TopologyList
	err := l.host.Reader.List(ctx, &list, ctrlclient.MatchingFields{byBlueprint: blueprint}, ctrlclient.UnsafeDisableDeepCopy)
	return list.Items, err
}

// users returns a Blueprint's Topologies and the objects of its own kinds, by their names as owners. They must not be changed.
func (l *Library) users(ctx context.Context, blueprint string, kinds []*OwnKind) (map[string]*v1alpha1.Topology, error) {
	topologies, err := l.topologies(ctx, blueprint)
	users := make(map[string]*v1alpha1.Topology, len(topologies))
	add := func(kind string, user *v1alpha1.Topology) {
		users[marks.Owner{Kind: kind, Namespace: user.Namespace, Name: user.Name}.String()] = user
	}
	for i := range topologies {
		add("Topology", &topologies[i])
	}
	for _, kind := range kinds {
		for _, instance := range kind.Informer.GetStore().List() {
			add(kind.Name, instance.(*v1alpha1.Topology))
		}
	}
	return users, err
}

// userEvents passes a Topology's status only if a rollout may be waiting for it.
func (r *reconciler) userEvents() handler.EventHandler {
	named := func(user ctrlclient.Object) string { return user.(*v1alpha1.Topology).Spec.Blueprint }
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ queue) { r.wake(named(e.Object)) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) { r.wake(named(e.Object)) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ queue) {
			if named(e.ObjectOld) != named(e.ObjectNew) || e.ObjectNew.(*v1alpha1.Topology).Status.BlueprintRevision != nil {
				r.wake(named(e.ObjectOld))
				r.wake(named(e.ObjectNew))
			}
		},
	}
}

// Changes has the Topologies planned again that a Blueprint's status has news for or, with a kind, the objects of that.
func (l *Library) Changes(kind *OwnKind) handler.EventHandler {
	kindName := "Topology"
	if kind != nil {
		kindName = kind.Name
	}
	some := func(names []string, into queue) {
		for _, text := range names {
			if name := marks.ParseOwner(text); name.Kind == kindName {
				into.Add(reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Namespace: name.Namespace, Name: name.Name}})
			}
		}
	}
	all := func(ctx context.Context, changed ctrlclient.Object, into queue) {
		var kinds []*OwnKind
		if kind != nil && kind.Blueprint != changed.GetName() {
			return
		} else if kind != nil {
			kinds = append(kinds, kind)
		}
		users, _ := l.users(ctx, changed.GetName(), kinds) // It fails only when Tenure is stopping.
		some(slices.Collect(maps.Keys(users)), into)
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, into queue) { all(ctx, e.Object, into) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, into queue) { all(ctx, e.Object, into) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, into queue) {
			before, after := &Offer{Blueprint: e.ObjectOld.(*v1alpha1.Blueprint)}, &Offer{Blueprint: e.ObjectNew.(*v1alpha1.Blueprint)}
			if before.news() != after.news() || stored.Rewound(before.Blueprint, after.Blueprint) {
				all(ctx, after.Blueprint, into)
			} else {
				some(after.called().Difference(before.called()).UnsortedList(), into)
			}
		},
	}
}

// news is what every Topology reads of a Blueprint's status.
func (o *Offer) news() [7]any {
	return [...]any{o.UID, o.Status.ObservedGeneration, o.Status.Revision, o.Status.Kind, o.IsBroken(), o.IsComing(), o.Status.Rollout == nil}
}

// called are those whose turn has come.
func (o *Offer) called() sets.Set[string] {
	if o.Status.Rollout == nil {
		return nil
	}
	return sets.New(o.Status.Rollout.Updating...).Insert(o.Status.Rollout.Following...)
}
