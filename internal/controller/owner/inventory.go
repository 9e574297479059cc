package owner

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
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

// withIntent returns a status that has the kinds that the plan may write, and the revision of each stage.
func withIntent(stored *v1alpha1.OwnerStatus, plan *Plan, clusters fleet.Clusters, heard Reports) *v1alpha1.OwnerStatus {
	recorded := readInventory(stored)
	// A member that has left has released what was there.
	maps.DeleteFunc(recorded, func(name string, _ holding) bool { return clusters[name].Name == "" })
	for cluster, want := range plan.Wants {
		if !want.Writes {
			continue
		}
		if recorded[cluster].kinds == nil {
			recorded[cluster] = holding{kinds: sets.New[string]()}
		}
		_, program := plan.Assign(clusters[cluster].Target)
		for _, kind := range program.Renderer.Kinds() {
			recorded[cluster].kinds.Insert(kind.GroupKind().String())
		}
		// Only a cluster's own render shows what a chart yields there.
		for _, kind := range cmp.Or(heard[cluster], model.Pending).Kinds {
			recorded[cluster].kinds.Insert(kind.String())
		}
	}
	status := *stored
	status.Inventory, status.Rollout, status.ReplacedBy = recorded.stored(), plan.Rollout, plan.ReplacedBy
	status.Course, status.Annals = *cmp.Or(plan.Course, &stored.Course), *cmp.Or(plan.Annals, &stored.Annals)
	return &status
}

func sameIntent(one, other *v1alpha1.OwnerStatus) bool {
	sameKinds := func(a, b v1alpha1.ClusterInventory) bool {
		return a.Cluster == b.Cluster && slices.Equal(a.Kinds, b.Kinds)
	}
	return slices.EqualFunc(one.Inventory, other.Inventory, sameKinds) && slices.Equal(one.ReplacedBy, other.ReplacedBy) &&
		equality.Semantic.DeepEqual(one.Rollout, other.Rollout) && equality.Semantic.DeepEqual(one.Course, other.Course)
}

// Holders are the clusters on which an owner may have objects.
func Holders(status *v1alpha1.OwnerStatus) sets.Set[string] {
	clusters := sets.New[string]()
	for _, entry := range status.Inventory {
		clusters.Insert(entry.Cluster)
	}
	return clusters
}
