package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

var (
	first, second = marks.Owner{Kind: "Placement", Name: "first"}, marks.Owner{Kind: "Placement", Name: "second"}
	testKinds     = []schema.GroupVersionKind{
		{Version: "v1", Kind: "Namespace"}, {Version: "v1", Kind: "ConfigMap"}, {Group: "apps", Version: "v1", Kind: "Deployment"},
	}
)

// listed renders objects that are written as "ConfigMap a/x=content". The namespace * stands for each, the name ? for one that fails to render.
type listed []string

func (listed) Kinds() []schema.GroupVersionKind       { return testKinds }
func (listed) Reaches(model.Target) bool              { return true }
func (l listed) For(model.Cluster) model.Rendering    { return l }
func (l listed) Once() []model.Object                 { return l.render("") }
func (l listed) In(where model.Target) []model.Object { return l.render(where.Name) }

func (l listed) render(part string) (objects []model.Object) {
	for _, text := range l {
		if strings.Contains(text, "*") == (part == "") {
			continue
		}
		name, content, _ := strings.Cut(strings.ReplaceAll(text, "*", part), "=")
		object := model.Object{Key: parseKey(name), Version: "v1", Policy: new(model.DefaultPolicy()), Manifest: &model.Manifest{Digest: content}}
		if object.Name == "?" {
			object.Manifest, object.Fault = nil, &model.Fault{Reason: v1alpha1.ReasonInvalid, NameUnknown: true}
		}
		objects = append(objects, object)
	}
	return objects
}

func parseKey(text string) model.Key {
	kind, name, _ := strings.Cut(text, " ")
	key := model.Key{Name: name}
	key.GroupKind = testKinds[slices.IndexFunc(testKinds, func(k schema.GroupVersionKind) bool { return k.Kind == kind })].GroupKind()
	if namespace, name, found := strings.Cut(name, "/"); found {
		key.Namespace, key.Name = namespace, name
	}
	return key
}

// rig runs a Schedule one task at a time, with jobs that do as they are told and note it.
type rig struct {
	*Schedule
	t        *testing.T
	watches  map[schema.GroupKind]*cache.Watch
	version  int
	hubIsOut bool
	did      []string
}

func (r *rig) Acquire(kind schema.GroupVersionKind) *cache.Watch { return r.watches[kind.GroupKind()] }
func (*rig) Release(*cache.Watch)                                {}

type noGuards struct{ Guards }

func newRig(t *testing.T) *rig {
	r := &rig{t: t, watches: map[schema.GroupKind]*cache.Watch{}}
	r.Schedule = New(Options{
		Kinds: r, Guards: noGuards{}, IsCurrent: func() bool { return true }, HubIsCurrent: func() bool { return !r.hubIsOut },
		Report: func(*model.Report) {}, Decided: func(marks.Owner, model.Key, decide.Decision) {},
	})
	t.Cleanup(r.Stop)
	for _, kind := range testKinds {
		store := cache.NewStore(func(before, after *cache.Entry) { r.ObjectChanged(r.watches[kind.GroupKind()], before, after) })
		r.watches[kind.GroupKind()] = cache.Fixed(kind, cache.View{Kind: &shape.Kind{GroupVersionKind: kind}, Objects: store})
	}
	r.addNamespace("a")
	r.NamespacesListed(nil)
	return r
}

func (r *rig) addNamespace(name string) { r.NamespaceChanged(name, &cache.Entry{Name: name}) }

func (r *rig) assign(a model.Assignment, objects ...string) {
	a.Places, a.Revision = true, fmt.Sprint(objects)
	r.Assign(a, &model.Program{Revision: a.Revision, Renderer: listed(objects), Policy: model.DefaultPolicy()})
}

func (r *rig) want(objects ...string) { r.assign(model.Assignment{Owner: first}, objects...) }

func (r *rig) write(key model.Key, ownerID string) (version string) {
	r.version++
	version = fmt.Sprint(r.version)
	r.watches[key.GroupKind].View().Objects.Put(&cache.Entry{Namespace: key.Namespace, Name: key.Name, ResourceVersion: version, Owner: ownerID})
	return version
}

func (r *rig) job(w *Work) Outcome {
	switch {
	case w.Want != nil:
		r.did, w.Checked = append(r.did, "put "+w.Key.String()), r.write(w.Key, w.OwnerID)
	case w.Gated:
		return Outcome{State: Gated}
	default:
		r.did = append(r.did, "remove "+w.Key.String())
		w.View.Objects.Forget(w.View.Objects.Get(w.Key.NamespacedName()))
	}
	return Outcome{State: Synced}
}

// run does all that is queued, and returns what the jobs did.
func (r *rig) run() string {
	for r.did = nil; !r.lanes.isIdle(); {
		task, _ := r.Next()
		r.Do(r.t.Context(), task, r.job)
	}
	return strings.Join(r.did, ", ")
}

func (r *rig) report() *model.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owner(first).report()
}

