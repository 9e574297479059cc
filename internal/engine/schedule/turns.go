package schedule

import (
	"context"
	"time"

	"github.com/tenure/tenure/internal/cluster/client"
)

// So many members do routine work at once, each until it is done or has had longestTurn.
const busyMembers, longestTurn = 16, time.Second

var memberTurns = client.NewTurns(busyMembers, longestTurn)

// clusterTurn is one queue's part in memberTurns.
type clusterTurn struct {
	isNeeded, isAskedFor bool
	endsAt               time.Time
	release              func()
}

func (t *clusterTurn) end() {
	if t.release != nil {
		t.release()
	}
	t.endsAt, t.release = time.Time{}, nil
}

// awaitsTurn asks for one if a lane needs it. Repairs do not, and nor does the guard, for which all else waits.
func (q *fairQueue) awaitsTurn(next lane, now time.Time) bool {
	if !q.turn.isNeeded || next.urgency == urgent || next.owner.isGuard || now.Before(q.turn.endsAt) {
		return false
	}
	if !q.turn.isAskedFor {
		q.turn.end()
		q.turn.isAskedFor = true
		go q.takeTurn()
	}
	return true
}

func (q *fairQueue) takeTurn() {
	release := memberTurns.Take(context.Background())
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.turn = (clusterTurn{isNeeded: true, endsAt: q.now().Add(longestTurn), release: release}); q.closed || len(q.queued) == 0 {
		q.turn.end()
	}
	signal(q.changed)
}
