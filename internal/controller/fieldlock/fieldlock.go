// Package fieldlock plans FieldLocks. A lock's objects are its admission policy and binding.
package fieldlock

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/fleet"
	"github.com/tenure/tenure/internal/guard"
	"github.com/tenure/tenure/internal/marks"
	"github.com/tenure/tenure/internal/render"
)

// Register adds the FieldLock kind to a host.
func Register(host *owner.Host) error {
	return owner.Register(host, owner.Kind[*v1alpha1.FieldLock]{
		Name: "FieldLock", Resource: "fieldlocks", New: func() *v1alpha1.FieldLock { return &v1alpha1.FieldLock{} },
		NewPlanner: func(marks.Owner, func()) owner.Planner[*v1alpha1.FieldLock] { return planner{} },
	}, func(*builder.Builder) {})
}

type planner struct{}

func (planner) Plan(_ context.Context, lock *v1alpha1.FieldLock, clusters fleet.Clusters) (*owner.Plan, error) {
	plan := &owner.Plan{Wants: map[string]owner.Want{}, Policy: &v1alpha1.Policy{}, Intent: func(fleet.Cluster) engine.Intent {
		return engine.Intent{Revision: strconv.FormatInt(lock.Generation, 10), Policy: guard.OwnPolicy}
	}}
	if lock.DeletionTimestamp != nil {
		return plan, nil
	}
	plan.NoteUnknown(clusters.Unknown(lock.Spec.Clusters, "spec.clusters"))
	selection, err := render.ClusterTargets(lock.Spec.Clusters)
	if err != nil {
		plan.Problems = append(plan.Problems, v1alpha1.Problem{Reason: v1alpha1.ReasonInvalid, Message: "spec.clusters: " + err.Error()})
	}
	for name, cluster := range clusters {
		switch {
		case err != nil:
			plan.Wants[name] = owner.Want{LeaveAlone: true}
		case selection.MatchesCluster(cluster.Target):
			plan.Wants[name] = owner.Want{Renderer: renderer{lock: lock, guard: clusters.Hub().Guard}, Writes: true}
		}
	}
	return plan, nil
}

type renderer struct {
	lock    *v1alpha1.FieldLock
	guard   guard.Settings
	cluster desired.Cluster
}

func (r renderer) locked() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.lock.Spec.Match.APIVersion, r.lock.Spec.Match.Kind)
}

// Kinds has the locked kind too, for its schema and to hear when its CRD arrives.
func (r renderer) Kinds() []schema.GroupVersionKind {
	if slices.Contains(guard.Kinds, r.locked()) {
		return guard.Kinds
	}
	return append(slices.Clone(guard.Kinds), r.locked())
}

func (r renderer) Reaches(desired.Target) bool        { return false }
func (r renderer) In(desired.Target) []desired.Object { return nil }

func (r renderer) For(cluster desired.Cluster) desired.Rendering {
	r.cluster = cluster
	return r
}

func (r renderer) Once() []desired.Object {
	kind, fault := r.cluster.Kind(r.locked())
	if fault != nil {
		return r.stalled(fault.Reason, fault.Message)
	}
	policy, err := r.guard.Lock(r.lock, kind)
	if err != nil {
		return r.stalled(v1alpha1.ReasonInvalid, render.Sentence(strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	objects := policy.Objects(r.cluster, &guard.OwnPolicy)
	if policy.Probe != nil {
		objects[len(objects)-1].Proofs = []*desired.Probe{policy.Probe}
	}
	return objects
}

// stalled is one problem that keeps both the policy and the binding as they are.
func (r renderer) stalled(reason v1alpha1.Reason, message string) []desired.Object {
	fault := &desired.Fault{Reason: reason, Message: message + " If an earlier version of the lock is in force, it stays.", NameUnknown: true}
	return []desired.Object{{Policy: &guard.OwnPolicy, Fault: fault}}
}
