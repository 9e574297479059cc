package blueprint

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/expr"
)

// Removal says what becomes of the objects that a Blueprint no longer makes. It needs no variable
// and no expression, so it holds however broken the Blueprint or its Topology is.
type Removal struct {
	policy    model.Policy
	resources []removable
}

type removable struct {
	kind schema.GroupKind
	// name matches every name that the resource can have, and fixed counts the characters that it spells out.
	name   *regexp.Regexp
	fixed  int
	policy model.Policy
}

// NewRemoval never fails: removal needs none of a policy's paths.
func NewRemoval(from *v1alpha1.Blueprint) *Removal {
	b := &Removal{}
	b.policy, _ = model.DefaultPolicy().With(&from.Spec.Policy)
	for _, written := range from.Spec.Resources {
		r := removable{kind: schema.FromAPIVersionAndKind(written.Template.APIVersion, written.Template.Kind).GroupKind()}
		r.policy, _ = b.policy.With(cmp.Or(written.Policy, &v1alpha1.Policy{}))
		pieces, err := expr.Split(written.Template.Metadata.Name)
		pattern := ""
		for _, part := range pieces {
			if part.IsExpression {
				pattern += ".*"
			} else {
				pattern, r.fixed = pattern+regexp.QuoteMeta(part.Text), r.fixed+len(part.Text)
			}
		}
		if err != nil || written.Rotate != nil {
			pattern += ".*"
		}
		r.name = regexp.MustCompile("^" + pattern + "$")
		b.resources = append(b.resources, r)
	}
	return b
}

// PolicyFor follows the resource that the object most likely came from, or else the Blueprint.
//
// It only ever makes a removal milder than the default. An onRemove of Delete must have been stored on the object.
// The empty key stands for a release as a whole.
func (b *Removal) PolicyFor(key model.Key, _ model.Surroundings) model.Policy {
	if key == (model.Key{}) {
		return b.policy
	}
	policy := model.DefaultPolicy()
	policy.Mode = b.policy.Mode
	releases, closest, reports := b.policy.OnRemove == v1alpha1.OnRemoveRelease, -1, false
	for _, r := range b.resources {
		if r.kind != key.GroupKind {
			continue
		}
		if reports = reports || r.policy.Mode == v1alpha1.ModeReport; reports {
			policy.Mode = v1alpha1.ModeReport
		} else {
			policy.Mode = r.policy.Mode
		}
		if r.fixed >= closest && r.name.MatchString(key.Name) {
			releases = r.policy.OnRemove == v1alpha1.OnRemoveRelease || releases && (r.fixed == closest || closest < 0 && !r.isOnly(key.Name))
			closest = r.fixed
		}
	}
	// An edit may have given the object's resource another name.
	if releases || closest < 0 && slices.ContainsFunc(b.resources, func(r removable) bool {
		return r.kind == key.GroupKind && r.policy.OnRemove == v1alpha1.OnRemoveRelease
	}) {
		policy.OnRemove = v1alpha1.OnRemoveRelease
	}
	return policy
}

// isOnly is true if the resource spells the whole name out, so that no dropped resource can have made the object.
func (r removable) isOnly(name string) bool { return r.fixed == len(name) }