func TestWhatIsLookedAtAndInWhichOrder(t *testing.T) {
	const settings, web = "ConfigMap a/settings", "Deployment a/web"
	renamed := model.Assignment{Owner: first, Succession: model.Succession{Successors: []marks.Owner{second}}}
	successor := model.Assignment{Owner: second, Succession: model.Succession{Replaces: []marks.Owner{first}}}
	gated := model.Assignment{Owner: first, Removal: model.Removal{Gated: true}}
	type step struct {
		change func(*rig)
		want   string
	}
	wanting := func(objects ...string) func(*rig) { return func(r *rig) { r.want(objects...) } }

	// Each case starts with settings and web in place.
	for name, steps := range map[string][]step{
		"the same again costs nothing": {{wanting(web, settings), ""}},
		"only what changed is written": {{wanting(settings+"=2", web), "put " + settings}},
		"placing goes by rank, and removing in reverse": {
			{wanting(web+"=2", settings, "Namespace b"), "put Namespace b, put " + web},
			{wanting(settings), "remove " + web + ", remove Namespace b"},
		},
		"a replacement is placed first": {{wanting(settings, "Deployment a/new"), "put Deployment a/new, remove " + web}},
		"an edit is looked at":          {{func(r *rig) { r.write(parseKey(web), first.ID("")) }, "put " + web}},
		"others' objects are not":       {{func(r *rig) { r.write(parseKey("Deployment a/other"), "") }, ""}},
		"a leftover is found":           {{func(r *rig) { r.write(parseKey("ConfigMap a/old"), first.ID("")) }, "remove ConfigMap a/old"}},
		"unassigning removes nothing":   {{func(r *rig) { r.Unassign(first) }, ""}},
		"a new namespace costs its own copies": {
			{wanting("ConfigMap */settings", web), ""},
			{func(r *rig) { r.addNamespace("b") }, "put ConfigMap b/settings"},
		},
		"an object waits for its namespace": {
			{wanting(settings, web, "ConfigMap b/late"), ""},
			{func(r *rig) { r.addNamespace("b") }, "put ConfigMap b/late"},
		},
		"a name that fails to render holds its kind": {
			{wanting("ConfigMap a/?"), "remove " + web},
			{wanting(), "remove " + settings},
		},
		"a failed list of namespaces holds removals": {
			{func(r *rig) { r.NamespacesListed(errors.New("down")); r.want(settings) }, ""},
			{func(r *rig) { r.NamespacesListed(nil) }, "remove " + web},
		},
		"without the hub there are repairs and no removals": {
			{func(r *rig) { r.hubIsOut = true; r.want(settings + "=2") }, "put " + settings},
		},
		"a pause lasts until the next assignment": {
			{func(r *rig) { r.Pause(); r.write(parseKey(web), first.ID("")) }, ""},
			{wanting(settings, web), "put " + web},
		},
		"a successor has its say": {
			{func(r *rig) { r.assign(renamed) }, ""},
			{func(r *rig) { r.assign(successor, web) }, "put " + web + ", remove " + settings},
		},
		"only the deletions that were counted are permitted": {
			{func(r *rig) { r.assign(gated, settings) }, "put " + settings},
			{func(r *rig) { r.assign(permitted(gated, "another set"), settings) }, ""},
			{func(r *rig) { r.assign(permitted(gated, r.report().Deletions.Digest), settings) }, "remove " + web},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.want(settings, web)
			r.run()
			for i, step := range steps {
				if step.change(r); r.run() != step.want {
					t.Fatalf("step %d did %q, want %q", i+1, r.did, step.want)
				}
			}
		})
	}
}

// The next manifest may have a name that the server refuses, which holds the removal again.
func TestAHeldRemovalWaitsForWhatEndsItsHold(t *testing.T) {
	r := newRig(t)
	r.want("ConfigMap a/settings")
	r.run()
	r.want("ConfigMap a/?")
	r.run()
	r.want("ConfigMap a/Refused")
	var meanwhile string
	for !r.lanes.isIdle() {
		task, _ := r.Next()
		r.Do(t.Context(), task, func(w *Work) Outcome {
			if w.Want == nil {
				meanwhile += "remove " + w.Key.String()
				return Outcome{State: Synced}
			}
			// The removal gets its look while this request is under way.
			if removal := r.begin(Task{owner: w.task.owner, key: parseKey("ConfigMap a/settings")}); removal != nil {
				meanwhile += "remove " + removal.Key.String()
			}
			return Outcome{State: Flagged, Problem: &v1alpha1.Problem{}, NameRefused: true}
		})
	}
	if meanwhile != "" {
		t.Errorf("it went on to %s", meanwhile)
	}
}

func permitted(a model.Assignment, digest string) model.Assignment {
	a.Record.Permitted = digest
	return a
}

func TestReports(t *testing.T) {
	for name, c := range map[string]struct {
		objects []string
		want    v1alpha1.Summary
	}{
		"nothing":             {nil, v1alpha1.Summary{}},
		"all in sync":         {[]string{"ConfigMap */x", "Namespace b"}, v1alpha1.Summary{Desired: 2, Synced: 2, Healthy: 2}},
		"a missing namespace": {[]string{"ConfigMap a/x", "ConfigMap b/x"}, v1alpha1.Summary{Desired: 2, Synced: 1, Healthy: 1, Problems: 1}},
		"a fault":             {[]string{"ConfigMap a/?"}, v1alpha1.Summary{Desired: 1, Problems: 1}},
	} {
		r := newRig(t)
		if r.want(c.objects...); r.report().Counted || !r.report().Busy {
			t.Errorf("%s: before any work, the report is %+v", name, r.report())
		}
		if r.run(); r.report().Summary != c.want || r.report().Busy || len(r.report().Listed) != int(c.want.Problems) {
			t.Errorf("%s: %+v, want %+v", name, r.report(), c.want)
		}
	}
}
