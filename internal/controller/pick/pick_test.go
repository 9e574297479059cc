package pick

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
)

func compile(pick string) (*Rules, error) {
	var selection v1alpha1.Selection
	if err := yaml.UnmarshalStrict([]byte("{selector: {}, pick: {"+pick+"}}"), &selection); err != nil {
		return nil, err
	}
	return Compile(&selection)
}

func rules(t *testing.T, pick string) *Rules {
	t.Helper()
	compiled, err := compile(pick)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func member(name string, nodes int, labels ...string) fleet.Cluster {
	cluster := fleet.Cluster{Target: model.Target{Name: name, Labels: map[string]string{}}}
	cluster.Properties = &v1alpha1.ClusterProperties{Nodes: int64(nodes), CPU: resource.MustParse("1500m"), Memory: resource.MustParse("2Gi")}
	for pair := range slices.Chunk(labels, 2) {
		cluster.Labels[pair[0]] = pair[1]
	}
	return cluster
}

func randomMember(random *rand.Rand, name string) fleet.Cluster {
	one := func(of int) string { return fmt.Sprint(random.IntN(of)) }
	cluster := member(name, random.IntN(6), "region", one(4), "zone", one(3), "cost", one(2))
	cluster.Unschedulable, cluster.IsDown = random.IntN(10) == 0, random.IntN(10) == 0
	return cluster
}

func isCandidate(c fleet.Cluster) bool {
	return !c.Unschedulable && !c.IsDown && c.Properties.Nodes >= 1
}

// forRandomFleets gives a property a first pick among up to 30 clusters.
func forRandomFleets(t *testing.T, holds func(*rand.Rand, *Rules, Input, Outcome) error) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		in := Input{Seed: fmt.Sprint(seed), Clusters: fleet.Clusters{}}
		for i := range random.IntN(30) {
			in.Clusters[fmt.Sprint("m", i)] = randomMember(random, fmt.Sprint("m", i))
		}
		r := rules(t, fmt.Sprintf("count: %d, spreadBy: [region, zone], require: cluster.properties.nodes >= 1, "+
			"prefer: [{weight: 5, selector: {matchLabels: {cost: '0'}}}]", 1+random.IntN(12)))
		if err := holds(random, r, in, r.Pick(in)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestTheSameInputsGiveTheSamePick(t *testing.T) {
	forRandomFleets(t, func(_ *rand.Rand, r *Rules, in Input, out Outcome) error {
		again := r.Pick(in)
		in.Previous = out.Picks
		if next := r.Pick(in); !reflect.DeepEqual(out, again) || !reflect.DeepEqual(out, next) {
			return fmt.Errorf("%v, then %v, and from there %v", out, again, next)
		}
		return nil
	})
}

func TestSpreadIsAsEvenAsTheCandidatesAllow(t *testing.T) {
	forRandomFleets(t, func(_ *rand.Rand, r *Rules, in Input, out Outcome) error {
		picks, spare := map[string]int{}, []fleet.Cluster{}
		region := func(c fleet.Cluster) string { return c.Labels["region"] }
		zone := func(c fleet.Cluster) string { return region(c) + "/" + c.Labels["zone"] }
		for name, c := range in.Clusters {
			if slices.Contains(out.Picked, name) {
				picks[region(c)]++
				picks[zone(c)]++
			} else if isCandidate(c) {
				spare = append(spare, c)
			}
		}
		if len(out.Picked) > r.Count || len(out.Picked) < r.Count && len(spare) > 0 {
			return fmt.Errorf("%d of %d are picked, with %d to spare", len(out.Picked), r.Count, len(spare))
		}
		for _, name := range out.Picked {
			c := in.Clusters[name]
			if !isCandidate(c) || slices.ContainsFunc(spare, func(other fleet.Cluster) bool {
				return picks[region(c)] > picks[region(other)]+1 || region(c) == region(other) && picks[zone(c)] > picks[zone(other)]+1 ||
					zone(c) == zone(other) && r.weigh(other) > r.weigh(c)
			}) {
				return fmt.Errorf("another would be better than %s in %v", name, picks)
			}
		}
		return nil
	})
}

func TestNewAndUnreachableClustersMoveNothing(t *testing.T) {
	forRandomFleets(t, func(random *rand.Rand, r *Rules, in Input, out Outcome) error {
		in.Previous, in.Clusters = out.Picks, maps.Clone(in.Clusters)
		for _, name := range slices.Sorted(maps.Keys(in.Clusters)) {
			changed := member(name, random.IntN(2), "region", "0", "zone", "0")
			changed.Unschedulable, changed.IsDown = random.IntN(2) == 0, random.IntN(2) == 0
			in.Clusters[name], in.Clusters["new-"+name] = changed, randomMember(random, "new-"+name)
		}
		next := r.Pick(in)
		if !sets.New(next.Picked...).HasAll(out.Picked...) || len(next.Leaving) > 0 || len(next.Picked) > r.Count {
			return fmt.Errorf("%v became %v", out.Picks, next.Picks)
		}
		return nil
	})
}

func TestADrainMovesOnlyItsOwnPick(t *testing.T) {
	forRandomFleets(t, func(_ *rand.Rand, r *Rules, in Input, out Outcome) error {
		if len(out.Picked) == 0 {
			return nil
		}
		drained := in.Clusters[out.Picked[0]]
		drained.Drained, in.Previous = true, out.Picks
		in.Clusters[drained.Name] = drained
		if next := r.Pick(in); !sets.New(next.Picked...).HasAll(out.Picked[1:]...) || !slices.Equal(next.Leaving, out.Picked[:1]) {
			return fmt.Errorf("%v became %v", out.Picks, next.Picks)
		}
		return nil
	})
}

func TestPicks(t *testing.T) {
	const cheap = "prefer: [{weight: 1, selector: {matchLabels: {cost: low}}}]"
	for name, c := range map[string]struct{ before, holders, after, want string }{
		"a preference": {after: "count: 1, " + cheap, want: "[b] []"},
		"an aversion":  {after: "count: 2, " + strings.Replace(cheap, "1", "-1", 1), want: "[a c] []"},
		"sizes": {
			after: `count: 3, require: 'cluster.properties.cpu > 1 && cluster.properties.memory >= quantity("2Gi").asInteger()'`, want: "[a b c] []",
		},
		"no label comes last":     {after: "count: 2, spreadBy: [region]", want: "[a b] []"},
		"a label that is gone":    {after: `count: 3, require: 'cluster.labels.region == "eu"'`, want: "[a b] []"},
		"new rules choose anew":   {before: "count: 1, " + cheap, after: "count: 1, require: cluster.properties.nodes > 2", want: "[c] [b]"},
		"new rules that it meets": {before: "count: 1, " + cheap, after: "count: 1, require: 'true'", want: "[b] []"},
		"rules that none meets":   {before: "count: 1, " + cheap, after: "count: 1, require: 'false'", want: "[] [b]"},
		"a lower count":           {before: "count: 3, " + cheap, after: "count: 1, " + cheap, want: "[b] [a c]"},
		"a first pick":            {holders: "a c", after: "count: 1, require: cluster.properties.nodes > 1", want: "[c] [a]"},
	} {
		in := Input{Holders: sets.New(strings.Fields(c.holders)...), Clusters: fleet.Clusters{
			"hub": member("hub", 9), "a": member("a", 1, "region", "eu"), "b": member("b", 2, "region", "eu", "cost", "low"), "c": member("c", 3),
		}}
		if c.before != "" {
			in.Previous = rules(t, c.before).Pick(in).Picks
		}
		if out := rules(t, c.after).Pick(in); fmt.Sprint(out.Picked, out.Leaving) != c.want {
			t.Errorf("%s: %v, want %s", name, out, c.want)
		}
	}
}

func TestAFirstPickWaitsForMembersThatAreNotTriedYet(t *testing.T) {
	in, untried := Input{Clusters: fleet.Clusters{"a": member("a", 1)}}, member("b", 1)
	first := rules(t, "count: 1").Pick(in)
	untried.IsNew = true
	in.Clusters["b"] = untried
	if out := rules(t, "count: 1").Pick(in); out.Awaited != "b" || len(out.Picked) > 0 {
		t.Errorf("%+v", out)
	}
	in.Previous = first.Picks
	if out := rules(t, "count: 1").Pick(in); out.Awaited != "" || len(out.Picked) != 1 {
		t.Errorf("%+v", out)
	}
}

func TestARollbackReturnsToTheClusterThatWasBeingLeft(t *testing.T) {
	for _, pair := range [][]string{{"a", "b"}, {"b", "a"}} {
		in := Input{
			Clusters: fleet.Clusters{"a": member("a", 1), "b": member("b", 1)}, IsReturning: true, Holders: sets.New(pair...),
			Previous: v1alpha1.Picks{Picked: pair[:1], Leaving: pair[1:], PickRules: "newer"},
		}
		if out := rules(t, "count: 1").Pick(in); !slices.Equal(out.Picked, pair[1:]) || !slices.Equal(out.Leaving, pair[:1]) {
			t.Errorf("%+v", out)
		}
	}
}

func TestAMistakenRequirementIsAnError(t *testing.T) {
	for source, want := range map[string]string{"cluster.properties.node > 1": "undefined field 'node'", "cluster.name": "true or false", "nodes >": "Syntax"} {
		if _, err := compile("count: 1, require: '" + source + "'"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", source, err)
		}
	}
}
