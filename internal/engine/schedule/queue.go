package schedule

import (
	"slices"
	"sync"
	"time"

	"github.com/tenure/tenure/internal/model"
)

const (
	// workers bounds the tasks that run at once on a cluster that answers promptly.
	workers = 32
	// A task that runs longer than slowTask gives its turn to other owners, up to maxRunning in all.
	slowTask, maxRunning = 200 * time.Millisecond, 256
	// Other work than repairs waits for stuckTask, since more requests would not help a server that is only busy.
	stuckTask = 2 * time.Second
	// While as many hang as there are workers, a share starts only a few, so that those that hang next cannot use up the rest.
	cautiousShare = 2
)

// Task is one unit of work: an owner's plan, or one of its slots.
type Task struct {
	owner *owner
	key   model.Key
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
	tasks   map[lane][]Task
	queued  map[Task]urgency
	running map[Task]*started
	closed  bool
	turn    clusterTurn
}

func newFairQueue(now func() time.Time) *fairQueue {
	return &fairQueue{
		now: now, changed: make(chan struct{}, 1),
		tasks: map[lane][]Task{}, queued: map[Task]urgency{}, running: map[Task]*started{},
	}
}

// addAs adds a task, or moves it to a more urgent lane.
func (q *fairQueue) addAs(t Task, as urgency) {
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
		q.tasks[from][slices.Index(q.tasks[from], t)] = q.tasks[from][0]
		if q.tasks[from] = q.tasks[from][1:]; len(q.tasks[from]) == 0 {
			delete(q.tasks, from)
			q.turns = slices.DeleteFunc(q.turns, func(l lane) bool { return l == from })
		}
		q.join(t, as)
	}
}

func (q *fairQueue) Add(t Task) { q.addAs(t, routine) }

func (q *fairQueue) join(t Task, as urgency) {
	into := lane{t.owner, as}
	if len(q.tasks[into]) == 0 {
		q.turns = append(q.turns, into)
	}
	q.tasks[into], q.queued[t] = append(q.tasks[into], t), as
	signal(q.changed)
}

// take returns the next task that may start now.
func (q *fairQueue) take() (_ Task, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.now()
	load := q.load(now)
	for i := 0; i < len(q.turns) && load.prompt < workers && len(q.running) < maxRunning; i++ {
		next := q.turns[i]
		if len(q.running) >= workers && !q.mayExceed(next, load, now) || q.awaitsTurn(next, now) {
			continue
		}
		waiting := q.tasks[next]
		// The first takes its place, which keeps this cheap.
		if q.turns[i], q.turns = q.turns[0], q.turns[1:]; len(waiting) == 1 {
			delete(q.tasks, next)
		} else {
			q.tasks[next], q.turns = waiting[1:], append(q.turns, next)
		}
		delete(q.queued, waiting[0])
		q.running[waiting[0]] = &started{share: next.share(), at: now}
		return waiting[0], true
	}
	return Task{}, false
}

// load counts the running tasks by how long they have run.
type load struct{ prompt, slow, stuck int }

func (q *fairQueue) load(now time.Time) (l load) {
	for _, run := range q.running {
		switch age := now.Sub(run.at); {
		case age < slowTask:
			l.prompt++
		case age < stuckTask:
			l.slow++
		default:
			l.stuck++
		}
	}
	return l
}

// mayExceed reports whether a lane may start a task although as many run as there are workers.
func (q *fairQueue) mayExceed(next lane, l load, now time.Time) bool {
	if next.urgency != urgent && l.prompt+l.slow >= workers {
		return false
	}
	own, of := 0, next.share()
	for _, run := range q.running {
		if run.share == of {
			if own++; now.Sub(run.at) >= slowTask {
				return false
			}
		}
	}
	return l.slow+l.stuck < workers || own < cautiousShare
}

// Get has one caller.
func (q *fairQueue) Get() (_ Task, shutDown bool) {
	for !q.ShuttingDown() {
		if next, found := q.take(); found {
			return next, false
		}
		var later <-chan time.Time
		if q.isCrowded() {
			later = time.After(slowTask / 4)
		}
		select {
		case <-q.changed:
		case <-later:
		}
	}
	return Task{}, true
}

func (q *fairQueue) Done(t Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[t].again {
		q.join(t, q.running[t].as)
	}
	// Maps never shrink, and a fleet has many idle queues.
	if delete(q.running, t); len(q.queued)+len(q.running) == 0 {
		q.turns, q.tasks, q.queued, q.running = nil, map[lane][]Task{}, map[Task]urgency{}, map[Task]*started{}
		q.turn.end()
	}
	signal(q.changed)
}

// isCrowded is true if time alone may let a task start.
func (q *fairQueue) isCrowded() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.queued) > 0 && len(q.running) >= workers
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

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
