package engine

import (
	"math"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
)

// An owner's work goes in phases: placing by rank, removing by reverse rank, then sweeping.
// A phase waits until each object of the earlier ones has had one try, whatever came of it.
const (
	firstRemoval = builtin.Ranks
	sweeping     = 2 * builtin.Ranks
)

// state is how a slot's last job ended.
type state int

const (
	// untried slots hold up later phases.
	untried state = iota
	// waiting slots expect an event and hold up nothing.
	waiting
	// resting slots need nothing and are not counted: a skipped kind, or a removal that a fault holds back.
	resting
	// gated slots are deletions that wait for permission.
	gated
	synced
	flagged
	states
)

// slot is one owner's interest in one object. With no name and no want it is the sweep of a kind.
type slot struct {
	key desired.Key
	// want is nil for an object that the owner has but no longer wants.
	want *desired.Object
	rule *guard.Rule
	// epoch lets a job see that its slot changed while it ran.
	epoch   int
	state   state
	problem *v1alpha1.Problem
	// claim is the ID of the rule that must exist for this object.
	claim string
	// permitted lets a gated deletion go ahead.
	permitted bool
	// running tells a job's own write from someone else's.
	running  bool
	sickness string
	// dependents wait for this slot to be in sync.
	dependents []*slot
	// round is the owner's when the slot last became untried or, if it is unwanted, when it became that.
	round int
	// dueAt is when nothing held its removal back any more, and gatedUnder the policy that made that a deletion.
	dueAt      time.Time
	gatedUnder *desired.Policy
	wasWanted  bool
	// cancelled is the UID of a Job that was deleted before it had finished.
	cancelled types.UID
	memory
}

// memory is what one job leaves for the next.
type memory struct {
	// checked is the resourceVersion that the state is true for.
	checked string
	// uid is that of the object when it was last proven ours.
	uid types.UID
	// harmless are the fingerprints of differences that the server has shown to be none.
	harmless sets.Set[string]
	// placed means that the object has been as it is now wanted, so that any write is a repair.
	placed bool
	// recreating an adopted object leaves it adopted.
	recreatingAdopted bool
	probes            int
	// posted is the UID of an object that was created without an apply, and has yet to get one.
	posted types.UID
	fight
}

func (s *slot) isSweep() bool { return s.want == nil && s.key.Name == "" }

func (s *slot) phase() int {
	switch {
	case s.want != nil:
		return builtin.Rank(s.key.GroupKind)
	case s.isSweep():
		return sweeping
	}
	return sweeping - 1 - builtin.Rank(s.key.GroupKind)
}

// turn is a place in the order of an owner's work.
type turn struct{ phase, round int }

// waitsAs gives a removal the round in which it fell due, so that later changes cannot hold it up for ever.
func (s *slot) waitsAs() turn {
	if s.want != nil || s.isSweep() {
		return turn{s.phase(), math.MaxInt}
	}
	return turn{s.phase(), s.round}
}

// owner is the state of one Intent. Cluster.mu guards all of it.
type owner struct {
	cluster   *Cluster
	id        string
	intent    *Intent
	forgotten bool
	// tenantName is the intent's Tenant, for the queue, which has a lock of its own.
	tenantName atomic.Pointer[string]
	// pausedAt and broken each stop all work until the next intent.
	pausedAt time.Time
	broken   *v1alpha1.Problem
	// mayOwn is set if the owner has an inventory here.
	mayOwn bool
	// watches are keyed as they were asked for; a kind that is only pruned has no version.
	watches map[schema.GroupVersionKind]*clusters.Watch

	planning
	slots   map[desired.Key]*slot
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
	// deletionsChanged is set when deletions has grown since the last Report.
	deletionsChanged bool
	activity         map[Verb]Tally
	// changes are what a preview would have written.
	changes map[desired.Key]Change
	// announced is what Notify has been told since the last Report.
	announcedBusy, announcedQuiet bool
}

func newOwner(c *Cluster, id string, ran []string) *owner {
	return &owner{
		untried: map[turn]int{}, parked: map[turn]sets.Set[*slot]{}, delayed: sets.New[*slot](), ran: readRan(ran),
		cluster: c, id: id, slots: map[desired.Key]*slot{}, perKind: map[schema.GroupKind]int{},
		held: sets.New[*slot](), troubled: sets.New[*slot](), unhealthy: sets.New[*slot](), deletions: sets.New[*slot](),
		doubts: doubts{}, activity: map[Verb]Tally{}, changes: map[desired.Key]Change{},
		planning: planning{partBytes: map[string]int{}, versions: map[schema.GroupVersionKind]string{}, parts: map[string][]desired.Key{}, staleParts: sets.New[string]()},
	}
}

func (o *owner) isGuard() bool { return o.intent.Owner.Kind == marks.GuardKind }

