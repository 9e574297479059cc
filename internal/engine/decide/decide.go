package decide

import (
	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
)

// Decision is what to do, and why in words for the log.
type Decision struct {
	Verb model.Verb
	// Reason is set for Flag. Hold is set for Wait, and for a Flag that ends by itself.
	Reason v1alpha1.Reason
	Hold   Hold
	Why    string
}

func do(verb model.Verb, why string) Decision { return Decision{Verb: verb, Why: why} }

func flag(reason v1alpha1.Reason) Decision {
	return Decision{Verb: model.Flag, Reason: reason, Why: "nothing is written, and it is reported as " + string(reason)}
}

func wait(hold Hold) Decision {
	return Decision{Verb: model.Wait, Hold: hold, Why: "it waits for " + string(hold)}
}

// Decide says what to do about one object. Nothing after it changes the verb: whoever learns a new fact asks again.
func Decide(f Facts) Decision {
	switch {
	case f.Held != "":
		return wait(f.Held)
	case f.Wanted:
		return restrain(f, wanted(f))
	}
	return restrain(f, unwanted(f))
}

// restrain has a write wait, or turns it into the one that it has to be.
func restrain(f Facts, d Decision) Decision {
	removes := d.Verb == model.Delete || d.Verb == model.Release
	repairs := d.Verb == model.Repair || f.Placed && (d.Verb == model.Create || d.Verb == model.Update)
	switch {
	case d.Verb == model.Keep && f.ValueUnknown:
		return wait(ForReadiness)
	case d.Verb == model.Keep, d.Verb == model.Flag, d.Verb == model.Ask, d.Verb == model.Wait:
		return d
	case d.Verb == model.Create && f.Policy.NeverCreates:
		return wait(ForCreation)
	case f.JustWritten, repairs && f.Throttled:
		return Decision{Verb: model.Flag, Reason: v1alpha1.ReasonDrifted, Hold: ForCalm, Why: "something keeps changing it"}
	case d.Verb == model.Delete && f.Gated:
		return wait(ForApproval)
	case removes && f.Early:
		return wait(ForDelay)
	case d.Verb == model.Delete && f.Hooked:
		return wait(ForHooks)
	case d.Verb == model.Delete && f.Finalizing:
		return wait(ForCustomResources)
	case d.Verb == model.Delete && f.Followed:
		return wait(ForFollowers)
	case removes, d.Verb == model.Lock, d.Verb == model.Clear:
		return d
	case f.Blocked && !repairs:
		return wait(ForDependency)
	case f.Awaits && !repairs:
		return wait(ForReadiness)
	case !f.Prepared:
		return do(model.Prepare, d.Why)
	case f.Immutable && f.Policy.OnImmutable == v1alpha1.OnImmutableRecreate && !f.HoldsData:
		return do(model.Recreate, "an immutable field differs")
	case f.Immutable:
		return flag(v1alpha1.ReasonImmutable)
	case repairs && f.Standing == Absent:
		return do(model.Repair, "someone deleted it")
	case repairs:
		return do(model.Repair, "someone changed it")
	}
	return d
}

func wanted(f Facts) Decision {
	differs := len(f.Differences) > 0
	// A changed manifest is applied whatever differs, unless something may have to be removed first.
	appliesAnyway := f.Standing == Ours && f.ManifestChanged && !f.ReadOnly && !f.Differences.Has(compare.Unwanted)
	clears := f.Policy.ClearsSquatters && f.Policy.Takeover == v1alpha1.TakeoverAlways && !f.HoldsData && !f.ReadOnly && !f.IsSource
	switch {
	case f.HasRun:
		return do(model.Keep, "it has run")
	case f.Standing == Absent && f.ReadOnly:
		return flag(v1alpha1.ReasonMissing)
	case f.Standing == Absent:
		return do(model.Create, "it does not exist")
	case f.Standing == Taken:
		return flag(v1alpha1.ReasonOwnedByAnother)
	// The guard cannot tell the time, so this is done even where nothing else is written.
	case f.UnlockIsOver && f.Standing == Ours:
		return do(model.Lock, "its unlock is over")
	case f.Terminating && clears && (f.Standing != Ours || f.Inert):
		return do(model.Clear, "its finalizers keep it in the way")
	// A finalizer must not keep an edit alive.
	case f.Terminating && (f.Standing != Ours || f.ReadOnly || !f.Differences.Has(compare.Declared, compare.Unwanted)):
		return flag(v1alpha1.ReasonDrifted)
	case differs && !f.Confirmed && !appliesAnyway:
		return do(model.Ask, "it may differ")
	case f.Unlocked:
		return flag(v1alpha1.ReasonUnlocked)
	case f.ReadOnly && differs:
		return flag(v1alpha1.ReasonDiffers)
	case f.ReadOnly:
		return do(model.Keep, "it is in sync")
	case f.Standing == Inherited:
		return do(model.Adopt, "its owner is replaced or outranked")
	case f.Standing == Foreign:
		return foreign(f)
	}
	return ours(f)
}

func foreign(f Facts) Decision {
	switch {
	case f.Policy.Takeover == v1alpha1.TakeoverNever, f.IsSource:
		return flag(v1alpha1.ReasonNotTakenOver)
	case f.CoOwned && !f.Policy.CoOwnership:
		return flag(v1alpha1.ReasonCoOwned)
	case f.Policy.Takeover == v1alpha1.TakeoverIfNoDiff && len(f.Differences) > 0:
		return flag(v1alpha1.ReasonNotTakenOver)
	}
	return do(model.Adopt, "the policy lets it be taken over")
}

func ours(f Facts) Decision {
	drifted := f.Differences.Has(compare.Declared, compare.Unwanted)
	switch {
	case f.ManifestChanged:
		return do(model.Update, "its manifest changed")
	case drifted && f.Policy.OnDrift == v1alpha1.OnDriftHold:
		return flag(v1alpha1.ReasonDrifted)
	case drifted:
		return do(model.Repair, "someone changed it")
	case f.MarksStale:
		return do(model.Update, "its marks are out of date")
	case len(f.Differences) > 0:
		return flag(v1alpha1.ReasonDrifted)
	}
	return do(model.Keep, "it is in sync")
}

func unwanted(f Facts) Decision {
	switch {
	// RBAC honours a binding for as long as a finalizer holds it.
	case f.Standing == Ours && f.Terminating && f.Policy.GrantsAccess && f.Inert && !f.ReadOnly:
		return do(model.Clear, "its finalizers keep it granting access")
	case f.Standing != Ours, f.Terminating && f.Policy.Disowned:
		return do(model.Keep, "it is gone or not this owner's")
	case f.Terminating:
		return wait(ForFinalizers)
	case f.Policy.Disowned:
		return do(model.Release, "its owner may no longer touch it")
	case f.ReadOnly:
		return flag(v1alpha1.ReasonDiffers)
	case f.PolicyUnknown:
		return flag(v1alpha1.ReasonRemovalBlocked)
	case f.IsStray && !f.Policy.GrantsAccess && !f.Policy.IsMachinery:
		return do(model.Release, "it is not wanted, and was restored or moved here")
	case f.Policy.OnRemove == v1alpha1.OnRemoveDelete,
		f.Policy.OnRemove == v1alpha1.OnRemoveDeleteCreated && f.Created && !f.HoldsData:
		return do(model.Delete, "it is no longer wanted")
	}
	return do(model.Release, "it is no longer wanted, and the policy keeps it")
}
