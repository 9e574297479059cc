package blueprints

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tenure/tenure/api/v1alpha1"
)

// However a fleet is made up, a bad edit breaks no more than the limit, and a good one reaches all that are not paused or away.
func TestARolloutKeepsToItsLimitAndEnds(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, users := 1+random.IntN(4), make([]user, 1+random.IntN(20))
		was := map[string]condition{}
		for i := range users {
			users[i] = user{name: fmt.Sprint(i), revision: "old", condition: []condition{healthy, healthy, healthy, ill, unreachable, paused}[random.IntN(6)]}
			was[users[i].name] = users[i].condition
		}
		var updating []string
		for _, revision := range []string{"bad", "good"} {
			for range 40 * len(users) {
				status := advance(updating, revision, intstr.FromInt(limit), slices.Clone(users))
				updating = status.Updating
				switch u := &users[random.IntN(len(users))]; {
				case u.revision != revision && slices.Contains(slices.Concat(updating, status.Following), u.name):
					u.revision, u.condition, u.wasMoved = revision, undecided, slices.Contains(updating, u.name)
				case u.condition == undecided && u.revision == "bad":
					u.condition = ill
				case u.condition == undecided:
					u.condition = was[u.name]
				}
				broken := slices.DeleteFunc(slices.Clone(users), func(u user) bool { return was[u.name] != healthy || u.condition == healthy })
				if len(broken) > limit {
					t.Fatalf("seed %d: with a limit of %d, these are down: %v", seed, limit, broken)
				}
			}
		}
		moved := slices.DeleteFunc(slices.Clone(users), func(u user) bool { return u.revision != "good" })
		if !slices.Contains(slices.Collect(maps.Values(was)), healthy) {
			if len(moved) > limit {
				t.Errorf("seed %d: nothing shows that the edit works, and it has reached %v", seed, moved)
			}
			continue
		}
		for _, u := range users {
			if mayMove := was[u.name] < unreachable; (u.revision == "good") != mayMove {
				t.Errorf("seed %d: %+v was %d", seed, u, was[u.name])
			}
		}
	}
}

func TestATopologyThatFailsLaterStopsTheRollout(t *testing.T) {
	for wasMoved, want := range map[bool]string{true: "a", false: "b"} {
		status := advance(nil, "new", intstr.FromString("1%"), []user{{"a", "new", ill, wasMoved}, {"b", "old", healthy, false}})
		if !slices.Equal(status.Updating, []string{want}) {
			t.Errorf("with wasMoved %t, the turn is that of %v", wasMoved, status.Updating)
		}
	}
}

func TestATopologyOnNoClusterTakesNoTurn(t *testing.T) {
	topology := &v1alpha1.Topology{}
	topology.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	if have := conditionOf(topology); have != ill {
		t.Errorf("its condition is %d", have)
	}
}
