package blueprint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/expr"
)

// checkSecrets lets a Secret's values reach only the values of a Secret. It goes by what an expression mentions,
// not by what it computes, so no way of writing one gets past it.
func (b *Blueprint) checkSecrets(spec v1alpha1.BlueprintSpec) error {
	// A Blueprint of the first format could copy from its own Secrets, which held only its text and the variables.
	isFirstFormat := spec.API == nil && spec.Rollout == nil && len(spec.Refs)+len(spec.Outputs)+len(spec.Charts) == 0 &&
		!slices.ContainsFunc(b.resources, func(r *resource) bool { return r.isDynamic || r.readyWhen != nil || len(r.after) > 0 })
	if isFirstFormat {
		return nil
	}
	for _, r := range b.resources {
		if r.readyWhen != nil && r.Kind.GroupKind() == builtin.Secret && r.readyWhen.readsValues() {
			return r.Invalid(errors.New("readyWhen reads the Secret, and its result would tell of the values; use has()"))
		}
		for _, use := range r.uses {
			if b.readsSecret(use) && (r.Kind.GroupKind() != builtin.Secret || !isSecretValue(use)) {
				return r.Invalid(leak(use))
			}
		}
	}
	if i := slices.IndexFunc(b.outputs.uses, b.readsSecret); i >= 0 {
		return leak(b.outputs.uses[i])
	}
	return nil
}

func leak(use expr.Use) error {
	return fmt.Errorf("%s reads the Secret %s.%s, whose values may go only under data or stringData of a Secret; "+
		"elsewhere use its metadata.name, or has()", use.Place, use.Root, use.ID)
}

// harmless are the parts of a Secret that hold none of its values. Its annotations may repeat them.
var harmless = [][]string{{"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"}, {"metadata", "labels"}, {"type"}, {"kind"}, {"apiVersion"}}

func (b *Blueprint) readsSecret(use expr.Use) bool {
	var kind schema.GroupVersionKind
	path := use.Path
	if use.Root == refs {
		kind = b.ref(use.ID).kind
	} else if kind = b.resource(use.ID).Kind; b.resource(use.ID).forEach != nil {
		path = path[min(1, len(path)):]
	}
	return kind.GroupKind() == builtin.Secret && !use.IsTest && !isHarmless(path)
}

func isHarmless(path []string) bool {
	return slices.ContainsFunc(harmless, func(part []string) bool { return len(path) >= len(part) && slices.Equal(path[:len(part)], part) })
}

func (test *readyWhen) readsValues() bool {
	uses, err := test.compiler.Uses("self")
	return err != nil || slices.ContainsFunc(uses, func(use expr.Use) bool { return !use.IsTest && !isHarmless(append([]string{use.ID}, use.Path...)) })
}

var underData = regexp.MustCompile(`^(data|stringData)[.[]`)

// isSecretValue allows all the data only as a plain copy, since keys show in messages and in managedFields.
func isSecretValue(use expr.Use) bool {
	isCopy := use.Place == "data" && use.IsWhole && slices.Equal(use.Path, []string{"data"})
	return !use.InKey && (isCopy || underData.MatchString(use.Place))
}
