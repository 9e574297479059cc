package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// made is an object as later resources see it.
type made struct{ rendered, live any }

func mustBeBoolean(value any) error {
	if _, isBool := value.(bool); !isBool {
		return errors.New("when: must yield true or false")
	}
	return nil
}

// one renders one object, or none if its condition is false. Turn is what it waits for by its after.
func (e *expansion) one(r *resource, variables map[string]any, turn string) (*made, error) {
	if e.items++; e.isFull() {
		return nil, fmt.Errorf("the Topology passes the limit of %d objects or %d MiB", MaxExpansion, MaxExpansionBytes>>20)
	}
	if r.when != nil {
		if holds, err := e.known(r.when, variables); holds != true {
			return nil, cmp.Or(err, mustBeBoolean(holds))
		}
	}
	// The kind matters only now: a condition may be there because a cluster lacks it.
	kind, fault := e.kindSet.Cluster.Kind(r.Kind)
	if fault != nil {
		return nil, fault
	}
	object, err := e.identify(r, kind, variables)
	if err != nil {
		return nil, err
	}
	object.WaitsFor = turn
	content, err := e.fill(object, r, kind, variables)
	if err != nil {
		return nil, err
	}
	for _, id := range r.named(rendered) {
		object.After = append(object.After, e.keys[id]...)
	}
	r.join(object, e.readiness(r, variables))
	e.objects, e.keys[r.id] = append(e.objects, *object), append(e.keys[r.id], object.Key)
	return &made{withMetadata(content, "namespace", e.namespace), e.observe(r, object)}, nil
}

func (e *expansion) identify(r *resource, kind *shape.Kind, variables map[string]any) (*model.Object, error) {
	if !kind.Namespaced {
		return nil, errClusterScoped
	}
	policy, err := e.kindSet.FitPolicy(r.policy, kind)
	if err != nil {
		return nil, err
	}
	if namespace, err := e.known(r.Namespace, variables); err != nil || namespace != "" && namespace != e.namespace {
		return nil, cmp.Or(err, fmt.Errorf("metadata.namespace: %w", errElsewhere))
	}
	in := e.evaluation(variables)
	name, err := render.Name(r.Name, func() *expr.Evaluation { return in }, "metadata.name")
	if in.Unknown != nil {
		return nil, in.Unknown
	}
	key := model.Key{GroupKind: kind.GroupKind(), Namespace: e.namespace, Name: name}
	return &model.Object{Key: key, Version: kind.Version, Policy: policy, Ordered: true}, err
}

// fill gives an object its Manifest, or its Sketch while a value is not known. It returns what later resources see of it.
func (e *expansion) fill(object *model.Object, r *resource, kind *shape.Kind, variables map[string]any) (map[string]any, error) {
	in := e.evaluation(variables)
	value, err := r.Body.Render(in, nil)
	body, _ := value.(map[string]any)
	switch e.bytes += in.Yielded; {
	case err != nil:
		return nil, err
	// The name of a rotated object depends on all of it.
	case in.Unknown != nil && r.keep > 0:
		return nil, in.Unknown
	case in.Unknown != nil:
		return body, sketch(object, kind, body, in.Unknown)
	}
	if object.Manifest, object.Policy, err = r.Finish(kind, in, body, nil, object.Policy); err == nil && r.keep > 0 {
		err = e.rotate(object, kind, r.keep)
	}
	if err != nil {
		return nil, err
	}
	return object.Manifest.Written, nil
}

func sketch(object *model.Object, kind *shape.Kind, body map[string]any, unknown *expr.UnknownError) (err error) {
	isSecret := object.GroupKind == builtin.Secret
	object.WaitsFor = cmp.Or(object.WaitsFor, awaited(unknown, isSecret))
	marked := expr.Sketch(body, model.UnknownMark).(map[string]any)
	// A stand-in may not pass as what it stands for.
	if object.Sketch, err = render.NewManifest(kind, marked, false); err != nil {
		object.Sketch, err = model.NewManifest(marked)
	}
	// Others read a Secret with its stringData folded in.
	if isSecret {
		body["data"] = expr.Unknown(object.WaitsFor)
	}
	return err
}

func (e *expansion) readiness(r *resource, variables map[string]any) model.Judge {
	if r.readyWhen == nil {
		return nil
	}
	seen := e.settings()
	seen["item"] = variables["item"]
	return readiness{r.readyWhen, seen}
}

// observe returns the live object, and has those wait that come after it until it is ready.
func (e *expansion) observe(r *resource, object *model.Object) any {
	if r.interest == model.NoInterest {
		return nil
	}
	switch seen := e.kindSet.Cluster.Live(object); {
	case seen == nil:
		e.pending[r.id] = cmp.Or(e.pending[r.id], object.Key.String()+" to be ready")
		return expr.Unknown(object.Key.String() + " to be ready")
	case seen.Content == nil:
		return expr.Unknown(object.Key.String() + ", which has run and is gone")
	default:
		return seen.Content
	}
}

func withMetadata(manifest map[string]any, field string, value any) map[string]any {
	changed, metadata := maps.Clone(manifest), maps.Clone(manifest["metadata"].(map[string]any))
	metadata[field], changed["metadata"] = value, metadata
	return changed
}
