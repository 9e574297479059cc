package release

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
)

// show adds a release to the next view.
func (t *turn) show(r *release, want *placement.Release) {
	v, placed, next := t.next, r.placed(), r.next()
	if r.isRecorded() && r.Owner == t.name {
		v.addKinds(placement.ReleaseKind.GroupKind())
		// Results that cannot be read may hold anything.
		if r.Placed.ID != "" && placed == nil || r.Next.ID != "" && next == nil {
			v.Unknown, v.Incomplete = true, true
		}
	}
	if r.Owner != t.name && !t.IsPreview {
		placed, next = nil, nil
	}
	first := len(v.yields)
	switch {
	case want == nil:
		t.showLeaving(r, placed)
		return
	case t.writes(r):
		t.showStored(r, want, placed, next)
	default:
		t.showNewest(r, placed, next)
	}
	// A value that has moved into a Secret changes no input, so the stored result does not know of it.
	for i := first; i < len(v.yields); i++ {
		v.yields[i].Hidden = slices.Concat(v.yields[i].Hidden, want.Hidden)
	}
	if !r.hasRendered(want, !t.writes(r)) || r.Owner != t.name && !t.IsPreview {
		t.showUnrendered(r, want)
		return
	}
	// Only an owner with a home has objects that wait for a release.
	for i := first; i < len(v.yields) && t.order.source.Home() != ""; i++ {
		v.yields[i].IsSettled = next == nil && r.draft == nil && r.Placed.Inputs == inputsOf(want) && r.Placed.After == ""
	}
}

// showStored shows the placed result, with what comes first from the next one.
func (t *turn) showStored(r *release, want *placement.Release, placed, next *chart.Result) {
	v, early := t.next, sets.New[model.Key]()
	restraintOf := func(stored version) (restraint placement.Restraint) {
		if r.IsAdopting && stored.Inputs != inputsOf(want) {
			restraint = placement.AdoptsNothing
		}
		return restraint
	}
	if r.IsAdopting {
		v.adopting.Insert(r.name)
	}
	if v.showing[r.name] = r.showing(false); next != nil {
		v.Coming.Insert(keysOf(next.Objects)...)
		if v.addKinds(kindsOf(next.Objects)...); len(t.unrecorded(kindsOf(next.Objects))) == 0 {
			first := those(next.Objects, comesFirst)
			early.Insert(keysOf(first)...)
			v.yields, v.showing[r.name] = append(v.yields, r.yieldOf(first, restraintOf(r.Next), placed, next)), r.showing(true)
		}
	}
	if placed != nil {
		v.addKinds(kindsOf(placed.Objects)...)
		rest := those(placed.Objects, func(object chart.Object) bool { return !early.Has(object.Key()) })
		v.yields = append(v.yields, r.yieldOf(rest, restraintOf(r.Placed), placed, next))
	}
}

// showNewest is for a release that is only compared or planned.
func (t *turn) showNewest(r *release, placed, next *chart.Result) {
	v, newest, restraint := t.next, cmp.Or(next, placed), placement.OnlyCompares
	if v.showing[r.name] = "compared " + r.showing(true); r.draft != nil {
		newest, v.showing[r.name] = r.draft.result, "compared "+r.draft.ID
	}
	if t.IsPreview {
		restraint = ""
	} else if placed != nil && t.mayWrite() {
		// The owner's other objects may be enforced, and so pruned.
		v.Coming.Insert(keysOf(placed.Objects)...)
		v.addKinds(kindsOf(placed.Objects)...)
	}
	if newest != nil {
		v.addKinds(kindsOf(newest.Objects)...)
		v.yields = append(v.yields, r.yieldOf(newest.Objects, restraint, newest))
	}
}

// showUnrendered holds back the removal of what the release may turn out to have.
// A release that one tenant makes fail holds nothing of another's.
func (t *turn) showUnrendered(r *release, want *placement.Release) {
	if !want.PerNamespace {
		t.next.Incomplete = true
		return
	}
	if t.next.Coming.Insert(model.Key{Namespace: r.name.Namespace}); r.Placed.ID == "" {
		t.next.Coming.Insert(model.Key{})
	}
}

func (r *release) showing(withNext bool) string {
	if withNext {
		return r.Placed.ID + "+" + r.Next.ID
	}
	return r.Placed.ID
}

// standing is not settled unless the engine has been shown just this of the release.
func (t *turn) standing(r *release, showing string, objects []chart.Object) model.Standing {
	if shown, isShown := t.shown.showing[r.name]; !isShown || shown != showing || t.shownAs == 0 {
		return model.Standing{}
	}
	return t.Schedule.Standing(t.name, t.shownAs, keysOf(objects))
}
