package engine

import (
	"maps"
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
)

// publish hands the engine the policies of every known rule. Those of other rules stay until tidy
// has found them abandoned: after a restart, their owners may simply not be loaded yet.
func (k *keeper) publish() {
	c := k.cluster
	c.mu.Lock()
	for id, g := range k.guards {
		// Policies that are being proven stay as they are, or steady change would keep them from ever being proven.
		if g.outdated && g.provingSince.IsZero() {
			k.remake(id, g)
		}
	}
	if !k.stale && k.revision > 0 {
		c.mu.Unlock()
		return
	}
	var policies guardRenderer
	prunable := k.abandoned.Clone()
	for id, g := range k.guards {
		if g.policies != nil {
			policies = append(policies, g.policies...)
			prunable.Insert(id)
		}
	}
	k.stale = false
	k.revision++
	revision := strconv.Itoa(k.revision)
	c.mu.Unlock()
	c.Set(Intent{
		Owner: k.cluster.guardOwner(), Renderer: policies, Revision: revision, Policy: guard.OwnPolicy, Notify: func(bool) {},
		retain: func(key desired.Key) bool { return !prunable.Has(guard.RuleOf(key.Name)) },
	})
}

func (k *keeper) remake(id string, g *guardState) {
	settings := k.cluster.Guard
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
func (k *keeper) gatherMembers(id string, g *guardState) bool {
	view := k.cluster.cache.Peek(g.rule.Kind.GroupKind())
	if view.Err != nil {
		return false
	}
	g.members, g.unlocked = guard.Members{}, sets.New[types.NamespacedName]()
	for _, entry := range view.Objects.Select(func(entry *clusters.Entry) bool { return entry.Guard == id }) {
		if g.members[entry.Key()] = entry.OwnerRef; entry.UnlockedUntil != "" {
			g.unlocked.Insert(entry.Key())
		}
	}
	for s, owner := range g.claims {
		g.members[s.key.NamespacedName()] = owner.String()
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

func (r guardRenderer) Kinds() []schema.GroupVersionKind { return guard.Kinds }

func (r guardRenderer) Reaches(desired.Target) bool { return false }

func (r guardRenderer) For(cluster desired.Cluster) desired.Rendering {
	return guardRendering{r, cluster}
}

type guardRendering struct {
	policies []guard.Policy
	cluster  desired.Cluster
}

func (r guardRendering) In(desired.Target) []desired.Object { return nil }

func (r guardRendering) Once() []desired.Object {
	var objects []desired.Object
	for _, policy := range r.policies {
		objects = append(objects, policy.Objects(r.cluster, &guard.OwnPolicy)...)
	}
	return objects
}
