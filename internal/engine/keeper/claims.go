package keeper

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
)

func (k *Keeper) need(id string, rule *guard.Rule) *guardState {
	g := k.guards[id]
	if g == nil {
		g = &guardState{named: sets.New[member](), waiters: sets.New[schedule.Task](), outdated: true}
		// Its policies are being deleted, or just were.
		if k.guards[id] = g; k.abandoned.Has(id) {
			g.disturbances++
		}
		k.abandoned.Delete(id)
		k.Wake()
	}
	if !guard.SameRule(g.rule, rule) {
		g.rule, g.outdated = rule, true
		k.Wake()
	}
	return g
}

func (k *Keeper) forgery() *guardState { return k.need(k.forgeryID, nil) }

// Protect keeps the policy against forgery.
func (k *Keeper) Protect() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.forgery()
}

// MembersChanged has a rule's list of names made again.
func (k *Keeper) MembersChanged(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.membersChanged(k.guards[id])
}

func (k *Keeper) membersChanged(g *guardState) {
	if g != nil && g.rule != nil && g.rule.GuardsByName() {
		g.outdated = true
		k.Wake()
	}
}

// Move changes which rule an object needs.
func (k *Keeper) Move(from string, to schedule.Claim) {
	k.mu.Lock()
	defer k.mu.Unlock()
	who := member{to.Object, to.Owner}
	if previous := k.guards[from]; previous != nil {
		previous.claims--
		if previous.named.Delete(who); to.Rule == nil || to.Rule.ID != from {
			k.membersChanged(previous)
		}
	}
	if to.Rule == nil {
		return
	}
	isNew := k.guards[to.Rule.ID] == nil
	g := k.need(to.Rule.ID, to.Rule)
	if g.claims++; isNew {
		g.madeFor = to.Tenant
	}
	if to.Rule.GuardsByName() {
		if g.named.Insert(who); g.members[to.Object] != to.Owner.String() {
			k.membersChanged(g)
		}
	}
}

// Await returns nil if the object may be written now.
func (k *Keeper) Await(claim schedule.Claim, waiter schedule.Task) (verdict error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	needed := []*guardState{k.forgery()}
	if claim.Rule != nil {
		needed = append(needed, k.guards[claim.Rule.ID])
	}
	for _, g := range needed {
		if g.covers(claim.Object) {
			continue
		}
		g.waiters.Insert(waiter)
		if k.Wake(); g.fault != nil {
			return g.fault
		}
		verdict = schedule.ErrParked
	}
	return verdict
}

func (g *guardState) covers(object types.NamespacedName) bool {
	if g.rule == nil || !g.rule.GuardsByName() {
		return g.proven
	}
	return g.provenMembers[object] != ""
}

// Once tenants have added sharedCustomRules together, each can still have ownCustomRules.
const sharedCustomRules, ownCustomRules = 50, 3

// Afford keeps a tenant from slowing every write in the cluster with policies of its own.
func (k *Keeper) Afford(claim schedule.Claim) *model.Fault {
	k.mu.Lock()
	defer k.mu.Unlock()
	if claim.Tenant == "" || claim.Rule == nil || k.guards[claim.Rule.ID] != nil {
		return nil
	}
	own, custom, allCustom := 0, 0, 0
	for _, g := range k.guards {
		if g.madeFor == claim.Tenant {
			own++
		}
		if g.madeFor != "" && g.rule.IsCustom() {
			if allCustom++; g.madeFor == claim.Tenant {
				custom++
			}
		}
	}
	if own < schedule.MaxRules && (!claim.Rule.IsCustom() || allCustom < sharedCustomRules || custom < ownCustomRules) {
		return nil
	}
	return model.Faultf(v1alpha1.ReasonForbidden, "Guarding it would take more admission policies than a tenant may add: %d, "+
		"and fewer on a cluster where tenants have added many. Use the same exempt, ignore and authoritative lists throughout.", schedule.MaxRules)
}
