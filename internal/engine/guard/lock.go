package guard

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

var outsideMutableOnly = fieldpath.MustParse("apiVersion", "kind", "metadata", "status")

// LockName names a lock's policy and binding. Two hubs may each have a lock of one name.
func (s Settings) LockName(lock string) string {
	return namePrefix + "lock-" + lock + "-" + marks.Hash([]byte(s.Hub))[:6]
}

// Lock returns the policy that enforces a FieldLock on a kind.
func (s Settings) Lock(lock *v1alpha1.FieldLock, kind *shape.Kind) (Policy, error) {
	match := lock.Spec.Match
	switch {
	case !builtin.Guardable(kind.GroupKind()):
		return Policy{}, fmt.Errorf("match: the server shows no %s to admission policies, so none can be locked", kind.Kind)
	case match.NamespaceSelector != nil && !kind.Namespaced:
		return Policy{}, fmt.Errorf("match.namespaceSelector: a %s has no namespace", kind.Kind)
	}
	c := lockCompiler{lock: lock, kind: kind}
	if err := errors.Join(c.paths("immutable", lock.Spec.Immutable, false), c.paths("writeOnce", lock.Spec.WriteOnce, true), c.mutableOnly()); err != nil {
		return Policy{}, err
	}
	if c.scaleFrozen && match.ObjectSelector != nil {
		return Policy{}, fmt.Errorf("match.objectSelector: requests to scale carry no labels, so a lock on %s cannot have one; use namespaceSelector",
			kind.ReplicasPath)
	}
	if match.ObjectSelector != nil {
		c.require(selects(match.ObjectSelector, newObject), cel.Text("the labels that put it under this lock"))
	}
	if c.scaleFrozen {
		c.validations = append(c.validations, validation{
			holds: cel.Code(`!dyn(variables).bound || !dyn(variables).scaling ||
  dyn(object).?spec.?replicas.orValue(0) == dyn(oldObject).?spec.?replicas.orValue(0)`),
			message: c.refusal() + kind.ReplicasPath + ".",
		})
	}
	bindings := c.podBindings()
	resource := kind.GroupVersionResource()
	resource.Resource += "/*"
	// The selectors are in CEL, since the probe must match the policy whatever they are.
	policy := draft{
		name: s.LockName(lock.Name), requests: requests(resource, admission.Update), moreRequests: bindings, validations: c.validations,
		variables: []variable{
			{"scaling", cel.Code(`request.?subResource.orValue("") == "scale"`)},
			// Kubernetes must be able to finish a deletion, which for a Namespace changes its spec.
			{"bound", cel.Code("oldObject != null && $1 && $2 && !(has(oldObject.metadata.deletionTimestamp) && ($3))",
				c.binds(), selects(match.ObjectSelector, oldObject), isPlatform)},
		},
		probeSalt: lock.Spec.Action,
	}.denying()
	policy.action = admission.ValidationAction(lock.Spec.Action)
	return policy, nil
}

type lockCompiler struct {
	lock        *v1alpha1.FieldLock
	kind        *shape.Kind
	validations []validation
	scaleFrozen bool
	// frozen are the paths under immutable and writeOnce.
	frozen fieldpath.Cursor
}

func (c *lockCompiler) binds() cel.Expr {
	return cel.Code("!$1 && $2", isOneOf(c.lock.Spec.Exempt), selects(c.lock.Spec.Match.NamespaceSelector, itsNamespace))
}

// podBindings refuses a Binding that would set a locked label or annotation, and returns the requests to match for that.
// It cannot see the Pod, so it holds for every Pod of the lock's namespaces.
func (c *lockCompiler) podBindings() []admission.NamedRuleWithOperations {
	var terms []cel.Expr
	for _, field := range []cel.Expr{labelsField, annotationsField} {
		group := field.String()
		var keys []string
		if selector := c.lock.Spec.Match.ObjectSelector; selector != nil && group == "labels" {
			keys = slices.Sorted(maps.Keys(selector.MatchLabels))
			for _, requirement := range selector.MatchExpressions {
				keys = append(keys, requirement.Key)
			}
		}
		isWhole, _ := meets(c.frozen, fieldpath.Fields("metadata", group))
		for _, rest := range c.frozen.Field("metadata").Field(group) {
			if len(rest) > 0 {
				keys = append(keys, rest[0].Field)
			}
		}
		if isWhole {
			terms = append(terms, carries(field, nil))
		} else if keys != nil {
			terms = append(terms, carries(field, keys))
		}
	}
	if c.kind.GroupKind() != builtin.Pod || terms == nil {
		return nil
	}
	c.validations = append(c.validations, validation{
		holds:   cel.Code("!($1 && $2 && ($3))", isBinding, c.binds(), cel.Any(terms...)),
		message: c.refusal() + "a Pod's locked labels and annotations, through a Binding either.",
	})
	return []admission.NamedRuleWithOperations{podBindings()}
}

