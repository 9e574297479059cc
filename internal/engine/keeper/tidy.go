package keeper

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// recheckEvery paces the question about a rule whose objects no loaded owner claims.
const recheckEvery = 5 * time.Minute

// tidy removes the policies of rules that nothing claims and that, by a live list, no object carries.
func (k *Keeper) tidy(ctx context.Context) {
	k.tidyForgery()
	for id, kind := range k.unclaimed() {
		inUse, err := k.inUse(ctx, id, kind)
		k.mu.Lock()
		switch g := k.guards[id]; {
		case err != nil, g != nil && g.claims > 0:
		case inUse:
			k.nextCheck[id] = time.Now().Add(recheckEvery)
		default:
			k.abandon(id)
		}
		k.mu.Unlock()
	}
}

func (k *Keeper) abandon(id string) {
	if g := k.guards[id]; g != nil {
		for waiter := range g.waiters {
			k.Schedule.Retry(waiter)
		}
	}
	delete(k.guards, id)
	delete(k.nextCheck, id)
	k.abandoned.Insert(id)
	k.stale = true
	k.Wake()
}

// installed returns the IDs of the rules that have policies on the cluster, if the cache can tell.
func (k *Keeper) installed() (ids sets.Set[string], known bool) {
	policies := k.cache.Peek(builtin.ValidatingPolicy)
	if policies.Err != nil {
		return nil, false
	}
	ids = sets.New[string]()
	for _, name := range policies.Objects.OwnedBy(k.owner().ID(k.settings.Hub)) {
		ids.Insert(guard.RuleOf(name.Name))
	}
	return ids, true
}

// tidyForgery keeps the policy against forgery for as long as there is any other, or any owner that may write.
func (k *Keeper) tidyForgery() {
	mayOwn := k.Schedule.HasInventories()
	k.mu.Lock()
	defer k.mu.Unlock()
	id := k.forgeryID
	installed, known := k.installed()
	if !known || !installed.Has(id) {
		return
	}
	// An owner may have come since, and have claimed its rule.
	if k.required || len(installed) > 1 || mayOwn || k.hasClaims() {
		k.forgery()
	} else {
		k.abandon(id)
	}
}

func (k *Keeper) hasClaims() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(k.guards)), func(g *guardState) bool { return g.claims+len(g.waiters) > 0 })
}

// unclaimed returns the rules that are due for a check, with the kinds that they guard.
func (k *Keeper) unclaimed() map[string]schema.GroupKind {
	policies := k.cache.Peek(builtin.ValidatingPolicy)
	if policies.Err != nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	due, present := map[string]schema.GroupKind{}, map[string]bool{}
	for _, name := range policies.Objects.OwnedBy(k.owner().ID(k.settings.Hub)) {
		id := guard.RuleOf(name.Name)
		present[id] = true
		if g := k.guards[id]; g != nil && (g.rule == nil || g.claims > 0) {
			delete(k.nextCheck, id)
			continue
		}
		kind, named := guardedKind(policies.Objects.Get(name))
		if !named || k.abandoned.Has(id) {
			continue
		}
		// The first sighting only starts the clock, so that a rule in brief disuse keeps its policies.
		if next, seen := k.nextCheck[id]; !seen || k.isCached(id, kind) {
			k.nextCheck[id] = time.Now().Add(tidyEvery / 2)
		} else if time.Now().After(next) {
			due[id] = kind
		}
	}
	for id, g := range k.guards {
		if !present[id] && g.rule != nil && g.claims == 0 {
			due[id] = g.rule.Kind.GroupKind()
		}
	}
	return due
}

func guardedKind(policy *cache.Entry) (schema.GroupKind, bool) {
	if policy == nil {
		return schema.GroupKind{}, false
	}
	object, err := policy.Whole()
	if object == nil || err != nil {
		return schema.GroupKind{}, false
	}
	kind, named := object.GetAnnotations()[guard.KindAnnotation]
	return schema.ParseGroupKind(kind), named
}

func (k *Keeper) isCached(id string, kind schema.GroupKind) bool {
	view := k.cache.Peek(kind)
	return view.Err == nil && len(view.Objects.Select(func(entry *cache.Entry) bool { return entry.Guard == id })) > 0
}

func (k *Keeper) inUse(ctx context.Context, id string, name schema.GroupKind) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	connection := k.cache.Connection
	kind, err := clusterschema.Locate(ctx, connection, name.WithVersion(""))
	if errors.Is(err, clusterschema.ErrNotServed) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	labelled, err := connection.Metadata.Resource(kind.GroupVersionResource()).List(ctx, metav1.ListOptions{LabelSelector: marks.GuardLabel + "=" + id})
	if err != nil {
		return false, err
	}
	for i := range labelled.Items {
		if marks.ProvenOwner(&labelled.Items[i]) != "" {
			return true, nil
		}
	}
	return false, nil
}
