package schedule

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/model"
)

// turnPause is how soon a tenant asks again for its turn to render.
const turnPause = 20 * time.Millisecond

// oncePart names the part of a rendering that belongs to no namespace.
const oncePart = ""

// planning is how far an owner's slots reflect its assignment.
type planning struct {
	// parts are the keys that each part of the rendering last yielded.
	parts map[string][]*model.Key
	// partBytes are what each part took to render.
	partBytes map[string]int
	// partMatches has the parts to which an override applies.
	partMatches map[string]model.Matches
	// gaveUp means that the last whole render was too much, so that no part of it counts.
	gaveUp bool
	// cancelRender is set while one runs.
	cancelRender context.CancelFunc
	// consulted are the namespaces that the once part depends on.
	consulted sets.Set[string]
	// tenant is the one whose namespaces the once part depends on.
	tenant string
	rules  sets.Set[string]
	// accounts are the ServiceAccounts of the once part.
	accounts []v1alpha1.Subject
	// definitions are the CRDs that the owner places, by the kinds that they define.
	definitions map[schema.GroupVersionKind]model.Key
	// versions are those in which the kinds were last served.
	versions map[schema.GroupVersionKind]string
	// haltedBy says which kind is missing, while onUnsupported: Fail is in effect.
	haltedBy string

	// overtaken counts the renders in a row that a newer assignment has made useless.
	overtaken int
	// postponed waits until the assignment before it has been rendered and has had its turn, which lasts until turnEnds.
	postponed                     *Assigned
	turnEnds                      time.Time
	replans                       int
	staleParts                    sets.Set[string]
	allStale, recheckAll, running bool
}

func (o *owner) outdated() bool { return o.allStale || !o.pausedAt.IsZero() || o.broken != nil }
func (o *owner) planned() bool  { return !o.outdated() && !o.running && len(o.staleParts) == 0 }

func (o *owner) matches() (all model.Matches) {
	for _, matches := range o.partMatches {
		all.Add(matches)
	}
	return all
}

func (o *owner) stopRender() {
	if o.cancelRender != nil {
		o.cancelRender()
	}
}

func (o *owner) replan() {
	o.allStale = true
	o.replans++
	o.stopRender()
	o.staleParts.Insert(oncePart)
	o.schedule.queue.Add(Task{owner: o, plan: true})
}

// plan renders the stale parts of an owner, outside the lock, and brings its slots up to date.
func (c *Schedule) plan(ctx context.Context, o *owner) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	draft := c.beginPlan(o, cancel)
	if draft == nil {
		return
	}
	began := time.Now()
	draft.render(ctx)
	if c.Rendered != nil {
		c.Rendered(draft.assigned.Owner.Kind)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	o.running, o.cancelRender = false, nil
	c.rendering.Delete(draft.assigned.Tenant)
	switch {
	// The plan that overtook it is queued, and covers everything.
	case o.forgotten || o.replans != draft.replans:
		o.overtaken++
	// A whole render shares more between its parts, so only that can be too much.
	case draft.gaveUp && !draft.whole:
		o.replan()
	default:
		o.commit(draft)
		if o.overtaken = 0; o.postponed != nil {
			turn := max(time.Since(began), shortestTurn)
			o.turnEnds = time.Now().Add(turn)
			time.AfterFunc(turn, func() { c.endTurn(o) })
		}
		if draft.timedOut {
			time.AfterFunc(lastRetry, func() { c.retryPlan(o) })
		}
	}
}

// A source can change faster than it is rendered. After maxOvertaken renders for nothing, one gets to its end.
const maxOvertaken, shortestTurn = 3, time.Second

func (o *owner) isStarved() bool {
	return o.pausedAt.IsZero() && (o.overtaken >= maxOvertaken && o.running || time.Now().Before(o.turnEnds))
}

func (c *Schedule) endTurn(o *owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.postponed != nil && !o.forgotten && o.pausedAt.IsZero() {
		o.assign(o.postponed)
	}
}

// retryPlan is for a render that ran out of time, perhaps only because the machine was busy.
func (c *Schedule) retryPlan(o *owner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.gaveUp && !o.running {
		o.replan()
	}
}

func (c *Schedule) beginPlan(o *owner, cancel context.CancelFunc) *draft {
	c.mu.Lock()
	defer c.mu.Unlock()
	tenant := o.assigned.Tenant
	// Tenants' expressions may be slow, so they never get all the workers.
	if tenant != "" && (c.rendering.Has(tenant) || len(c.rendering) >= workers/2) {
		c.queue.AddAfter(Task{owner: o, plan: true}, turnPause)
		return nil
	}
	draft := o.startPlan()
	if draft != nil {
		if o.cancelRender = cancel; tenant != "" {
			c.rendering.Insert(tenant)
		}
	}
	return draft
}

