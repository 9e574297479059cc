package schedule

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// ordering is what an owner waits for in other owners, and in its own custom resources.
type ordering struct {
	// blockedBy says which dependency is not ready, if any. blocked are the slots that wait for it.
	blockedBy string
	blocked   sets.Set[*slot]
	// custom counts, by namespace, the custom resources that are still to go.
	custom map[string]int
}

// unmetDependency describes the first that is not in sync and healthy here.
func (o *owner) unmetDependency() string {
	for _, dependency := range o.assigned.Order.After {
		switch first := o.schedule.owner(dependency.Owner); {
		case first == nil || !first.assigned.Places:
			return fmt.Sprintf("%s, which does not exist or is not placed on this cluster", dependency.Owner)
		case first.assigned.Generation < dependency.Generation, first.assigned.Order.Behind, !first.isInSync():
			return fmt.Sprintf("%s, which is not in sync here", dependency.Owner)
		case len(first.sick()) > 0:
			return fmt.Sprintf("%s, which is not healthy here", dependency.Owner)
		}
	}
	return ""
}

func (o *owner) isInSync() bool {
	releases := o.releases()
	return !o.busy() && !o.isPlacing() && !releases.Incomplete && releases.WaitingFor == "" && len(releases.Problems)+len(o.failedLists()) == 0
}

// recheckDependents follows news of any owner.
func (c *Schedule) recheckDependents() {
	for o := range c.dependents {
		before := o.blockedBy
		switch o.blockedBy = o.unmetDependency(); {
		case before == o.blockedBy:
		// A new render has all that waited go in its usual order.
		case o.blockedBy == "":
			o.replan()
		default:
			o.announce()
		}
	}
}

func (o *owner) followDependencies() {
	if o.blockedBy = o.unmetDependency(); len(o.assigned.Order.After) > 0 {
		o.schedule.dependents.Insert(o)
	} else {
		o.schedule.dependents.Delete(o)
	}
}

// dependencyProblems is empty unless a dependency holds some work up.
func (o *owner) dependencyProblems() []v1alpha1.Problem {
	if o.blockedBy == "" || len(o.blocked) == 0 && o.releases().WaitingFor == "" {
		return nil
	}
	return []v1alpha1.Problem{*o.schedule.problem(model.Key{}, "", v1alpha1.ReasonDependencyNotReady,
		fmt.Sprintf("It depends on %s. Nothing is created or changed until that is in sync and healthy.", o.blockedBy))}
}

// everyOperator is where CRDs are counted: deleting one deletes custom resources in all namespaces.
const everyOperator = "*"

func customPlace(key model.Key) (place string, counts bool) {
	if key.GroupKind == builtin.CRD {
		return everyOperator, key.Name != ""
	}
	return key.Namespace, key.Name != "" && builtin.IsCustom(key.GroupKind)
}

func (o *owner) countCustom(s *slot, delta int) {
	if place, counts := customPlace(s.key); counts && s.state != Resting {
		if o.custom[place] += delta; o.custom[place] == 0 {
			delete(o.custom, place)
		}
	}
}

// isFinalizing reports whether an unwanted object may be needed for custom resources that have yet to go.
// An owner with no workload is nobody's operator, so one namespace's finalizer holds up no other namespace.
func (o *owner) isFinalizing(s *slot) bool {
	if len(o.custom) == 0 || !builtin.ServesOperators(s.key.GroupKind) || o.followsCustom(s) {
		return false
	}
	runs := slices.ContainsFunc(builtin.Workloads, func(kind schema.GroupKind) bool { return o.perKind[kind] > 0 })
	return runs || o.custom[""]+o.custom[s.key.Namespace] > 0 || s.key.Namespace == "" && len(o.custom) > min(o.custom[everyOperator], 1)
}

// wakeFinalizers follows a slot that no longer counts.
func (o *owner) wakeFinalizers(gone *slot) {
	place, counts := customPlace(gone.key)
	if gone.want != nil || counts && o.custom[place] > 0 || !counts && !slices.Contains(builtin.Workloads, gone.key.GroupKind) {
		return
	}
	for s := range o.held {
		if s.hold == decide.ForCustomResources && !o.isFinalizing(s) {
			o.enqueue(s)
		}
	}
}

// noteHold has a slot looked at again when what its job waited for ends.
func (o *owner) noteHold(s *slot, hold decide.Hold) {
	o.awaiting.Delete(s)
	switch s.hold = hold; hold {
	case decide.ForReadiness:
		o.awaiting.Insert(s)
	case decide.ForFollowers:
		if o.held.Insert(s); !o.isFollowed(s) {
			o.enqueue(s)
		}
	case decide.ForDependency:
		if o.blocked.Insert(s); o.blockedBy == "" {
			o.enqueue(s)
		}
		o.announce()
		return
	case decide.ForCustomResources:
		if o.held.Insert(s); !o.isFinalizing(s) {
			o.enqueue(s)
		}
	case decide.ForHooks:
		o.announce()
	}
	o.blocked.Delete(s)
}

// lingering says what an owner that leaves still waits for.
func (o *owner) lingering() string {
	if dependent := o.assigned.Order.Dependent; dependent != "" && len(o.held) > 0 {
		return dependent + ", which depends on it, to go first"
	}
	if o.unwanted[Going] == 0 || o.assigned.Places && len(o.held) == 0 {
		return ""
	}
	var first *slot
	for _, s := range o.slots {
		if s.state == Going && (first == nil || bySlotKey(s, first) < 0) {
			first = s
		}
	}
	return fmt.Sprintf("%s to go: it is deleted, and a finalizer holds it", first.key)
}