func (o *owner) uses(watch *clusters.Watch) bool {
	return o.watches[watch.Name] == watch || o.watches[watch.Name.GroupKind().WithVersion("")] == watch
}

// view returns the cache that a slot's object is read from.
func (o *owner) view(s *slot) clusters.View {
	if s.want != nil {
		return o.watches[s.want.GroupVersionKind()].View()
	}
	view := clusters.View{Err: clusters.ErrNotServed}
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
	}
	if at := (turn{s.phase(), s.round}); s.state == untried {
		if o.untried[at] += delta; o.untried[at] == 0 {
			delete(o.untried, at)
		}
	} else {
		o.delayed.Delete(s)
	}
	if s.state == gated && delta > 0 {
		o.deletions.Insert(s)
		o.deletionsChanged = true
	} else {
		o.deletions.Delete(s)
	}
}

func (o *owner) enqueue(s *slot) {
	as := routine
	if s.want == nil {
		as = removing
	}
	o.cluster.lanes.addAs(task{owner: o, key: s.key}, as)
}

// want records what is wanted of an object, nil for nothing, and has it looked at if that is news.
func (o *owner) want(key desired.Key, want *desired.Object, rule *guard.Rule) {
	s := o.slots[key]
	switch {
	case s == nil:
		s = &slot{key: key, round: o.round}
		o.slots[key] = s
		o.cluster.interested[key] = append(o.cluster.interested[key], o)
		if key.Name != "" {
			o.perKind[key.GroupKind]++
			o.resweep(key.GroupKind)
		}
	case s.state == synced && !o.recheckAll && sameWant(s.want, want) && sameRule(s.rule, rule):
		// Its prerequisites may differ, and count if it has to be made again.
		s.want = want
		return
	default:
		o.count(s, -1)
		o.parked[s.waitsAs()].Delete(s)
		if (s.want == nil) != (want == nil) || want != nil && s.state != untried {
			s.round = o.round
		}
	}
	if !sameWant(s.want, want) {
		s.harmless, s.permitted, s.dueAt, s.wasWanted = nil, false, time.Time{}, true
		o.delayed.Delete(s)
		o.doubts.set(s, want != nil && want.Fault != nil && want.Fault.NameUnknown)
		o.cluster.queue.Forget(task{owner: o, key: key})
	}
	s.placed = s.placed && !o.recheckAll && sameWant(s.want, want) && sameRule(s.rule, rule)
	s.want, s.rule, s.state, s.checked = want, rule, untried, ""
	s.epoch++
	delete(o.changes, key)
	o.count(s, +1)
	o.enqueue(s)
}

func sameWant(a, b *desired.Object) bool {
	if a == nil || b == nil || a.Manifest == nil || b.Manifest == nil {
		return reflect.DeepEqual(a, b)
	}
	return a.Manifest.Digest == b.Manifest.Digest && reflect.DeepEqual(a.Policy, b.Policy) && reflect.DeepEqual(a.Proofs, b.Proofs)
}

func sameRule(a, b *guard.Rule) bool {
	return a == b || a != nil && b != nil && a.ID == b.ID && a.Kind == b.Kind
}

func (o *owner) resweep(kind schema.GroupKind) {
	if sweep := o.slots[desired.Key{GroupKind: kind}]; sweep != nil && sweep.isSweep() {
		sweep.epoch++
		o.settle(sweep, untried, nil)
		o.enqueue(sweep)
	}
}

func (o *owner) settle(s *slot, state state, problem *v1alpha1.Problem) {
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
	if state == synced || state == resting {
		o.wakeDependents(s)
		if s.want != nil && o.intent.RemoveLast && !o.isPlacing() {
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
	o.doubts.set(s, false)
	o.cluster.guards.claim(o, s, nil)
	o.cluster.queue.Forget(task{owner: o, key: s.key})
	if others := slices.DeleteFunc(o.cluster.interested[s.key], func(other *owner) bool { return other == o }); len(others) > 0 {
		o.cluster.interested[s.key] = others
	} else {
		delete(o.cluster.interested, s.key)
	}
	if o.forgotten {
		return
	}
	o.wakeDependents(s)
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
	return !o.planned() || undecided > 0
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
	return o.broken == nil && (!o.planned() || o.wanted[untried]+o.unwanted[untried] > 0)
}

func (o *owner) isPlacing() bool { return o.wanted[untried]+o.wanted[waiting]+o.wanted[flagged] > 0 }

func (o *owner) isWaiting() bool {
	return o.wanted[waiting]+o.unwanted[waiting]+o.unwanted[gated] > 0
}

func (o *owner) announce() {
	busy := o.busy()
	told := &o.announcedQuiet
	if busy {
		told = &o.announcedBusy
	}
	if !*told {
		*told = true
		o.intent.Notify(busy)
	}
}
