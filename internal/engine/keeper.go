package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
)

const (
	// gather lets the claims of one change arrive together.
	gather = 20 * time.Millisecond
	// probeEvery paces the wait for a policy to be enforced.
	probeEvery = 50 * time.Millisecond
	tidyEvery  = 5 * time.Second
)

// guardOwner owns the guard's policies, which the engine places and repairs like any other objects.
func (c *Cluster) guardOwner() marks.Owner {
	return marks.Owner{Kind: marks.GuardKind, Name: strings.TrimSuffix("tenure-"+c.Guard.Shard, "-")}
}

// keeper keeps the policies that a cluster's objects need, and lets a write go ahead only once they
// are in force. Cluster.mu guards its state.
type keeper struct {
	cluster *Cluster
	kick    chan struct{}
	guards  map[string]*guardState
	// abandoned are the IDs of rules that no object carries any more.
	abandoned sets.Set[string]
	// nextCheck says when to ask again whether a rule that nothing claims is abandoned.
	nextCheck map[string]time.Time
	// required keeps the policy against forgery even when nothing is placed.
	required  bool
	announced GuardState
	news      chan struct{}
	revision  int
	stale     bool
}

// guardState is one rule, or with no rule the policy against forgery.
type guardState struct {
	rule *guard.Rule
	// madeFor is the tenant that first needed the rule, if it was one.
	madeFor string
	claims  map[*slot]marks.Owner
	// waiters are the tasks to queue when the next proof succeeds or fails.
	waiters sets.Set[task]
	// outdated means that policies must be made again.
	outdated bool
	policies []guard.Policy
	members  guard.Members
	unlocked sets.Set[types.NamespacedName]

	proven        bool
	provenMembers guard.Members
	// disturbances counts how often others have touched the policies.
	disturbances int
	// doubtedUntil is how long a probe's answer may come from policies that were there before a disturbance.
	doubtedUntil time.Time
	seenGone     bool
	// provingSince is set while someone waits for the current policies.
	provingSince time.Time
	fault        *desired.Fault
}

func newKeeper(c *Cluster) *keeper {
	return &keeper{
		cluster: c, kick: make(chan struct{}, 1), news: make(chan struct{}, 1), guards: map[string]*guardState{},
		abandoned: sets.New[string](), nextCheck: map[string]time.Time{},
	}
}

func (k *keeper) wake() { signal(k.kick) }

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (k *keeper) run(ctx context.Context) {
	for tidied := time.Now(); ctx.Err() == nil; {
		k.publish()
		pause := tidyEvery
		if k.prove(ctx) {
			pause = probeEvery
		}
		if time.Since(tidied) >= tidyEvery {
			tidied = time.Now()
			k.tidy(ctx)
			k.cluster.lockOverdue(ctx)
			k.cluster.forgetPaused()
		}
		if state := k.cluster.GuardState(); state != k.announced {
			k.announced = state
			signal(k.news)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		case <-k.kick:
			time.Sleep(gather)
		}
	}
}

func (k *keeper) state(id string, rule *guard.Rule) *guardState {
	g := k.guards[id]
	if g == nil {
		g = &guardState{claims: map[*slot]marks.Owner{}, waiters: sets.New[task](), outdated: true}
		// Its policies are being deleted, or just were.
		if k.guards[id] = g; k.abandoned.Has(id) {
			g.disturbances++
		}
		k.abandoned.Delete(id)
		k.wake()
	}
	if !sameRule(g.rule, rule) {
		g.rule, g.outdated = rule, true
		k.wake()
	}
	return g
}

func (k *keeper) forgery() *guardState { return k.state(k.cluster.Guard.ForgeryID(), nil) }

// protects notes that an owner has an object here, whose marks must not be forged.
func (k *keeper) protects(o *owner) {
	if o.intent.Owner.Kind != marks.GuardKind {
		k.forgery()
	}
}

// changed notes that an object came under a rule or left it.
func (k *keeper) changed(id string) {
	if g := k.guards[id]; g != nil && g.rule != nil && g.rule.GuardsByName() {
		g.outdated = true
		k.wake()
	}
}

