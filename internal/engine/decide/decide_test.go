package decide

import (
	flags "flag"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
)

func TestMain(m *testing.M) {
	if err := flags.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	changed = compare.Differences{{Cause: compare.Declared}}
	extra   = compare.Differences{{Cause: compare.Unwanted}}
	added   = compare.Differences{{Cause: compare.Added}}
)

type policy = func(*model.Policy)

func byDefault(*model.Policy)   {}
func always(p *model.Policy)    { p.Takeover = v1alpha1.TakeoverAlways }
func ifNoDiff(p *model.Policy)  { p.Takeover = v1alpha1.TakeoverIfNoDiff }
func holds(p *model.Policy)     { p.OnDrift = v1alpha1.OnDriftHold }
func releases(p *model.Policy)  { p.OnRemove = v1alpha1.OnRemoveRelease }
func recreates(p *model.Policy) { p.OnImmutable = v1alpha1.OnImmutableRecreate }
func grants(p *model.Policy)    { p.GrantsAccess = true }
func disowned(p *model.Policy)  { p.Disowned = true }
func locks(p *model.Policy)     { p.NeverCreates = true }
func clears(p *model.Policy)    { p.Takeover, p.ClearsSquatters = v1alpha1.TakeoverAlways, true }
func grabs(p *model.Policy) {
	p.Takeover, p.CoOwnership, p.OnRemove = v1alpha1.TakeoverAlways, true, v1alpha1.OnRemoveDelete
}

type row struct {
	facts  Facts
	policy policy
	// want is the verb, followed by the reason of a Flag or the hold of a Wait.
	want string
}

func check(t *testing.T, rows map[string]row) {
	t.Helper()
	for name, c := range rows {
		policy := model.DefaultPolicy()
		c.policy(&policy)
		c.facts.Policy = &policy
		decision := Decide(c.facts)
		got := string(decision.Verb) + string(decision.Reason)
		if decision.Verb == model.Wait {
			got += " for " + string(decision.Hold)
		}
		if got != c.want || decision.Why == "" {
			t.Errorf("%s: %+v, want %s", name, decision, c.want)
		}
	}
}

func waits(hold Hold) string { return "Wait for " + string(hold) }

func ready(o Object) Facts { return Facts{Wanted: true, Object: o, Attempt: Attempt{Prepared: true}} }

func readOnly(f Facts) Facts {
	f.ReadOnly = true
	return f
}

func confirmed(standing Standing, differences compare.Differences) Object {
	return Object{Standing: standing, Differences: differences, Confirmed: true}
}

