package engine

import (
	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/compare"
	"github.com/tenure/tenure/internal/desired"
)

// Standing is whose a live object is, as one owner sees it.
type Standing int

// The standings.
const (
	Absent Standing = iota
	Foreign
	Ours
	// Inherited objects belong to an owner that this one replaces or outranks.
	Inherited
	// Taken objects belong to another Tenure owner.
	Taken
)

// Facts are all that the fate of one object depends on.
type Facts struct {
	Wanted bool
	Policy *desired.Policy
	// ReadOnly is mode Report, or anything else that forbids writes.
	ReadOnly bool

	Standing    Standing
	Terminating bool
	// Created means that Tenure made the object rather than adopted it.
	Created bool
	// HoldsData is true for kinds whose deletion destroys more than the object.
	HoldsData bool
	// Inert is true for kinds on which a finalizer can only be an obstacle.
	Inert    bool
	CoOwned  bool
	IsSource bool
	// IsStray means that the object has the owner's marks and is not the one that Tenure put them on.
	IsStray bool
	// HasRun is true for a Job that has run with this manifest, and is gone or going.
	HasRun bool
	// PolicyUnknown means that nobody can tell what is to become of an unwanted object.
	PolicyUnknown bool
	// Unlocked objects are left to others. UnlockIsOver means that the object has an unlock that no longer holds.
	Unlocked, UnlockIsOver bool

	ManifestChanged bool
	MarksStale      bool
	Differences     compare.Differences
	// Confirmed means that the differences are the server's answer and not a local guess.
	Confirmed bool
}

// Verb is what to do about an object.
type Verb string

// The verbs. Those that write are also the reasons of Events.
const (
	Keep Verb = "Keep"
	// Ask means: confirm the differences by a dry run, then decide again.
	Ask  Verb = "Ask"
	Flag Verb = "Flag"
	// Clear means: take off the finalizers of an object that is in the way, then decide again.
	Clear   Verb = "Clear"
	Create  Verb = "Created"
	Adopt   Verb = "Adopted"
	Update  Verb = "Updated"
	Repair  Verb = "Repaired"
	Lock    Verb = "Locked"
	Release Verb = "Released"
	Delete  Verb = "Deleted"
	// Recreate is never decided: it is how an update can end under onImmutable.
	Recreate Verb = "Recreated"
)

// Decision is a Verb and, for Flag, the reason to report.
type Decision struct {
	Verb   Verb
	Reason v1alpha1.Reason
}

func flag(reason v1alpha1.Reason) Decision { return Decision{Flag, reason} }

// Decide says what to do about one object.
func Decide(f Facts) Decision {
	differs := len(f.Differences) > 0
	// A changed manifest is applied whatever differs, unless something may have to be removed first.
	appliesAnyway := f.Standing == Ours && f.ManifestChanged && !f.ReadOnly && !f.Differences.Has(compare.Unwanted)
	switch {
	case !f.Wanted:
		return decideUnwanted(f)
	case f.HasRun:
		return Decision{Verb: Keep}
	case f.Standing == Absent && f.ReadOnly:
		return flag(v1alpha1.ReasonMissing)
	case f.Standing == Absent:
		return Decision{Verb: Create}
	case f.Standing == Taken:
		return flag(v1alpha1.ReasonOwnedByAnother)
	// The guard cannot tell the time, so this is done even where nothing else is written.
	case f.UnlockIsOver && f.Standing == Ours:
		return Decision{Verb: Lock}
	case f.Terminating && f.Policy.ClearsSquatters && f.Policy.Takeover == v1alpha1.TakeoverAlways && (f.Standing != Ours || f.Inert) &&
		!f.HoldsData && !f.ReadOnly && !f.IsSource:
		return Decision{Verb: Clear}
	// A finalizer must not keep an edit alive.
	case f.Terminating && (f.Standing != Ours || f.ReadOnly || !f.Differences.Has(compare.Declared, compare.Unwanted)):
		return flag(v1alpha1.ReasonDrifted)
	case differs && !f.Confirmed && !appliesAnyway:
		return Decision{Verb: Ask}
	case f.Unlocked:
		return flag(v1alpha1.ReasonUnlocked)
	case f.ReadOnly && differs:
		return flag(v1alpha1.ReasonDiffers)
	case f.ReadOnly:
		return Decision{Verb: Keep}
	case f.Standing == Inherited:
		return Decision{Verb: Adopt}
	case f.Standing == Foreign:
		return decideForeign(f)
	}
	return decideOurs(f)
}

func decideForeign(f Facts) Decision {
	switch {
	case f.Policy.Takeover == v1alpha1.TakeoverNever, f.IsSource:
		return flag(v1alpha1.ReasonNotTakenOver)
	case f.CoOwned && !f.Policy.CoOwnership:
		return flag(v1alpha1.ReasonCoOwned)
	case f.Policy.Takeover == v1alpha1.TakeoverIfNoDiff && len(f.Differences) > 0:
		return flag(v1alpha1.ReasonNotTakenOver)
	}
	return Decision{Verb: Adopt}
}

func decideOurs(f Facts) Decision {
	drifted := f.Differences.Has(compare.Declared, compare.Unwanted)
	switch {
	case f.ManifestChanged:
		return Decision{Verb: Update}
	case drifted && f.Policy.OnDrift == v1alpha1.OnDriftHold:
		return flag(v1alpha1.ReasonDrifted)
	case drifted:
		return Decision{Verb: Repair}
	case f.MarksStale:
		return Decision{Verb: Update}
	case len(f.Differences) > 0:
		return flag(v1alpha1.ReasonDrifted)
	}
	return Decision{Verb: Keep}
}

func decideUnwanted(f Facts) Decision {
	switch {
	// RBAC honours a binding for as long as a finalizer holds it.
	case f.Standing == Ours && f.Terminating && f.Policy.GrantsAccess && f.Inert && !f.ReadOnly:
		return Decision{Verb: Clear}
	case f.Standing != Ours, f.Terminating:
		return Decision{Verb: Keep}
	case f.Policy.Disowned:
		return Decision{Verb: Release}
	case f.ReadOnly:
		return flag(v1alpha1.ReasonDiffers)
	case f.PolicyUnknown:
		return flag(v1alpha1.ReasonRemovalBlocked)
	case f.IsStray && !f.Policy.GrantsAccess && !f.Policy.IsMachinery:
		return Decision{Verb: Release}
	case f.Policy.OnRemove == v1alpha1.OnRemoveDelete,
		f.Policy.OnRemove == v1alpha1.OnRemoveDeleteCreated && f.Created && !f.HoldsData:
		return Decision{Verb: Delete}
	}
	return Decision{Verb: Release}
}
