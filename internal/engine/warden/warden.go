package warden

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/contain"
)

// Options configure a Warden. No function is called with its lock held.
type Options struct {
	Cluster, HubID string
	Connection     *client.Connection
	// Assign passes on the program of what tenants share, and Announce has a Tenant's report sent again.
	Assign   func(model.Assignment, *model.Program)
	Announce func(tenant string)
	// Go runs what may write.
	Go func(func())
}

// Warden serves the tenants of one cluster. It starts nothing until there is one.
type Warden struct {
	Options
	process context.Context
	queue   workqueue.TypedRateLimitingInterface[string]
	// Each of these starts its part once.
	followShares, followRefusals, followDefaults, startScans func()
	// passing keeps the programs that are passed on in order.
	passing sync.Mutex

	mu         sync.Mutex
	assignment model.Assignment
	program    *model.Program
	tenants    map[string]*tenant
	// namespaces has only those that have a tenant or a mark.
	namespaces map[string]namespace
	shares     map[string]*corev1.ResourceQuota
	asks       map[string]map[corev1.ResourceName]ask
	// defaults is nil until they are known. edition counts their changes.
	defaults *model.Defaults
	edition  int
	// Nothing is decided before both lists are whole.
	hasNamespaces, hasShares bool
}

// tenant is also kept for a name that only a namespace or a share still has.
type tenant struct {
	quota corev1.ResourceList
	// limits are the zero value if it has no rule.
	limits guard.Limits
	// places are the namespaces that it has, has marked, or has a share in.
	places   sets.Set[string]
	isFenced bool
	findings model.Findings
	// announcedAt paces the news of its usage. scanAt is when it is next due, if it is.
	announcedAt, scanAt time.Time
	awaitedSince        time.Time
}

type namespace struct {
	tenant, mark string
	isOpen       bool
	reserved     corev1.ResourceList
}

const workers, sharePatience = 8, 3 * time.Second

// New returns a Warden that works until ctx ends.
func New(ctx context.Context, options Options) *Warden {
	w := &Warden{
		Options: options, process: ctx, tenants: map[string]*tenant{}, namespaces: map[string]namespace{},
		shares: map[string]*corev1.ResourceQuota{}, asks: map[string]map[corev1.ResourceName]ask{},
	}
	w.followRefusals, w.followDefaults = sync.OnceFunc(w.watchRefusals), sync.OnceFunc(w.watchDefaults)
	w.startScans = sync.OnceFunc(func() { go w.scanForEver(ctx) })
	w.followShares = sync.OnceFunc(func() {
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, 5*time.Second))
		context.AfterFunc(ctx, queue.ShutDown)
		w.mu.Lock()
		w.queue = queue
		w.mu.Unlock()
		for range workers {
			w.Go(func() { w.work(ctx, queue) })
		}
		w.watchShares()
	})
	return w
}

func (w *Warden) work(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) {
	for name, stopped := queue.Get(); !stopped; name, stopped = queue.Get() {
		var err error
		if fault := contain.Do(func() { err = w.keepShares(ctx, name) }); err != nil || fault != nil {
			queue.AddRateLimited(name)
		} else {
			queue.Forget(name)
		}
		queue.Done(name)
	}
}

// of and enqueue need the lock.
func (w *Warden) of(name string) *tenant {
	if w.tenants[name] == nil {
		w.tenants[name] = &tenant{places: sets.New[string]()}
	}
	return w.tenants[name]
}

func (w *Warden) enqueue(name, place string) {
	if name == "" {
		return
	}
	if t := w.of(name); place != "" {
		t.places.Insert(place)
	}
	if w.queue != nil {
		w.queue.Add(name)
	}
}

// Take takes the program of what tenants share, and passes it on once it has the cluster's defaults.
func (w *Warden) Take(assignment model.Assignment, program *model.Program) {
	var hasQuota, hasRules, needsDefaults bool
	w.mu.Lock()
	w.assignment, w.program = assignment, program
	gone := sets.KeySet(w.tenants)
	for _, given := range program.Tenancy.Tenants {
		limits, isRuled := guard.LimitsOf(given)
		if !isRuled {
			limits = guard.Limits{}
		}
		gone.Delete(given.Name)
		w.configure(given.Name, given.Spec.Quota, limits)
		hasQuota, hasRules = hasQuota || len(given.Spec.Quota) > 0, hasRules || isRuled
		needsDefaults = needsDefaults || isRuled && (given.Spec.Rules.StorageClasses != nil || given.Spec.Rules.PriorityClasses != nil)
	}
	for name := range gone {
		w.configure(name, nil, guard.Limits{})
	}
	w.mu.Unlock()
	for start, isNeeded := range map[*func()]bool{
		&w.followShares: len(program.Tenancy.Tenants) > 0, &w.followRefusals: hasQuota, &w.followDefaults: needsDefaults, &w.startScans: hasRules,
	} {
		if isNeeded {
			(*start)()
		}
	}
	w.pass(needsDefaults)
}

