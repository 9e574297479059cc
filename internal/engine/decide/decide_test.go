package decide

import (
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
)

func TestDecide(t *testing.T) {
	changed, unwanted, added := compare.Differences{{Cause: compare.Declared}}, compare.Differences{{Cause: compare.Unwanted}}, compare.Differences{{Cause: compare.Added}}
	always, ifNoDiff := v1alpha1.Policy{Takeover: v1alpha1.TakeoverAlways}, v1alpha1.Policy{Takeover: v1alpha1.TakeoverIfNoDiff}
	grabAll := v1alpha1.Policy{Takeover: v1alpha1.TakeoverAlways, CoOwnership: new(true), OnRemove: v1alpha1.OnRemoveDelete}
	hold := v1alpha1.Policy{OnDrift: v1alpha1.OnDriftHold}
	for name, c := range map[string]struct {
		facts  Facts
		policy v1alpha1.Policy
		want   string
	}{
		"absent":                     {facts: Facts{Wanted: true}, want: "Created"},
		"absent, read-only":          {facts: Facts{Wanted: true, ReadOnly: true}, want: "FlagMissing"},
		"another's":                  {Facts{Wanted: true, Standing: Taken}, grabAll, "FlagOwnedByAnother"},
		"inherited":                  {facts: Facts{Wanted: true, Standing: Inherited, CoOwned: true}, want: "Adopted"},
		"foreign, equal":             {facts: Facts{Wanted: true, Standing: Foreign}, want: "FlagNotTakenOver"},
		"foreign, equal, read-only":  {facts: Facts{Wanted: true, Standing: Foreign, ReadOnly: true}, want: "Keep"},
		"foreign, equal, IfNoDiff":   {Facts{Wanted: true, Standing: Foreign}, ifNoDiff, "Adopted"},
		"foreign, perhaps different": {Facts{Wanted: true, Standing: Foreign, Differences: added}, ifNoDiff, "Ask"},
		"foreign, different":         {Facts{Wanted: true, Standing: Foreign, Differences: added, Confirmed: true}, ifNoDiff, "FlagNotTakenOver"},
		"foreign, different, Always": {Facts{Wanted: true, Standing: Foreign, Differences: changed, Confirmed: true}, always, "Adopted"},
		"co-owned":                   {Facts{Wanted: true, Standing: Foreign, CoOwned: true}, always, "FlagCoOwned"},
		"co-owned, allowed":          {Facts{Wanted: true, Standing: Foreign, CoOwned: true}, grabAll, "Adopted"},
		"a source":                   {Facts{Wanted: true, Standing: Foreign, IsSource: true}, grabAll, "FlagNotTakenOver"},
		"in sync":                    {facts: Facts{Wanted: true, Standing: Ours}, want: "Keep"},
		"terminating":                {facts: Facts{Wanted: true, Standing: Ours, Terminating: true}, want: "FlagDrifted"},
		"new manifest":               {Facts{Wanted: true, Standing: Ours, ManifestChanged: true, Differences: changed}, hold, "Updated"},
		"new manifest, with extras":  {facts: Facts{Wanted: true, Standing: Ours, ManifestChanged: true, Differences: unwanted}, want: "Ask"},
		"drifted":                    {facts: Facts{Wanted: true, Standing: Ours, Differences: unwanted, Confirmed: true}, want: "Repaired"},
		"drifted, Hold":              {Facts{Wanted: true, Standing: Ours, Differences: changed, Confirmed: true, MarksStale: true}, hold, "FlagDrifted"},
		"drifted, read-only":         {facts: Facts{Wanted: true, Standing: Ours, Differences: changed, Confirmed: true, ReadOnly: true}, want: "FlagDiffers"},
		"added to":                   {facts: Facts{Wanted: true, Standing: Ours, Differences: added, Confirmed: true}, want: "FlagDrifted"},
		"stale marks":                {facts: Facts{Wanted: true, Standing: Ours, MarksStale: true}, want: "Updated"},
		"unwanted, created":          {facts: Facts{Standing: Ours, Created: true}, want: "Deleted"},
		"unwanted, adopted":          {facts: Facts{Standing: Ours}, want: "Released"},
		"unwanted, holds data":       {facts: Facts{Standing: Ours, Created: true, HoldsData: true}, want: "Released"},
		"unwanted, Delete":           {Facts{Standing: Ours, HoldsData: true}, grabAll, "Deleted"},
		"unwanted, Release":          {Facts{Standing: Ours, Created: true}, v1alpha1.Policy{OnRemove: v1alpha1.OnRemoveRelease}, "Released"},
		"unwanted, read-only":        {Facts{Standing: Ours, ReadOnly: true}, grabAll, "FlagDiffers"},
		"unwanted, foreign":          {Facts{Standing: Foreign, Created: true}, grabAll, "Keep"},
		"unwanted, a predecessor's":  {Facts{Standing: Inherited, Created: true}, grabAll, "Keep"},
	} {
		policy, err := model.DefaultPolicy().With(&c.policy)
		c.facts.Policy = &policy
		if decision := Decide(c.facts); err != nil || string(decision.Verb)+string(decision.Reason) != c.want {
			t.Errorf("%s: %+v (%v), want %s", name, decision, err, c.want)
		}
	}
}
