package keeper

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	// gather lets the claims of one change arrive together.
	gather = 20 * time.Millisecond
	// probeEvery paces the wait for a policy to be enforced.
	probeEvery = 50 * time.Millisecond
	tidyEvery  = 5 * time.Second
)

// Keeper keeps the policies that a cluster's objects need, and lets a write go ahead only once they are in force.
type Keeper struct {
	settings guard.Settings
	cache    *cache.Cache
	// Schedule places and repairs the policies like any other objects. Set it before the first claim.
	Schedule   *schedule.Schedule
	kick, news chan struct{}

	// The schedule calls in under its own lock, so nothing that takes that one is called under this.
	mu     sync.Mutex
	guards map[string]*guardState
	// abandoned are the IDs of rules that no object carries any more.
	abandoned sets.Set[string]
	// nextCheck says when to ask again whether a rule that nothing claims is abandoned.
	nextCheck map[string]time.Time
	// required keeps the policy against forgery even when nothing is placed.
	required bool
	// stale means that the schedule does not have the policies as they are.
	stale     bool
	forgeryID string
}

// guardState is one rule, or with no rule the policy against forgery.
type guardState struct {
	rule *guard.Rule
	// madeFor is the tenant that first needed the rule, if it was one.
	madeFor string
	claims  int
	// named are the claims of a rule that guards by name.
	named sets.Set[member]
	// waiters are the tasks to queue when the next proof succeeds or fails.
	waiters sets.Set[schedule.Task]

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
	fault        *model.Fault
}

type member struct {
	object types.NamespacedName
	owner  marks.Owner
}

// New returns a keeper that writes nothing until it is run.
func New(settings guard.Settings, objects *cache.Cache) *Keeper {
	return &Keeper{
		settings: settings, cache: objects, kick: make(chan struct{}, 1), news: make(chan struct{}, 1), stale: true, forgeryID: settings.ForgeryID(),
		guards: map[string]*guardState{}, abandoned: sets.New[string](), nextCheck: map[string]time.Time{},
	}
}

// owner is that of the guard's policies.
func (k *Keeper) owner() marks.Owner {
	return marks.Owner{Kind: marks.GuardKind, Name: strings.TrimSuffix("tenure-"+k.settings.Shard, "-")}
}

// Wake has the keeper look at everything soon.
func (k *Keeper) Wake() { signal(k.kick) }

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Resume has the policies assigned again after a pause.
func (k *Keeper) Resume() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stale = true
	k.Wake()
}

// Run returns when ctx ends. It calls chores every few seconds.
func (k *Keeper) Run(ctx context.Context, chores func()) {
	var announced State
	for tidied := time.Now(); ctx.Err() == nil; {
		k.publish()
		pause := tidyEvery
		if k.prove(ctx) {
			pause = probeEvery
		}
		if time.Since(tidied) >= tidyEvery {
			tidied = time.Now()
			k.tidy(ctx)
			chores()
		}
		if state := k.State(); state != announced {
			announced = state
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

// Require has the policy against forgery installed even if nothing is placed.
func (k *Keeper) Require() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.required = true
	k.forgery()
}

// State has no field set while the answer is not known yet.
type State struct {
	InForce, NotNeeded bool
	Fault              *model.Fault
}

// Changed hears when State does. It has one listener.
func (k *Keeper) Changed() <-chan struct{} { return k.news }

// State says whether the guard is in force here.
func (k *Keeper) State() State {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, rule := range slices.Sorted(maps.Keys(k.guards)) {
		if fault := k.guards[rule].fault; fault != nil {
			return State{Fault: fault}
		}
	}
	if g := k.guards[k.forgeryID]; g != nil {
		return State{InForce: g.proven}
	}
	installed, known := k.installed()
	return State{NotNeeded: known && !installed.Has(k.forgeryID)}
}
