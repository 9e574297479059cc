package blueprint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// Limits on what one Topology expands to.
const (
	MaxExpansion      = 500
	MaxExpansionBytes = 16 << 20
)

// Topology is a Blueprint with its variables filled in. It is a model.Renderer.
type Topology struct {
	*Blueprint
	namespace, tenant string
	facts             map[string]any
	vars              map[string]any
	hashKey           []byte
}

// Use checks a Topology's variables. The tenant matters only on members, and the key is for the names of rotated Secrets.
func (b *Blueprint) Use(ctx context.Context, topology *v1alpha1.Topology, tenant string, hashKey []byte) (*Topology, error) {
	vars, err := b.variables.Resolve(ctx, topology.Spec.Variables)
	if err != nil {
		return nil, err
	}
	annotations := maps.Clone(topology.Annotations)
	delete(annotations, builtin.LastApplied)
	facts := map[string]any{"name": topology.Name, "namespace": topology.Namespace, "labels": topology.Labels, "annotations": annotations}
	return &Topology{Blueprint: b, namespace: topology.Namespace, tenant: tenant, facts: facts, vars: vars, hashKey: hashKey}, nil
}

// Kinds lists every kind that the Blueprint names.
func (t *Topology) Kinds() []schema.GroupVersionKind { return t.kinds }

// Writes reports whether any object can be under mode Enforce.
func (t *Topology) Writes() bool {
	return slices.ContainsFunc(t.resources, func(r *resource) bool { return r.policy.Mode == v1alpha1.ModeEnforce })
}

// Reaches is false: a Topology renders once.
func (t *Topology) Reaches(model.Target) bool { return false }

// For prepares to render for one cluster.
func (t *Topology) For(cluster model.Cluster) model.Rendering {
	return &expansion{Topology: t, kindSet: render.KindSet{Kinds: t.kinds, Cluster: cluster}, rendered: map[string]any{}, keys: map[string][]model.Key{}}
}

type expansion struct {
	*Topology
	kindSet render.KindSet
	// rendered is the variable "resources"; keys are the objects in it.
	rendered map[string]any
	keys     map[string][]model.Key

	objects      []model.Object
	items, bytes int
}

func (e *expansion) In(model.Target) []model.Object { return nil }

// Once renders all of the Topology or none, since its objects refer to each other.
func (e *expansion) Once() []model.Object {
	if fault := render.AwayFromHome(e.kindSet.Cluster, e.tenant, e.namespace); fault != nil {
		return []model.Object{{Policy: new(model.DefaultPolicy()), Fault: fault}}
	}
	if !e.namespaces.Matches(labels.Set(e.kindSet.Cluster.Namespace(e.namespace).Labels)) {
		return e.nothing(model.Faultf(v1alpha1.ReasonForbidden, "The namespaceSelector of the Blueprint %s does not select this namespace.", e.name))
	}
	for _, r := range e.resources {
		err := e.expand(r)
		switch fault, isFault := errors.AsType[*model.Fault](err); {
		case isFault && fault.Reason == v1alpha1.ReasonUnsupported && !e.isNeeded(r):
			key := model.Key{GroupKind: r.Kind.GroupKind(), Name: r.id}
			e.objects = append(e.objects, model.Object{Key: key, Version: r.Kind.Version, Policy: &r.policy,
				Fault: &model.Fault{Reason: fault.Reason, Message: fault.Message, NameUnknown: true}})
		case isFault:
			return e.nothing(fault)
		case err != nil:
			return e.nothing(r.Invalid(err))
		}
	}
	return model.Unique(e.objects)
}

func (e *expansion) evaluation(variables map[string]any) *expr.Evaluation {
	return &expr.Evaluation{Variables: variables, Spend: e.kindSet.Cluster.Spend}
}

func (e *expansion) isNeeded(r *resource) bool {
	return slices.ContainsFunc(e.resources, func(other *resource) bool { return slices.Contains(other.needs, r.id) })
}

