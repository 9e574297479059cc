package member

import (
	"context"
	"net"
	"sync"

	"github.com/tenure/tenure/internal/cluster/client"
)

// Term is a time during which this process serves some members.
type Term struct {
	// Dial opens the sockets to them.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	mu      sync.Mutex
	ctx     context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// NewTerm lasts until it is ended, or ctx is.
func NewTerm(ctx context.Context) *Term {
	t := &Term{Dial: client.Dial}
	t.ctx, t.end = context.WithCancel(ctx)
	return t
}

// Go starts work that ends with the term or when it is stopped. Stop returns once it has.
func (t *Term) Go(work func(context.Context)) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(t.ctx)
	done := make(chan struct{})
	t.running.Go(func() {
		defer close(done)
		work(ctx)
	})
	return func() {
		cancel()
		<-done
	}
}

// End returns once nothing more is sent to its members.
func (t *Term) End() {
	t.mu.Lock()
	t.end()
	t.mu.Unlock()
	t.running.Wait()
}
