package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/marks"
)

// Report is how far a cluster holds one owner's intent.
type Report struct {
	v1alpha1.Summary
	// Listed are the first problems, in a stable order.
	Listed []v1alpha1.Problem
	// Counted is false until the current intent has been rendered; the other fields then describe an earlier one.
	Counted bool
	// Busy means that some objects have not been looked at yet; Waiting, that some expect an event.
	Busy, Waiting bool
	// Counting means that Deletions may yet grow.
	Counting bool
	// Ran are the Jobs that must not run again.
	Ran []string
	// WaitingFor may say for what.
	WaitingFor string
	// Skipped are the kinds that onUnsupported: Skip left out.
	Skipped []string
	// Cleared are the kinds of the inventory in which the owner is confirmed to have nothing.
	Cleared []schema.GroupKind
	// Deletions is how many wait for PermitDeletions.
	Deletions int32
	// DeletionsDigest tells one set of them from another.
	DeletionsDigest string
	deletions       []v1alpha1.Problem
	// Wrote means that something was written since the last Activity, which is given when the work ends.
	Wrote    bool
	Activity map[Verb]Tally
}

// Tally counts writes of one sort.
type Tally struct {
	Count int
	First desired.Key
}

func (o *owner) record(verb Verb, key desired.Key) {
	tally := o.activity[verb]
	if tally.Count++; tally.Count == 1 {
		tally.First = key
	}
	if o.activity[verb] = tally; o.cluster.Wrote != nil {
		o.cluster.Wrote(o.intent.Owner.Kind, verb)
	}
	o.announce()
}

// Report describes an owner that has been Set, and arms its Notify again.
func (c *Cluster) Report(name marks.Owner) Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.owners[name.ID(c.Guard.Hub)]
	if o == nil {
		return Report{Busy: true, Counting: true}
	}
	if o.broken != nil {
		return Report{Counted: true, Summary: v1alpha1.Summary{Problems: 1}, Listed: []v1alpha1.Problem{*o.broken}, Ran: o.storedRan()}
	}
	report := Report{
		Counted: !o.outdated(), Busy: o.busy(), Waiting: o.isWaiting(), Deletions: int32(len(o.deletions)),
		WaitingFor: o.waitingFor(), Skipped: o.skipped(), Wrote: len(o.activity) > 0, Counting: o.isCounting(), Ran: o.storedRan(),
	}
	o.announcedBusy, o.announcedQuiet, o.deletionsChanged = false, false, false
	if !report.Busy && report.Wrote {
		report.Activity, o.activity = o.activity, map[Verb]Tally{}
	}
	report.Desired = int32(o.wanted[untried] + o.wanted[waiting] + o.wanted[synced] + o.wanted[flagged])
	report.Synced = int32(o.wanted[synced])
	report.Listed = o.failedLists()
	report.Problems = int32(len(report.Listed) + len(o.troubled))
	for _, s := range firstListed(o.troubled) {
		report.Listed = append(report.Listed, *s.problem)
	}
	var doomed []byte
	for _, s := range slices.SortedFunc(maps.Keys(o.deletions), bySlotKey) {
		doomed = fmt.Appendln(doomed, s.key, s.uid)
	}
	report.DeletionsDigest = marks.Hash(doomed)
	for _, s := range firstListed(o.deletions) {
		if view := o.view(s); view.Kind != nil {
			problem := c.problem(s.key, view.Kind.Version, v1alpha1.ReasonRemovalBlocked, "")
			problem.ObservedGeneration = generation(view, s.key)
			report.deletions = append(report.deletions, *problem)
		}
	}
	for _, kind := range o.intent.Inventory {
		if s := o.slots[desired.Key{GroupKind: kind}]; o.planned() && s != nil && s.isSweep() && s.state == synced {
			report.Cleared = append(report.Cleared, kind)
		}
	}
	return report
}

func firstListed(slots sets.Set[*slot]) []*slot {
	return slices.SortedFunc(maps.Keys(slots), bySlotKey)[:min(len(slots), v1alpha1.MaxProblems)]
}

// generation is nil for an object that does not exist.
func generation(view clusters.View, key desired.Key) *int64 {
	if view.Objects == nil {
		return nil
	}
	if entry := view.Objects.Get(key.NamespacedName()); entry != nil {
		return new(entry.Generation)
	}
	return nil
}

// BlockDeletions turns the deletions that wait into problems.
func (r *Report) BlockDeletions(message string) {
	for i := range r.deletions {
		r.deletions[i].Message = message
	}
	r.Problems, r.Listed = r.Problems+r.Deletions, slices.Concat(r.deletions, r.Listed)
}

func (o *owner) skipped() []string {
	kinds := sets.New[string]()
	for s := range o.doubts[""] {
		if s.state == resting {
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
		if err != nil && !errors.Is(err, clusters.ErrLoading) && !errors.Is(err, clusters.ErrNotServed) {
			fault := KindFault(name, err)
			problems = append(problems, *o.cluster.problem(desired.Key{GroupKind: name.GroupKind()}, name.Version, fault.Reason, fault.Message))
		}
	}
	add(schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, o.cluster.namespacesErr)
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
