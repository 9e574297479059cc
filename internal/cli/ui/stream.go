package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// update is one event of the stream. The first has everything.
type update struct {
	Server   string                     `json:"server"`
	IsFirst  bool                       `json:"isFirst,omitempty"`
	IsLoaded bool                       `json:"isLoaded"`
	Changed  map[string]json.RawMessage `json:"changed,omitempty"`
	Gone     []string                   `json:"gone,omitempty"`
	Doubts   []doubt                    `json:"doubts"`
}

// Changes are gathered for a moment. With none, an event still goes each second, so that the page can tell silence from calm.
const gather, heartbeat = 250 * time.Millisecond, time.Second

// ServeHTTP streams the feed as server-sent events.
func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last time.Time
	for sent := map[string]int{}; r.Context().Err() == nil; sleep(r.Context(), gather) {
		next := f.since(sent)
		if next.IsFirst = last.IsZero(); len(next.Changed)+len(next.Gone) == 0 && time.Since(last) < heartbeat {
			continue
		}
		encoded, _ := json.Marshal(next) // It is plain data.
		if _, err := fmt.Fprintf(w, "data: %s\n\n", encoded); errors.Join(err, http.NewResponseController(w).Flush()) != nil {
			return
		}
		last = time.Now()
	}
}

// since returns what differs from the editions that were sent, and notes it as sent.
func (f *Feed) since(sent map[string]int) update {
	f.mu.Lock()
	defer f.mu.Unlock()
	next := update{Server: f.hub.Config.Host, IsLoaded: !f.current.IsZero(), Changed: map[string]json.RawMessage{}, Doubts: f.doubts()}
	for key, known := range f.entries {
		if sent[key] != known.edition {
			next.Changed[key], sent[key] = known.encoded, known.edition
		}
	}
	for key := range sent {
		if f.entries[key] == nil {
			next.Gone = append(next.Gone, key)
			delete(sent, key)
		}
	}
	return next
}
