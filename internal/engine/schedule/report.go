package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/marks"
)

// A report is sent at most once in busyPause while work goes on, and soon after it ends.
const busyPause, quietPause = time.Second, 25 * time.Millisecond

// reporting is what has happened since an owner's last report.
type reporting struct {
	activity map[model.Verb]model.Tally
	// due is when the next is sent. It is zero if there is no news.
	due   time.Time
	timer *time.Timer
}

func (o *owner) record(verb model.Verb, key model.Key, undone model.Undone) {
	if o.activity == nil {
		o.activity = map[model.Verb]model.Tally{}
	}
	tally := o.activity[verb]
	if tally.Count++; tally.Count == 1 {
		tally.First, tally.Undone = key, undone
	}
	o.activity[verb] = tally
	o.announce()
}

// Announce has an owner's report sent again, if it is assigned.
func (c *Schedule) Announce(name marks.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owners[name.ID(c.HubID)]; o != nil {
		o.announce()
	}
}

func (o *owner) announce() {
	if o.busy() {
		o.announceIn(busyPause)
	} else {
		o.announceIn(quietPause)
	}
}

func (o *owner) announceIn(pause time.Duration) {
	due := time.Now().Add(pause)
	if !o.due.IsZero() && o.due.Before(due) {
		return
	}
	if o.due = due; o.timer == nil {
		o.timer = time.AfterFunc(pause, o.send)
	} else {
		o.timer.Reset(pause)
	}
}

func (o *owner) send() {
	c := o.schedule
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.due = (time.Time{}); o.forgotten || c.stopped {
		return
	}
	if fault := contain.Do(func() { c.Report(o.report()) }); fault != nil && o.broken == nil {
		o.broken = c.problem(model.Key{}, "", fault.Reason, fault.Message)
		o.announce()
	}
	c.recheckDependents()
}

func (o *owner) report() *model.Report {
	c, a := o.schedule, o.assigned
	r := &model.Report{
		Owner: a.Owner, Cluster: c.Cluster, Engine: c.Engine, Assignment: a.digest, Generation: a.Generation, Revision: a.Revision, Ran: o.storedRan(),
	}
	if o.broken != nil {
		r.Counted, r.Problems, r.Listed, r.Obstacle = true, 1, []v1alpha1.Problem{*o.broken}, o.broken.Message
		return r
	}
	r.Counted, r.Busy, r.Waiting, r.Wrote = !o.outdated() && !o.releases().Unread, o.busy(), o.isWaiting(), len(o.activity) > 0
	r.WaitingFor, r.Kinds = cmp.Or(o.waitingFor(), o.lingering(), o.releases().WaitingFor), o.releases().Unrecorded
	r.Matches = o.matches()
	r.Skipped, r.Deletions, r.Namespaces = o.skipped(), o.countDeletions(), o.countNamespaces()
	if !r.Busy {
		r.Activity, o.activity = o.activity, nil
	}
	r.Desired, r.Synced = int32(o.wanted[Untried]+o.wanted[Waiting]+o.wanted[Synced]+o.wanted[Flagged]), int32(o.wanted[Synced])
	r.Listed = slices.Concat(o.failedLists(), o.dependencyProblems(), o.releases().Problems)
	r.Problems, r.Obstacle = int32(len(r.Listed)+len(o.troubled)), o.obstacle(r.Listed)
	for _, s := range firstListed(o.troubled) {
		r.Listed = append(r.Listed, *s.problem)
	}
	o.reportHealth(r)
	o.reportWaits(r)
	for _, kind := range a.prunedKinds() {
		if s := o.slots[model.Key{GroupKind: kind}]; o.planned() && s != nil && s.isSweep() && s.state == Synced {
			r.Cleared = append(r.Cleared, kind)
		}
	}
	return r
}

func (o *owner) obstacle(general []v1alpha1.Problem) string {
	switch {
	case len(general) > 0:
		return general[0].Message
	case len(o.troubled) > 0:
		first := slices.MinFunc(slices.Collect(maps.Keys(o.troubled)), bySlotKey)
		return fmt.Sprintf("%s is not in sync (%s)", cmp.Or(strings.TrimSpace(first.key.String()), "It"), first.problem.Reason)
	}
	return ""
}

func (o *owner) countDeletions() model.Deletions {
	deletions := model.Deletions{Count: int32(len(o.deletions)), Counting: o.isCounting()}
	if deletions.Count == 0 {
		return deletions
	}
	deletions.Digest = o.deletionsDigest()
	for _, s := range firstListed(o.deletions) {
		if view := o.view(s); view.Kind != nil {
			problem := o.schedule.problem(s.key, view.Kind.Version, v1alpha1.ReasonRemovalBlocked, "")
			problem.ObservedGeneration = generation(view, s.key)
			deletions.Listed = append(deletions.Listed, *problem)
		}
	}
	return deletions
}

func (o *owner) deletionsDigest() string {
	var doomed []byte
	for _, s := range slices.SortedFunc(maps.Keys(o.deletions), bySlotKey) {
		doomed = fmt.Appendln(doomed, s.key, s.UID)
	}
	return marks.Hash(doomed)
}

// countNamespaces is nil unless the renderer has asked for a tenant's.
func (o *owner) countNamespaces() *v1alpha1.ClusterNamespaces {
	c := o.schedule
	if o.tenant == "" || c.namespacesErr != nil {
		return nil
	}
	names := slices.Sorted(slices.Values(c.tenants[o.tenant]))
	return &v1alpha1.ClusterNamespaces{Cluster: c.Cluster, Count: int32(len(names)), Names: names[:min(len(names), v1alpha1.MaxListedNamespaces)]}
}

func bySlotKey(a, b *slot) int { return a.key.Compare(b.key) }

func firstListed(slots sets.Set[*slot]) []*slot {
	return slices.SortedFunc(maps.Keys(slots), bySlotKey)[:min(len(slots), v1alpha1.MaxProblems)]
}

// generation is nil for an object that does not exist.
func generation(view cache.View, key model.Key) *int64 {
	if view.Objects == nil {
		return nil
	}
	if entry := view.Objects.Get(key.NamespacedName()); entry != nil {
		return new(entry.Generation)
	}
	return nil
}

func (o *owner) skipped() []string {
	kinds := sets.New[string]()
	for s := range o.doubts[""] {
		if s.state == Resting {
			kinds.Insert(fmt.Sprintf("%s (%s)", s.key.Kind, s.want.GroupVersionKind().GroupVersion()))
		}
	}
	return sets.List(kinds)
}

// failedLists reports each cache that is not current once, instead of once for each object in it.
func (o *owner) failedLists() []v1alpha1.Problem {
	var problems []v1alpha1.Problem
	if o.broken != nil {
		problems = append(problems, *o.broken)
	}
	add := func(name schema.GroupVersionKind, err error) {
		if err != nil && !errors.Is(err, cache.ErrLoading) && !errors.Is(err, clusterschema.ErrNotServed) {
			fault := kindFault(name, err)
			problems = append(problems, *o.schedule.problem(model.Key{GroupKind: name.GroupKind()}, name.Version, fault.Reason, fault.Message))
		}
	}
	add(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, o.schedule.namespacesErr)
	for name, view := range o.views() {
		// A rendered kind that discovery could not find is the fault of its objects.
		if view.Kind != nil || name.Version == "" {
			add(name, view.Err)
		}
	}
	slices.SortFunc(problems, func(a, b v1alpha1.Problem) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.APIVersion, b.APIVersion))
	})
	return problems
}