func TestWantedObjects(t *testing.T) {
	check(t, map[string]row{
		"absent":                     {ready(Object{}), byDefault, "Created"},
		"absent, read-only":          {readOnly(ready(Object{})), byDefault, "FlagMissing"},
		"absent, only locked":        {ready(Object{}), locks, waits(ForCreation)},
		"a Job that has run":         {ready(Object{HasRun: true}), byDefault, "Keep"},
		"another's":                  {ready(Object{Standing: Taken}), grabs, "FlagOwnedByAnother"},
		"inherited":                  {ready(Object{Standing: Inherited, CoOwned: true}), byDefault, "Adopted"},
		"foreign, equal":             {ready(Object{Standing: Foreign}), byDefault, "FlagNotTakenOver"},
		"foreign, equal, read-only":  {readOnly(ready(Object{Standing: Foreign})), byDefault, "Keep"},
		"foreign, equal, IfNoDiff":   {ready(Object{Standing: Foreign}), ifNoDiff, "Adopted"},
		"foreign, perhaps different": {ready(Object{Standing: Foreign, Differences: added}), ifNoDiff, "Ask"},
		"foreign, different":         {ready(confirmed(Foreign, added)), ifNoDiff, "FlagNotTakenOver"},
		"foreign, different, Always": {ready(confirmed(Foreign, changed)), always, "Adopted"},
		"co-owned":                   {ready(Object{Standing: Foreign, CoOwned: true}), always, "FlagCoOwned"},
		"co-owned, allowed":          {ready(Object{Standing: Foreign, CoOwned: true}), grabs, "Adopted"},
		"a source":                   {ready(Object{Standing: Foreign, IsSource: true}), grabs, "FlagNotTakenOver"},
		"in sync":                    {ready(Object{Standing: Ours}), byDefault, "Keep"},
		"terminating":                {ready(Object{Standing: Ours, Terminating: true}), byDefault, "FlagDrifted"},
		"a terminating squatter":     {ready(Object{Standing: Foreign, Terminating: true}), clears, "Cleared"},
		"a squatter that holds data": {ready(Object{Standing: Foreign, Terminating: true, HoldsData: true}), clears, "FlagDrifted"},
		"new manifest":               {ready(Object{Standing: Ours, ManifestChanged: true, Differences: changed}), holds, "Updated"},
		"new manifest, with extras":  {ready(Object{Standing: Ours, ManifestChanged: true, Differences: extra}), byDefault, "Ask"},
		"drifted":                    {ready(confirmed(Ours, extra)), byDefault, "Repaired"},
		"drifted, Hold":              {ready(Object{Standing: Ours, Differences: changed, Confirmed: true, MarksStale: true}), holds, "FlagDrifted"},
		"drifted, read-only":         {readOnly(ready(confirmed(Ours, changed))), byDefault, "FlagDiffers"},
		"added to":                   {ready(confirmed(Ours, added)), byDefault, "FlagDrifted"},
		"stale marks":                {ready(Object{Standing: Ours, MarksStale: true}), byDefault, "Updated"},
		"unlocked":                   {ready(Object{Standing: Ours, Differences: changed, Confirmed: true, Unlocked: true}), byDefault, "FlagUnlocked"},
		"unlock over, read-only":     {readOnly(ready(Object{Standing: Ours, UnlockIsOver: true})), byDefault, "Locked"},
	})
}

func TestUnwantedObjects(t *testing.T) {
	made := Object{Standing: Ours, Created: true}
	check(t, map[string]row{
		"created":             {Facts{Object: made}, byDefault, "Deleted"},
		"adopted":             {Facts{Object: Object{Standing: Ours}}, byDefault, "Released"},
		"holds data":          {Facts{Object: Object{Standing: Ours, Created: true, HoldsData: true}}, byDefault, "Released"},
		"holds data, Delete":  {Facts{Object: Object{Standing: Ours, HoldsData: true}}, grabs, "Deleted"},
		"Release":             {Facts{Object: made}, releases, "Released"},
		"read-only":           {readOnly(Facts{Object: made}), grabs, "FlagDiffers"},
		"foreign":             {Facts{Object: Object{Standing: Foreign, Created: true}}, grabs, "Keep"},
		"a predecessor's":     {Facts{Object: Object{Standing: Inherited, Created: true}}, grabs, "Keep"},
		"restored":            {Facts{Object: Object{Standing: Ours, Created: true, IsStray: true}}, grabs, "Released"},
		"a restored binding":  {Facts{Object: Object{Standing: Ours, Created: true, IsStray: true}}, grants, "Deleted"},
		"a finalised binding": {Facts{Object: Object{Standing: Ours, Terminating: true, Inert: true}}, grants, "Cleared"},
		"disowned":            {Facts{Object: made}, disowned, "Released"},
		"policy unknown":      {Facts{Object: made, Removal: Removal{PolicyUnknown: true}}, grabs, "FlagRemovalBlocked"},
		"over the limit":      {Facts{Object: made, Removal: Removal{Gated: true}}, byDefault, waits(ForApproval)},
		"released, at limit":  {Facts{Object: made, Removal: Removal{Gated: true}}, releases, "Released"},
		"too early":           {Facts{Object: made, Removal: Removal{Early: true}}, releases, waits(ForDelay)},
		"a successor wants":   {Facts{Object: made, Held: ForSuccessor}, grabs, waits(ForSuccessor)},
	})
}

