package guard

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/engine/compare"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
)

const idLength = 20

// Rule is a rule set: what may be done to the objects of one kind that carry its ID as their guard label.
type Rule struct {
	ID   string
	Kind *shape.Kind
	// Declared is the object's annotation of that name. It is no part of the ID.
	Declared string
	terms
}

// terms is all that makes one rule differ from another. Its JSON is hashed into the ID,
// so a change here relabels every guarded object.
type terms struct {
	Hub      string
	Resource schema.GroupVersionResource
	Freeze   fieldpath.Freeze
	Exempt   []v1alpha1.Subject `json:",omitempty"`
	Warn     bool
	// ByName is a subresource whose requests do not carry the object's labels.
	ByName string `json:",omitempty"`
	// Tenant keeps a tenant's list of names apart, so that it cannot fill the one that others share.
	Tenant string `json:",omitempty"`
	// ReadsDeclared also freezes the fields that each object's own annotation lists.
	ReadsDeclared bool `json:",omitempty"`
}

var (
	wholeObject = fieldpath.Path{}
	// alwaysFree changes on every write, or is checked apart.
	alwaysFree = append(slices.Clone(builtin.ServerSet), builtin.Finalizers)
)

// For returns the rule that guards an object, or nil if nothing does.
func For(hub, tenant string, kind *shape.Kind, policy *model.Policy, manifest *model.Manifest) *Rule {
	rule := spelledOut(hub, tenant, kind, policy, manifest.Content)
	if rule == nil {
		return nil
	}
	if policy.Protect == v1alpha1.ProtectFields {
		// What comes from the manifest goes on the object, so that objects with different fields share a rule.
		fixed := len(policy.Authoritative) - policy.Absences
		var rest []fieldpath.Path
		rule.Declared, rest = listDeclared(rule.Freeze.Frozen[fixed:], rule.free())
		rule.Freeze.Frozen, rule.ReadsDeclared = slices.Concat(rule.Freeze.Frozen[:fixed], rest), true
	}
	return rule.identified()
}

// maxFormerPaths is how many fields a rule can spell out and stay within the server's cost limit.
const maxFormerPaths = 100

// Former returns the rule that the first release gave an object under protect: Fields, or nil if that does not work.
// An object keeps it until its manifest changes, so that an upgrade writes nothing.
func Former(hub, tenant string, kind *shape.Kind, policy *model.Policy, manifest *model.Manifest) *Rule {
	rule := spelledOut(hub, tenant, kind, policy, manifest.Written)
	if rule == nil {
		return nil
	}
	inLists := slices.DeleteFunc(slices.Clone(rule.Freeze.Frozen), func(path fieldpath.Path) bool {
		return !slices.ContainsFunc(path, func(step fieldpath.Step) bool { return step.InList })
	})
	if len(inLists) > maxFormerPaths {
		return nil
	}
	return rule.identified()
}

// spelledOut returns a rule, with no ID, that names every frozen field.
func spelledOut(hub, tenant string, kind *shape.Kind, policy *model.Policy, manifest map[string]any) *Rule {
	if policy.Protect == v1alpha1.ProtectNone || !builtin.Guardable(kind.GroupKind()) {
		return nil
	}
	t := terms{Hub: hub, Resource: kind.GroupVersionResource(), Exempt: policy.Exempt, Warn: policy.OnDrift == v1alpha1.OnDriftRepair}
	t.Freeze = fieldpath.Freeze{
		Frozen: fieldpath.Cursor{wholeObject},
		Free:   slices.Concat(builtin.Restart(kind.GroupKind()), policy.Ignore),
	}
	if policy.Protect == v1alpha1.ProtectFields {
		t.Freeze.Frozen = slices.Concat(policy.Authoritative)
		for _, leaf := range compare.Leaves(kind.Shape, manifest) {
			t.Freeze.Frozen = append(t.Freeze.Frozen, leaf.Path)
		}
	}
	switch {
	case kind.GroupKind() == builtin.Pod:
		t.ByName = "eviction"
	case kind.ReplicasPath != "" && t.freezes(kind.ReplicasPath):
		t.ByName = "scale"
	}
	if t.ByName != "" {
		t.Tenant = tenant
	}
	return &Rule{Kind: kind, terms: t}
}

func (r *Rule) identified() *Rule {
	encoded, _ := json.Marshal(r.terms) // Strings and booleans always marshal.
	r.ID = marks.Hash(encoded)[:idLength]
	return r
}

// free returns every path that others may write.
func (r *Rule) free() fieldpath.Cursor {
	return slices.Concat(r.Freeze.Free, alwaysFree, builtin.Reported(r.Kind.GroupKind()))
}

func (t terms) freezes(pathText string) bool {
	path, err := fieldpath.Parse(pathText)
	if err != nil {
		return true
	}
	frozen, free := t.Freeze.Frozen, t.Freeze.Free
	isFrozen := frozen.Here()
	for _, step := range path {
		if frozen, free = frozen.Field(step.Field), free.Field(step.Field); free.Here() {
			return false
		}
		isFrozen = isFrozen || frozen.Here()
	}
	return isFrozen
}

// GuardsByName reports whether the rule's policies must list its objects.
func (r *Rule) GuardsByName() bool { return r.ByName != "" }

// IsCustom is true for a rule that follows from a policy's lists, and not from the kind alone.
func (r *Rule) IsCustom() bool {
	return len(r.Exempt) > 0 || len(r.Freeze.Free) > len(builtin.Restart(r.Kind.GroupKind())) || len(r.Freeze.Frozen) > 0 && !r.Freeze.Frozen.Here()
}

// SameRule reports whether two rules, either of which may be nil, make the same policies.
func SameRule(a, b *Rule) bool {
	return a == b || a != nil && b != nil && a.ID == b.ID && a.Kind == b.Kind
}
