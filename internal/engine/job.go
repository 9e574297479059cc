package engine

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/compare"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
)

const (
	// attempts is how often a job reads again after losing a race, before it backs off.
	attempts = 5
)

// job brings one object in line. It works on a snapshot of its slot and holds no lock.
type job struct {
	cluster      *Cluster
	owner        *owner
	slot         *slot
	epoch, round int

	intent              *Intent
	key                 desired.Key
	want                *desired.Object
	policy              *desired.Policy
	rule                *guard.Rule
	view                clusters.View
	readOnly, mayDelete bool
	haltedBy            string
	wasWanted           bool
	removableAt         time.Time
	jobRun              jobRun
	// createConflicted means that an apply which could only create has been refused as a conflict.
	createConflicted bool
	memory

	// actor is nil for Tenure itself.
	actor *clusters.Connection
	// live is nil if the object does not exist.
	live   *clusters.Object
	did    Verb
	change *Change
	// differences are what the last decision rested on.
	differences compare.Differences
	// guarded means that the object is, or is about to be, ours under the slot's rule.
	guarded bool
}

// outcome is how a job ended.
type outcome struct {
	state   state
	problem *v1alpha1.Problem
	retry   bool
	// after, if set, is when to look again.
	after time.Duration
	// parked means that the guard is not yet in force; the keeper queues the slot when it is.
	parked      bool
	nameRefused bool
	sickness    string
}

var (
	// errStale means that the object changed under the job, or that the job changed it and must read it again.
	errStale  = errors.New("the object keeps changing")
	errParked = errors.New("waiting for the guard")
)

func (j *job) request(method string, options runtime.Object) *rest.Request {
	name := j.key.Name
	if method == http.MethodPost {
		name = ""
	}
	return cmp.Or(j.actor, j.cluster.Connection).Objects(j.view.Kind).Request(method, j.key.Namespace, name, options)
}

func (j *job) run(ctx context.Context) outcome {
	j.checked = ""
	switch isSweep, preview := j.want == nil && j.key.Name == "", j.cluster.Preview; {
	case isSweep && preview != nil:
		return outcome{state: synced}
	case isSweep:
		return j.sweep(ctx)
	case preview != nil:
		preview.recall(j)
	}
	result, err := j.settle(ctx)
	if j.want == nil && j.intent.Deleting && j.actor != nil && apierrors.IsForbidden(err) {
		j.policy, j.readOnly = &desired.Policy{Disowned: true}, false
		result, err = j.settle(ctx)
	}
	if err != nil {
		return j.failed(err)
	}
	return result
}

func (j *job) settle(ctx context.Context) (outcome, error) {
	if j.actor = j.intent.Actor; j.policy.Disowned {
		j.actor = nil
	}
	err := j.readCached(ctx)
	for range attempts {
		if err != nil {
			break
		}
		var result outcome
		if result, err = j.attempt(ctx); err == nil {
			return result, nil
		}
		if errors.Is(err, errStale) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || clusters.IsAbsent(err, j.key.Name) {
			err = j.read(ctx)
		}
	}
	return outcome{state: waiting, retry: true}, err
}

func (j *job) readCached(ctx context.Context) error {
	entry := j.view.Objects.Get(j.key.NamespacedName())
	if j.live = nil; j.actor != nil {
		return j.read(ctx)
	} else if entry == nil {
		return nil
	}
	whole, err := entry.Whole()
	switch {
	case err != nil:
		return err
	case whole == nil:
		return j.read(ctx)
	}
	j.live, err = whole.Decode(j.view.Kind)
	return err
}

func (j *job) read(ctx context.Context) error {
	err := j.learn(ctx, j.request(http.MethodGet, &metav1.GetOptions{}), nil)
	if clusters.IsAbsent(err, j.key.Name) {
		j.live = nil
		return nil
	}
	return err
}

// learn sends a request and takes its reply as the live object.
func (j *job) learn(ctx context.Context, request *rest.Request, body any) error {
	reply, err := j.view.Objects.Learn(j.key.NamespacedName(), func() (*clusters.Encoded, error) { return clusters.Send(ctx, request, body) })
	if err == nil {
		j.live, err = reply.Decode(j.view.Kind)
	}
	return err
}

// attempt decides and acts. After a write it looks at the reply too, for what is left to report.
func (j *job) attempt(ctx context.Context) (outcome, error) {
	a, decision, err := j.decide(ctx, false)
	if err != nil {
		return outcome{}, err
	}
	if j.cluster.Preview != nil && decision.Verb != Keep && decision.Verb != Flag {
		return j.foresee(ctx, a, decision.Verb)
	}
	switch decision.Verb {
	case Lock:
		if err := j.lock(ctx, a); err != nil {
			return outcome{}, err
		}
		j.did = Lock
		return outcome{}, errStale
	case Clear:
		if err := j.patchMetadata(ctx, map[string]any{"finalizers": nil}); err != nil {
			return outcome{}, err
		}
		return outcome{}, errStale
	case Keep, Flag:
		return j.prove(ctx, j.conclude(a, decision))
	case Delete, Release:
		if decision.Verb == Delete && !j.mayDelete {
			return outcome{state: gated}, nil
		}
		if wait := time.Until(j.removableAt); wait > 0 {
			return outcome{state: untried, after: wait}, nil
		}
		err := j.remove(ctx, decision.Verb)
		if err == nil && decision.Verb == Delete && j.policy.GrantsAccess && len(j.live.Finalizers) > 0 {
			err = errStale
		}
		return outcome{state: synced}, err
	}
	verb := decision.Verb
	if verb == Create && j.policy.NeverCreates {
		return outcome{state: waiting}, nil
	}
	if j.placed && verb != Adopt {
		verb = Repair
	}
	if verb == Repair && time.Now().Before(j.next) {
		return j.fighting(a), nil
	}
	if err := j.write(ctx, a, verb); err != nil {
		return outcome{}, err
	}
	if a, decision, err = j.decide(ctx, true); err != nil {
		return outcome{}, err
	}
	if decision.Verb != Keep && decision.Verb != Flag {
		return j.fighting(a), nil
	}
	return j.prove(ctx, j.conclude(a, decision))
}

