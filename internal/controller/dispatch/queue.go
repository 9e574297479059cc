package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/internal/model/marks"
)

// gather lets what belongs together go in one parcel.
const gather = 50 * time.Millisecond

// work calls do for each owner in the queue, and again after a failure, until ctx ends.
func (p Post) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[marks.Owner], do func(context.Context, marks.Owner) error) {
	const workers, timeout = 4, 2 * time.Minute
	context.AfterFunc(ctx, queue.ShutDown)
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for owner, stopped := queue.Get(); !stopped; owner, stopped = queue.Get() {
				timed, cancel := context.WithTimeout(ctx, timeout)
				if err := do(timed, owner); err == nil || ctx.Err() != nil {
					queue.Forget(owner)
				} else if queue.AddRateLimited(owner); !errors.Is(err, errNotCurrent) && !errors.Is(err, errFormerLeader) {
					p.Log.Error(err, "Cannot pass on an owner's work, and will try again", "owner", owner.String())
				}
				cancel()
				queue.Done(owner)
			}
		})
	}
	group.Wait()
}

// These pass by themselves.
var (
	errNotCurrent   = errors.New("the hub's watches are behind")
	errFormerLeader = errors.New("the leader has yet to plan it")
)

func newQueue() workqueue.TypedRateLimitingInterface[marks.Owner] {
	return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[marks.Owner](100*time.Millisecond, 5*time.Second))
}
