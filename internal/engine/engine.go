package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/apply"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/engine/keeper"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/engine/warden"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Options configure an Engine.
type Options struct {
	Name       string
	Connection *client.Connection
	// Hub is set on a member.
	Hub   *client.Connection
	Guard guard.Settings
	// HashKey keys the hash that is stored on Secrets.
	HashKey []byte
	// RemovalDelay is how long a removal waits for an owner that replaces its own to appear.
	RemovalDelay time.Duration
	// NameUnknown means that the cluster may go by another name at its hub.
	NameUnknown bool
	Log         logr.Logger

	// The rest may be nil, and none may block. Report gets each owner's news, and Wrote hears of each object that is written.
	Report   func(*model.Report)
	Wrote    func(ownerKind string, verb model.Verb)
	Rendered func(ownerKind string)
	// CopierOf names an owner that copies from an object, which the writer must then not take over.
	CopierOf    func(writer marks.Owner, key model.Key, labels map[string]string) string
	CachesWhole func(marks.Owner) bool
	// NewInstaller is called once. Without it, an owner's charts yield nothing.
	NewInstaller func(context.Context, Workshop) Installer
}

// Engine syncs one cluster, with its own cache, workers and back-off.
type Engine struct {
	Options
	Cache  *cache.Cache
	Keeper *keeper.Keeper

	id        string
	schedule  *schedule.Schedule
	site      *apply.Site
	applier   apply.Applier
	installer Installer
	warden    *warden.Warden
	unlocks   apply.Unlocks
	// writers are the goroutines that can send a write.
	writers sync.WaitGroup
}

// Start runs an Engine that writes until ctx ends.
func Start(ctx context.Context, options Options) *Engine {
	e := start(ctx, options, apply.Writer{})
	e.writers.Go(func() {
		e.Keeper.Run(ctx, func() {
			e.unlocks.CloseOverdue(ctx, e.site)
			e.schedule.ForgetPaused()
		})
	})
	return e
}

func start(ctx context.Context, options Options, applier apply.Applier) *Engine {
	e := &Engine{Options: options, Cache: cache.New(ctx, options.Connection, options.CachesWhole), id: rand.Text(), applier: applier}
	e.Keeper = keeper.New(e.Guard, e.Cache)
	e.schedule = schedule.New(schedule.Options{
		Cluster: e.Name, Engine: e.id, HubID: e.Guard.Hub, Self: e.Guard.Self, RemovalDelay: e.RemovalDelay, Kinds: e.Cache, Guards: e.Keeper,
		TakesTurns: e.Hub != nil, Rendered: e.Rendered,
		IsCurrent: e.Connection.Currency.IsCurrent, HubIsCurrent: cmp.Or(e.Hub, e.Connection).Currency.IsCurrent, Report: e.report, Decided: e.decided,
	})
	e.Keeper.Schedule, e.site = e.schedule, &apply.Site{
		Name: e.Name, HubID: e.Guard.Hub, NameUnknown: e.NameUnknown, HashKey: e.HashKey, Cache: e.Cache, Schedule: e.schedule,
		CopierOf: e.CopierOf, Decided: e.decided, Wrote: e.wrote,
	}
	if e.installer = (direct{e.schedule}); e.NewInstaller != nil {
		_, isPreview := applier.(*apply.Recorder)
		e.installer = e.NewInstaller(ctx, Workshop{Options: options, Schedule: e.schedule, IsPreview: isPreview, Go: e.writers.Go})
	}
	e.warden = warden.New(ctx, warden.Options{
		Cluster: e.Name, HubID: e.Guard.Hub, Connection: e.Connection, Assign: e.installer.Assign, Go: e.writers.Go,
		Announce: func(tenant string) { e.schedule.Announce(marks.Owner{Kind: tenantKind, Name: tenant}) },
	})
	context.AfterFunc(ctx, e.schedule.Stop)
	e.Cache.Start(events{e.schedule, e})
	e.writers.Go(func() { e.dispatch(ctx) })
	return e
}

func (e *Engine) dispatch(ctx context.Context) {
	run := func(work *schedule.Work) schedule.Outcome {
		result := e.site.Run(ctx, e.applier, work)
		if work.Did != "" && e.Wrote != nil {
			e.Wrote(work.Owner.Kind, work.Did)
		}
		return result
	}
	for next, stopped := e.schedule.Next(); !stopped && ctx.Err() == nil; next, stopped = e.schedule.Next() {
		e.writers.Go(func() { e.schedule.Do(ctx, next, run) })
	}
}

// Wait returns once an Engine whose context has ended sends no more writes.
// It gives up on a writer that hangs in an exec plugin, whose request can no longer be sent.
func (e *Engine) Wait() {
	done := make(chan struct{})
	go func() {
		e.writers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

// ID tells this engine's reports from those of an earlier one for the same cluster.
func (e *Engine) ID() string { return e.id }

// Assign replaces what an owner wants here.
func (e *Engine) Assign(assignment model.Assignment, program *model.Program) {
	if program.Tenancy != nil {
		e.warden.Take(assignment, program)
	} else {
		e.installer.Assign(assignment, program)
	}
}

// Unassign stops all work for an owner and touches none of its objects.
func (e *Engine) Unassign(name marks.Owner) {
	if name.Kind == marks.TenancyKind {
		e.warden.Drop()
	}
	e.installer.Unassign(name)
}

// Pause has each owner's work wait until it is assigned again. The caches go on.
func (e *Engine) Pause() { e.schedule.Pause() }

// Resume asks for those assignments.
func (e *Engine) Resume() {
	e.schedule.Resume()
	e.Keeper.Resume()
}

// ActAs returns the connection for an account's requests.
func (e *Engine) ActAs(ctx context.Context, actor model.Actor) (*client.Connection, error) {
	return e.applier.ActAs(ctx, e.Connection, actor)
}

// Namespace returns one as the engine sees it. One that it does not know is empty.
func (e *Engine) Namespace(name string) *cache.Entry {
	return cmp.Or(e.schedule.Namespace(name), &cache.Entry{})
}

// events passes on what the cache learns.
type events struct {
	*schedule.Schedule
	engine *Engine
}

func (e events) ObjectChanged(watch *cache.Watch, before, after *cache.Entry) {
	e.engine.unlocks.Note(watch.Name.GroupKind(), after)
	e.Schedule.ObjectChanged(watch, before, after)
}

func (e events) KindChanged(watch *cache.Watch) {
	e.Schedule.KindChanged(watch)
	e.engine.Keeper.Wake()
}

func (e events) NamespaceChanged(name string, namespace *cache.Entry) {
	e.Schedule.NamespaceChanged(name, namespace)
	e.engine.warden.NamespaceChanged(name, namespace)
	e.engine.installer.NamespacesChanged()
}

func (e events) NamespacesListed(err error) {
	if e.Schedule.NamespacesListed(err); err == nil {
		e.engine.warden.NamespacesListed()
	}
	e.engine.installer.NamespacesChanged()
}
