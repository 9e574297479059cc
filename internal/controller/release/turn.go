package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/placement"
)

const (
	// recheckEvery is how often a cluster is asked for its version and APIs.
	recheckEvery   = 5 * time.Minute
	requestTimeout = 30 * time.Second
	slowPoll       = 5 * time.Second
)

// turn is one look at all of an owner's releases.
type turn struct {
	*worker
	order order
	// rendering ends when a newer order makes a render useless.
	rendering context.Context
	// shown is what the engine has, as the edition shownAs. That is 0 if it is for an earlier order.
	shown, next *view
	shownAs     int
	again       time.Duration

	site placement.Site
	// isUnsound means that the owner cannot say which releases it wants.
	isUnsound bool
	// cluster is read when a release first needs it.
	cluster *clusterFacts
}

// waitError is what a release waits for. It is no problem.
type waitError struct {
	what string
	// again is when to look without being woken.
	again time.Duration
}

func (w *waitError) Error() string { return w.what }

// setback is a problem that is not worth another try until its time is up or the order changes.
type setback struct {
	problem *v1alpha1.Problem
	under   string
	tries   int
	until   time.Time
}

// mayWrite is about the owner, and writes about one release that it wants.
func (t *turn) mayWrite() bool { return !t.IsPreview && !t.order.Suspended }
func (t *turn) writes(r *release) bool {
	return t.mayWrite() && t.policy(r).Mode == v1alpha1.ModeEnforce
}

func (t *turn) take(ctx context.Context) {
	var err error
	if t.releases == nil {
		listing, cancel := context.WithTimeout(ctx, requestTimeout)
		t.releases, err = t.readAll(listing)
		cancel()
	}
	namespaces, areKnown := t.Schedule.Namespaces()
	if err != nil {
		t.giveUp(model.Faultf(reasonFor(err), "The records of its charts cannot be read: %s", words.Sentence(err.Error())))
		return
	}
	t.site = placement.Site{Cluster: t.order.Cluster, Tenants: t.order.Tenants, Namespaces: namespaces}
	var wants []placement.Release
	if areKnown && t.order.Places {
		wants, areKnown = t.order.source.Releases(t.site)
		t.isUnsound = !areKnown
	}
	// The engine reports both causes itself.
	if !areKnown {
		t.giveUp(nil)
		return
	}
	wanted := map[types.NamespacedName]*placement.Release{}
	for _, want := range wants {
		if wanted[want.NamespacedName] = &want; t.releases[want.NamespacedName] == nil {
			t.releases[want.NamespacedName] = t.newRelease(want.NamespacedName)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(t.releases), func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }) {
		r := t.releases[name]
		if t.attend(ctx, r, wanted[name]); t.releases[name] != nil {
			t.show(r, wanted[name])
		}
	}
	t.next.Unrecorded = t.unrecorded(t.next.Kinds)
}

// giveUp leaves the engine with what it has, and lets it remove nothing.
func (t *turn) giveUp(fault *model.Fault) {
	next := *t.shown
	next.answers, next.Incomplete, next.Problems, next.WaitingFor = t.next.answers, true, nil, ""
	if next.Busy = fault == nil && !t.isUnsound && next.Unread; fault != nil {
		next.Problems = []v1alpha1.Problem{*model.NewProblem(t.Name, model.Key{}, "", fault.Reason, fault.Message)}
	}
	// What is unread stays so, but the problem must count.
	next.Unread, next.Unknown = next.Busy, next.Unread || next.Unknown
	t.next, t.again = &next, slowPoll
}

// attend takes a release as far as it can go now.
func (t *turn) attend(ctx context.Context, r *release, want *placement.Release) {
	under := model.Digest(nil, t.order.Revision, t.order.Suspended, inputsOf(want), t.order.Succession)
	if r.setback.under != under {
		r.setback = setback{under: under}
	}
	if r.setback.problem == nil || time.Now().After(r.setback.until) {
		err := t.advance(ctx, r, want)
		waiting, waits := errors.AsType[*waitError](err)
		switch r.setback.problem = nil; {
		case err == nil:
			r.setback.tries = 0
		case waits:
			t.next.WaitingFor, t.again = cmp.Or(t.next.WaitingFor, waiting.what), min(t.again, cmp.Or(waiting.again, slowPoll))
		case apierrors.IsConflict(err), t.rendering.Err() != nil:
			t.next.Busy, t.again = true, 50*time.Millisecond
		default:
			t.setBack(r, want, err)
		}
	}
	if r.setback.problem != nil {
		if t.again = min(t.again, time.Until(r.setback.until)); len(t.next.Problems) < v1alpha1.MaxProblems {
			t.next.Problems = append(t.next.Problems, *r.setback.problem)
		}
	}
}

func (t *turn) advance(ctx context.Context, r *release, want *placement.Release) error {
	if !r.isCurrent {
		err := within(ctx, r.refresh)
		if err != nil && (!t.IsPreview || !apierrors.IsForbidden(err)) {
			return fmt.Errorf("its record cannot be read: %w", err)
		}
		r.isCurrent = true
	}
	if want == nil {
		return within(ctx, func(ctx context.Context) error { return t.uninstall(ctx, r) })
	}
	return t.install(ctx, r, want)
}

func within(ctx context.Context, requests func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return requests(ctx)
}

func reasonFor(err error) v1alpha1.Reason {
	if fault, isFault := errors.AsType[*model.Fault](err); isFault {
		return fault.Reason
	}
	return client.ReasonFor(err)
}

func (t *turn) setBack(r *release, want *placement.Release, err error) {
	subject, consequence := "The release "+r.name.String(), ""
	if want != nil {
		subject = fmt.Sprintf("The %s (release %s)", want.Chart, r.name)
	}
	pause := min(time.Second<<min(r.setback.tries, 10), 2*slowPoll)
	if _, isRender := errors.AsType[*renderError](err); isRender {
		pause, consequence = min(2*slowPoll<<min(r.setback.tries, 10), recheckEvery), " What is placed stays."
	}
	cause := words.Sentence(words.Cut(err.Error(), v1alpha1.MaxMessageLength-len(subject)-50))
	r.setback.problem = model.NewProblem(t.Name, model.Key{}, "", reasonFor(err), subject+": "+cause+consequence)
	r.setback.tries, r.setback.until = r.setback.tries+1, time.Now().Add(pause)
}

// unrecorded returns those of some kinds that are not in the owner's inventory yet.
func (t *turn) unrecorded(kinds []schema.GroupKind) []schema.GroupKind {
	if !t.mayWrite() || !t.order.Places || !t.order.source.Writes() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(kinds), func(kind schema.GroupKind) bool {
		return slices.Contains(t.order.Removal.Kinds, kind) || kind == placement.ReleaseKind.GroupKind() ||
			slices.ContainsFunc(t.order.source.Kinds(), func(named schema.GroupVersionKind) bool { return named.GroupKind() == kind })
	})
}

// policy is that of a release as a whole: overrides that pick objects do not count.
func (t *turn) policy(r *release) model.Policy {
	namespace := t.site.Namespaces[r.name.Namespace]
	namespace.Name = r.name.Namespace
	return t.order.program.PolicyFor(model.Key{}, model.Surroundings{Cluster: t.site.Cluster, Namespace: &namespace, Tenants: t.site.Tenants})
}

func (t *turn) foresee(verb model.Verb, key model.Key, version, message string) {
	t.next.Foreseen = append(t.next.Foreseen, model.Change{Verb: verb, Problem: *model.NewProblem(t.Name, key, version, "", message)})
}
