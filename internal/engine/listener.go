package engine

import (
	"errors"

	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
)

// listener turns what the cache learns into tasks.
type listener struct{ *Cluster }

func (l listener) ObjectChanged(watch *clusters.Watch, before, after *clusters.Entry) {
	entry := after
	if entry == nil {
		entry = before
	}
	key := desired.Key{GroupKind: watch.Name.GroupKind(), Namespace: entry.Namespace, Name: entry.Name}
	l.mu.Lock()
	defer l.mu.Unlock()
	if after != nil && after.Owner != "" {
		if after.UnlockedUntil != "" {
			l.unlocked[key] = after.ResourceVersion
		}
		if o := l.owners[after.Owner]; o != nil && o.slots[key] == nil && o.uses(watch) {
			o.want(key, nil, nil)
		}
	}
	for _, o := range l.interested[key] {
		s := o.slots[key]
		if s.want != nil && !s.running && before != nil && before.Owner == o.id {
			l.lanes.addAs(task{owner: o, key: key}, urgent)
		} else {
			o.enqueue(s)
		}
		if o.isGuard() && before != nil && (after == nil || after.UID != before.UID || after.Generation != before.Generation && !s.running) {
			l.guards.disturb(guard.RuleOf(key.Name))
		}
	}
	if before != nil && before.Guard != "" && (after == nil || after.Guard != before.Guard || after.UnlockedUntil != before.UnlockedUntil) {
		l.guards.changed(before.Guard)
	}
	for _, f := range l.followers {
		f.objectChanged(key, before, after)
	}
}

func (l listener) KindChanged(watch *clusters.Watch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range l.owners {
		if o.uses(watch) {
			o.replan()
		}
	}
	for _, f := range l.followers {
		f.kindChanged(watch)
	}
	l.guards.wake()
}

func (l listener) NamespaceChanged(name string, namespace *clusters.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.namespaces[name]
	if namespace == nil {
		delete(l.namespaces, name)
	} else {
		l.namespaces[name] = namespace
	}
	l.noteTenant(name, before, namespace)
	if isOpen(before) == isOpen(namespace) && (before == nil) == (namespace == nil) && asTarget(name, before).Equal(asTarget(name, namespace)) {
		return
	}
	for _, o := range l.owners {
		o.namespaceChanged(name, before, namespace)
	}
}

func (l listener) NamespacesListed(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || l.namespacesErr != nil {
		l.setNamespacesErr(err)
	}
}

func (l listener) NamespacesOverdue() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.namespacesErr, clusters.ErrLoading) {
		l.setNamespacesErr(clusters.ErrSlow)
	}
}

func (l listener) setNamespacesErr(err error) {
	l.namespacesErr = err
	for _, o := range l.owners {
		o.replan()
	}
}
