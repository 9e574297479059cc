package keeper

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/apply"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

const (
	// proofPatience is how long a policy may take to be enforced before that is a problem.
	proofPatience = 15 * time.Second
)

var probing = client.NewTurns(64, time.Second)

// prove probes the policies that someone waits for, and reports whether any is expected soon.
func (k *Keeper) prove(ctx context.Context) (soon bool) {
	for id, g := range k.unproven() {
		if k.isQueued(g) {
			soon = true
			continue
		}
		var err error
		inPlace, disturbances := k.isInPlace(g)
		inForce, endTurn := true, probing.Take(ctx)
		for _, policy := range g.policies {
			if policy.Probe != nil && inForce {
				inForce, err = apply.Probe(ctx, k.cache, policy.Probe)
			}
		}
		endTurn()
		inForce = k.believes(g, inPlace, inForce, err) && inForce
		soon = k.conclude(id, g, inForce, disturbances, err) || soon
	}
	return soon
}

func (k *Keeper) unproven() map[string]*guardState {
	k.mu.Lock()
	defer k.mu.Unlock()
	unproven := map[string]*guardState{}
	for id, g := range k.guards {
		awaited := len(g.waiters) > 0 || g.fault != nil || g.rule == nil && !g.proven
		if !awaited || g.policies == nil {
			continue
		}
		if unproven[id] = g; g.provingSince.IsZero() {
			g.provingSince = time.Now()
		}
	}
	return unproven
}

// Disturb takes back the proof of a rule whose policy or binding someone has changed or deleted.
func (k *Keeper) Disturb(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if g := k.guards[id]; g != nil {
		g.proven, g.provenMembers, g.disturbances = false, nil, g.disturbances+1
		g.doubtedUntil, g.seenGone = time.Time{}, false
		k.Wake()
	}
}

// isInPlace is false while a disturbed rule is not repaired. For a moment a server still answers for a policy that is gone.
func (k *Keeper) isInPlace(g *guardState) (inPlace bool, disturbances int) {
	k.mu.Lock()
	disturbances = g.disturbances
	k.mu.Unlock()
	return disturbances == 0 || k.Schedule.InSync(k.owner(), g.keys()), disturbances
}

// isQueued is true while a rule's policies are yet to be written. That time is not the server's, so it does not count.
func (k *Keeper) isQueued(g *guardState) bool {
	if !k.Schedule.IsUntried(k.owner(), g.keys()) {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	g.provingSince = time.Time{}
	return true
}

func (g *guardState) keys() (keys []model.Key) {
	for _, policy := range g.policies {
		for _, kind := range guard.Kinds {
			keys = append(keys, model.Key{GroupKind: kind.GroupKind(), Name: policy.Name})
		}
	}
	return keys
}

// believes reports whether a probe's yes would count. After a disturbance a server answers for the old policies, then
// perhaps for none, and only then for the new ones. So it must have said no since, or have had the time to.
func (k *Keeper) believes(g *guardState, inPlace, answered bool, probeErr error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if g.seenGone = g.seenGone || !answered && probeErr == nil; inPlace && g.doubtedUntil.IsZero() {
		g.doubtedUntil = time.Now().Add(2 * builtin.EnforcementLag)
	}
	return inPlace && (g.disturbances == 0 || g.seenGone || time.Now().After(g.doubtedUntil))
}

func (k *Keeper) conclude(id string, g *guardState, inForce bool, disturbances int, probeErr error) (soon bool) {
	problems := k.Schedule.Problems(k.owner())
	k.mu.Lock()
	defer k.mu.Unlock()
	hadFault := g.fault != nil
	if inForce = inForce && disturbances == g.disturbances; inForce {
		g.proven, g.provenMembers, g.fault = true, g.members, nil
	} else if fault := faultOf(id, g, problems, probeErr); fault != nil {
		g.fault = fault
	} else {
		return !hadFault
	}
	g.provingSince = time.Time{}
	if inForce || !hadFault {
		for waiter := range g.waiters {
			k.Schedule.Retry(waiter)
		}
		g.waiters = sets.New[schedule.Task]()
	}
	return g.outdated && inForce
}

// faultOf says why a rule is not in force, or nil if it may only need a moment.
func faultOf(id string, g *guardState, problems []v1alpha1.Problem, probeErr error) *model.Fault {
	const consequence = "Nothing is written without it."
	for _, problem := range problems {
		if guard.RuleOf(problem.Name) == id {
			return model.Faultf(problem.Reason, "The guard's %s %s is not in place. %s %s", problem.Kind, problem.Name, consequence, problem.Message)
		}
	}
	switch {
	case time.Since(g.provingSince) < proofPatience:
		return nil
	case probeErr != nil:
		return model.Faultf(client.ReasonFor(probeErr), "Cannot prove that the guard is in force. %s The dry run failed: %v", consequence, probeErr)
	}
	return model.Faultf(v1alpha1.ReasonUnsupported, "The server does not enforce the guard. %s Enable its ValidatingAdmissionPolicy admission plugin.",
		consequence)
}
