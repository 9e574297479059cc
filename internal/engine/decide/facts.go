package decide

import (
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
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

// Hold is why nothing is done about an object for now. It reads as the end of "It waits for".
type Hold string

// The holds. The first group is known without looking at the object.
const (
	ForWatches     Hold = "the watches that a write rests on"
	ForFault       Hold = "a fault to clear that may stand for it"
	ForRetention   Hold = "a change, and is kept as it is meanwhile"
	ForPlacing     Hold = "the objects that may still refer to it"
	ForNamespace   Hold = "its namespace to be known"
	ForSuccessor   Hold = "an owner that replaces its own"
	ForReplacement Hold = "the policy or quota that replaces it"
	ForOthers      Hold = "the objects that must come before it"

	ForApproval Hold = "its deletion to be permitted"
	ForDelay    Hold = "the removal delay"
	ForCreation Hold = "someone else to create it"
	ForGuard    Hold = "the guard to be in force"
	ForCalm     Hold = "a fight with another controller to calm down"

	ForDependency      Hold = "an owner that its own depends on"
	ForDependent       Hold = "an owner that depends on its own to go"
	ForCharts          Hold = "charts that may still yield it"
	ForHooks           Hold = "its release's pre-delete hooks"
	ForCustomResources Hold = "the custom resources that it may have to finalize"
	ForFinalizers      Hold = "its finalizers"

	ForReadiness Hold = "an object to be ready, or a value to be known"
	ForFollowers Hold = "the objects that came after it to go"
)

// Facts are all that the fate of one object depends on.
type Facts struct {
	// Held needs no other fact.
	Held   Hold
	Wanted bool
	Policy *model.Policy
	// ReadOnly is mode Report, or anything else that forbids writes.
	ReadOnly bool
	// Blocked means that an owner which this one depends on is not ready, so that only repairs go ahead.
	Blocked bool
	// Awaits does the same for something of the owner's own. ValueUnknown means that the manifest is only the last that was whole.
	Awaits, ValueUnknown bool

	Object
	Removal
	Attempt
}

// Object is what is known of the live object.
type Object struct {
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
	// Unlocked objects are left to others. UnlockIsOver means that the object has an unlock that no longer holds.
	Unlocked, UnlockIsOver bool

	ManifestChanged bool
	MarksStale      bool
	Differences     compare.Differences
	// Confirmed means that the differences are the server's answer and not a local guess.
	Confirmed bool
}

// Removal is what can keep an unwanted object.
type Removal struct {
	// PolicyUnknown means that nobody can tell what is to become of it.
	PolicyUnknown bool
	// Gated means that its deletion has not been permitted, and Early that the delay has not passed.
	Gated, Early bool
	// Hooked and Finalizing have a deletion wait for pre-delete hooks, and for custom resources to go.
	Hooked, Finalizing bool
	// Followed has it wait for the objects that came after it.
	Followed bool
}

// Attempt is how earlier writes have gone.
type Attempt struct {
	// Placed means that the object has been as it is now wanted, so that any write is a repair.
	Placed bool
	// Throttled means that it has been repaired too often to be again just now.
	Throttled bool
	// Prepared means that its guard and its prerequisites are in force.
	Prepared bool
	// Immutable means that the server has refused the change for touching an immutable field.
	Immutable bool
	// JustWritten means that the object is the reply to a write.
	JustWritten bool
}
