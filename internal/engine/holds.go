package engine

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/desired"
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

func (d doubts) cover(key desired.Key) bool {
	for _, namespace := range []string{"", key.Namespace} {
		for s := range d[namespace] {
			// A misspelt kind or group leaves the name as it was.
			misspelt := s.want.Fault != nil && s.want.Fault.Reason == v1alpha1.ReasonUnsupported && !isSkipped(s.want) && s.key.Name == key.Name
			if s.key.Kind == "" || s.key.GroupKind == key.GroupKind || misspelt {
				return true
			}
		}
	}
	return false
}

func isSkipped(want *desired.Object) bool {
	return want.Fault != nil && want.Fault.Reason == v1alpha1.ReasonUnsupported && want.Policy.OnUnsupported == v1alpha1.OnUnsupportedSkip
}

// hold returns the state in which a removal must stay for now, if there is one.
func (o *owner) hold(s *slot) (state, bool) {
	c, key := o.cluster, s.key
	switch {
	case o.doubts.cover(key) && !o.policy(s).GrantsAccess, o.intent.retain != nil && o.intent.retain(key):
		return resting, true
	case o.intent.RemoveLast && o.isPlacing(), c.namespacesErr != nil, key.Namespace != "" && c.namespaces[key.Namespace] == nil, o.heir(key) != "",
		o.awaitsRestraint(s):
		return waiting, true
	}
	return untried, false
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
			// A NetworkPolicy can also allow, so nothing that a namespace's admin can cause may keep one.
			if sort != "NetworkPolicy" || other.problem.Reason == v1alpha1.ReasonInvalid || other.problem.Reason == v1alpha1.ReasonUnreachable {
				return true
			}
		}
	}
	return false
}

// removableAt gives an owner that is applied a moment later the time to claim the object, and a server the time to enforce a new policy.
func (o *owner) removableAt(s *slot, policy *desired.Policy) (at time.Time) {
	if s.dueAt.IsZero() {
		s.dueAt = time.Now()
	}
	if policy.GoesAtOnce() {
		return at
	}
	if o.intent.CanReplace {
		at = s.dueAt.Add(o.cluster.RemovalDelay)
	}
	if enforced := o.restrainedAt.Add(builtin.EnforcementLag); !builtin.Guardable(s.key.GroupKind) && enforced.After(at) {
		at = enforced
	}
	return at
}

// heir names a successor that wants the object, or has yet to say.
func (o *owner) heir(key desired.Key) string {
	for _, name := range o.intent.Successors {
		next := o.cluster.owners[name.ID(o.cluster.Guard.Hub)]
		if next == nil || !next.planned() || next.intent.Held || !slices.Contains(next.intent.Replaces, o.intent.Owner) ||
			next.slots[key] != nil && next.slots[key].want != nil || next.doubts.cover(key) {
			return name.String()
		}
	}
	return ""
}

// waitingFor explains the first held removal that has an heir.
func (o *owner) waitingFor() string {
	if len(o.intent.Successors) == 0 {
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
	for _, name := range o.intent.Replaces {
		if previous := o.cluster.owners[name.ID(o.cluster.Guard.Hub)]; previous != nil {
			previous.enqueueAll(previous.held)
		}
	}
}
