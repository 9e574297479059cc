package owner

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
)

// Status costs the hub more for each cluster in it, so an owner of many waits longer for the rest of its news.
const pauseForEachCluster, longestPause = 5 * time.Millisecond, 5 * time.Second

// mailbox holds the newest report of each cluster about one owner.
type mailbox struct {
	mu      sync.Mutex
	reports Reports
	// activity adds up until it is taken, since a report can replace one that was never read.
	activity map[string]map[model.Verb]model.Tally
	// expected is how many engines have an assignment, and quiet those that have finished it.
	expected int
	quiet    sets.Set[string]
}

// put returns how soon to read the report.
func (m *mailbox) put(report *model.Report) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.reports == nil {
		m.reports, m.quiet = Reports{}, sets.New[string]()
	}
	wasLast := !report.Busy && !m.quiet.Has(report.Cluster) && len(m.quiet)+1 >= m.expected
	kept := *report
	if kept.Activity, m.reports[report.Cluster] = nil, &kept; report.Busy {
		m.quiet.Delete(report.Cluster)
	} else {
		m.quiet.Insert(report.Cluster)
	}
	m.add(report)
	if wasLast {
		return 0
	}
	return m.pauseLocked()
}

func (m *mailbox) add(report *model.Report) {
	for verb, tally := range report.Activity {
		if m.activity == nil {
			m.activity = map[string]map[model.Verb]model.Tally{}
		}
		if m.activity[report.Cluster] == nil {
			m.activity[report.Cluster] = map[model.Verb]model.Tally{}
		}
		earlier := m.activity[report.Cluster][verb]
		m.activity[report.Cluster][verb] = model.Tally{Count: earlier.Count + tally.Count, First: cmp.Or(earlier.First, tally.First),
			Undone: cmp.Or(earlier.Undone, tally.Undone)}
	}
}

func (m *mailbox) expect(engines int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expected = engines
}

func (m *mailbox) pause() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pauseLocked()
}

func (m *mailbox) pauseLocked() time.Duration {
	return min(time.Duration(m.expected)*pauseForEachCluster, longestPause)
}

// keep drops the reports that no longer hold, and returns the others.
func (m *mailbox) keep(holds func(*model.Report) bool) Reports {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := make(Reports, len(m.reports))
	for name, report := range m.reports {
		if holds(report) {
			kept[name] = report
		} else {
			delete(m.reports, name)
			m.quiet.Delete(name)
		}
	}
	return kept
}

func (m *mailbox) takeActivity() (taken map[string]map[model.Verb]model.Tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken, m.activity = m.activity, nil
	return taken
}

func (r *Reconciler[T]) receive(report *model.Report) {
	if known, found := r.tracked.Load(types.NamespacedName{Namespace: report.Owner.Namespace, Name: report.Owner.Name}); found {
		t := known.(*tracked[T])
		r.queue.AddAfter(t.request, t.mailbox.put(report))
	}
}
