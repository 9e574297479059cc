package model

import "github.com/tenure/tenure/api/v1alpha1"

// Verb is what to do about an object.
type Verb string

// The verbs that write nothing.
const (
	Keep Verb = "Keep"
	Flag Verb = "Flag"
	Wait Verb = "Wait"
	// Ask means: confirm the differences by a dry run, then decide again.
	Ask Verb = "Ask"
	// Prepare means: see to what must be in force before a write, then decide again.
	Prepare Verb = "Prepare"
)

// The verbs that write. All but Clear and Run are also the reasons of Events.
const (
	Create   Verb = "Created"
	Adopt    Verb = "Adopted"
	Update   Verb = "Updated"
	Repair   Verb = "Repaired"
	Recreate Verb = "Recreated"
	Lock     Verb = "Locked"
	Release  Verb = "Released"
	Delete   Verb = "Deleted"
	// Clear takes off the finalizers of an object that is in the way.
	Clear Verb = "Cleared"
	// Run is for a chart's hook.
	Run Verb = "Ran"
)

// Change is a write that an engine would make, or with the verb Flag a problem that it would report.
type Change struct {
	Verb Verb
	// Problem names the object. Its diffs are all there and uncut; a Secret's are hidden.
	v1alpha1.Problem
	// Gated deletions count toward maxRemovals.
	Gated bool
	// Before and After are the object's content, or nil. They may hold what is Hidden, and a Secret's values.
	Before, After map[string]any `json:"-"`
	Hidden        Hidden         `json:"-"`
}