func (o *owner) startPlan() *draft {
	c := o.schedule
	if o.forgotten || o.planned() || !o.pausedAt.IsZero() || o.broken != nil {
		return nil
	}
	if o.allStale = o.allStale || o.gaveUp; o.allStale {
		o.acquireKinds()
	}
	d := &draft{
		schedule: c, ownerID: o.id, assigned: o.assigned, whole: o.allStale, replans: o.replans, views: o.views(),
		rules: sets.New[string](), partBytes: map[string]int{}, partMatches: map[string]model.Matches{}, sightings: maps.Clone(o.sightings),
		namespaces: map[string]*cache.Entry{}, parts: map[string][]planned{}, consulted: sets.New[string](),
		allowances: allowances{accounts: o.accounts, widened: map[widening]*model.Policy{}},
	}
	if errors.Is(c.namespacesErr, cache.ErrLoading) && !o.isGuard || slices.ContainsFunc(slices.Collect(maps.Values(d.views)), isLoading) {
		return nil
	}
	if d.whole {
		o.staleParts.Insert(slices.Collect(maps.Keys(o.parts))...)
		for name, namespace := range c.namespaces {
			if o.assigned.renderer() != nil && o.assigned.renderer().Reaches(asTarget(name, namespace)) {
				o.staleParts.Insert(name)
			}
		}
	} else {
		maps.Copy(d.rules, o.rules)
	}
	for part := range o.staleParts {
		d.namespaces[part] = c.namespaces[part]
	}
	for part, bytes := range o.partBytes {
		if !o.staleParts.Has(part) {
			d.spent += bytes
		}
	}
	o.staleParts, o.running = sets.New[string](), true
	return d
}

func isLoading(view cache.View) bool { return errors.Is(view.Err, cache.ErrLoading) }

func (o *owner) views() map[schema.GroupVersionKind]cache.View {
	views := make(map[schema.GroupVersionKind]cache.View, len(o.watches))
	for name, watch := range o.watches {
		views[name] = watch.View()
	}
	return views
}

// acquireKinds follows the kinds that the owner renders, and those that it may have to prune.
func (o *owner) acquireKinds() {
	names := slices.Clone(o.assigned.kinds())
	for _, kind := range o.assigned.Removal.Kinds {
		if !slices.ContainsFunc(names, func(name schema.GroupVersionKind) bool { return name.GroupKind() == kind }) {
			names = append(names, kind.WithVersion(""))
		}
	}
	previous := o.watches
	o.watches = make(map[schema.GroupVersionKind]*cache.Watch, len(names))
	for _, name := range names {
		o.watches[name] = o.schedule.Kinds.Acquire(name)
	}
	for _, watch := range previous {
		o.schedule.Kinds.Release(watch)
	}
}

func (o *owner) commit(d *draft) {
	if o.gaveUp = d.gaveUp; d.whole {
		o.round++
	}
	if _, rendered := d.parts[oncePart]; rendered {
		o.recheckAll = o.recheckAll || o.haltedBy != d.haltedBy || !d.whole && !slices.Equal(o.accounts, d.accounts)
		o.accounts, o.outputs = d.accounts, d.outputs
		o.consulted, o.tenant, o.definitions, o.haltedBy = d.consulted, d.tenant, d.definitions, d.haltedBy
	}
	for name, view := range d.views {
		if view.Kind != nil {
			o.recheckAll = o.recheckAll || cmp.Or(o.versions[name], view.Kind.Version) != view.Kind.Version
			o.versions[name] = view.Kind.Version
		}
	}
	o.rules = d.rules
	wanted := sets.New[model.Key]()
	for _, objects := range d.parts {
		for _, object := range objects {
			wanted.Insert(object.Key)
			object = o.withLastKnown(object, d.assigned.Revision)
			o.want(object.Key, object.Object, object.rule)
		}
	}
	o.renderedUnder = d.assigned.Revision
	for part, objects := range d.parts {
		for _, key := range o.parts[part] {
			if !wanted.Has(*key) && o.slots[*key] != nil {
				o.unwant(o.slots[*key])
			}
		}
		delete(o.parts, part)
		if delete(o.partMatches, part); d.partMatches[part] != (model.Matches{}) {
			o.partMatches[part] = d.partMatches[part]
		}
		if delete(o.partBytes, part); d.partBytes[part] > 0 {
			o.partBytes[part] = d.partBytes[part]
		}
		for _, object := range objects {
			o.parts[part] = append(o.parts[part], &object.Key)
		}
	}
	if d.whole {
		o.findUnwanted(d)
		o.allStale = false
	}
	o.recheckAll = o.recheckAll && !d.whole
	if o.recheckAll {
		o.replan()
	}
	o.releaseHolds()
	o.unpark()
	o.announce()
}

func (o *owner) unwant(s *slot) {
	if s.key.Name == "" {
		o.drop(s)
	} else {
		o.want(s.key, nil, nil)
	}
}

// findUnwanted gives a slot to each object that carries the owner's marks and was not rendered,
// and a sweep to each kind that is only pruned.
func (o *owner) findUnwanted(d *draft) {
	for _, s := range o.slots {
		if s.want == nil && !o.staysGated(s) {
			o.unwant(s)
		}
	}
	for name, view := range d.views {
		if name.Version == "" {
			o.want(model.Key{GroupKind: name.GroupKind()}, nil, nil)
		}
		if view.Objects == nil {
			continue
		}
		for _, object := range view.Objects.OwnedBy(o.id) {
			if key := (model.Key{GroupKind: name.GroupKind(), Namespace: object.Namespace, Name: object.Name}); o.slots[key] == nil {
				o.want(key, nil, nil)
			}
		}
	}
}

// staysGated spares a deletion that waits for approval another look, which under steady change would never end.
func (o *owner) staysGated(s *slot) bool {
	if s.state != Gated || o.recheckAll {
		return false
	}
	return o.hold(s) == "" && reflect.DeepEqual(s.gatedUnder, o.policy(s))
}

// readOnly reports whether the owner may write nothing for a slot.
func (o *owner) readOnly(policy *model.Policy) bool {
	return !policy.Disowned && (o.assigned.Suspended || o.haltedBy != "" && !policy.GrantsAccess || policy.Mode == v1alpha1.ModeReport)
}
