package schedule

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	firstRetry, lastRetry = 200 * time.Millisecond, time.Minute
	// pausePatience is how long after a pause an owner may take to be assigned again before it counts as gone.
	pausePatience = 2 * time.Minute
)

// Options say what a Schedule is for and whom it tells. None of their functions may block or call the Schedule.
type Options struct {
	// Cluster is its name. Engine is the ID that reports carry.
	Cluster, Engine, HubID string
	Self                   model.Account
	// RemovalDelay is how long a removal waits for an owner that replaces its own to appear.
	RemovalDelay time.Duration
	// TakesTurns is for a member, whose routine work shares the process with that of the others.
	TakesTurns bool

	Kinds  Kinds
	Guards Guards
	// IsCurrent and HubIsCurrent are false while a watch that writes rest on is behind.
	IsCurrent, HubIsCurrent func() bool
	Report                  func(*model.Report)
	// Rendered may be nil.
	Rendered func(ownerKind string)
	// Decided hears of the decisions that need no job.
	Decided func(marks.Owner, model.Key, decide.Decision)
}

// Kinds is the part of a cache that a Schedule uses.
type Kinds interface {
	Acquire(schema.GroupVersionKind) *cache.Watch
	Release(*cache.Watch)
}

// Schedule says which object of which owner is looked at when.
type Schedule struct {
	Options
	queue workqueue.TypedRateLimitingInterface[Task]
	lanes *fairQueue

	mu         sync.Mutex
	stopped    bool
	owners     map[string]*owner
	interested interests
	// dependents are the owners that depend on others.
	dependents sets.Set[*owner]
	// namespaces mirrors the cache, so that a change and the work that it causes appear together.
	namespaces    map[string]*cache.Entry
	namespacesErr error
	// tenants are the names of each tenant's namespaces, and terminating those that are being deleted.
	tenants, terminating map[string][]string
	// rendering are the tenants that have a plan running.
	rendering sets.Set[string]
}

// New returns a schedule that must be stopped.
func New(options Options) *Schedule {
	c := &Schedule{
		Options: options, lanes: newFairQueue(time.Now), owners: map[string]*owner{}, interested: interests{}, dependents: sets.New[*owner](),
		namespaces: map[string]*cache.Entry{}, namespacesErr: cache.ErrLoading,
		tenants: map[string][]string{}, terminating: map[string][]string{}, rendering: sets.New[string](),
	}
	c.lanes.turn.isNeeded = options.TakesTurns
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[Task](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[Task]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[Task]{Queue: c.lanes}),
		})
	return c
}

// Stop ends all tasks and reports.
func (c *Schedule) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.queue.ShutDown()
}

// Next waits for a task that may start. It has one caller.
func (c *Schedule) Next() (_ Task, stopped bool) { return c.queue.Get() }

// Do renders for a task, or has run look at its object. Run returns how that ended.
func (c *Schedule) Do(ctx context.Context, t Task, run func(*Work) Outcome) {
	defer c.queue.Done(t)
	fault := contain.Do(func() {
		if t.plan {
			c.plan(ctx, t.owner)
		} else if work := c.begin(t); work != nil {
			c.finish(work, run(work))
		}
	})
	if fault != nil {
		c.breakOff(t.owner, fault)
	}
}

// Retry has a task that was parked looked at again.
func (c *Schedule) Retry(t Task) { c.queue.Add(t) }

// breakOff ends the work of an owner whose bookkeeping can no longer be trusted, until it has another assignment.
func (c *Schedule) breakOff(o *owner, fault *model.Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o.broken = c.problem(model.Key{}, "", fault.Reason, fault.Message)
	o.announce()
}

func (c *Schedule) problem(key model.Key, version string, reason v1alpha1.Reason, message string) *v1alpha1.Problem {
	return model.NewProblem(c.Cluster, key, version, reason, message)
}

// Assign replaces what an owner wants. The same again costs next to nothing.
func (c *Schedule) Assign(assignment model.Assignment, program *model.Program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.assign(assignment, program)
}

func (c *Schedule) assign(assignment model.Assignment, program *model.Program) {
	next, id := &Assigned{Assignment: assignment, Program: program, digest: assignment.Digest()}, assignment.Owner.ID(c.HubID)
	o := c.owners[id]
	if o != nil && o.broken != nil && o.assigned.digest != next.digest {
		c.unassign(o)
		o = nil
	}
	switch {
	case o == nil:
		o = newOwner(c, id, assignment.Record.Ran)
		o.isGuard = assignment.Owner.Kind == marks.GuardKind
		c.owners[id] = o
		o.assign(next)
	case o.assigned.digest == next.digest && o.pausedAt.IsZero() && o.releases().Edition == program.Releases.Edition:
		isNews := o.assigned.Generation != next.Generation || o.postponed != nil || assignment.Record.Unheard ||
			!reflect.DeepEqual(*o.releases(), program.Releases)
		if o.assigned, o.postponed = next, nil; isNews {
			o.announce()
		}
		o.permitDeletions(assignment.Record.Permitted)
	case o.isStarved() && o.assigned.differsOnlyInContent(next):
		o.postponed = next
	default:
		o.assign(next)
	}
}

func (o *owner) assign(next *Assigned) {
	o.recheckAll = o.recheckAll || o.assigned != nil && !o.assigned.decidesAlike(next)
	o.assigned, o.postponed, o.pausedAt = next, nil, time.Time{}
	o.tenantName.Store(new(next.Tenant))
	o.replan()
	o.followDependencies()
}

// Unassign stops all work for an owner and touches none of its objects.
func (c *Schedule) Unassign(name marks.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owner(name); o != nil {
		c.unassign(o)
	}
}

func (c *Schedule) owner(name marks.Owner) *owner { return c.owners[name.ID(c.HubID)] }

func (c *Schedule) unassign(o *owner) {
	delete(c.owners, o.id)
	o.forgotten = true
	c.dependents.Delete(o)
	c.recheckDependents()
	o.stopRender()
	for _, s := range o.slots {
		o.drop(s)
	}
	for _, watch := range o.watches {
		c.Kinds.Release(watch)
	}
}

// Pause is for a cluster that owners cannot reach for now, and whose assignments may therefore fall behind.
// The caches go on, and each owner's work waits until it is assigned again.
func (c *Schedule) Pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		o.pausedAt = time.Now()
	}
}

// Resume sends each owner a report, which has it assigned again.
func (c *Schedule) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		o.announceIn(quietPause)
	}
}

// ForgetPaused drops the owners that were deleted during a pause.
func (c *Schedule) ForgetPaused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		if !o.pausedAt.IsZero() && time.Since(o.pausedAt) > pausePatience {
			c.unassign(o)
		}
	}
}

// AtRest reports whether everything has been looked at. A task that is just being picked up can escape it, so ask twice.
func (c *Schedule) AtRest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !errors.Is(c.namespacesErr, cache.ErrLoading) && c.lanes.isIdle() &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.owners)), (*owner).busy)
}
