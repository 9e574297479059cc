package engine

import (
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Installer stands between owners and an Engine's schedule, and adds what their charts yield.
type Installer interface {
	Assign(model.Assignment, *model.Program)
	Unassign(marks.Owner)
	// Heard says that an owner has news. It must not block.
	Heard(marks.Owner)
	// NamespacesChanged must not block.
	NamespacesChanged()
	// AtRest is false while it has something to look at.
	AtRest() bool
}

// Workshop is what an Installer works with.
type Workshop struct {
	Options
	Schedule  *schedule.Schedule
	IsPreview bool
	// Go runs what may write, so that the Engine can wait for it.
	Go func(func())
}

type direct struct{ *schedule.Schedule }

func (direct) Heard(marks.Owner)  {}
func (direct) NamespacesChanged() {}
