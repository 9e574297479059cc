package owner

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/fleet"
)

// inventory holds, for each cluster, the kinds in which an owner may have objects.
type inventory map[string]holding

type holding struct {
	kinds sets.Set[string]
	ran   []string
}

func readInventory(status *v1alpha1.OwnerStatus) inventory {
	read := inventory{}
	for _, entry := range status.Inventory {
		read[entry.Cluster] = holding{sets.New(entry.Kinds...), entry.Ran}
	}
	return read
}

func (i inventory) kinds(cluster string) []schema.GroupKind {
	var kinds []schema.GroupKind
	for _, kind := range sets.List(i[cluster].kinds) {
		kinds = append(kinds, schema.ParseGroupKind(kind))
	}
	return kinds
}

func (i inventory) stored() []v1alpha1.ClusterInventory {
	var entries []v1alpha1.ClusterInventory
	for _, cluster := range slices.Sorted(maps.Keys(i)) {
		if len(i[cluster].kinds) > 0 {
			entries = append(entries, v1alpha1.ClusterInventory{Cluster: cluster, Kinds: sets.List(i[cluster].kinds), Ran: i[cluster].ran})
		}
	}
	return entries
}

// recordIntent stores the kinds that the plan may write and the revision of each stage before any
// write, so that no crash can strand an object or move a cluster back.
func (r *Reconciler[T]) recordIntent(ctx context.Context, t *tracked[T], plan *Plan, clusters fleet.Clusters) error {
	status := t.latest.OwnerStatus().DeepCopy()
	recorded := readInventory(status)
	// A member that has left has released what was there.
	maps.DeleteFunc(recorded, func(name string, _ holding) bool { return clusters[name].Name == "" })
	for cluster, want := range plan.Wants {
		if !want.Writes {
			continue
		}
		if recorded[cluster].kinds == nil {
			recorded[cluster] = holding{kinds: sets.New[string]()}
		}
		for _, kind := range want.Renderer.Kinds() {
			recorded[cluster].kinds.Insert(kind.GroupKind().String())
		}
	}
	before := status.Rollout
	status.Inventory, status.Rollout, status.ReplacedBy = recorded.stored(), plan.Rollout, plan.ReplacedBy
	if err := r.writeStatus(ctx, t, status, nil); err != nil {
		return err
	}
	r.announceStages(t.latest, before, plan.Rollout)
	return nil
}
