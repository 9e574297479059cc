package schedule

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
)

type testQueue struct {
	*fairQueue
	clock time.Time
}

func newTestQueue() *testQueue {
	q := &testQueue{}
	q.fairQueue = newFairQueue(func() time.Time { return q.clock })
	return q
}

func numbered(of *owner, number int) Task {
	return Task{owner: of, key: model.Key{Name: strconv.Itoa(number)}}
}

func (q *testQueue) fill(of *owner, count int) {
	for i := range count {
		q.Add(numbered(of, i))
	}
}

// startAll takes tasks until none may start, and finishes none.
func (q *testQueue) startAll() (started []Task) {
	for next, found := q.take(); found; next, found = q.take() {
		started = append(started, next)
	}
	return started
}

func TestABurstOfRepairsGoesAheadOfALargeChange(t *testing.T) {
	large, queue := &owner{}, newTestQueue()
	queue.fill(large, 100)
	for _, i := range []int{90, 70, 80} {
		queue.addAs(numbered(large, i), urgent)
	}
	var order []string
	for next, found := queue.take(); found; next, found = queue.take() {
		order = append(order, next.key.Name)
		queue.Done(next)
	}
	if !sets.New(order[:6]...).HasAll("90", "70", "80") || len(order) != 100 || sets.New(order...).Len() != 100 {
		t.Error(order)
	}
}

func TestOwnersTakeTurns(t *testing.T) {
	large, small, queue := &owner{}, &owner{}, newTestQueue()
	queue.fill(large, 1000)
	queue.fill(small, 1)
	if started := queue.startAll(); len(started) != workers || started[1].owner != small {
		t.Errorf("%d tasks started, and the small owner's is at %d", len(started), slices.Index(started, numbered(small, 0)))
	}
}

func TestTasksThatHangMakeWayForOtherOwnersOnly(t *testing.T) {
	hanging, sameTenant, other, queue := &owner{}, &owner{}, &owner{}, newTestQueue()
	hanging.tenantName.Store(new("blue"))
	sameTenant.tenantName.Store(new("blue"))
	queue.fill(hanging, 100)
	queue.startAll()
	queue.fill(sameTenant, 5)
	queue.fill(other, 5)
	if started := queue.startAll(); len(started) != 0 {
		t.Errorf("%d tasks started while all workers are busy", len(started))
	}
	queue.clock = queue.clock.Add(slowTask)
	if started := queue.startAll(); len(started) != 0 {
		t.Errorf("%d tasks started on a server that is only busy", len(started))
	}
	queue.clock = queue.clock.Add(stuckTask)
	if started := queue.startAll(); len(started) != cautiousShare || slices.ContainsFunc(started, func(t Task) bool { return t.owner != other }) {
		t.Errorf("%d tasks started, want only the other owner's", len(started))
	}
}

func TestAHundredOwnersThatHangLeaveRoomForARepair(t *testing.T) {
	queue := newTestQueue()
	for range 100 {
		queue.fill(&owner{}, 50)
		queue.startAll()
		queue.clock = queue.clock.Add(stuckTask)
	}
	queue.addAs(numbered(&owner{}, 0), urgent)
	if started := queue.startAll(); len(started) != 1 {
		t.Errorf("%d tasks started", len(started))
	}
}

func TestARepairGoesPastTasksThatAreOnlySlow(t *testing.T) {
	queue := newTestQueue()
	for range 100 {
		queue.fill(&owner{}, 5)
	}
	queue.startAll()
	queue.clock = queue.clock.Add(slowTask)
	repair := numbered(&owner{}, 0)
	queue.addAs(repair, urgent)
	if started := queue.startAll(); !slices.Equal(started, []Task{repair}) {
		t.Errorf("%d tasks started", len(started))
	}
}

func TestOnlyRoutineWorkWaitsForAMembersTurn(t *testing.T) {
	var others []func()
	for range busyMembers {
		others = append(others, memberTurns.Take(t.Context()))
	}
	q, placing, guarding := newFairQueue(time.Now), &owner{}, &owner{isGuard: true}
	q.turn.isNeeded = true
	routineTask, repair := Task{owner: placing}, Task{owner: placing, key: model.Key{Name: "edited"}}
	q.Add(repair)
	q.addAs(repair, urgent)
	q.Add(routineTask)
	q.Add(Task{owner: guarding})
	for _, want := range []Task{repair, {owner: guarding}} {
		if next, _ := q.take(); next != want {
			t.Fatalf("took %+v, want %+v", next, want)
		}
	}
	for _, end := range others {
		end()
	}
	if next, _ := q.Get(); next != routineTask {
		t.Errorf("took %+v with its turn", next)
	}
}
