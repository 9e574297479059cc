package cache

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestStoreKeepsTheNewestStateWhateverTheOrder(t *testing.T) {
	key := types.NamespacedName{Name: "x"}
	at := func(version, owner string) *Entry {
		entry := metadataEntry(&metav1.ObjectMeta{Name: key.Name, ResourceVersion: version})
		entry.Owner = owner
		return entry
	}
	owned := func(e *Entry) bool { return e.Owner != "" }
	unowned := func(e *Entry) bool { return e.Owner == "" }
	for name, c := range map[string]struct {
		events func(*Store)
		want   string
	}{
		"an event older than a reply": {func(s *Store) { s.Put(at("10", "o")); s.Put(at("9", "o")) }, "10"},
		"leaving the other watch":     {func(s *Store) { s.Put(at("10", "o")); s.remove(key, "10", unowned) }, "10"},
		"a deletion":                  {func(s *Store) { s.Put(at("10", "o")); s.remove(key, "11", owned) }, ""},
		"a stale list of the other":   {func(s *Store) { s.Put(at("10", "o")); s.replace([]*Entry{at("9", "")}, unowned) }, "10"},
		"a list without it":           {func(s *Store) { s.Put(at("10", "o")); s.replace(nil, owned) }, ""},
		"a reply after the deletion": {func(s *Store) {
			s.track(key, func() *Entry { s.Put(at("10", "o")); s.remove(key, "11", owned); return at("10", "o") })
		}, ""},
	} {
		store := NewStore(func(_, _ *Entry) {})
		c.events(store)
		have := ""
		if entry := store.Get(key); entry != nil {
			have = entry.ResourceVersion
		}
		if have != c.want || (len(store.OwnedBy("o")) == 1) != (c.want != "") {
			t.Errorf("%s: version %q and index %v, want %q", name, have, store.OwnedBy("o"), c.want)
		}
	}
}
