package schedule

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// doubts are, by namespace, the wanted objects whose identity is in question: the name could not be
// rendered or was refused, or the kind is not served. What looks unwanted may be one of them.
type doubts map[string]sets.Set[*slot]

func (d doubts) set(s *slot, doubtful bool) {
	namespace := s.key.Namespace
	switch {
	case doubtful && d[namespace] == nil:
		d[namespace] = sets.New(s)
	case doubtful:
		d[namespace].Insert(s)
	case d[namespace].Delete(s).Len() == 0:
		delete(d, namespace)
	}
}

func (d doubts) cover(key model.Key) bool {
	for _, namespace := range []string{"", key.Namespace} {
		for s := range d[namespace] {
			// A misspelt kind or group leaves the name as it was.
			misspelt := s.want.Fault != nil && s.want.Fault.Reason == v1alpha1.ReasonUnsupported && !s.want.IsSkipped() && s.key.Name == key.Name
			if s.key.Kind == "" || s.key.GroupKind == key.GroupKind || misspelt {
				return true
			}
		}
	}
	return false
}

// hold says what a removal waits for that has nothing to do with the object itself, if anything.
func (o *owner) hold(s *slot) decide.Hold {
	c, key := o.schedule, s.key
	switch retains := o.assigned.Program.Retains; {
	case o.doubts.cover(key) && !o.policy(s).GrantsAccess:
		return decide.ForFault
	case o.awaitsChart(key):
		return decide.ForCharts
	case o.assigned.Order.Dependent != "":
		return decide.ForDependent
	case o.blockedBy != "" && o.assigned.Places && len(o.blocked) > 0:
		return decide.ForDependency
	case retains != nil && retains(key):
		return decide.ForRetention
	case o.assigned.Removal.Last && o.isPlacing():
		return decide.ForPlacing
	case c.namespacesErr != nil, key.Namespace != "" && c.namespaces[key.Namespace] == nil:
		return decide.ForNamespace
	case o.heir(key) != "":
		return decide.ForSuccessor
	case o.awaitsRestraint(s):
		return decide.ForReplacement
	}
	return ""
}

// awaitsRestraint keeps a policy, quota or the like while another of its sort, which may be its replacement, is not in place.
func (o *owner) awaitsRestraint(s *slot) bool {
	sort := builtin.Restraint(s.key.GroupKind)
	if sort == "" || len(o.troubled) == 0 {
		return false
	}
	if o.policy(s).GoesAtOnce() {
		return false
	}
	for other := range o.troubled {
		if other.want != nil && other.key.Namespace == s.key.Namespace && builtin.Restraint(other.key.GroupKind) == sort {
			// Nothing that a namespace's admin can cause may keep what also allows.
			if !builtin.AlsoAllows(s.key.GroupKind) || other.problem.Reason == v1alpha1.ReasonInvalid || other.problem.Reason == v1alpha1.ReasonUnreachable {
				return true
			}
		}
	}
	return false
}

// removableAt gives an owner that is applied a moment later the time to claim the object, and a server the time to enforce a new policy.
func (o *owner) removableAt(s *slot, policy *model.Policy) (at time.Time) {
	if s.dueAt.IsZero() {
		s.dueAt = time.Now()
	}
	if policy.GoesAtOnce() {
		return at
	}
	if o.assigned.Succession.Possible {
		at = s.dueAt.Add(o.schedule.RemovalDelay)
	}
	if enforced := o.restrainedAt.Add(builtin.EnforcementLag); !builtin.Guardable(s.key.GroupKind) && enforced.After(at) {
		at = enforced
	}
	return at
}

// heir names a successor that wants the object, or has yet to say.
func (o *owner) heir(key model.Key) string {
	for _, name := range o.assigned.Succession.Successors {
		next := o.schedule.owner(name)
		if next == nil || !next.planned() || next.assigned.Succession.Held || next.awaitsChart(key) ||
			!slices.Contains(next.assigned.Succession.Replaces, o.assigned.Owner) ||
			next.slots[key] != nil && next.slots[key].want != nil || next.doubts.cover(key) {
			return name.String()
		}
	}
	return ""
}

// awaitsChart reports whether a chart may yet yield an object.
func (o *owner) awaitsChart(key model.Key) bool {
	return o.releases().Incomplete || o.releases().Coming.Has(key) || o.releases().Coming.Has(model.Key{Namespace: key.Namespace})
}

// waitingFor explains the first held removal that has an heir.
func (o *owner) waitingFor() string {
	if len(o.assigned.Succession.Successors) == 0 {
		return ""
	}
	for s := range o.held {
		if heir := o.heir(s.key); heir != "" {
			return fmt.Sprintf("%s to take over its objects", heir)
		}
	}
	return ""
}

// releaseHolds has the held removals of an owner and of those it replaces looked at again.
func (o *owner) releaseHolds() {
	o.enqueueAll(o.held)
	for _, name := range o.assigned.Succession.Replaces {
		if previous := o.schedule.owner(name); previous != nil {
			previous.enqueueAll(previous.held)
		}
	}
}

// awaitsOthers has a slot queued again when the first of its prerequisites that is not in sync is.
func (o *owner) awaitsOthers(s *slot) bool {
	first := o.firstUnsynced(s)
	if first != nil && !slices.Contains(first.dependents, s) {
		first.dependents = append(first.dependents, s)
	}
	return first != nil
}

func (o *owner) firstUnsynced(s *slot) *slot {
	for _, key := range s.want.After {
		if first := o.slots[key]; first != nil && first.want != nil && first.state != Synced && first.state != Resting {
			return first
		}
	}
	return nil
}

func (o *owner) wakeDependents(s *slot) {
	for _, dependent := range s.dependents {
		o.enqueue(dependent)
	}
	s.dependents = nil
}

// permitDeletions lets the deletions that a Report counted go ahead, unless they are others by now.
func (o *owner) permitDeletions(digest string) {
	if digest == "" || o.isCounting() || digest != o.deletionsDigest() {
		return
	}
	for s := range o.deletions {
		s.permitted = true
		o.want(s.key, nil, nil)
	}
}
