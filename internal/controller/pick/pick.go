package pick

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// Input is all that a pick depends on besides its rules.
type Input struct {
	// Seed breaks ties, so that different owners land on different clusters.
	Seed     string
	Previous v1alpha1.Picks
	// Holders have some of the owner's objects.
	Holders  sets.Set[string]
	Clusters fleet.Clusters
	// IsReturning means that the rules are those of a rollback, so the clusters that are leaving had them last.
	IsReturning bool
}

// Outcome is a pick. Its Leaving has every member that was picked or leaving before, and is not picked now.
type Outcome struct {
	v1alpha1.Picks
	Reasons []v1alpha1.PickReason
	// Awaited, if set, names a new member that must be tried before anything more is chosen.
	Awaited string
}

type candidate struct {
	fleet.Cluster
	weight int
	tie    string
	// wasPicked and holds say what it has of the owner.
	wasPicked, holds bool
	// groups counts the picks that share its first label of spreadBy, its first two, and so on. It ends at one that it lacks.
	groups []*int
	place  []string
}

type picker struct {
	*Rules
	Input
	// isFresh means that the rules have changed, so that no cluster stays only because it was picked.
	isFresh bool
	groups  map[string]*int
	reasons map[string]string
}

// Pick keeps the previous picks that still may stay, and fills the rest of the count.
func (r *Rules) Pick(in Input) Outcome {
	p := &picker{Rules: r, Input: in, isFresh: in.Previous.PickRules != r.digest, groups: map[string]*int{}, reasons: map[string]string{}}
	before := sets.New(in.Previous.Picked...)
	if in.Previous.PickRules == "" {
		before = in.Holders.Clone()
	}
	incumbents := before
	if in.IsReturning && p.isFresh && len(in.Previous.Leaving) > 0 {
		incumbents = sets.New(in.Previous.Leaving...)
	}
	staying, others, awaited := p.candidates(incumbents)
	out := Outcome{Picks: v1alpha1.Picks{PickRules: r.digest}}
	// Otherwise the first members to connect would get everything, and keep it.
	if awaited != "" && (p.isFresh || len(staying) < r.Count) {
		return Outcome{Picks: in.Previous, Awaited: awaited}
	}
	picked := sets.New[string]()
	for _, among := range [][]*candidate{staying, others} {
		for _, chosen := range p.choose(among, r.Count-picked.Len()) {
			picked.Insert(chosen.Name)
		}
	}
	for _, c := range slices.Concat(staying, others) {
		p.reasons[c.Name] = p.describe(c, picked.Has(c.Name))
	}
	for _, name := range sets.List(before.Insert(in.Previous.Leaving...).Difference(picked)) {
		if in.Clusters[name].Name != "" {
			out.Leaving = append(out.Leaving, name)
		}
	}
	out.Picked, out.Reasons = slices.Sorted(maps.Keys(picked)), p.grouped(picked)
	return out
}

func (p *picker) candidates(before sets.Set[string]) (staying, others []*candidate, awaited string) {
	for name, cluster := range p.Clusters {
		wasPicked := before.Has(name)
		switch objection := p.objection(cluster, wasPicked); {
		case objection != "":
			if objection == notTried {
				awaited = max(awaited, name)
			}
			if name != v1alpha1.Hub || objection != notSelected {
				p.reasons[name] = objection
			}
		case wasPicked && !p.isFresh:
			staying = append(staying, p.candidate(cluster, true))
		default:
			others = append(others, p.candidate(cluster, wasPicked))
		}
	}
	return staying, others, awaited
}

const notSelected, notTried = "not selected by targets.clusters", "not connected yet"

