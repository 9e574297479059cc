package render

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render/expr"
)

// KindSet is an owner's kinds as one cluster serves them.
type KindSet struct {
	Kinds   []schema.GroupVersionKind
	Cluster model.Cluster
}

// FitPolicy keeps the paths that apply to a kind. One policy covers objects of many kinds, so a path
// that a kind lacks is wrong only if it looks meant for that kind and fits none of the owner's others.
func (s KindSet) FitPolicy(policy model.Policy, kind *shape.Kind) (*model.Policy, error) {
	var err error
	if policy.Authoritative, err = s.fitPaths(policy.Authoritative, kind); err != nil {
		return nil, fmt.Errorf("policy.authoritative: %w", err)
	}
	if policy.Judge, err = JudgeOf(policy.Health, kind.GroupKind()); err != nil {
		return nil, err
	}
	if policy.AuthoritativeBody {
		policy.Authoritative = body(kind)
	}
	if policy.Ignore, err = s.fitPaths(policy.Ignore, kind); err != nil {
		return nil, fmt.Errorf("policy.ignore: %w", err)
	}
	for _, path := range policy.Ignore {
		if err := checkIgnorable(path, kind); err != nil {
			return nil, fmt.Errorf("policy.ignore: %w", err)
		}
	}
	return &policy, nil
}

func checkIgnorable(path fieldpath.Path, kind *shape.Kind) error {
	if parent := path.AtomicParent(kind.Shape); parent != nil {
		return fmt.Errorf("%s: the server replaces %s as a whole, so ignore all of it or none", path, parent)
	}
	if path[0].Field == "apiVersion" || path[0].Field == "kind" || path[0].Field == "metadata" && !inFreeMetadata(path) {
		return fmt.Errorf("%s: of an object's identity and metadata, only labels, annotations and finalizers can be ignored", path)
	}
	return nil
}

// withUnmanaged adds the fields that yielded unmanaged() to those that a policy ignores.
func withUnmanaged(policy *model.Policy, in *expr.Evaluation, manifest map[string]any, kind *shape.Kind) (*model.Policy, error) {
	for _, position := range in.Unmanaged {
		path := absentPath(position, manifest, kind)
		if path == nil {
			return nil, fmt.Errorf("unmanaged(): the field %v is inside a value that the server replaces as a whole", position[len(position)-1])
		}
		if misfit := path.Check(kind.Shape); misfit != nil {
			return nil, misfit
		}
		if err := checkIgnorable(path, kind); err != nil {
			return nil, fmt.Errorf("unmanaged(): %w", err)
		}
		looser := *policy
		looser.Ignore, policy = append(slices.Clip(policy.Ignore), path), &looser
	}
	return policy, nil
}

// body returns the kind's fields outside metadata and status.
func body(kind *shape.Kind) (paths []fieldpath.Path) {
	names := sets.KeySet(kind.Shape.Fields).Delete("apiVersion", "kind", "metadata", "status")
	if kind.Shape.Open {
		names.Insert("spec")
	}
	for _, name := range sets.List(names) {
		paths = append(paths, fieldpath.Fields(name))
	}
	return paths
}

func inFreeMetadata(path fieldpath.Path) bool {
	return len(path) > 1 && slices.Contains([]string{"labels", "annotations", "finalizers"}, path[1].Field)
}

func (s KindSet) fitPaths(paths []fieldpath.Path, kind *shape.Kind) ([]fieldpath.Path, error) {
	var fitting []fieldpath.Path
	for _, path := range paths {
		misfit := path.Check(kind.Shape)
		switch {
		case misfit == nil:
			fitting = append(fitting, builtin.AsStored(kind.GroupKind(), path))
		case (misfit.Fitting > 0 || misfit.Nearest != "") && !s.fitsSomeKind(path):
			return nil, misfit
		}
	}
	return fitting, nil
}

func (s KindSet) fitsSomeKind(path fieldpath.Path) bool {
	for _, name := range s.Kinds {
		if kind, fault := s.Cluster.Kind(name); fault != nil || path.Check(kind.Shape) == nil {
			return true
		}
	}
	return false
}

// AbsentPaths returns the paths of the fields that yielded optional.none().
func AbsentPaths(in *expr.Evaluation, manifest map[string]any, kind *shape.Kind) (paths []fieldpath.Path) {
	for _, position := range in.Absent {
		if path := absentPath(position, manifest, kind); path != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// absentPath returns the path of a position in a manifest, or nil if it is inside a value that is
// replaced whole, where absence needs no enforcing.
func absentPath(position []any, manifest map[string]any, kind *shape.Kind) fieldpath.Path {
	var path fieldpath.Path
	value, at := any(manifest), kind.Shape
	for _, step := range position {
		switch step := step.(type) {
		case string:
			fields, _ := value.(map[string]any)
			path, value, at = path.Then(fieldpath.Step{Field: step}), fields[step], at.Field(step)
		case int:
			items, _ := value.([]any)
			if !at.Keyed() || step < 0 || step >= len(items) {
				return nil
			}
			value = items[step]
			path, at = path.Then(fieldpath.ItemStep(at.Keys, at.KeyValues(value))), at.Item()
		}
	}
	if path.AtomicParent(kind.Shape) != nil {
		return nil
	}
	return builtin.AsStored(kind.GroupKind(), path)
}
