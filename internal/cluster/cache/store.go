package cache

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

// ChangeFunc hears of a change to a store. Either entry is nil if the object is absent.
// Calls come from several goroutines, so they can be out of order: read the store for the truth.
type ChangeFunc func(before, after *Entry)

// Store holds the newest known state of each object of one kind. It is fed by watches and by the
// replies to Tenure's own requests, so that a write is never followed by a stale read.
type Store struct {
	changed    ChangeFunc
	keepsWhole func(marks.Owner) bool

	mu      sync.RWMutex
	entries map[types.NamespacedName]*Entry
	owned   map[string]sets.Set[types.NamespacedName]
	// requests are those under way, so that a late reply cannot bring back a deleted object.
	requests map[types.NamespacedName]*request
}

type request struct {
	count     int
	deletedAt string
}

// NewStore returns an empty one.
func NewStore(changed ChangeFunc) *Store {
	return &Store{
		changed: changed, entries: map[types.NamespacedName]*Entry{},
		owned: map[string]sets.Set[types.NamespacedName]{}, requests: map[types.NamespacedName]*request{},
	}
}

// Get returns nil for an object that does not exist.
func (s *Store) Get(key types.NamespacedName) *Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key]
}

// known returns the entry for this very version, if there is one. Each write comes back twice: as a reply, and in a watch.
func (s *Store) known(object metav1.Object) *Entry {
	entry := s.Get(types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()})
	if entry == nil || entry.ResourceVersion != object.GetResourceVersion() {
		return nil
	}
	return entry
}

// OwnedBy returns the objects of one owner.
func (s *Store) OwnedBy(id string) []types.NamespacedName {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.owned[id].UnsortedList()
}

// Select returns the entries that match.
func (s *Store) Select(matches func(*Entry) bool) []*Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var selected []*Entry
	for _, entry := range s.entries {
		if matches(entry) {
			selected = append(selected, entry)
		}
	}
	return selected
}

// update replaces an entry by what decide returns for it.
func (s *Store) update(key types.NamespacedName, decide func(current *Entry) *Entry) {
	s.mu.Lock()
	before := s.entries[key]
	after := decide(before)
	if after != before {
		s.index(key, before, after)
	}
	s.mu.Unlock()
	if after != before {
		s.changed(before, after)
	}
}

func (s *Store) index(key types.NamespacedName, before, after *Entry) {
	if before != nil && before.Owner != "" && s.owned[before.Owner].Delete(key).Len() == 0 {
		delete(s.owned, before.Owner)
	}
	if after == nil {
		delete(s.entries, key)
		return
	}
	s.entries[key] = after
	if after.Owner != "" {
		if s.owned[after.Owner] == nil {
			s.owned[after.Owner] = sets.New[types.NamespacedName]()
		}
		s.owned[after.Owner].Insert(key)
	}
}

func newest(current, candidate *Entry) *Entry {
	if current == nil || newer(candidate.ResourceVersion, current.ResourceVersion) {
		return candidate
	}
	return current
}

// Put keeps an entry, unless a newer one is known.
func (s *Store) Put(entry *Entry) {
	s.update(entry.Key(), func(current *Entry) *Entry { return newest(current, entry) })
}

// remove also hears of objects that only moved to the other watch; the version tells them apart.
func (s *Store) remove(key types.NamespacedName, version string, inWatch func(*Entry) bool) {
	s.update(key, func(current *Entry) *Entry {
		if pending := s.requests[key]; pending != nil {
			pending.deletedAt = version
		}
		if current == nil || newer(version, current.ResourceVersion) || version == current.ResourceVersion && inWatch(current) {
			return nil
		}
		return current
	})
}

// replace takes one watch's list as the truth about the objects in that watch.
func (s *Store) replace(listed []*Entry, inWatch func(*Entry) bool) {
	present := make(sets.Set[types.NamespacedName], len(listed))
	for _, entry := range listed {
		present.Insert(entry.Key())
		s.update(entry.Key(), func(current *Entry) *Entry {
			if current != nil && inWatch(current) && (current.ResourceVersion != entry.ResourceVersion || current.UID != entry.UID) {
				return entry
			}
			return newest(current, entry)
		})
	}
	for _, gone := range s.Select(func(entry *Entry) bool { return inWatch(entry) && !present.Has(entry.Key()) }) {
		s.Forget(gone)
	}
}

// Forget drops an entry, unless another has taken its place.
func (s *Store) Forget(entry *Entry) {
	s.update(entry.Key(), func(current *Entry) *Entry {
		if current == entry {
			return nil
		}
		return current
	})
}

// track runs a request about one object and keeps the reply, if there is one.
func (s *Store) track(key types.NamespacedName, send func() *Entry) {
	s.mu.Lock()
	if s.requests[key] == nil {
		s.requests[key] = &request{}
	}
	pending := s.requests[key]
	pending.count++
	s.mu.Unlock()
	reply := send()
	s.update(key, func(current *Entry) *Entry {
		if pending.count--; pending.count == 0 {
			delete(s.requests, key)
		}
		if reply == nil || pending.deletedAt != "" && newer(pending.deletedAt, reply.ResourceVersion) {
			return current
		}
		return newest(current, reply)
	})
}

// Learn sends a request that returns an object, and keeps the reply in the store.
func (s *Store) Learn(key types.NamespacedName, send func() (*client.Encoded, error)) (reply *client.Encoded, err error) {
	known := s.Get(key)
	s.track(key, func() (entry *Entry) {
		if reply, err = send(); err == nil {
			if entry = s.known(reply); entry == nil {
				entry = s.entry(reply)
			}
		}
		return entry
	})
	if known != nil && client.IsAbsent(err, key.Name) {
		s.Forget(known)
	}
	return reply, err
}
