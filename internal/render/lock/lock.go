package lock

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// Renderer yields a lock's admission policy and binding. It is a model.Renderer.
type Renderer struct {
	Lock    *v1alpha1.FieldLock
	Guard   guard.Settings
	cluster model.Cluster
}

func (r Renderer) locked() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.Lock.Spec.Match.APIVersion, r.Lock.Spec.Match.Kind)
}

// Kinds has the locked kind too, for its schema and to hear when its CRD arrives.
func (r Renderer) Kinds() []schema.GroupVersionKind {
	if slices.Contains(guard.Kinds, r.locked()) {
		return guard.Kinds
	}
	return append(slices.Clone(guard.Kinds), r.locked())
}

// Reaches is false: nothing here is namespaced.
func (r Renderer) Reaches(model.Target) bool { return false }

// In yields nothing.
func (r Renderer) In(model.Target) []model.Object { return nil }

// For prepares to render for one cluster.
func (r Renderer) For(cluster model.Cluster) model.Rendering {
	r.cluster = cluster
	return r
}

// Once yields the policy and its binding.
func (r Renderer) Once() []model.Object {
	kind, fault := r.cluster.Kind(r.locked())
	if fault != nil {
		return r.stalled(fault.Reason, fault.Message)
	}
	policy, err := r.Guard.Lock(r.Lock, kind)
	if err != nil {
		return r.stalled(v1alpha1.ReasonInvalid, words.Sentence(strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	objects := policy.Objects(r.cluster, &guard.OwnPolicy)
	if policy.Probe != nil {
		objects[len(objects)-1].Proofs = []*model.Probe{policy.Probe}
	}
	return objects
}

// stalled is one problem that keeps both the policy and the binding as they are.
func (r Renderer) stalled(reason v1alpha1.Reason, message string) []model.Object {
	fault := &model.Fault{Reason: reason, Message: message + " If an earlier version of the lock is in force, it stays.", NameUnknown: true}
	return []model.Object{{Policy: &guard.OwnPolicy, Fault: fault}}
}
