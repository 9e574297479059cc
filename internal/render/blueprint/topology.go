package blueprint

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/placement"
)

// Topology is a Blueprint with its variables filled in. It is a model.Renderer.
type Topology struct {
	*Blueprint
	namespace, tenant string
	facts             map[string]any
	vars              map[string]any
	hashKey           []byte
	// chartProgram turns what its charts yield into objects.
	chartProgram func() *placement.Program
}

func (b *Blueprint) in(namespace, tenant string) *Topology {
	return &Topology{Blueprint: b, namespace: namespace, tenant: tenant,
		chartProgram: sync.OnceValue(func() *placement.Program { return placement.Compile(placement.Input{Base: &b.policy}) })}
}

// Use checks a Topology's variables. The tenant matters only on members, and the key is for the names of rotated Secrets.
func (b *Blueprint) Use(ctx context.Context, topology *v1alpha1.Topology, tenant string, hashKey []byte) (*Topology, error) {
	resolve := b.variables.Resolve
	// During a rollout, a kind's schema is ahead of some of its objects.
	if group := topology.GroupVersionKind().Group; group != "" && group != v1alpha1.Group {
		resolve = b.variables.ResolveKnown
	}
	vars, err := resolve(ctx, topology.Spec.Variables)
	if err != nil {
		return nil, err
	}
	annotations := maps.Clone(topology.Annotations)
	delete(annotations, builtin.LastApplied)
	t := b.in(topology.Namespace, tenant)
	t.facts = map[string]any{"name": topology.Name, "namespace": topology.Namespace, "labels": topology.Labels, "annotations": annotations}
	t.vars, t.hashKey = vars, hashKey
	return t, nil
}

// Leaving returns a Topology that has nothing, and can run the delete hooks of the charts that it had.
func Leaving(namespace, tenant string) *Topology {
	return (&Blueprint{policy: model.DefaultPolicy(), namespaces: labels.Nothing()}).in(namespace, tenant)
}

func (t *Topology) settings() map[string]any {
	return map[string]any{"vars": t.vars, "topology": t.facts}
}

// Kinds lists every kind that the Blueprint names.
func (t *Topology) Kinds() []schema.GroupVersionKind {
	if t.HasCharts() {
		return append(slices.Clip(t.kinds), placement.ReleaseKind)
	}
	return t.kinds
}

// Writes reports whether any object can be under mode Enforce.
func (t *Topology) Writes() bool {
	return t.HasCharts() && t.policy.Mode == v1alpha1.ModeEnforce ||
		slices.ContainsFunc(t.resources, func(r *resource) bool { return r.policy.Mode == v1alpha1.ModeEnforce })
}

// Reaches is false: a Topology renders once.
func (t *Topology) Reaches(model.Target) bool { return false }

// For prepares to render for one cluster.
func (t *Topology) For(cluster model.Cluster) model.Rendering {
	return t.expansion(cluster, t.kinds, nil)
}

// refusal is nil if the Topology may be in its namespace on a cluster.
func (t *Topology) refusal(cluster model.Cluster) *model.Fault {
	if fault := render.AwayFromHome(cluster, t.tenant, t.namespace); fault != nil {
		return fault
	}
	if !t.namespaces.Matches(labels.Set(cluster.Namespace(t.namespace).Labels)) {
		return forAll(model.Faultf(v1alpha1.ReasonForbidden, "The namespaceSelector of the Blueprint %s does not select this namespace.", t.name))
	}
	return nil
}

// forAll has a fault stand for every object.
func forAll(fault *model.Fault) *model.Fault {
	return &model.Fault{Reason: fault.Reason, Message: fault.Message + " Nothing is made, changed or removed.", NameUnknown: true}
}
