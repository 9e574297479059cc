package engine

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/internal/engine/apply"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Preview is an Engine that records its writes instead of sending them, and installs no guard.
type Preview struct {
	*Engine
	recorder *apply.Recorder
}

// StartPreview runs one until ctx ends.
func StartPreview(ctx context.Context, options Options) *Preview {
	recorder := apply.NewRecorder()
	return &Preview{start(ctx, options, recorder), recorder}
}

// Assign permits every deletion and waits for no other owner, so that each write is recorded.
func (p *Preview) Assign(assignment model.Assignment, program *model.Program) {
	assignment.Removal.Gated, assignment.Order = false, model.Order{}
	p.Engine.Assign(assignment, program)
}

// AtRest reports whether everything has been looked at. A task that is just being picked up can escape it, so ask twice.
func (p *Preview) AtRest() bool { return p.installer.AtRest() && p.schedule.AtRest() }

// Changes returns what was recorded for an owner, in order, and how many objects need no change.
func (p *Preview) Changes(name marks.Owner) (changes []model.Change, unchanged int) {
	return p.schedule.Changes(name)
}

// ComparedLocally returns the kinds of which the caller may send no dry run.
func (p *Preview) ComparedLocally() []string { return p.recorder.ComparedLocally() }

// Unimpersonated returns the accounts in whose place the caller's own rights were used.
func (p *Preview) Unimpersonated() []string { return p.recorder.Unimpersonated() }

// AssumeNamespace goes on as if a namespace had been applied, and had lost some labels and annotations.
func (p *Preview) AssumeNamespace(namespace metav1.Object, dropped model.Target) {
	apply.AssumeNamespace(p.schedule, namespace, dropped)
}

// Wanted returns the objects that an owner has rendered, in order.
func (p *Preview) Wanted(name marks.Owner) []model.Object { return p.schedule.Wanted(name) }

// Latest returns an owner's report, or nil if it is not assigned.
func (p *Preview) Latest(name marks.Owner) *model.Report { return p.schedule.Latest(name) }

// ForgetNamespace goes on as if a namespace had been deleted.
func (p *Preview) ForgetNamespace(name string) { p.schedule.NamespaceChanged(name, nil) }
