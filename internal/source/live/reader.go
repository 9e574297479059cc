package live

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/placement"
)

const retry = 5 * time.Second

// Reader keeps one owner's sources, and reads them again only when a watch says that they changed.
type Reader struct {
	entries []v1alpha1.Source
	access  Access
	last    Reading
	stale   atomic.Bool
}

// Reading is what an owner's entries pick.
type Reading struct {
	Sources []placement.Source
	// IsNew means that Sources is other than last time.
	IsNew bool
	// Problems are the reads that failed and are worth repeating. Such a source keeps its last
	// known content, so that its copies are still repaired while the hub is away.
	Problems []v1alpha1.Problem
	// RetryAfter is set if a read failed.
	RetryAfter time.Duration
}

// Current returns what the entries pick. Changed is called when there is reason to ask again.
func (r *Reader) Current(ctx context.Context, hub *cache.Cache, access Access, entries []v1alpha1.Source, changed func()) Reading {
	if !reflect.DeepEqual(entries, r.entries) || access != r.access {
		r.entries, r.access, r.last = entries, access, Reading{}
		r.stale.Store(true)
		hub.Follow(access.Owner, "sources", Interests(entries), func() {
			r.stale.Store(true)
			changed()
		})
	}
	if !r.stale.Swap(false) && r.last.RetryAfter == 0 {
		return Reading{Sources: r.last.Sources}
	}
	next := Reading{Sources: Read(ctx, hub.Connection, access, entries)}
	for i, source := range next.Sources {
		fault := source.Fault
		if fault == nil || fault.Reason != v1alpha1.ReasonForbidden && fault.Reason != v1alpha1.ReasonUnreachable {
			continue
		}
		// What an account may no longer read is not handed on from memory.
		if next.RetryAfter = retry; access.As != nil && fault.Reason == v1alpha1.ReasonForbidden {
			continue
		}
		next.Problems = append(next.Problems, v1alpha1.Problem{Reason: fault.Reason, Message: words.Cut(fault.Message, v1alpha1.MaxMessageLength)})
		if r.last.Sources != nil {
			next.Sources[i] = r.last.Sources[i]
		}
	}
	next.IsNew, r.last = !reflect.DeepEqual(next.Sources, r.last.Sources), next
	return next
}
