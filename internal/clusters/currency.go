package clusters

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// settling is how long the controllers get to take in a list that was made again.
const settling = time.Second

// currency knows whether the watches that every write rests on are all running. They come back one by one
// after a break, and the server may have been restored meanwhile. Work on a mix of old and new could delete
// what the restore brought back.
type currency struct {
	mu sync.Mutex
	// behind has the context of each stream that has been current and is not.
	behind    map[*stream]context.Context
	settledAt time.Time
}

// IsCurrent is false from a break in a vital watch until shortly after all are back.
func (c *Connection) IsCurrent() bool {
	c.currency.mu.Lock()
	defer c.currency.mu.Unlock()
	maps.DeleteFunc(c.currency.behind, func(_ *stream, ctx context.Context) bool { return ctx.Err() != nil })
	return len(c.currency.behind) == 0 && time.Now().After(c.currency.settledAt)
}

// isVital is true for the owners, the namespaces that they select, and the guard.
func (s *stream) isVital() bool {
	return s.ofOwners || s.resource == "namespaces" || strings.HasPrefix(s.resource, "validatingadmissionpolic")
}

func (s *stream) fellBehind() {
	c := &s.connection.currency
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.hasRun && s.isVital() {
		if c.behind == nil {
			c.behind = map[*stream]context.Context{}
		}
		c.behind[s] = s.life
	}
}

func (s *stream) caughtUp(relisted bool) {
	c := &s.connection.currency
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.behind[s] != nil && relisted {
		c.settledAt = time.Now().Add(settling)
	}
	s.hasRun = true
	delete(c.behind, s)
}

// noticingStop tells of a watch that its reflector gives up.
type noticingStop struct {
	watch.Interface
	stopped func()
}

func (n noticingStop) Stop() {
	n.stopped()
	n.Interface.Stop()
}
