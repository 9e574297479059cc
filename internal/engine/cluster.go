package engine

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/contain"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
)

const (
	jobTimeout            = 30 * time.Second
	firstRetry, lastRetry = 200 * time.Millisecond, time.Minute
)

// Options configure a Cluster.
type Options struct {
	Name       string
	Connection *clusters.Connection
	// Hub is set on a member.
	Hub   *clusters.Connection
	Guard guard.Settings
	// HashKey keys the hash that is stored on Secrets.
	HashKey []byte
	// RemovalDelay is how long a removal waits for an owner that replaces its own to appear.
	RemovalDelay time.Duration
	// The rest may be nil. Wrote hears of each object that is written, and must not block.
	Wrote       func(ownerKind string, verb Verb)
	CachesWhole func(marks.Owner) bool
	Preview     *Preview
}

// Cluster syncs one cluster, with its own cache, workers and back-off.
type Cluster struct {
	Options
	cache  *clusters.Cache
	queue  workqueue.TypedRateLimitingInterface[task]
	lanes  *fairQueue
	guards *keeper
	// writers are the goroutines that can send a write.
	writers sync.WaitGroup

	mu     sync.Mutex
	owners map[string]*owner
	// interested are the owners that have a slot for an object.
	interested map[desired.Key][]*owner
	followers  map[following]*follower
	// unlocked has the resourceVersion at which each object was last seen open.
	unlocked map[desired.Key]string
	// namespaces mirrors the cache, so that a change and the work that it causes appear together.
	namespaces    map[string]*clusters.Entry
	namespacesErr error
	// tenants are the names of each tenant's namespaces.
	tenants map[string][]string
	// terminating are those that are being deleted.
	terminating map[string][]string
	// rendering are the tenants that have a plan running.
	rendering sets.Set[string]
}

// Start runs a Cluster until ctx ends.
func Start(ctx context.Context, options Options) *Cluster {
	c := &Cluster{
		Options: options, owners: map[string]*owner{}, interested: map[desired.Key][]*owner{}, followers: map[following]*follower{}, unlocked: map[desired.Key]string{},
		namespaces: map[string]*clusters.Entry{}, namespacesErr: clusters.ErrLoading, tenants: map[string][]string{},
		terminating: map[string][]string{}, rendering: sets.New[string](),
	}
	c.lanes = newFairQueue(time.Now)
	c.queue = workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[task](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[task]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[task]{Queue: c.lanes}),
		})
	context.AfterFunc(ctx, c.queue.ShutDown)
	c.guards = newKeeper(c)
	c.cache = clusters.StartCache(ctx, options.Connection, listener{c}, options.CachesWhole)
	if c.Preview == nil {
		c.writers.Go(func() { c.guards.run(ctx) })
	}
	c.writers.Go(func() { c.dispatch(ctx) })
	return c
}

// Wait returns once a Cluster whose context has ended sends no more writes.
// It gives up on a writer that hangs in an exec plugin, whose request can no longer be sent.
func (c *Cluster) Wait() {
	done := make(chan struct{})
	go func() {
		c.writers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

func (c *Cluster) dispatch(ctx context.Context) {
	for {
		next, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		c.writers.Go(func() {
			defer c.queue.Done(next)
			if fault := contain.Do(func() { c.work(ctx, next) }); fault != nil {
				c.breakOff(next.owner, fault)
			}
		})
	}
}

func (c *Cluster) work(ctx context.Context, next task) {
	if next.plan {
		c.plan(ctx, next.owner)
		return
	}
	j := c.begin(next)
	if j == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	var result outcome
	if fault := contain.Do(func() { result = j.run(ctx) }); fault != nil {
		result = j.failed(fault)
	}
	c.finish(j, result)
}

// breakOff ends the work of an owner whose bookkeeping can no longer be trusted, until it has another intent.
func (c *Cluster) breakOff(o *owner, fault *desired.Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o.broken = c.problem(desired.Key{}, "", fault.Reason, fault.Message)
	o.intent.Notify(false)
}

// Set replaces an owner's intent. Setting the same again costs nothing.
func (c *Cluster) Set(intent Intent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := intent.Owner.ID(c.Guard.Hub)
	o := c.owners[id]
	if o != nil && o.broken != nil && !o.intent.equal(&intent) {
		c.unset(o)
		o = nil
	}
	switch {
	case o == nil:
		o = newOwner(c, id, intent.Ran)
		c.owners[id] = o
	case o.intent.equal(&intent) && o.pausedAt.IsZero():
		o.mayOwn = len(intent.Inventory) > 0
		return
	case !o.intent.decidesAlike(&intent):
		o.recheckAll = true
	}
	o.intent, o.mayOwn, o.pausedAt = &intent, len(intent.Inventory) > 0, time.Time{}
	o.tenantName.Store(&intent.Tenant)
	o.replan()
}

// Forget undoes both Set and Follow.
func (c *Cluster) Forget(name marks.Owner) {
	c.Unset(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.followers {
		if key.owner == name {
			c.unfollow(key)
		}
	}
}

// Unset stops all work for an owner and touches none of its objects.
func (c *Cluster) Unset(name marks.Owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.owners[name.ID(c.Guard.Hub)]; o != nil {
		c.unset(o)
	}
}

func (c *Cluster) unset(o *owner) {
	delete(c.owners, o.id)
	o.forgotten = true
	o.stopRender()
	for _, s := range o.slots {
		o.drop(s)
	}
	for _, watch := range o.watches {
		c.cache.Release(watch)
	}
}
