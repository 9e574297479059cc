package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/engine/decide"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// Writer is the Applier of the controller.
type Writer struct{}

// ActAs impersonates the account.
func (Writer) ActAs(_ context.Context, own *client.Connection, actor model.Actor) (*client.Connection, error) {
	return own.As(actor)
}

func (Writer) begin(*job) {}

func (Writer) confirm(ctx context.Context, j *job, a *assessment) error { return j.confirm(ctx, a) }

func (Writer) prepare(ctx context.Context, j *job, a *assessment) error {
	if err := j.site.Schedule.Admit(j.Work); err != nil || a.Standing == decide.Ours {
		return err
	}
	return j.checkPrerequisites(ctx)
}

func (Writer) apply(ctx context.Context, j *job, a *assessment, verb model.Verb) (replied bool, err error) {
	switch verb {
	case model.Lock:
		if err = j.lock(ctx, a); err == nil {
			j.Did = verb
		}
		return false, cmp.Or(err, errWritten)
	case model.Clear:
		return false, cmp.Or(j.patchMetadata(ctx, map[string]any{"finalizers": nil}), errWritten)
	case model.Delete, model.Release:
		err = j.remove(ctx, verb)
		// A CRD gets its finalizer from the deletion itself.
		if err == nil && verb == model.Delete && (len(j.live.Finalizers) > 0 || j.Key.GroupKind == builtin.CRD) {
			err = errWritten
		}
		return false, err
	case model.Recreate:
		return false, cmp.Or(j.deleteToRecreate(ctx, a), errWritten)
	}
	return true, j.write(ctx, a, verb)
}

func (j *job) write(ctx context.Context, a *assessment, verb model.Verb) (err error) {
	if verb == model.Repair {
		j.Undone = j.undone(a.Differences)
	}
	if j.Guarded = true; j.live == nil {
		err = j.create(ctx, verb)
	} else {
		err = j.update(ctx, a)
	}
	if err != nil {
		return err
	}
	if j.Did, j.RecreatingAdopted = cmp.Or(j.Did, verb), false; verb == model.Repair {
		j.Fight.Repaired(time.Now())
	}
	return nil
}

// deleteToRecreate keeps the old object unless the server would take the new one.
func (j *job) deleteToRecreate(ctx context.Context, a *assessment) error {
	if err := j.rehearseCreate(ctx); err != nil {
		return err
	}
	if err := j.remove(ctx, model.Delete); err != nil {
		return err
	}
	j.Did, j.Placed, j.RecreatingAdopted, j.Run = model.Recreate, false, !a.Created, schedule.JobRun{ID: j.Run.ID}
	return nil
}

func (Writer) requireInForce(ctx context.Context, j *job, probe *model.Probe) error {
	if probe == nil {
		return nil
	}
	// Owners can do without a mutating policy, so one that never answers only delays them.
	if inForce, _ := Probe(ctx, j.site.Cache, probe); inForce || probe.Mutating && j.Probes >= quietProbes {
		return nil
	}
	if j.Probes++; j.Probes <= quietProbes {
		return errNotInForce
	}
	return model.Faultf(v1alpha1.ReasonUnreachable,
		"It waits for the admission policy %s to be in force. The other problems, or Tenure's log, say why it is not.", probe.Policy)
}

// sweep goes by a live list, since the kind is forgotten on the strength of it.
func (Writer) sweep(ctx context.Context, j *job) (bool, error) {
	objects := j.site.Cache.Connection.Metadata.Resource(j.View.Kind.GroupVersionResource())
	left, err := objects.List(ctx, metav1.ListOptions{LabelSelector: marks.OwnerLabel + "=" + j.OwnerID})
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(left.Items, func(object metav1.PartialObjectMetadata) bool {
		namespace := j.site.Schedule.Namespace(object.Namespace)
		return marks.ProvenOwner(&object) == j.OwnerID && (namespace == nil || !namespace.Terminating)
	}), nil
}

func (Writer) describe(kind schema.GroupKind, differences compare.Differences, secret model.Hidden) []v1alpha1.Diff {
	return describeDifferences(kind, differences[:min(len(differences), v1alpha1.MaxDiffs)], secret, v1alpha1.MaxValueLength)
}