func (w *Warden) configure(name string, quota corev1.ResourceList, limits guard.Limits) {
	t := w.of(name)
	if !reflect.DeepEqual(t.quota, quota) {
		t.quota = quota
		w.enqueue(name, "")
	}
	if t.limits != limits {
		t.limits, t.scanAt = limits, time.Now().Add(scanDelay)
	}
}

// pass holds a program back that needs the defaults, since it would be written wrong first.
func (w *Warden) pass(needsDefaults bool) {
	w.passing.Lock()
	defer w.passing.Unlock()
	w.mu.Lock()
	assignment, given, defaults, edition := w.assignment, w.program, w.defaults, w.edition
	w.mu.Unlock()
	if given == nil || needsDefaults && defaults == nil {
		return
	}
	program := *given
	program.Renderer, program.Releases.Edition = given.Tenancy.With(*cmp.Or(defaults, &model.Defaults{})), edition
	w.Assign(assignment, &program)
}

// Drop stops all work until the next program is taken.
func (w *Warden) Drop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.program = nil
	for _, t := range w.tenants {
		t.quota, t.isFenced = nil, false
	}
}

// NamespaceChanged takes nil for one that is gone.
func (w *Warden) NamespaceChanged(name string, entry *cache.Entry) {
	var after namespace
	if entry != nil {
		after = namespace{tenant: v1alpha1.TenantOf(name, entry.Labels), mark: entry.Annotations[v1alpha1.ShareOf], isOpen: !entry.Terminating}
		after.reserved, _ = ParseAmounts(entry.Annotations[v1alpha1.ReserveAnnotation]) // One that cannot be read reserves nothing.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.namespaces[name]
	if w.namespaces[name] = after; after.tenant == "" && after.mark == "" {
		delete(w.namespaces, name)
	}
	for _, concerned := range []string{before.tenant, before.mark, after.tenant, after.mark} {
		if w.enqueue(concerned, name); concerned != "" && before.tenant != after.tenant && w.of(concerned).limits != (guard.Limits{}) {
			w.of(concerned).scanAt = time.Now().Add(scanDelay)
		}
	}
}

// NamespacesListed says that every namespace has been told.
func (w *Warden) NamespacesListed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hasNamespaces = true
	w.enqueueAll()
}

func (w *Warden) enqueueAll() {
	for name := range w.tenants {
		w.enqueue(name, "")
	}
}

// ledger is nil while nothing may be decided.
func (w *Warden) ledger(name string) *ledger {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tenants[name]
	if t == nil || w.program == nil || !w.hasNamespaces || !w.hasShares {
		return nil
	}
	l := &ledger{tenant: name, hub: w.HubID, quota: t.quota, now: time.Now()}
	for _, place := range sets.List(t.places) {
		l.accounts = append(l.accounts, account{name: place, namespace: w.namespaces[place], share: w.shares[place], asks: maps.Clone(w.asks[place])})
	}
	if l.awaited(false) == "" {
		t.awaitedSince = time.Time{}
	} else if t.awaitedSince = cmp.Or(t.awaitedSince, l.now); l.now.Sub(t.awaitedSince) < sharePatience {
		w.queue.AddAfter(name, sharePatience)
	} else {
		l.isImpatient = true
	}
	// No write can be under way to shares that do not exist.
	if t.isFenced = t.isFenced || len(l.quota) > 0 && len(l.shares()) == 0; len(t.places)+len(t.quota) == 0 && t.limits == (guard.Limits{}) {
		delete(w.tenants, name)
	}
	return l
}

// forgetStrays takes a ledger that was read from the server, since the cache may lack a share that exists.
func (w *Warden) forgetStrays(l *ledger) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, a := range l.accounts {
		if a.namespace = w.namespaces[a.name]; l.isStray(a) {
			w.of(l.tenant).places.Delete(a.name)
		}
	}
}

func (w *Warden) isFenced(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.of(name).isFenced
}

func (w *Warden) setFenced(name string, isFenced bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.of(name).isFenced = isFenced
}
