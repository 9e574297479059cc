package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/tenure/tenure/internal/marks"
)

// Progress is what a rollout needs to know of one cluster.
type Progress struct {
	Revision string
	Busy     bool
	// Obstacle is empty if every object is in sync and, where the intent asks, healthy.
	Obstacle string
}

// Progress describes an owner, and arms its Notify again.
func (c *Cluster) Progress(name marks.Owner) Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owners[name.ID(c.Guard.Hub)]
	if o == nil {
		return Progress{Busy: true}
	}
	o.announcedBusy, o.announcedQuiet = false, false
	progress := Progress{Revision: o.intent.Revision, Busy: o.busy()}
	switch failed := o.failedLists(); {
	case len(failed) > 0:
		progress.Obstacle = failed[0].Message
	case len(o.troubled) > 0:
		first := firstOf(o.troubled)
		progress.Obstacle = fmt.Sprintf("%s is not in sync (%s)", cmp.Or(strings.TrimSpace(first.key.String()), "It"), first.problem.Reason)
	case len(o.unhealthy) > 0:
		first := firstOf(o.unhealthy)
		progress.Obstacle = fmt.Sprintf("%s is not healthy: %s", first.key, first.sickness)
	case o.isWaiting():
		progress.Busy = true
	}
	return progress
}

func bySlotKey(a, b *slot) int { return compareKeys(a.key, b.key) }

func firstOf(slots sets.Set[*slot]) *slot {
	return slices.MinFunc(slices.Collect(maps.Keys(slots)), bySlotKey)
}

// sickness says why kstatus does not find an object current, or is empty.
func sickness(object map[string]any) string {
	result, err := status.Compute(&unstructured.Unstructured{Object: object})
	switch {
	case err != nil:
		return "its status cannot be read"
	case result.Status == status.CurrentStatus:
		return ""
	}
	return fmt.Sprintf("%s (%s)", result.Message, result.Status)
}

func (o *owner) setSickness(s *slot, sickness string) {
	if s.sickness == sickness {
		return
	}
	if s.sickness = sickness; sickness == "" {
		o.unhealthy.Delete(s)
	} else {
		o.unhealthy.Insert(s)
	}
	o.announce()
}

// PermitDeletions lets the deletions that the last Report counted go ahead, unless others have come since.
func (c *Cluster) PermitDeletions(name marks.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owners[name.ID(c.Guard.Hub)]
	if o == nil || o.isCounting() || o.deletionsChanged {
		return
	}
	for s := range o.deletions {
		s.permitted = true
		o.want(s.key, nil, nil)
	}
}