func (j *job) prove(ctx context.Context, result outcome) (outcome, error) {
	if result.state != synced || j.want == nil {
		return result, nil
	}
	for _, proof := range j.want.Proofs {
		if err := j.requireInForce(ctx, proof); err != nil {
			j.checked = ""
			return result, err
		}
	}
	j.probes = 0
	return result, nil
}

func (j *job) decide(ctx context.Context, justWritten bool) (*assessment, Decision, error) {
	a, err := j.assess(justWritten)
	if err != nil {
		return nil, Decision{}, err
	}
	decision := Decide(a.Facts)
	if decision.Verb == Ask {
		if err := j.confirm(ctx, a); err != nil {
			return nil, Decision{}, err
		}
		decision = Decide(a.Facts)
	}
	j.differences = a.Differences
	return a, decision, nil
}

func (j *job) conclude(a *assessment, decision Decision) outcome {
	if j.live != nil && !a.IsSource {
		j.checked = j.live.GetResourceVersion()
	}
	if j.guarded = j.want != nil && a.Standing == Ours; j.guarded {
		j.placed = j.placed || !a.ManifestChanged && !a.MarksStale
		// Where nothing may be written, the guard that the object already has is still kept.
		j.guarded = !j.readOnly || j.rule != nil && j.live.Labels[marks.GuardLabel] == j.rule.ID
	}
	switch {
	case decision.Verb == Flag:
		result := j.flagged(decision.Reason, j.explain(a, decision.Reason), a.Differences)
		// No event says that an object has stopped being a source.
		if result.retry = a.IsSource; a.Unlocked {
			j.checked, result.after = "", max(time.Until(a.unlockedUntil), time.Millisecond)
		}
		return result
	case j.want == nil:
		return outcome{state: synced}
	case a.HasRun && j.jobRun.failed && j.intent.WatchHealth:
		return outcome{state: synced, sickness: "it has failed"}
	case a.HasRun:
		return outcome{state: synced}
	case j.key.GroupKind == builtin.CRD && builtin.RefusedNames(j.live.Content) != "":
		return j.flagged(v1alpha1.ReasonInvalid, builtin.RefusedNames(j.live.Content), nil)
	// Later phases wait for the event that says so.
	case j.key.GroupKind == builtin.CRD && !builtin.IsEstablished(j.live.Content):
		return outcome{state: untried}
	case j.intent.WatchHealth:
		return outcome{state: synced, sickness: sickness(j.live.Content)}
	}
	return outcome{state: synced}
}

func (j *job) fighting(a *assessment) outcome {
	message := "Something keeps changing it back, so Tenure is slowing down. Stop that controller, or list the fields that it sets under policy.ignore."
	if j.live == nil {
		message = "Something keeps deleting it, so Tenure is slowing down. Find that controller in the audit log."
	}
	result := j.flagged(v1alpha1.ReasonDrifted, message, a.Differences)
	result.retry, result.after, j.guarded = true, time.Until(j.next), true
	return result
}

func (j *job) flagged(reason v1alpha1.Reason, message string, differences compare.Differences) outcome {
	problem := j.cluster.problem(j.key, j.view.Kind.Version, reason, message)
	problem.Diffs = describeDifferences(j.key.GroupKind, differences, j.cluster.Preview != nil)
	if j.live != nil {
		problem.ObservedGeneration = new(j.live.GetGeneration())
	}
	return outcome{state: flagged, problem: problem}
}

// sweep confirms by a live list that the owner has nothing of a kind left, so that the kind can be forgotten.
func (j *job) sweep(ctx context.Context) outcome {
	left, err := j.cluster.Connection.Metadata.Resource(j.view.Kind.GroupVersionResource()).
		List(ctx, metav1.ListOptions{LabelSelector: marks.OwnerLabel + "=" + j.owner.id})
	if err != nil {
		return j.failed(err)
	}
	for i := range left.Items {
		object := &left.Items[i]
		if marks.ProvenOwner(object) == j.owner.id && object.DeletionTimestamp == nil && !j.cluster.isTerminating(object.Namespace) {
			return outcome{state: waiting, retry: true}
		}
	}
	return outcome{state: synced}
}

func (c *Cluster) isTerminating(namespace string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.namespaces[namespace] != nil && !isOpen(c.namespaces[namespace])
}
