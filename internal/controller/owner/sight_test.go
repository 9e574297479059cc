package owner

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
)

func TestWhichChangesToAMemberHaveAnOwnerPlannedAgain(t *testing.T) {
	member := func(tier, note string) fleet.Cluster {
		return fleet.Cluster{Target: model.Target{Name: "m", Labels: map[string]string{"tier": tier, "note": note}}}
	}
	down := func(c fleet.Cluster) fleet.Cluster {
		c.Fault = &model.Fault{Message: "down"}
		return c
	}
	gold, iron := member("gold", ""), member("iron", "")
	for name, c := range map[string]struct {
		before, after           fleet.Cluster
		readsLabels, hasObjects bool
		want                    bool
	}{
		"a target joins":                      {after: gold, want: true},
		"another joins":                       {after: iron},
		"it becomes a target":                 {before: iron, after: gold, want: true},
		"it stops being one":                  {before: gold, after: iron, want: true},
		"a target is relabelled":              {before: gold, after: member("gold", "x")},
		"a label that may be read changes":    {before: gold, after: member("gold", "x"), readsLabels: true, want: true},
		"another is relabelled":               {before: iron, after: member("iron", "x"), readsLabels: true},
		"a target goes down":                  {before: gold, after: down(gold), want: true},
		"another goes down":                   {before: iron, after: down(iron)},
		"one with objects to remove is back":  {before: down(iron), after: iron, hasObjects: true, want: true},
		"one with objects to remove has left": {before: iron, hasObjects: true, want: true},
	} {
		owner := &concern{sees: func(target model.Target) Sight { return SightOf(target.Labels["tier"] == "gold", c.readsLabels) }}
		if c.hasObjects {
			owner.inventory = sets.New("m")
		}
		if have := owner.covers(c.before, c.after); have != c.want {
			t.Errorf("%s: %v", name, have)
		}
	}
}
