package keeper

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
)

// publish assigns the policies of every known rule. Those of other rules stay until tidy has found them
// abandoned: after a restart, their owners may simply not be loaded yet.
func (k *Keeper) publish() {
	policies, prunable, isNew := k.current()
	if !isNew {
		return
	}
	program := &model.Program{
		Revision: model.Digest(nil, policies.digests(), sets.List(prunable)), Renderer: policies, Policy: guard.OwnPolicy,
		Retains: func(key model.Key) bool { return !prunable.Has(guard.RuleOf(key.Name)) },
	}
	k.Schedule.Assign(model.Assignment{Owner: k.owner(), Revision: program.Revision, Places: true}, program)
}

func (k *Keeper) current() (policies guardRenderer, prunable sets.Set[string], isNew bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, g := range k.guards {
		// Policies that are being proven stay as they are, or steady change would keep them from ever being proven.
		if g.outdated && g.provingSince.IsZero() {
			k.remake(id, g)
		}
	}
	if !k.stale {
		return nil, nil, false
	}
	k.stale, prunable = false, k.abandoned.Clone()
	for _, id := range slices.Sorted(maps.Keys(k.guards)) {
		if g := k.guards[id]; g.policies != nil {
			policies = append(policies, g.policies...)
			prunable.Insert(id)
		}
	}
	return policies, prunable, true
}

func (k *Keeper) remake(id string, g *guardState) {
	settings := k.settings
	policies := settings.Forgery()
	if g.rule != nil {
		if g.rule.GuardsByName() && !k.gatherMembers(id, g) {
			return
		}
		closed := maps.Clone(g.members)
		maps.DeleteFunc(closed, func(member types.NamespacedName, _ string) bool { return g.unlocked.Has(member) })
		policies = settings.Policies(g.rule, closed)
	}
	k.stale = k.stale || !reflect.DeepEqual(policies, g.policies)
	g.policies, g.outdated = policies, false
}

// gatherMembers lists the objects that carry a rule or are about to. It fails if the cache cannot tell.
func (k *Keeper) gatherMembers(id string, g *guardState) bool {
	view := k.cache.Peek(g.rule.Kind.GroupKind())
	if view.Err != nil {
		return false
	}
	g.members, g.unlocked = guard.Members{}, sets.New[types.NamespacedName]()
	for _, entry := range view.Objects.Select(func(entry *cache.Entry) bool { return entry.Guard == id }) {
		if g.members[entry.Key()] = entry.OwnerRef; entry.UnlockedUntil != "" {
			g.unlocked.Insert(entry.Key())
		}
	}
	for claimed := range g.named {
		g.members[claimed.object] = claimed.owner.String()
	}
	g.provenMembers = maps.Clone(g.provenMembers)
	for member := range g.provenMembers {
		if _, stays := g.members[member]; !stays {
			delete(g.provenMembers, member)
		}
	}
	return true
}

// guardRenderer renders policies that are already made.
type guardRenderer []guard.Policy

func (r guardRenderer) digests() (digests []string) {
	for _, policy := range r {
		digests = append(digests, policy.Digest())
	}
	return digests
}

func (r guardRenderer) Kinds() []schema.GroupVersionKind { return guard.Kinds }

func (r guardRenderer) Reaches(model.Target) bool { return false }

func (r guardRenderer) For(cluster model.Cluster) model.Rendering {
	return guardRendering{r, cluster}
}

type guardRendering struct {
	policies []guard.Policy
	cluster  model.Cluster
}

func (r guardRendering) In(model.Target) []model.Object { return nil }

func (r guardRendering) Once() []model.Object {
	var objects []model.Object
	for _, policy := range r.policies {
		objects = append(objects, policy.Objects(r.cluster, &guard.OwnPolicy)...)
	}
	return objects
}
