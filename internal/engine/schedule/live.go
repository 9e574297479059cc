package schedule

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// observing is what an owner's renderer knows of live objects, and what waits for them.
type observing struct {
	sightings map[model.Key]sighting
	// awaiting are the slots whose last job waited for readiness.
	awaiting sets.Set[*slot]
	outputs  model.Outputs
	// renderedUnder is the revision that the slots are of.
	renderedUnder string
}

// sighting holds only for the manifest, and the tests of health, that it was made under.
type sighting struct {
	*model.Sighting
	under *model.Object
}

func (s sighting) holdsFor(object *model.Object) bool {
	if s.under == nil || s.under.IsRef || object.IsRef {
		return s.under != nil && s.under.IsRef == object.IsRef && s.under.Version == object.Version
	}
	return object.Manifest != nil && s.under.Manifest.Digest == object.Manifest.Digest && s.under.Version == object.Version &&
		s.under.Policy.Judge == object.Policy.Judge && reflect.DeepEqual(s.under.Policy.ReadyWhen, object.Policy.ReadyWhen)
}

func (d *draft) Live(object *model.Object) *model.Sighting {
	if known := d.sightings[object.Key]; known.holdsFor(object) {
		return known.Sighting
	}
	return nil
}

// see has the owner rendered again if there is news of an object that its renderer reads.
func (o *owner) see(s *slot, seen *model.Sighting) {
	before := o.sightings[s.key]
	switch {
	case seen == nil && before.Sighting == nil:
		return
	case seen == nil:
		delete(o.sightings, s.key)
	// A Job that has run and gone keeps what it last showed.
	case before.holdsFor(s.want) && (seen.Content == nil || seen.ResourceVersion == before.ResourceVersion):
		return
	case o.sightings == nil:
		o.sightings = map[model.Key]sighting{s.key: {seen, s.want}}
	default:
		o.sightings[s.key] = sighting{seen, s.want}
	}
	o.staleParts.Insert(oncePart)
	o.schedule.queue.Add(Task{owner: o, plan: true})
}

// withLastKnown lets an object be repaired to what it had while one of its values is not known.
func (o *owner) withLastKnown(object planned, revision string) planned {
	s := o.slots[object.Key]
	if object.Sketch == nil || s == nil || s.want == nil || s.want.Manifest == nil || revision != o.renderedUnder {
		return object
	}
	kept := *object.Object
	kept.Manifest, kept.Policy = s.want.Manifest, s.want.Policy
	return planned{&kept, s.rule}
}

// looksAlike is true if a job has nothing new to find out for the renderer.
func looksAlike(a, b *model.Object) bool {
	return a == nil || b == nil || a.Interest == b.Interest && (a.Sketch == nil) == (b.Sketch == nil)
}

// reportWaits says what each object waits for, once that is more than a moment's state. It comes after health.
func (o *owner) reportWaits(r *model.Report) {
	if r.Outputs = o.outputs.Values; r.Busy || !r.Counted {
		r.Outputs = nil
		return
	}
	add := func(problem *v1alpha1.Problem) {
		if r.Problems++; len(r.Listed) < v1alpha1.MaxProblems {
			r.Listed = append(r.Listed, *problem)
		}
		if r.Obstacle == "" {
			r.Obstacle = strings.TrimPrefix(words.Subject(problem.Kind, problem.Namespace, problem.Name, "")+": "+problem.Message, ": ")
		}
	}
	for _, s := range o.waiting() {
		problem := o.schedule.problem(s.key, s.want.Version, v1alpha1.ReasonWaiting, "It waits for "+words.Sentence(o.awaitedBy(s)))
		problem.ObservedGeneration = generation(o.view(s), s.key)
		add(problem)
	}
	// An object that has a problem is most likely what an output waits for.
	if fault := o.outputs.Fault; fault != nil && (r.Problems == 0 || fault.Reason != v1alpha1.ReasonWaiting) {
		add(o.schedule.problem(model.Key{}, "", fault.Reason, fault.Message))
	}
}

func (o *owner) waiting() []*slot {
	if len(o.awaiting) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(o.slots), bySlotKey), func(s *slot) bool {
		return s.state != Waiting || s.want == nil || o.awaitedBy(s) == ""
	})
}

func (o *owner) awaitedBy(s *slot) string {
	if s.want.WaitsFor != "" {
		return s.want.WaitsFor
	}
	if first := o.firstUnsynced(s); first != nil {
		return first.key.String() + " to be in sync"
	}
	return ""
}
