package engine

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/desired"
)

const (
	// workers bounds the tasks that run at once on a cluster that answers promptly.
	workers = 32
	// A task that runs longer than slowTask gives its turn to other owners, up to maxRunning in all.
	slowTask, maxRunning = 200 * time.Millisecond, 256
	// While as many hang as there are workers, a share starts only a few, so that those that hang next cannot use up the rest.
	cautiousShare = 2
)

// task is one unit of work: an owner's plan, or one of its slots.
type task struct {
	owner *owner
	key   desired.Key
	plan  bool
}

// urgency sorts an owner's tasks into lanes.
type urgency int

const (
	routine urgency = iota
	// removing has a lane of its own, so that steady change does not keep it waiting.
	removing
	urgent
)

type lane struct {
	owner   *owner
	urgency urgency
}

// share is whose slow tasks count together: one lane's, or the like lanes of all of a tenant's owners.
type share struct {
	lane
	tenant string
}

func (l lane) share() share {
	if tenant := l.owner.tenantName.Load(); tenant != nil && *tenant != "" {
		return share{lane{urgency: l.urgency}, *tenant}
	}
	return share{lane: l}
}

type started struct {
	share share
	at    time.Time
	// again means that the task was added while it ran, and as says for which lane.
	again bool
	as    urgency
}

// fairQueue takes tasks from each lane in turn, so that a large owner starves neither a small one nor its own repairs,
// and one whose requests hang delays no other. client-go's delaying and rate-limiting queues are built on it.
type fairQueue struct {
	now func() time.Time
	// changed is signalled when Get may have another answer.
	changed chan struct{}

	mu      sync.Mutex
	turns   []lane
	tasks   map[lane][]task
	queued  map[task]urgency
	running map[task]*started
	closed  bool
}

func newFairQueue(now func() time.Time) *fairQueue {
	return &fairQueue{
		now: now, changed: make(chan struct{}, 1),
		tasks: map[lane][]task{}, queued: map[task]urgency{}, running: map[task]*started{},
	}
}

// addAs adds a task, or moves it to a more urgent lane.
func (q *fairQueue) addAs(t task, as urgency) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.plan {
		as = urgent
	}
	switch was, isQueued := q.queued[t]; {
	case q.running[t] != nil:
		q.running[t].again, q.running[t].as = true, max(as, q.running[t].as)
	case !isQueued:
		q.join(t, as)
	case as > was:
		// The first of its lane takes its old place, which keeps this cheap.
		from := lane{t.owner, was}
		if i := slices.Index(q.tasks[from], t); i > 0 {
			q.tasks[from][i], q.tasks[from] = q.tasks[from][0], q.tasks[from][1:]
			q.join(t, as)
		}
	}
}

func (q *fairQueue) Add(t task) { q.addAs(t, routine) }

func (q *fairQueue) join(t task, as urgency) {
	into := lane{t.owner, as}
	if len(q.tasks[into]) == 0 {
		q.turns = append(q.turns, into)
	}
	q.tasks[into], q.queued[t] = append(q.tasks[into], t), as
	signal(q.changed)
}

// take returns the next task that may start now.
func (q *fairQueue) take() (_ task, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	var slow sets.Set[share]
	var each map[share]int
	if len(q.running) >= workers {
		prompt := 0
		for _, run := range q.running {
			if now.Sub(run.at) < slowTask {
				prompt++
			} else if slow == nil {
				slow = sets.New(run.share)
			} else {
				slow.Insert(run.share)
			}
		}
		if prompt >= workers || len(q.running) >= maxRunning {
			return task{}, false
		}
		if len(q.running)-prompt >= workers {
			each = map[share]int{}
			for _, run := range q.running {
				each[run.share]++
			}
		}
	}
	for range q.turns {
		next := q.turns[0]
		waiting := q.tasks[next]
		if q.turns = q.turns[1:]; slow.Has(next.share()) || each[next.share()] >= cautiousShare {
			q.turns = append(q.turns, next)
			continue
		}
		if len(waiting) == 1 {
			delete(q.tasks, next)
		} else {
			q.tasks[next], q.turns = waiting[1:], append(q.turns, next)
		}
		delete(q.queued, waiting[0])
		q.running[waiting[0]] = &started{share: next.share(), at: now}
		return waiting[0], true
	}
	return task{}, false
}

// Get has one caller.
func (q *fairQueue) Get() (_ task, shutDown bool) {
	for !q.ShuttingDown() {
		if next, found := q.take(); found {
			return next, false
		}
		var later <-chan time.Time
		if q.Len() > 0 {
			later = time.After(slowTask / 4)
		}
		select {
		case <-q.changed:
		case <-later:
		}
	}
	return task{}, true
}

func (q *fairQueue) Done(t task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[t].again {
		q.join(t, q.running[t].as)
	}
	delete(q.running, t)
	signal(q.changed)
}

func (q *fairQueue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.queued)
}

func (q *fairQueue) isIdle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.queued)+len(q.running) == 0
}

func (q *fairQueue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	signal(q.changed)
}

func (q *fairQueue) ShutDownWithDrain() { q.ShutDown() }

func (q *fairQueue) ShuttingDown() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
}
