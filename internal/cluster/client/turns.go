package client

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Turns bounds one sort of work over all clusters, first come first served. Without that, a change to a whole
// fleet would leave Tenure too busy to hear its members answer, and it would take them for unreachable.
type Turns struct {
	free *semaphore.Weighted
	// longest is how long a turn lasts at most, so that clusters that hang cannot keep them all.
	longest time.Duration
}

// NewTurns lets count go at once.
func NewTurns(count int64, longest time.Duration) *Turns {
	return &Turns{semaphore.NewWeighted(count), longest}
}

// Take waits for a turn, or for ctx to end.
func (t *Turns) Take(ctx context.Context) (end func()) {
	if t.free.Acquire(ctx, 1) != nil {
		return func() {}
	}
	release := sync.OnceFunc(func() { t.free.Release(1) })
	timer := time.AfterFunc(t.longest, release)
	return func() {
		timer.Stop()
		release()
	}
}
