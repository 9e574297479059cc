package blueprint

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

var errRefClusterScoped = errors.New("it is cluster-scoped, and refs read only the Topology's own namespace")

// ref is an entry of spec.refs.
type ref struct {
	id   string
	kind schema.GroupVersionKind
	name expr.Node
}

func (r *ref) invalid(err error) *model.Fault {
	return model.Faultf(v1alpha1.ReasonInvalid, "refs[id=%s] (%s): %s", r.id, r.kind.Kind, words.Sentence(err.Error()))
}

func (b *Blueprint) ref(id string) *ref {
	if i := slices.IndexFunc(b.refs, func(r *ref) bool { return r.id == id }); i >= 0 {
		return b.refs[i]
	}
	return nil
}

func (b *Blueprint) addRefs(in scopes, written []v1alpha1.Ref) error {
	for _, from := range written {
		c := in.compiler(in.settings)
		r := &ref{id: string(from.ID), kind: schema.FromAPIVersionAndKind(from.APIVersion, from.Kind), name: c.Compile(from.Name, "name")}
		if len(c.Errors) > 0 {
			return r.invalid(c.Errors[0])
		}
		b.refs = append(b.refs, r)
		b.addKind(r.kind)
	}
	return nil
}

// read has the engine follow a ref. One that is missing is not known, and never absent.
func (e *expansion) read(r *ref) *model.Fault {
	kind, fault := e.kindSet.Cluster.Kind(r.kind)
	if fault != nil {
		e.refs[r.id] = expr.Unknown(fmt.Sprintf("refs.%s, which cannot be read. %s", r.id, fault.Message))
		return nil //nolint:nilerr // Those that read it wait.
	}
	if !kind.Namespaced {
		return r.invalid(errRefClusterScoped)
	}
	name, err := render.Name(r.name, func() *expr.Evaluation { return e.evaluation(e.settings()) }, "name")
	if err != nil {
		return r.invalid(err)
	}
	key := model.Key{GroupKind: kind.GroupKind(), Namespace: e.namespace, Name: name}
	// Two refs may name one object, and so may a ref and a chart.
	i := slices.IndexFunc(e.objects, func(other model.Object) bool { return other.Key == key })
	if i < 0 {
		i, e.objects = len(e.objects), append(e.objects, model.Object{Key: key, Version: kind.Version, Policy: new(model.DefaultPolicy()), IsRef: true})
	}
	object := &e.objects[i]
	if object.Interest, e.refs[r.id] = model.InContent, expr.Unknown(key.String()+" to be ready"); object.IsRef {
		e.refs[r.id] = expr.Unknown(key.String() + " to exist")
	}
	if seen := e.kindSet.Cluster.Live(object); seen != nil && seen.Content != nil {
		e.refs[r.id] = seen.Content
	}
	return nil
}
