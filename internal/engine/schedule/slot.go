package schedule

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// An owner's work goes in phases: placing by rank, removing by reverse rank, then sweeping.
// A phase waits until each object of the earlier ones has had one try, whatever came of it.
const (
	firstRemoval = builtin.Ranks
	sweeping     = 2 * builtin.Ranks
)

// State is how a slot's last job ended.
type State int

// The states.
const (
	// Untried slots hold up later phases.
	Untried State = iota
	// Waiting slots expect an event and hold up nothing.
	Waiting
	// Resting slots need nothing and are not counted: a skipped kind, or a removal that a fault holds back.
	Resting
	// Gated slots are deletions that wait for permission.
	Gated
	Synced
	Flagged
	// Going slots are deleted objects that have not gone yet. Only an owner that leaves waits for them.
	Going
	states
)

// slot is one owner's interest in one object. With no name and no want it is the sweep of a kind.
type slot struct {
	key model.Key
	// want is nil for an object that the owner has but no longer wants.
	want *model.Object
	rule *guard.Rule
	// epoch lets a job see that its slot changed while it ran.
	epoch   int
	state   State
	problem *v1alpha1.Problem
	// claim is the ID of the rule that must exist for this object.
	claim string
	// permitted lets a gated deletion go ahead.
	permitted bool
	// running tells a job's own write from someone else's.
	running  bool
	sickness model.Sickness
	// hold is what its last job waited for.
	hold decide.Hold
	// dependents wait for this slot to be in sync.
	dependents []*slot
	// round is the owner's when the slot last became untried or, if it is unwanted, when it became that.
	round int
	// dueAt is when nothing held its removal back any more, and gatedUnder the policy that made that a deletion.
	dueAt      time.Time
	gatedUnder *model.Policy
	wasWanted  bool
	// sequence is set for an object that is no longer wanted.
	sequence marks.Sequence
	// cancelled is the UID of a Job that was deleted before it had finished.
	cancelled types.UID
	Memory
}

// Memory is what one job leaves for the next.
type Memory struct {
	// Checked is the resourceVersion that the state is true for.
	Checked string
	// UID is that of the object when it was last proven ours.
	UID types.UID
	// Harmless are the fingerprints of differences that the server has shown to be none.
	Harmless sets.Set[string]
	// Placed means that the object has been as it is now wanted, so that any write is a repair.
	Placed bool
	// RecreatingAdopted leaves the new object adopted.
	RecreatingAdopted bool
	Probes            int32
	// Posted is the UID of an object that was created without an apply, and has yet to get one.
	Posted types.UID
	Fight  Fight
}

func (s *slot) isSweep() bool { return s.want == nil && s.key.Name == "" }

func (s *slot) isAtRest() bool {
	return s.state == Synced || s.state == Resting && s.want != nil && s.want.IsRef
}

func (s *slot) phase() int {
	switch {
	case s.want != nil:
		return builtin.Rank(s.key.GroupKind)
	case s.isSweep():
		return sweeping
	}
	return sweeping - 1 - builtin.Rank(s.key.GroupKind)
}

// turn is a place in the order of an owner's work.
type turn struct{ phase, round int }

// waitsAs gives a removal the round in which it fell due, so that later changes cannot hold it up for ever.
func (s *slot) waitsAs() turn {
	if s.want != nil || s.isSweep() {
		return turn{s.phase(), math.MaxInt}
	}
	return turn{s.phase(), s.round}
}

// StateWhile returns the state of a slot that has to wait.
func StateWhile(hold decide.Hold) State {
	switch hold {
	case decide.ForFault, decide.ForRetention:
		return Resting
	case decide.ForFinalizers:
		return Going
	case decide.ForApproval:
		return Gated
	case decide.ForDelay, decide.ForGuard, decide.ForWatches:
		return Untried
	}
	return Waiting
}
