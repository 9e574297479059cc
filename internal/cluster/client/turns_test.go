package client

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestATurnLastsUntilItEndsOrRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, start := NewTurns(1, time.Second), time.Now()
		turns.Take(t.Context())()
		hung := turns.Take(t.Context())
		turns.Take(t.Context())
		hung()
		defer turns.Take(t.Context())()
		if waited := time.Since(start); waited != 2*time.Second {
			t.Errorf("waited %v for two turns that ran out", waited)
		}
	})
}
