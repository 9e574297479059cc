package client

import (
	"context"
	"maps"
	"sync"
	"time"
)

// settling is how long the controllers get to take in a list that was made again.
const settling = time.Second

// Currency knows whether the watches that every write rests on are all running. They come back one by one
// after a break, and the server may have been restored meanwhile. Work on a mix of old and new could delete
// what the restore brought back.
type Currency struct {
	mu sync.Mutex
	// behind has, for each watch that has been current and is not, the context that ends when it is no longer needed.
	behind    map[any]context.Context
	settledAt time.Time
}

// IsCurrent is false from a break in a vital watch until shortly after all are back.
func (c *Currency) IsCurrent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.behind, func(_ any, life context.Context) bool { return life.Err() != nil })
	return len(c.behind) == 0 && time.Now().After(c.settledAt)
}

// FellBehind notes a break.
func (c *Currency) FellBehind(life context.Context, watch any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.behind == nil {
		c.behind = map[any]context.Context{}
	}
	c.behind[watch] = life
}

// CaughtUp notes its end.
func (c *Currency) CaughtUp(watch any, relisted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.behind[watch] != nil && relisted {
		c.settledAt = time.Now().Add(settling)
	}
	delete(c.behind, watch)
}
