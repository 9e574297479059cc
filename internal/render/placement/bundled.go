package placement

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/expr"
)

// Bundled is the content of a Bundle. Nothing in it is an expression.
type Bundled struct {
	Objects []map[string]any `json:"objects,omitempty"`
}

var wholeSpec = fieldpath.MustParse("spec")

func (p *Program) addBundled(content map[string]any) {
	object := unstructured.Unstructured{Object: content}
	p.templates = append(p.templates, &render.Template{
		Kind: p.addKind(object.GetAPIVersion(), object.GetKind()), Place: "content", Written: object.GetName(),
		Name: expr.Constant{Value: object.GetName()}, Namespace: expr.Constant{Value: object.GetNamespace()}, Body: expr.Constant{Value: content},
	})
}

// forKind adds a Bundle's rules: a CRD's instances are never put at risk, and an addition to a policy,
// which could switch it off, is drift.
func (p *Program) forKind(policy model.Policy, kind schema.GroupKind) model.Policy {
	switch {
	case !p.isBundle:
	case kind == builtin.CRD:
		policy.OnRemove = v1alpha1.OnRemoveRelease
	case policy.Authoritative == nil && builtin.IsAdmissionPolicy(kind):
		policy.Authoritative = wholeSpec
	}
	return policy
}