// claim says which rule must exist for a slot's object; nil for none.
func (k *keeper) claim(o *owner, s *slot, rule *guard.Rule) {
	id := ""
	if rule != nil {
		id = rule.ID
		isNew := k.guards[id] == nil
		g := k.state(id, rule)
		if g.claims[s] = o.intent.Owner; isNew {
			g.madeFor = o.intent.Tenant
		}
	}
	if previous := k.guards[s.claim]; previous != nil && s.claim != id {
		delete(previous.claims, s)
		k.changed(s.claim)
	}
	if rule != nil && rule.GuardsByName() && k.guards[id].members[s.key.NamespacedName()] != o.intent.Owner.String() {
		k.changed(id)
	}
	s.claim = id
}

// admit returns nil if the job may write now. Otherwise its task is queued again when that may have changed.
func (k *keeper) admit(j *job) error {
	if j.intent.Owner.Kind == marks.GuardKind {
		return nil
	}
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	if j.owner.slots[j.key] != j.slot || j.slot.epoch != j.epoch {
		return errParked
	}
	if fault := k.overQuota(j); fault != nil {
		return fault
	}
	k.claim(j.owner, j.slot, j.rule)
	needed := []*guardState{k.forgery()}
	if j.rule != nil {
		needed = append(needed, k.guards[j.rule.ID])
	}
	var verdict error
	for _, g := range needed {
		if g.covers(j.key.NamespacedName()) {
			continue
		}
		g.waiters.Insert(task{owner: j.owner, key: j.key})
		k.wake()
		if g.fault != nil {
			return g.fault
		}
		verdict = errParked
	}
	return verdict
}

// Once tenants have added sharedCustomRules together, each can still have ownCustomRules.
const sharedCustomRules, ownCustomRules = 50, 3

// overQuota keeps a tenant from slowing every write in the cluster with policies of its own.
func (k *keeper) overQuota(j *job) *desired.Fault {
	if j.intent.Tenant == "" || j.rule == nil || k.guards[j.rule.ID] != nil {
		return nil
	}
	own, custom, allCustom := 0, 0, 0
	for _, g := range k.guards {
		if g.madeFor == j.intent.Tenant {
			own++
		}
		if g.madeFor != "" && g.rule.IsCustom() {
			if allCustom++; g.madeFor == j.intent.Tenant {
				custom++
			}
		}
	}
	if own >= MaxRules || j.rule.IsCustom() && allCustom >= sharedCustomRules && custom >= ownCustomRules {
		return desired.Faultf(v1alpha1.ReasonForbidden, "Guarding it would take more admission policies than a tenant may add: %d, and fewer on a cluster where tenants have added many. "+
			"Use the same exempt, ignore and authoritative lists throughout.", MaxRules)
	}
	return nil
}

func (g *guardState) covers(object types.NamespacedName) bool {
	if g.rule == nil || !g.rule.GuardsByName() {
		return g.proven
	}
	return g.provenMembers[object] != ""
}

// RequireGuard has the policy against forgery installed even if nothing is placed.
func (c *Cluster) RequireGuard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.guards.required = true
	c.guards.forgery()
}

// GuardState has no field set while the answer is not known yet.
type GuardState struct {
	InForce, NotNeeded bool
	Fault              *desired.Fault
}

// GuardChanged hears when GuardState does. It has one listener.
func (c *Cluster) GuardChanged() <-chan struct{} { return c.guards.news }

// GuardState says whether the guard is in force here.
func (c *Cluster) GuardState() GuardState {
	c.mu.Lock()
	defer c.mu.Unlock()
	k, id := c.guards, c.Guard.ForgeryID()
	for _, rule := range slices.Sorted(maps.Keys(k.guards)) {
		if fault := k.guards[rule].fault; fault != nil {
			return GuardState{Fault: fault}
		}
	}
	if g := k.guards[id]; g != nil {
		return GuardState{InForce: g.proven}
	}
	installed, known := k.installed()
	return GuardState{NotNeeded: known && !installed.Has(id)}
}
