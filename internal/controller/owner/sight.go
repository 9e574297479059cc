package owner

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
)

// Sight is how much of a cluster bears on an owner's plan.
type Sight int

// The sights.
const (
	Unseen Sight = iota
	// Targeted means that its labels matter only for being targeted.
	Targeted
	Labelled
)

// SightOf is the usual answer of a plan's Sees.
func SightOf(targeted, readsLabels bool) Sight {
	switch {
	case !targeted:
		return Unseen
	case readsLabels:
		return Labelled
	}
	return Targeted
}

// concern says which changes to the fleet have an owner planned again. A nil concern covers all.
type concern struct {
	sees      func(model.Target) Sight
	inventory sets.Set[string]
}

func (c *concern) covers(before, after fleet.Cluster) bool {
	if c == nil {
		return true
	}
	switch was, is := c.sight(before), c.sight(after); {
	case was != is, is == Labelled:
		return true
	case is == Targeted:
		return !before.SameLink(after)
	}
	return c.inventory.Has(cmp.Or(after.Name, before.Name))
}

func (c *concern) sight(cluster fleet.Cluster) Sight {
	if c.sees == nil || cluster.Name == "" {
		return Unseen
	}
	return c.sees(cluster.Target)
}

func (r *Reconciler[T]) clusterChanged(before, after fleet.Cluster) {
	for _, known := range r.tracked.Range {
		if t := known.(*tracked[T]); t.concern.Load().covers(before, after) {
			r.queue.AddAfter(t.request, max(quietPause, t.mailbox.pause()))
		}
	}
}
