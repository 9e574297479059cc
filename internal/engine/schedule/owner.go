package schedule

import (
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// owner is the state of one Assignment. Schedule.mu guards all of it.
type owner struct {
	schedule  *Schedule
	id        string
	assigned  *Assigned
	forgotten bool
	// isGuard never changes, so the queue may read it.
	isGuard bool
	// tenantName is the assignment's Tenant, for the queue, which has a lock of its own.
	tenantName atomic.Pointer[string]
	// pausedAt and broken each stop all work until the next assignment.
	pausedAt time.Time
	broken   *v1alpha1.Problem
	// watches are keyed as they were asked for; a kind that is only pruned has no version.
	watches map[schema.GroupVersionKind]*cache.Watch

	planning
	slots   map[model.Key]*slot
	perKind map[schema.GroupKind]int
	// round counts whole renders.
	round   int
	untried map[turn]int
	parked  map[turn]sets.Set[*slot]
	// delayed are the removals that wait only for the clock.
	delayed sets.Set[*slot]
	// restrainedAt is when an admission policy or binding was last written.
	restrainedAt time.Time
	// ran says of each Job that has run whether it failed.
	ran map[string]bool
	// held are the removals that wait for a fault to clear or for a successor.
	held   sets.Set[*slot]
	doubts doubts

	// wanted and unwanted count slots by state.
	wanted, unwanted               [states]int
	troubled, unhealthy, deletions sets.Set[*slot]
	// changes are the writes that were only recorded.
	changes map[model.Key]model.Change
	ordering
	observing
	reporting
}

func newOwner(c *Schedule, id string, ran []string) *owner {
	return &owner{
		untried: map[turn]int{}, parked: map[turn]sets.Set[*slot]{}, delayed: sets.New[*slot](), ran: readRan(ran),
		schedule: c, id: id, slots: map[model.Key]*slot{}, perKind: map[schema.GroupKind]int{},
		held: sets.New[*slot](), troubled: sets.New[*slot](), unhealthy: sets.New[*slot](), deletions: sets.New[*slot](),
		ordering:  ordering{blocked: sets.New[*slot](), custom: map[string]int{}},
		observing: observing{awaiting: sets.New[*slot]()},
		doubts:    doubts{}, changes: map[model.Key]model.Change{},
		planning: planning{
			partBytes: map[string]int{}, partMatches: map[string]model.Matches{}, versions: map[schema.GroupVersionKind]string{},
			parts: map[string][]*model.Key{}, staleParts: sets.New[string](),
		},
	}
}

func (o *owner) uses(watch *cache.Watch) bool {
	return o.watches[watch.Name] == watch || o.watches[watch.Name.GroupKind().WithVersion("")] == watch
}

// view returns the cache that a slot's object is read from.
func (o *owner) view(s *slot) cache.View {
	if s.want != nil {
		return o.watches[s.want.GroupVersionKind()].View()
	}
	view := cache.View{Err: clusterschema.ErrNotServed}
	for name, watch := range o.watches {
		if name.GroupKind() == s.key.GroupKind && view.Kind == nil {
			view = watch.View()
		}
	}
	return view
}

func (o *owner) count(s *slot, delta int) {
	if s.want != nil {
		o.wanted[s.state] += delta
	} else {
		o.unwanted[s.state] += delta
		o.countCustom(s, delta)
	}
	if at := (turn{s.phase(), s.round}); s.state == Untried {
		if o.untried[at] += delta; o.untried[at] == 0 {
			delete(o.untried, at)
		}
	} else {
		o.delayed.Delete(s)
	}
	if s.state == Gated && delta > 0 {
		o.deletions.Insert(s)
	} else {
		o.deletions.Delete(s)
	}
}

func (o *owner) enqueue(s *slot) {
	as := routine
	if s.want == nil && s.key.Group == rbacv1.GroupName && o.schedule.TakesTurns {
		// Taking access away must not wait for a change to the rest of the fleet.
		as = urgent
	} else if s.want == nil {
		as = removing
	}
	o.schedule.lanes.addAs(Task{owner: o, key: s.key}, as)
}

// want records what is wanted of an object, nil for nothing, and has it looked at if that is news.
func (o *owner) want(key model.Key, want *model.Object, rule *guard.Rule) {
	s := o.slots[key]
	switch {
	case s == nil:
		s = &slot{key: key, round: o.round}
		o.slots[key] = s
		o.schedule.interested.add(o, s)
		if key.Name != "" {
			o.perKind[key.GroupKind]++
			o.resweep(key.GroupKind)
		}
	case s.isAtRest() && !o.recheckAll && sameWant(s.want, want) && looksAlike(s.want, want) && hidesAlike(s.want, want) && guard.SameRule(s.rule, rule):
		// Its prerequisites may differ, and count if it has to be made again.
		s.want = want
		return
	default:
		o.count(s, -1)
		o.parked[s.waitsAs()].Delete(s)
		// A removal that was held is not due yet, so it waits for this round's objects too.
		if (s.want == nil) != (want == nil) || want != nil && s.state != Untried || o.held.Has(s) {
			s.round = o.round
			o.held.Delete(s)
		}
	}
	if want == nil {
		delete(o.sightings, key)
	} else if !sameWant(s.want, want) || !looksAlike(s.want, want) {
		o.see(s, nil)
	}
	if !sameWant(s.want, want) {
		s.Harmless, s.permitted, s.dueAt, s.wasWanted = nil, false, time.Time{}, true
		o.delayed.Delete(s)
		o.doubts.set(s, want != nil && want.Fault != nil && want.Fault.NameUnknown)
		o.schedule.queue.Forget(Task{owner: o, key: key})
	}
	s.Placed = s.Placed && !o.recheckAll && sameWant(s.want, want) && guard.SameRule(s.rule, rule)
	s.want, s.rule, s.state, s.Checked, s.hold = want, rule, Untried, "", ""
	o.blocked.Delete(s)
	o.awaiting.Delete(s)
	o.noteSequence(s)
	s.epoch++
	delete(o.changes, key)
	o.count(s, +1)
	o.enqueue(s)
}

func sameWant(a, b *model.Object) bool {
	if a == nil || b == nil || a.Manifest == nil || b.Manifest == nil {
		return reflect.DeepEqual(a, b)
	}
	return a.Manifest.Digest == b.Manifest.Digest && a.Sequence == b.Sequence && reflect.DeepEqual(a.Policy, b.Policy) && reflect.DeepEqual(a.Proofs, b.Proofs)
}

// hidesAlike is false if other texts of the same manifest are secret now.
func hidesAlike(a, b *model.Object) bool {
	secretsOf := func(want *model.Object) marks.Fingerprints {
		return marks.FingerprintsOf(want.Hidden.TextsIn(want.Key.GroupKind, want.Manifest.Content))
	}
	return a == nil || a.Manifest == nil || slices.Equal(a.Hidden, b.Hidden) || secretsOf(a) == secretsOf(b)
}

func (o *owner) resweep(kind schema.GroupKind) {
	if sweep := o.slots[model.Key{GroupKind: kind}]; sweep != nil && sweep.isSweep() {
		sweep.epoch++
		o.settle(sweep, Untried, nil)
		o.enqueue(sweep)
	}
}

func (o *owner) settle(s *slot, state State, problem *v1alpha1.Problem) {
	if state == Waiting || state == Flagged {
		o.see(s, nil)
	}
	if s.state == state && reflect.DeepEqual(s.problem, problem) {
		return
	}
	o.count(s, -1)
	s.state, s.problem = state, problem
	o.count(s, +1)
	if o.troubled.Has(s) && builtin.Restraint(s.key.GroupKind) != "" {
		o.enqueueAll(o.held)
	}
	if problem == nil {
		o.troubled.Delete(s)
	} else {
		o.troubled.Insert(s)
	}
	if state == Synced || state == Resting {
		o.wakeDependents(s)
		o.wakeFinalizers(s)
		if s.want != nil && o.assigned.Removal.Last && !o.isPlacing() {
			o.enqueueAll(o.held)
		}
	}
	o.unpark()
	o.announce()
}

func (o *owner) drop(s *slot) {
	o.count(s, -1)
	delete(o.slots, s.key)
	o.parked[s.waitsAs()].Delete(s)
	o.delayed.Delete(s)
	o.held.Delete(s)
	o.troubled.Delete(s)
	o.unhealthy.Delete(s)
	o.blocked.Delete(s)
	o.awaiting.Delete(s)
	o.doubts.set(s, false)
	o.schedule.claim(o, s, nil)
	o.schedule.queue.Forget(Task{owner: o, key: s.key})
	o.schedule.interested.remove(s)
	if o.forgotten {
		return
	}
	o.wakeDependents(s)
	o.wakeFinalizers(s)
	o.wakeFollowed(s)
	if s.key.Name != "" {
		if o.perKind[s.key.GroupKind]--; o.perKind[s.key.GroupKind] == 0 {
			o.resweep(s.key.GroupKind)
		}
	}
	o.unpark()
	o.announce()
}

// mayRun reports whether nothing that must come before a turn is outstanding.
func (o *owner) mayRun(at turn) bool {
	if o.outdated() || at.phase >= firstRemoval && !o.planned() {
		return false
	}
	for other := range o.untried {
		if other.phase < at.phase && other.round <= at.round {
			return false
		}
	}
	return true
}

func (o *owner) park(s *slot) {
	at := s.waitsAs()
	if o.parked[at] == nil {
		o.parked[at] = sets.New[*slot]()
	}
	o.parked[at].Insert(s)
}

// isCounting is true until it is known which objects are to be deleted.
func (o *owner) isCounting() bool {
	undecided := -len(o.delayed)
	for at, count := range o.untried {
		if at.phase >= firstRemoval && at.phase < sweeping {
			undecided += count
		}
	}
	return !o.planned() || undecided > 0 || o.releases().Incomplete && o.releases().Busy
}

func (o *owner) unpark() {
	for at, parked := range o.parked {
		if len(parked) == 0 || o.mayRun(at) {
			o.enqueueAll(parked)
			delete(o.parked, at)
		}
	}
}

func (o *owner) enqueueAll(slots sets.Set[*slot]) {
	for s := range slots {
		o.enqueue(s)
	}
}

func (o *owner) busy() bool {
	return o.broken == nil && (!o.planned() || o.releases().Busy || o.wanted[Untried]+o.unwanted[Untried] > 0)
}

func (o *owner) isPlacing() bool { return o.wanted[Untried]+o.wanted[Waiting]+o.wanted[Flagged] > 0 }

func (o *owner) isWaiting() bool {
	return o.wanted[Waiting]+o.unwanted[Waiting]+o.unwanted[Gated] > 0 || o.releases().WaitingFor != "" ||
		!o.assigned.Places && o.unwanted[Going] > 0
}

func (o *owner) releases() *model.Releases { return &o.assigned.Program.Releases }
