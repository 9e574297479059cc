package blueprint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
	"github.com/tenure/tenure/internal/render/placement"
)

// Limits on what one Topology expands to.
const (
	MaxExpansion      = 500
	MaxExpansionBytes = 16 << 20
)

// expansion is one run over a Topology, for one cluster.
type expansion struct {
	*Topology
	kindSet render.KindSet
	yields  []placement.Yield
	// rendered, live and refs are the variables that hold objects; keys are the objects in the first.
	rendered, live, refs map[string]any
	keys                 map[string][]model.Key
	// pending says what those wait for that come after an id.
	pending map[string]string

	objects      []model.Object
	items, bytes int
	isWhole      bool
}

func (t *Topology) expansion(cluster model.Cluster, kinds []schema.GroupVersionKind, yields []placement.Yield) *expansion {
	return &expansion{
		Topology: t, kindSet: render.KindSet{Kinds: kinds, Cluster: cluster}, yields: yields,
		rendered: map[string]any{}, live: map[string]any{}, refs: map[string]any{}, keys: map[string][]model.Key{}, pending: map[string]string{},
	}
}

func (e *expansion) In(model.Target) []model.Object { return nil }

// Once renders all of the Topology or none, since its objects refer to each other.
func (e *expansion) Once() []model.Object {
	fault := e.refusal(e.kindSet.Cluster)
	if fault == nil {
		if fault = e.all(); fault != nil {
			fault = forAll(fault)
		}
	}
	if e.isWhole = fault == nil; fault != nil {
		return []model.Object{{Policy: new(model.DefaultPolicy()), Fault: fault}}
	}
	return model.Unique(e.objects)
}

func (e *expansion) all() *model.Fault {
	names, fault := e.releaseNames()
	for i, name := range names {
		if name != "" {
			e.install(e.charts[i], name)
		}
	}
	for _, r := range e.Topology.refs {
		fault = cmp.Or(fault, e.read(r))
	}
	for i := 0; i < len(e.resources) && fault == nil; i++ {
		if err := e.expand(e.resources[i]); err != nil {
			fault = e.contain(e.resources[i], err)
		}
	}
	return fault
}

// contain keeps a failure to its resource where the rest can go on. What a live object causes must be kept so,
// since the objects that are followed for its sake would otherwise go with it.
func (e *expansion) contain(r *resource, err error) *model.Fault {
	fault, isFault := errors.AsType[*model.Fault](err)
	unknown, isUnknown := errors.AsType[*expr.UnknownError](err)
	switch {
	case isUnknown:
		fault = model.Faultf(v1alpha1.ReasonWaiting, "Which objects %s has is not known yet. It waits for %s",
			r.Place, words.Sentence(awaited(unknown, r.Kind.GroupKind() == builtin.Secret)))
	case !isFault:
		fault = r.Invalid(err)
	}
	isNamed := slices.ContainsFunc(e.resources, func(other *resource) bool { return slices.Contains(other.named(rendered), r.id) })
	isCrowdedOut := e.isFull() && slices.ContainsFunc(e.resources, func(other *resource) bool { return other.isDynamic })
	if !r.isDynamic && !isCrowdedOut && (fault.Reason != v1alpha1.ReasonUnsupported || isNamed) {
		return fault
	}
	object := model.Object{
		Key: model.Key{GroupKind: r.Kind.GroupKind(), Name: r.id}, Version: r.Kind.Version, Policy: &r.policy,
		Fault: &model.Fault{Reason: fault.Reason, Message: fault.Message, NameUnknown: true},
	}
	if e.objects = append(e.objects, object); !object.IsSkipped() {
		e.pending[r.id] = r.Place + " to be made"
		e.rendered[r.id], e.live[r.id] = expr.Unknown(e.pending[r.id]), expr.Unknown(e.pending[r.id])
	}
	return nil
}

func (e *expansion) isFull() bool { return e.items > MaxExpansion || e.bytes > MaxExpansionBytes }

// awaited reads as the end of "It waits for". A Secret's expression may spell out a value.
func awaited(unknown *expr.UnknownError, inSecret bool) string {
	switch {
	case unknown.WaitsFor != "":
		return unknown.WaitsFor
	case inSecret && strings.ContainsAny(unknown.Source, "'\""):
		return "a value for " + unknown.Place
	}
	return fmt.Sprintf("$[[ %.200s ]] to have a value", unknown.Source)
}

func (e *expansion) evaluation(variables map[string]any) *expr.Evaluation {
	return &expr.Evaluation{Variables: variables, Spend: e.kindSet.Cluster.Spend}
}

func (e *expansion) everything() map[string]any {
	variables := e.settings()
	// CEL's own kind of map has has() fail too for an entry that is not known.
	variables[rendered], variables[live], variables[refs] = e.rendered, e.live, types.NewStringInterfaceMap(types.DefaultTypeAdapter, e.refs)
	return variables
}

// known fails with an UnknownError for a value that is not.
func (e *expansion) known(part expr.Node, variables map[string]any) (any, error) {
	in := e.evaluation(variables)
	value, err := part.Render(in, nil)
	if err == nil && in.Unknown != nil {
		return nil, in.Unknown
	}
	return value, err
}

func (e *expansion) expand(r *resource) error {
	// What comes after a resource also comes after all that this comes after, even if its condition is false.
	var turn string
	for _, id := range r.after {
		turn = cmp.Or(turn, e.pending[id])
	}
	e.pending[r.id] = turn
	if r.forEach != nil {
		return e.expandEach(r, turn)
	}
	made, err := e.one(r, e.everything(), turn)
	if made != nil {
		e.rendered[r.id], e.live[r.id] = made.rendered, made.live
	}
	return err
}

func (e *expansion) expandEach(r *resource, turn string) error {
	variables := e.everything()
	listed, err := e.known(r.forEach, variables)
	items, isList := listed.([]any)
	switch {
	case err != nil:
		return err
	case !isList:
		return errors.New("forEach: must yield a list")
	case e.items+len(items) > MaxExpansion:
		e.items += len(items)
		return fmt.Errorf("forEach: %d more items pass the limit of %d objects for a Topology", len(items), MaxExpansion)
	}
	renderedByKey, liveByKey, seen := map[string]any{}, map[string]any{}, map[string]int{}
	for i, item := range items {
		variables["item"] = item
		yielded, err := e.known(r.key, variables)
		key, isString := yielded.(string)
		if first, repeated := seen[key]; err == nil && (!isString || repeated) {
			err = fmt.Errorf("key: must yield a string that no other item has, and item %d does not (compare item %d)", i, first)
		}
		if err != nil {
			return err
		}
		seen[key] = i
		made, err := e.one(r, variables, turn)
		if err != nil {
			return err
		}
		if made != nil {
			renderedByKey[key], liveByKey[key] = made.rendered, made.live
		}
	}
	e.rendered[r.id], e.live[r.id] = renderedByKey, liveByKey
	return nil
}
