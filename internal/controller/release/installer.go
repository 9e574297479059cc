package release

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
)

// installer has a worker for each owner that has charts on its cluster, or had.
type installer struct {
	engine.Workshop
	process context.Context
	// workers maps an owner to its *worker.
	workers  sync.Map
	editions atomic.Int64
}

// NewInstaller makes one that works until ctx ends.
func NewInstaller(ctx context.Context, workshop engine.Workshop) engine.Installer {
	workshop.Hub = cmp.Or(workshop.Hub, workshop.Connection)
	return &installer{Workshop: workshop, process: ctx}
}

func (i *installer) worker(name marks.Owner) *worker {
	known, _ := i.workers.Load(name)
	w, _ := known.(*worker)
	return w
}

func (i *installer) Assign(assignment model.Assignment, program *model.Program) {
	charts, _ := program.Renderer.(source)
	w := i.worker(assignment.Owner)
	isConcerned := charts != nil &&
		(assignment.Places && charts.HasCharts() || slices.Contains(assignment.Removal.Kinds, placement.ReleaseKind.GroupKind()) || w != nil && w.hasRecords())
	if !isConcerned {
		i.dismiss(assignment.Owner)
		i.Schedule.Assign(assignment, program)
		return
	}
	if w == nil {
		w = &worker{installer: i, name: assignment.Owner, wakes: make(chan struct{}, 1), view: &view{Releases: model.Releases{Unread: true}}}
		ctx, stop := context.WithCancel(i.process)
		w.stop = stop
		i.workers.Store(assignment.Owner, w)
		defer i.Go(func() { w.run(ctx) })
	}
	w.assign(order{assignment, program, charts})
}

func (i *installer) Unassign(name marks.Owner) {
	i.dismiss(name)
	i.Schedule.Unassign(name)
}

func (i *installer) dismiss(name marks.Owner) {
	if known, found := i.workers.LoadAndDelete(name); found {
		w := known.(*worker)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.stop()
	}
}

func (i *installer) Heard(name marks.Owner) {
	if w := i.worker(name); w != nil {
		w.wake()
	}
}

func (i *installer) NamespacesChanged() {
	for _, w := range i.workers.Range {
		w.(*worker).wake()
	}
}

func (i *installer) AtRest() bool {
	for _, known := range i.workers.Range {
		if w := known.(*worker); len(w.wakes) > 0 || w.isWorking.Load() {
			return false
		}
	}
	return true
}

// source is a Renderer that may have charts.
type source interface {
	model.Renderer
	HasCharts() bool
	// Home, if set, is the only namespace that its charts may read.
	Home() string
	Writes() bool
	PlacesNamespace(name string) bool
	// Releases is false if nobody can tell which are wanted. The Renderer then says why.
	Releases(placement.Site) (wanted []placement.Release, areKnown bool)
	// Hook returns nil for one that is skipped.
	Hook(site placement.Site, hook chart.Object, isNamespaced bool) (map[string]any, error)
	With([]placement.Yield) model.Renderer
}

// order is what an owner last asked for.
type order struct {
	model.Assignment
	program *model.Program
	source  source
}

// worker takes turns over one owner's releases, and shows the engine what came of each turn.
type worker struct {
	*installer
	name      marks.Owner
	wakes     chan struct{}
	isWorking atomic.Bool
	stop      context.CancelFunc

	// mu also keeps the engine's assignments in order.
	mu    sync.Mutex
	order order
	// orders counts those that differed. The view is behind until it answers the last.
	orders       int
	view         *view
	edition      int
	cancelRender context.CancelFunc

	// releases is nil until the records are read. Only turns use it.
	releases map[types.NamespacedName]*release
}

func (w *worker) wake() {
	select {
	case w.wakes <- struct{}{}:
	default:
	}
}

func (w *worker) hasRecords() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.view.Unread || len(w.view.Kinds) > 0
}

func (w *worker) assign(next order) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A longer inventory changes no release's inputs.
	before, after := w.order.Assignment, next.Assignment
	if before.Removal.Kinds, after.Removal.Kinds = nil, nil; w.orders == 0 || before.Digest() != after.Digest() {
		if w.cancelRender != nil && (before.Revision != after.Revision || !next.Places) {
			w.cancelRender()
		}
		w.orders++
		w.edition = int(w.editions.Add(1))
	}
	w.order = next
	w.Schedule.Assign(next.Assignment, w.program())
	w.wake()
}

func (w *worker) run(ctx context.Context) {
	for {
		w.isWorking.Store(true)
		select {
		case <-w.wakes:
		default:
		}
		t := w.newTurn(ctx)
		if fault := contain.Do(func() { t.take(ctx) }); fault != nil {
			t.giveUp(fault)
		}
		w.publish(ctx, t)
		w.isWorking.Store(false)
		select {
		case <-ctx.Done():
			return
		case <-w.wakes:
		case <-time.After(t.again):
		}
	}
}

func (w *worker) newTurn(ctx context.Context) *turn {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := &turn{worker: w, order: w.order, shown: w.view, shownAs: w.edition, next: newView(w.orders), again: recheckEvery}
	if w.view.answers != w.orders {
		t.shownAs = 0
	}
	if w.cancelRender != nil {
		w.cancelRender()
	}
	t.rendering, w.cancelRender = context.WithCancel(ctx)
	return t
}

func (w *worker) publish(ctx context.Context, t *turn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil || w.view.equal(t.next) {
		return
	}
	if !w.view.placesAlike(t.next) {
		w.edition = int(w.editions.Add(1))
	}
	w.view = t.next
	w.Schedule.Amend(w.order.Assignment, w.program())
}

// program is the owner's, with what its releases yield.
func (w *worker) program() *model.Program {
	program, shown := *w.order.program, w.view
	yields := slices.Clone(shown.yields)
	program.Releases = shown.Releases
	if program.Releases.Edition = w.edition; shown.answers != w.orders {
		program.Releases.Incomplete, program.Releases.Busy, program.Releases.Problems = true, true, nil
		for i, yield := range yields {
			if yields[i].IsSettled = false; shown.adopting.Has(yield.Release) {
				yields[i].Restraint = cmp.Or(yield.Restraint, placement.AdoptsNothing)
			}
		}
	}
	program.Renderer = w.order.source.With(yields)
	return &program
}
