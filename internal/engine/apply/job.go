package apply

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// attempts is how often a job reads again after losing a race, before it backs off.
const attempts = 5

// job brings one object in line. It holds no lock.
type job struct {
	*schedule.Work
	site    *Site
	applier Applier
	// actor is nil for Tenure itself.
	actor *client.Connection
	// live is nil if the object does not exist.
	live *client.Object
	// differences are what the last decision rested on.
	differences compare.Differences
	// createConflicted means that an apply which could only create has been refused as a conflict.
	createConflicted bool
	// isSketch means that a plan has stand-ins in the manifest, which no server must be asked about.
	isSketch bool
}

// errWritten means that a write was made, and that the object must be read again.
var errWritten = errors.New("the object keeps changing")

func (j *job) run(ctx context.Context) schedule.Outcome {
	if j.Checked = ""; j.Want == nil && j.Key.Name == "" {
		return j.sweep(ctx)
	}
	switch j.applier.begin(j); {
	case j.Want == nil, j.Want.Manifest != nil:
	case j.Want.IsRef:
		return j.look(ctx)
	default:
		return schedule.Outcome{State: schedule.Waiting, Hold: decide.ForReadiness}
	}
	result, err := j.settle(ctx)
	if j.Want == nil && j.Actor.Deleting && j.actor != nil && apierrors.IsForbidden(err) {
		j.Policy, j.ReadOnly = &model.Policy{Disowned: true}, false
		result, err = j.settle(ctx)
	}
	if err != nil {
		return j.failed(err)
	}
	return result
}

func (j *job) sweep(ctx context.Context) schedule.Outcome {
	switch isEmpty, err := j.applier.sweep(ctx, j); {
	case err != nil:
		return j.failed(err)
	case isEmpty:
		return schedule.Outcome{State: schedule.Synced}
	}
	return schedule.Outcome{State: schedule.Waiting, Retry: true}
}

// look reads an object that the owner only refers to.
func (j *job) look(ctx context.Context) schedule.Outcome {
	if err := j.readCached(ctx); err != nil {
		return j.failed(err)
	}
	if j.live == nil {
		return schedule.Outcome{State: schedule.Resting}
	}
	j.Checked = j.live.GetResourceVersion()
	return schedule.Outcome{State: schedule.Resting, Seen: j.sighting()}
}

func (j *job) settle(ctx context.Context) (result schedule.Outcome, err error) {
	if j.actor = nil; j.Actor.User != "" && !j.Policy.Disowned {
		if j.actor, err = j.applier.ActAs(ctx, j.site.Cache.Connection, j.Actor); err != nil {
			return result, err
		}
	}
	err = j.readCached(ctx)
	for i := 0; i < attempts && err == nil; i++ {
		if result, err = j.attempt(ctx, decide.Attempt{}); err == nil {
			return result, nil
		}
		if errors.Is(err, errWritten) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || client.IsAbsent(err, j.Key.Name) {
			err = j.read(ctx)
		}
	}
	return schedule.Outcome{State: schedule.Waiting, Retry: true}, err
}

// attempt does what Decide says, and hands it each fact that comes of that, until it has nothing more to say.
func (j *job) attempt(ctx context.Context, sofar decide.Attempt) (schedule.Outcome, error) {
	a, err := j.assess(sofar)
	for err == nil {
		decision := decide.Decide(a.Facts)
		j.differences = a.Differences
		switch j.site.Decided(j.Owner, j.Key, decision); decision.Verb {
		case model.Keep, model.Flag, model.Wait:
			return j.conclude(ctx, a, decision)
		case model.Ask:
			a.Confirmed, err = true, j.applier.confirm(ctx, j, a)
		case model.Prepare:
			if a.Prepared, err = true, j.applier.prepare(ctx, j, a); errors.Is(err, schedule.ErrParked) {
				a.Held, err = decide.ForGuard, nil
			}
		default:
			replied, refusal := j.applier.apply(ctx, j, a, decision.Verb)
			if j.Change == nil && (refusal == nil || errors.Is(refusal, errWritten)) {
				j.site.Wrote(j.Owner, j.Key, decision)
			}
			switch {
			case a.Prepared && !a.Immutable && j.live != nil && len(builtin.ImmutableFields(refusal)) > 0:
				a.Immutable, a.refusal = true, refusal
			case refusal != nil || !replied:
				return schedule.Outcome{State: schedule.Synced}, refusal
			default:
				return j.attempt(ctx, decide.Attempt{JustWritten: true})
			}
		}
	}
	return schedule.Outcome{}, err
}

func (j *job) request(method string, options runtime.Object) *rest.Request {
	name := j.Key.Name
	if method == http.MethodPost {
		name = ""
	}
	return cmp.Or(j.actor, j.site.Cache.Connection).Objects(j.View.Kind).Request(method, j.Key.Namespace, name, options)
}

func (j *job) readCached(ctx context.Context) error {
	entry := j.View.Objects.Get(j.Key.NamespacedName())
	if j.live = nil; j.actor != nil && !j.View.Kind.IsAssumed {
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
	j.live, err = whole.Decode(j.View.Kind)
	return err
}

func (j *job) read(ctx context.Context) error {
	err := j.learn(ctx, j.request(http.MethodGet, &metav1.GetOptions{}), nil)
	if client.IsAbsent(err, j.Key.Name) {
		j.live = nil
		return nil
	}
	return err
}

// learn sends a request and takes its reply as the live object.
func (j *job) learn(ctx context.Context, request *rest.Request, body any) error {
	reply, err := j.View.Objects.Learn(j.Key.NamespacedName(), func() (*client.Encoded, error) { return client.Send(ctx, request, body) })
	if err == nil {
		j.live, err = reply.Decode(j.View.Kind)
	}
	return err
}