func (e *expansion) nothing(fault *model.Fault) []model.Object {
	policy := model.DefaultPolicy()
	return []model.Object{
		{Policy: &policy, Fault: &model.Fault{Reason: fault.Reason, Message: fault.Message + " Nothing is made, changed or removed.", NameUnknown: true}},
	}
}

func (e *expansion) expand(r *resource) error {
	variables := map[string]any{"vars": e.vars, "topology": e.facts, "resources": e.rendered}
	if r.forEach == nil {
		object, err := e.one(r, variables)
		if object != nil {
			e.rendered[r.id] = object
		}
		return err
	}
	listed, err := r.forEach.Render(e.evaluation(variables), nil)
	items, isList := listed.([]any)
	switch {
	case err != nil:
		return err
	case !isList:
		return errors.New("forEach: must yield a list")
	case e.items+len(items) > MaxExpansion:
		return fmt.Errorf("forEach: %d more items pass the limit of %d objects for a Topology", len(items), MaxExpansion)
	}
	byKey, seen := map[string]any{}, map[string]int{}
	for i, item := range items {
		variables["item"] = item
		yielded, err := r.key.Render(e.evaluation(variables), nil)
		key, isString := yielded.(string)
		if first, repeated := seen[key]; err == nil && (!isString || repeated) {
			err = fmt.Errorf("key: must yield a string that no other item has, and item %d does not (compare item %d)", i, first)
		}
		if err != nil {
			return err
		}
		seen[key] = i
		object, err := e.one(r, variables)
		if err != nil {
			return err
		}
		if object != nil {
			byKey[key] = object
		}
	}
	e.rendered[r.id] = byKey
	return nil
}

// one renders one object and returns it as later resources see it, or nil if its condition is false.
func (e *expansion) one(r *resource, variables map[string]any) (map[string]any, error) {
	if e.items++; e.items > MaxExpansion || e.bytes > MaxExpansionBytes {
		return nil, fmt.Errorf("the Topology passes the limit of %d objects or %d MiB", MaxExpansion, MaxExpansionBytes>>20)
	}
	if r.when != nil {
		holds, err := r.when.Render(e.evaluation(variables), nil)
		if _, isBool := holds.(bool); err == nil && !isBool {
			err = errors.New("when: must yield true or false")
		}
		if holds != true {
			return nil, err
		}
	}
	// The kind matters only now: a condition may be there because a cluster lacks it.
	kind, fault := e.kindSet.Cluster.Kind(r.Kind)
	if fault != nil {
		return nil, fault
	}
	if !kind.Namespaced {
		return nil, errors.New("it is cluster-scoped, and a Topology's objects land only in its own namespace")
	}
	policy, err := e.kindSet.FitPolicy(r.policy, kind)
	if err != nil {
		return nil, err
	}
	if namespace, err := r.Namespace.Render(e.evaluation(variables), nil); err != nil || namespace != "" && namespace != e.namespace {
		return nil, cmp.Or(err, errors.New("metadata.namespace: a Topology's objects land only in its own namespace"))
	}
	name, err := render.Name(r.Name, func() *expr.Evaluation { return e.evaluation(variables) }, "metadata.name")
	if err != nil {
		return nil, err
	}
	object := model.Object{Key: model.Key{GroupKind: kind.GroupKind(), Namespace: e.namespace, Name: name}, Version: kind.Version, Ordered: true}
	in := e.evaluation(variables)
	if object.Manifest, object.Policy, err = r.Manifest(kind, in, nil, policy); err != nil {
		return nil, err
	}
	if e.bytes += in.Yielded; r.keep > 0 {
		if err := e.rotate(&object, kind, r.keep); err != nil {
			return nil, err
		}
	}
	for _, id := range r.needs {
		object.After = append(object.After, e.keys[id]...)
	}
	e.objects, e.keys[r.id] = append(e.objects, object), append(e.keys[r.id], object.Key)
	return withMetadata(object.Manifest.Written, "namespace", e.namespace), nil
}

func withMetadata(manifest map[string]any, field string, value any) map[string]any {
	changed, metadata := maps.Clone(manifest), maps.Clone(manifest["metadata"].(map[string]any))
	metadata[field], changed["metadata"] = value, metadata
	return changed
}
