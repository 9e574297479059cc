package operator

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A large heap is nearly all caches, which Go would let grow to twice their size between collections.
const headroomBytes, leastHeadroomPercent = 24 << 20, 40

// limitHeadroom collects garbage more often as the heap grows, unless GOGC says how often.
func limitHeadroom(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		debug.SetGCPercent(max(leastHeadroomPercent, int(100*headroomBytes/max(live[0].Value.Uint64(), headroomBytes))))
	}, time.Second)
}
