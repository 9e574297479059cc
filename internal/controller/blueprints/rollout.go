package blueprints

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
)

// maxListed bounds each list of names in a rollout's status.
const maxListed = 1000

// condition is how a Topology fares, in the order in which an edit reaches them.
type condition int

const (
	healthy condition = iota
	undecided
	ill
	// unreachable and paused ones wait until they are neither.
	unreachable
	paused
)

// user is a Topology, or an object of the Blueprint's own kind, as a rollout sees it.
type user struct {
	name string
	// revision is empty for a new one, which takes the newest.
	revision string
	condition
	// wasMoved means that its turn has come, and that nobody has edited it since.
	wasMoved bool
}

func conditionOf(topology *v1alpha1.Topology) condition {
	status := &topology.Status
	switch {
	case topology.Spec.Suspend, topology.DeletionTimestamp != nil:
		return paused
	case status.ObservedGeneration != topology.Generation:
		return undecided
	case slices.ContainsFunc(status.Problems, func(p v1alpha1.Problem) bool { return p.Reason == v1alpha1.ReasonUnreachable }):
		return unreachable
	// One that goes to no cluster can never show that it is healthy.
	case len(status.Problems) > 0, meta.IsStatusConditionFalse(status.Conditions, v1alpha1.ConditionHealthy),
		len(status.Clusters) == 0 && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady):
		return ill
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionHealthy):
		return healthy
	}
	return undecided
}

// recordOf is empty for a Topology that has nothing from the Blueprint yet.
func recordOf(blueprint, base string, status *v1alpha1.OwnerStatus) v1alpha1.BlueprintRevision {
	switch record := status.BlueprintRevision; {
	case record != nil && record.Name == blueprint:
		return *record
	case record == nil && len(status.Inventory) > 0:
		return v1alpha1.BlueprintRevision{Name: blueprint, Revision: base}
	}
	return v1alpha1.BlueprintRevision{}
}

// Turn says which revision a Topology has and which it is to have. Without a rollout, both are the newest.
func (o *Offer) Turn(name string, topology *v1alpha1.Topology) (has, due v1alpha1.BlueprintRevision) {
	due, rollout := v1alpha1.BlueprintRevision{Name: o.Name, Revision: o.Status.Revision}, o.Status.Rollout
	if rollout == nil {
		return due, due
	}
	switch has = recordOf(o.Name, rollout.Base, &topology.Status); {
	case has.Revision == "":
		return due, due
	case has.Revision == due.Revision:
	case slices.Contains(rollout.Updating, name):
		due.RolledOutAt = topology.Generation
		return has, due
	case slices.Contains(rollout.Following, name):
		return has, due
	}
	return has, has
}

// advance gives as many more their turn as there is room for. A turn lasts until the Topology is healthy at the
// newest revision, so that a mending edit reaches first those that the last one broke.
func advance(updating []string, newest string, limit intstr.IntOrString, users []user) *v1alpha1.BlueprintRolloutStatus {
	slices.SortFunc(users, func(a, b user) int {
		return cmp.Or(cmp.Compare(a.condition, b.condition), strings.Compare(a.name, b.name))
	})
	next, had := &v1alpha1.BlueprintRolloutStatus{}, sets.New(updating...)
	var queue, relapsed, victims, others []string
	isProven := false
	for _, u := range users {
		isUpdated := u.revision == newest || u.revision == ""
		if isUpdated {
			next.Updated++
		}
		switch {
		case u.condition == paused:
		case isUpdated && u.condition == healthy:
			isProven = true
		case had.Has(u.name):
			next.Updating = append(next.Updating, u.name)
		case isUpdated && u.wasMoved && u.condition == ill:
			relapsed = append(relapsed, u.name)
		case isUpdated, u.condition == unreachable:
		case u.condition != ill:
			queue = append(queue, u.name)
		// Going first, a Topology that its tenant has broken would stop the rollout for everyone.
		case u.wasMoved:
			victims = append(victims, u.name)
		default:
			others = append(others, u.name)
		}
	}
	if len(queue) > 0 {
		next.Updating = append(next.Updating, relapsed...)
	}
	room, _ := intstr.GetScaledValueFromIntOrPercent(&limit, len(users), false) // The schema lets in no other text.
	room = max(room, 1)
	switch next.Updating = first(append(next.Updating, first(queue, room-len(next.Updating))...), maxListed); {
	case len(next.Updating) > 0:
		slices.Sort(next.Updating)
	case isProven:
		next.Following = first(append(victims, others...), maxListed)
	default:
		next.Following = first(append(victims, others...), min(room-int(next.Updated), maxListed))
	}
	return next
}

func first(names []string, count int) []string { return names[:max(0, min(count, len(names)))] }

// roll returns the status of a rollout towards a revision, and the revisions that Topologies have.
func roll(subject *v1alpha1.Blueprint, newest string, topologies map[string]*v1alpha1.Topology) (*v1alpha1.BlueprintRolloutStatus, sets.Set[string]) {
	inUse := sets.New[string]()
	if subject.Spec.Rollout == nil {
		return nil, inUse
	}
	previous := cmp.Or(subject.Status.Rollout, &v1alpha1.BlueprintRolloutStatus{Base: subject.Status.Revision})
	users, needsBase := make([]user, 0, len(topologies)), false
	for name, topology := range topologies {
		record := recordOf(subject.Name, previous.Base, &topology.Status)
		users = append(users, user{name, record.Revision, conditionOf(topology), record.RolledOutAt == topology.Generation})
		needsBase = needsBase || topology.Status.BlueprintRevision == nil && record.Revision != ""
		inUse.Insert(record.Revision)
	}
	next := advance(previous.Updating, newest, subject.Spec.Rollout.MaxUnavailable, users)
	if needsBase {
		next.Base = previous.Base
	}
	return next, inUse
}
