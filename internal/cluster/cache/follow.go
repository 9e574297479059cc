package cache

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Interest picks objects that an owner reads: one by name, or several by label.
type Interest struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
	Selector        labels.Selector
}

// Matches reports whether the object is one of them.
func (i Interest) Matches(key model.Key, objectLabels map[string]string) bool {
	if key.GroupKind != i.Kind.GroupKind() || key.Namespace != i.Namespace {
		return false
	}
	return key.Name == i.Name || i.Name == "" && i.Selector.Matches(labels.Set(objectLabels))
}

// followers are those who read objects that Tenure does not own.
type followers struct {
	following sync.Mutex
	byOwner   map[marks.Owner]map[string]*follower
	// byPlace has each follower under the key of each of its interests. A selector's has no name.
	byPlace map[model.Key]sets.Set[*follower]
}

type follower struct {
	interests []Interest
	watches   []*Watch
	changed   func()
}

func (i Interest) place() model.Key {
	return model.Key{GroupKind: i.Kind.GroupKind(), Namespace: i.Namespace, Name: i.Name}
}

// Follow replaces what an owner reads on this cluster for one purpose. Changed, which must not block, is called
// whenever reading it again might give something else.
func (c *Cache) Follow(name marks.Owner, purpose string, interests []Interest, changed func()) {
	c.following.Lock()
	defer c.following.Unlock()
	if c.byOwner == nil {
		c.byOwner, c.byPlace = map[marks.Owner]map[string]*follower{}, map[model.Key]sets.Set[*follower]{}
	}
	f := &follower{interests: interests, changed: changed}
	for _, interest := range interests {
		if c.byPlace[interest.place()] == nil {
			c.byPlace[interest.place()] = sets.New[*follower]()
		}
		c.byPlace[interest.place()].Insert(f)
		f.watches = append(f.watches, c.Acquire(interest.Kind))
	}
	if c.unfollow(name, purpose); len(interests) == 0 {
		return
	}
	if c.byOwner[name] == nil {
		c.byOwner[name] = map[string]*follower{}
	}
	c.byOwner[name][purpose] = f
}

// Unfollow undoes all of an owner's calls of Follow.
func (c *Cache) Unfollow(name marks.Owner) {
	c.following.Lock()
	defer c.following.Unlock()
	for purpose := range c.byOwner[name] {
		c.unfollow(name, purpose)
	}
}

func (c *Cache) unfollow(name marks.Owner, purpose string) {
	f := c.byOwner[name][purpose]
	if f == nil {
		return
	}
	for i, interest := range f.interests {
		if c.Release(f.watches[i]); c.byPlace[interest.place()].Delete(f).Len() == 0 {
			delete(c.byPlace, interest.place())
		}
	}
	if delete(c.byOwner[name], purpose); len(c.byOwner[name]) == 0 {
		delete(c.byOwner, name)
	}
}

func (c *Cache) objectChanged(watch *Watch, before, after *Entry) {
	c.events.ObjectChanged(watch, before, after)
	key := model.Key{GroupKind: watch.Name.GroupKind(), Namespace: cmp.Or(after, before).Namespace, Name: cmp.Or(after, before).Name}
	c.following.Lock()
	defer c.following.Unlock()
	for _, place := range []model.Key{key, {GroupKind: key.GroupKind, Namespace: key.Namespace}} {
		for f := range c.byPlace[place] {
			if f.reads(key, before) || f.reads(key, after) {
				f.changed()
			}
		}
	}
}

func (f *follower) reads(key model.Key, entry *Entry) bool {
	return entry != nil && slices.ContainsFunc(f.interests, func(i Interest) bool {
		return (entry.Owner == "" || i.Name != "") && i.Matches(key, entry.Labels)
	})
}

func (c *Cache) kindChanged(watch *Watch) {
	c.events.KindChanged(watch)
	c.following.Lock()
	defer c.following.Unlock()
	for _, purposes := range c.byOwner {
		for _, f := range purposes {
			if slices.Contains(f.watches, watch) {
				f.changed()
			}
		}
	}
}