func TestEarlierAttempts(t *testing.T) {
	edited := Object{Standing: Ours, ManifestChanged: true}
	claim := Object{Standing: Ours, ManifestChanged: true, HoldsData: true}
	after := func(o Object, a Attempt) Facts { return Facts{Wanted: true, Object: o, Attempt: a} }
	check(t, map[string]row{
		"not yet guarded":       {after(Object{}, Attempt{}), byDefault, "Prepare"},
		"deleted by someone":    {after(Object{}, Attempt{Placed: true, Prepared: true}), byDefault, "Repaired"},
		"deleted too often":     {after(Object{}, Attempt{Placed: true, Throttled: true}), byDefault, "FlagDrifted"},
		"edited during a fight": {after(edited, Attempt{Throttled: true, Prepared: true}), byDefault, "Updated"},
		"changed by admission":  {after(confirmed(Ours, changed), Attempt{JustWritten: true, Prepared: true}), byDefault, "FlagDrifted"},
		"immutable":             {after(edited, Attempt{Immutable: true, Prepared: true}), byDefault, "FlagImmutable"},
		"immutable, Recreate":   {after(edited, Attempt{Immutable: true, Prepared: true}), recreates, "Recreated"},
		"immutable, with data":  {after(claim, Attempt{Immutable: true, Prepared: true}), recreates, "FlagImmutable"},
	})
}

func anyFacts(t *rapid.T) Facts {
	policy := model.DefaultPolicy()
	changes := rapid.SampledFrom([]func(*model.Policy){always, ifNoDiff, holds, releases, recreates, grants, disowned, locks, clears, grabs})
	for _, change := range rapid.SliceOfN(changes, 0, 4).Draw(t, "policy") {
		change(&policy)
	}
	f := Facts{Policy: &policy, Removal: rapid.Make[Removal]().Draw(t, "removal"), Attempt: rapid.Make[Attempt]().Draw(t, "attempt")}
	f.Standing = rapid.SampledFrom([]Standing{Absent, Foreign, Ours, Inherited, Taken}).Draw(t, "standing")
	f.Differences = rapid.SampledFrom([]compare.Differences{nil, changed, extra, added}).Draw(t, "differences")
	for _, fact := range []*bool{
		&f.Wanted, &f.ReadOnly, &f.Terminating, &f.Created, &f.HoldsData, &f.Inert, &f.CoOwned, &f.IsSource, &f.IsStray,
		&f.Unlocked, &f.UnlockIsOver, &f.ManifestChanged, &f.MarksStale, &f.Confirmed, &f.Awaits, &f.ValueUnknown,
	} {
		*fact = rapid.Bool().Draw(t, "fact")
	}
	return f
}

func TestNoFactsLoseAnObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			f := anyFacts(t)
			verb := Decide(f).Verb
			writes := !slices.Contains([]model.Verb{model.Keep, model.Flag, model.Ask, model.Wait, model.Prepare}, verb)
			for fault, found := range map[string]bool{
				"wrote another owner's object":     writes && f.Standing == Taken,
				"wrote a source":                   writes && f.Standing == Foreign && f.IsSource,
				"wrote in spite of mode Report":    writes && f.ReadOnly && verb != model.Lock && (verb != model.Release || !f.Policy.Disowned),
				"deleted what it may not":          verb == model.Delete && (f.Wanted || f.Standing != Ours || f.Gated || f.Early || f.PolicyUnknown),
				"deleted data unasked":             verb == model.Delete && (f.HoldsData || !f.Created) && f.Policy.OnRemove != v1alpha1.OnRemoveDelete,
				"deleted out of order":             verb == model.Delete && f.Followed,
				"placed out of order":              f.Awaits && !f.Placed && slices.Contains([]model.Verb{model.Create, model.Adopt, model.Update}, verb),
				"recreated data":                   verb == model.Recreate && f.HoldsData,
				"placed before the guard is there": slices.Contains([]model.Verb{model.Create, model.Adopt, model.Update}, verb) && !f.Prepared,
			} {
				if found {
					t.Fatalf("%s: %s for %+v under %+v", fault, verb, f, *f.Policy)
				}
			}
		}
	})
}