func (c *lockCompiler) refusal() string {
	if c.lock.Spec.Action == string(admission.Warn) {
		return "FieldLock/" + c.lock.Name + " warns against changing "
	}
	return "FieldLock/" + c.lock.Name + " does not let you change "
}

// require takes an expression for what changed.
func (c *lockCompiler) require(unchanged, what cel.Expr) {
	c.validations = append(c.validations, validation{
		holds:   cel.Code("!dyn(variables).bound || dyn(variables).scaling || $1", unchanged),
		explain: cel.Sum(cel.Text(c.refusal()), what, cel.Text(".")), message: c.refusal() + "this.",
	})
}

func (c *lockCompiler) freeze(freeze fieldpath.Freeze, what cel.Expr) {
	c.require(freeze.CEL(c.kind.Shape, dyn(oldObject), dyn(newObject)), what)
	c.scaleFrozen = c.scaleFrozen || c.kind.ReplicasPath != "" && terms{Freeze: freeze}.freezes(c.kind.ReplicasPath)
}

func (c *lockCompiler) parse(field string, texts []v1alpha1.Path) ([]fieldpath.Path, error) {
	paths, err := fieldpath.ParseAll(texts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	for i, path := range paths {
		if misfit := path.Check(c.kind.Shape); misfit != nil {
			return nil, fmt.Errorf("%s: %w", field, misfit)
		}
		paths[i] = builtin.AsStored(c.kind.GroupKind(), path)
	}
	return paths, nil
}

func (c *lockCompiler) paths(field string, texts []v1alpha1.Path, once bool) error {
	paths, err := c.parse(field, texts)
	c.frozen = append(c.frozen, paths...)
	for _, path := range paths {
		what := path.String()
		if once {
			what += " once it is set"
		}
		c.freeze(fieldpath.Freeze{Frozen: fieldpath.Cursor{path}, Once: once}, cel.Text(what))
	}
	return err
}

func (c *lockCompiler) mutableOnly() error {
	paths, err := c.parse("mutableOnly", c.lock.Spec.MutableOnly)
	if err != nil || c.lock.Spec.MutableOnly == nil {
		return err
	}
	for _, path := range paths {
		if list := path.UnkeyedList(c.kind.Shape); list != nil {
			return fmt.Errorf("mutableOnly: %s: the items of %s have no keys to tell them apart, so free all of it or none", path, list)
		}
	}
	// What may be written once must be writable.
	once, _ := c.parse("writeOnce", c.lock.Spec.WriteOnce)
	once = slices.DeleteFunc(once, func(path fieldpath.Path) bool { return path.UnkeyedList(c.kind.Shape) != nil })
	freeze := fieldpath.Freeze{Frozen: fieldpath.Cursor{wholeObject}, Free: slices.Concat(paths, once, outsideMutableOnly)}
	c.freeze(freeze, cel.Code("string(($1)[0])", freeze.ChangedCEL(c.kind.Shape, dyn(oldObject), dyn(newObject))))
	return nil
}

// selects is true if an object's labels match; nil matches everything.
func selects(selector *v1alpha1.LabelSelector, object cel.Expr) cel.Expr {
	terms := []cel.Expr{cel.True}
	if selector == nil {
		return terms[0]
	}
	labels := cel.Code("dyn($1.metadata.?labels.orValue({}))", object)
	requirements := selector.Standard().MatchExpressions
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		values := []string{string(selector.MatchLabels[key])}
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values})
	}
	for _, requirement := range requirements {
		term := cel.Code("$1 in $2", cel.Text(requirement.Key), labels)
		if len(requirement.Values) > 0 {
			term = cel.Code("$1 && $2[$3] in $4", term, labels, cel.Text(requirement.Key), cel.Texts(requirement.Values))
		}
		if requirement.Operator == metav1.LabelSelectorOpNotIn || requirement.Operator == metav1.LabelSelectorOpDoesNotExist {
			term = cel.Not(term)
		}
		terms = append(terms, term)
	}
	return cel.Group(cel.All(terms...))
}