// objection says why a cluster is no candidate. What can change by itself is not held against one that is picked.
func (p *picker) objection(cluster fleet.Cluster, wasPicked bool) string {
	switch {
	case !p.selection.MatchesCluster(cluster.Target):
		return notSelected
	case cluster.Drained:
		return "drained"
	case wasPicked && !p.isFresh:
		return ""
	case !wasPicked && cluster.Unschedulable:
		return "unschedulable"
	case !wasPicked && isDown(cluster):
		return "not Ready"
	case !wasPicked && cluster.IsNew:
		return notTried
	}
	switch meets, err := p.meets(cluster); {
	case meets, err != nil && wasPicked:
		return ""
	case err != nil:
		return words.Cut("pick.require cannot be worked out: "+err.Error(), 300)
	}
	return "pick.require is false"
}

func isDown(cluster fleet.Cluster) bool { return cluster.IsDown || cluster.Fault != nil }

func (p *picker) candidate(cluster fleet.Cluster, wasPicked bool) *candidate {
	c := &candidate{
		Cluster: cluster, weight: p.weigh(cluster), tie: marks.Hash([]byte(p.Seed + "/" + cluster.Name)),
		wasPicked: wasPicked, holds: wasPicked || p.Holders.Has(cluster.Name),
	}
	for _, key := range p.spreadBy {
		value, has := cluster.Labels[key]
		if !has {
			break
		}
		c.place = append(c.place, key+"="+value)
		group := strings.Join(c.place, ",")
		p.groups[group] = cmp.Or(p.groups[group], new(0))
		c.groups = append(c.groups, p.groups[group])
	}
	return c
}

// choose takes, again and again, the best of the candidates that spread best.
func (p *picker) choose(among []*candidate, count int) (chosen []*candidate) {
	left := slices.SortedFunc(slices.Values(among), p.compareMerit)
	for len(chosen) < count && len(left) > 0 {
		best := 0
		for i, c := range left {
			if spreadsBetter(c, left[best]) {
				best = i
			}
		}
		for _, picks := range left[best].groups {
			*picks++
		}
		chosen = append(chosen, left[best])
		left = slices.Delete(left, best, best+1)
	}
	return chosen
}

func spreadsBetter(one, other *candidate) bool {
	for i := range min(len(one.groups), len(other.groups)) {
		if *one.groups[i] != *other.groups[i] {
			return *one.groups[i] < *other.groups[i]
		}
	}
	return len(one.groups) > len(other.groups)
}

func (p *picker) compareMerit(a, b *candidate) int {
	first := func(a, b bool) int {
		return slices.Index([]bool{true, false}, a) - slices.Index([]bool{true, false}, b)
	}
	weight, holding := b.weight-a.weight, cmp.Or(first(a.wasPicked, b.wasPicked), first(a.holds, b.holds))
	if p.isFresh {
		return cmp.Or(weight, holding, strings.Compare(a.tie, b.tie))
	}
	return cmp.Or(holding, first(!isDown(a.Cluster), !isDown(b.Cluster)), weight, strings.Compare(a.tie, b.tie))
}

func (p *picker) describe(c *candidate, isPicked bool) string {
	facts := slices.Clone(c.place)
	if len(facts) < len(p.spreadBy) {
		facts = append(facts, "no label "+p.spreadBy[len(facts)])
	}
	if len(p.prefer) > 0 {
		facts = append(facts, fmt.Sprint("weight ", c.weight))
	}
	reason := "a candidate, and enough others are picked"
	if isPicked {
		reason = "among the best candidates when it was picked"
	}
	if len(facts) == 0 {
		return reason
	}
	return reason + " (" + strings.Join(facts, ", ") + ")"
}

func (p *picker) grouped(picked sets.Set[string]) (reasons []v1alpha1.PickReason) {
	index := map[string]int{}
	for _, name := range slices.Concat(sets.List(picked), sets.List(sets.KeySet(p.reasons).Difference(picked))) {
		reason := p.reasons[name]
		if _, known := index[reason]; !known {
			index[reason], reasons = len(reasons), append(reasons, v1alpha1.PickReason{Picked: picked.Has(name), Reason: reason})
		}
		reasons[index[reason]].Clusters = append(reasons[index[reason]].Clusters, name)
	}
	return reasons
}
