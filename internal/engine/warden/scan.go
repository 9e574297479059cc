package warden

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"

	"github.com/tenure/tenure/api/v1alpha1"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/contain"
	"github.com/tenure/tenure/internal/model/words"
)

const (
	// scanDelay lets a new rule come into force first, so that nothing slips in behind the scan.
	scanDelay = 2 * time.Second
	// A tenant is scanned again while it has violations, or its rules only warn. The pause goes by what was read,
	// not by how long that took, which a slow moment of the server would stretch to hours.
	rescanPause, pauseForList, pauseForObject = 15 * time.Second, 50 * time.Millisecond, 10 * time.Millisecond
	// manyNamespaces are read with one list for the whole cluster.
	manyNamespaces, scanPage = 30, 200
	scanTimeout              = 10 * time.Minute
)

// scan reads objects a page at a time, and keeps none.
type scan struct {
	*Warden
	judge *guard.Judge
	// limits are by tenant, and owners has the tenant of each namespace to read.
	limits map[string]guard.Limits
	owners map[string]string
	found  map[string][]v1alpha1.Violation

	earnedPause time.Duration
}

func (w *Warden) scanForEver(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, scanTimeout)
		defer cancel()
		if s, defaults := w.dueScan(); len(s.limits) > 0 {
			var err error
			if fault := contain.Do(func() { err = s.run(ctx, defaults) }); fault != nil {
				err = fault
			}
			s.conclude(err, max(rescanPause, s.earnedPause))
		}
	}, time.Second)
}

func (w *Warden) dueScan() (*scan, model.Defaults) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &scan{Warden: w, limits: map[string]guard.Limits{}, owners: map[string]string{}, found: map[string][]v1alpha1.Violation{}}
	for name, t := range w.tenants {
		if t.scanAt.IsZero() || time.Now().Before(t.scanAt) || !w.hasNamespaces {
			continue
		}
		s.limits[name], t.scanAt = t.limits, time.Time{}
		for place := range t.places {
			if w.namespaces[place].tenant == name && t.limits != (guard.Limits{}) {
				s.owners[place] = name
			}
		}
	}
	return s, *cmp.Or(w.defaults, &model.Defaults{})
}

func (s *scan) run(ctx context.Context, defaults model.Defaults) (err error) {
	if len(s.owners) == 0 {
		return nil
	}
	_, err = clusterschema.Locate(ctx, s.Connection, builtin.MutatingPolicy.WithVersion(""))
	if s.judge, err = guard.NewJudge(defaults, err == nil); err != nil {
		return err
	}
	for _, kind := range guard.RuledKinds {
		var namespaces []string
		for _, name := range slices.Sorted(maps.Keys(s.owners)) {
			if s.judge.Concerns(s.limits[s.owners[name]], kind.Kind) {
				namespaces = append(namespaces, name)
			}
		}
		if len(namespaces) > manyNamespaces {
			namespaces = []string{metav1.NamespaceAll}
		}
		if err := s.read(ctx, kind, namespaces); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) read(ctx context.Context, kind guard.RuledKind, namespaces []string) error {
	if len(namespaces) == 0 {
		return nil
	}
	served, err := clusterschema.Locate(ctx, s.Connection, schema.GroupVersionKind{Group: kind.Group, Kind: kind.Kind})
	if errors.Is(err, clusterschema.ErrNotServed) {
		return nil
	}
	for i := 0; i < len(namespaces) && err == nil; i++ {
		objects := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return s.Connection.Dynamic.Resource(served.GroupVersionResource()).Namespace(namespaces[i]).List(ctx, options)
		})
		s.earnedPause += pauseForList
		objects.PageSize, objects.PageBufferSize = scanPage, 0
		err = objects.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			s.earnedPause += pauseForObject
			s.examine(kind.Kind, item.(*unstructured.Unstructured))
			return nil
		})
	}
	return err
}

func (s *scan) examine(kind string, object *unstructured.Unstructured) {
	tenant := s.owners[object.GetNamespace()]
	if tenant == "" || len(s.found[tenant]) == v1alpha1.MaxProblems || isHistory(kind, object) {
		return
	}
	message, err := s.judge.Refusal(s.limits[tenant], kind, object.Object)
	if err != nil {
		message = "it cannot be checked: " + err.Error()
	}
	if message != "" {
		s.found[tenant] = append(s.found[tenant], v1alpha1.Violation{
			Cluster: s.Cluster, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Message: words.Cut(message, v1alpha1.MaxMessageLength),
		})
	}
}

// isHistory is true for what will run nothing more, and for a ReplicaSet whose Deployment speaks for it.
func isHistory(kind string, object *unstructured.Unstructured) bool {
	phase, _, _ := unstructured.NestedString(object.Object, "status", "phase")
	maker := cmp.Or(metav1.GetControllerOf(object), &metav1.OwnerReference{}).Kind
	return kind == "Pod" && (phase == "Succeeded" || phase == "Failed") || kind == "ReplicaSet" && maker == "Deployment" || kind == "Job" && maker == "CronJob"
}

func (s *scan) conclude(failure error, pause time.Duration) {
	var changed []string
	s.mu.Lock()
	for name, limits := range s.limits {
		t, found := s.of(name), s.found[name]
		if failure != nil || len(found) > 0 || limits.Warns() {
			t.scanAt = cmp.Or(t.scanAt, time.Now().Add(pause))
		}
		if failure == nil && (!t.findings.IsScanned || !slices.Equal(found, t.findings.Violations)) {
			t.findings.IsScanned, t.findings.Violations, changed = true, found, append(changed, name)
		}
	}
	s.mu.Unlock()
	for _, name := range changed {
		s.Announce(name)
	}
}
