package engine

import "time"

// pausePatience is how long after a pause an owner may take to be Set again before it counts as gone.
const pausePatience = 2 * time.Minute

// Pause is for a cluster that owners cannot reach for now, and whose intents may therefore fall behind.
// The caches go on, and each owner's work waits until it is Set again.
func (c *Cluster) Pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		o.pausedAt = time.Now()
	}
}

// Resume starts the guard's own work again, and has each owner Set again.
func (c *Cluster) Resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		o.intent.Notify(false)
	}
	c.guards.stale = true
	c.guards.wake()
}

// forgetPaused drops the owners that were deleted during a pause.
func (c *Cluster) forgetPaused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.owners {
		if !o.pausedAt.IsZero() && time.Since(o.pausedAt) > pausePatience {
			c.unset(o)
		}
	}
}
