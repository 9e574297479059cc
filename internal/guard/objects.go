package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/marks"
)

// Members are the objects under a rule that guards by name, each with its owner.
type Members map[types.NamespacedName]string

const warning = `": Tenure will undo any change to what is declared there."`

// advice also tells whoever runs a controller how to let it in.
const advice = `". Change it there, or ask a cluster admin to unlock it." + (request.userInfo.username.startsWith("system:serviceaccount:") ?
  " To let this account write it, add {kind: ServiceAccount, namespace: " + request.userInfo.username.split(":")[2] +
    ", name: " + request.userInfo.username.split(":")[3] + "} to policy.exempt." :
  request.?subResource.orValue("") == "status" ? " To let this user write it, add {kind: User, name: " + request.userInfo.username + "} to policy.exempt." : "")`

// Policies returns what enforces a rule.
func (s Settings) Policies(rule *Rule, members Members) []Policy {
	policies := s.byLabel(rule)
	if rule.GuardsByName() && len(members) > 0 {
		policies = append(policies, s.byName(rule, members)...)
	}
	return policies
}

func (s Settings) byLabel(rule *Rule) []Policy {
	resource := rule.Resource
	resource.Resource += "/*"
	labels := map[string]string{marks.GuardLabel: rule.ID}
	freeze := fieldpath.Freeze{Frozen: rule.Freeze.Frozen, Free: rule.free()}
	d := draft{
		name: s.policyName(rule.ID), kind: rule.Kind.GroupKind(),
		requests: requests(resource, admission.Update, admission.Delete),
		selector: &metav1.LabelSelector{MatchLabels: labels}, probeLabels: labels,
		applies: []string{
			s.notSystem(),
			fmt.Sprintf(`oldObject != null && %s == %s && %s != "" && size(%s) > 0`,
				metadataValue("oldObject", "labels", marks.GuardLabel), fieldpath.Literal(rule.ID),
				metadataValue("oldObject", "labels", marks.OwnerLabel), entries("oldObject")),
		},
		variables: []admission.Variable{
			{Name: "exempt", Expression: s.isExempt(rule.Exempt)},
			{Name: "valuesUnchanged", Expression: freeze.CEL(rule.Kind.Shape, "dyn(oldObject)", "dyn(object)")},
			{Name: "marksUnchanged", Expression: rule.marksUnchanged(false)},
			{Name: "unlocked", Expression: isUnlocked("oldObject") + " && (object == null || " + rule.marksUnchanged(true) + ")"},
		},
	}
	harmless := actsFor("oldObject") + " || " + isPreview + " || variables.unlocked || object != null && variables.marksUnchanged && variables.valuesUnchanged"
	if rule.ReadsDeclared {
		levels, unchanged := declaredUnchanged()
		d.variables = slices.Concat(d.variables, levels, []admission.Variable{{Name: "declaredUnchanged", Expression: unchanged}})
		harmless += " && variables.declaredUnchanged"
	}
	subject := "this " + rule.Kind.Kind
	if !rule.Freeze.Frozen.Here() {
		subject = "what you changed in " + subject
	}
	managedBy := fmt.Sprintf("(object == null ? %s : %s) + string(%s)", fieldpath.Literal("this "+rule.Kind.Kind+" is managed by "),
		fieldpath.Literal(subject+" is managed by "), metadataValue("oldObject", "annotations", marks.OwnerAnnotation))
	// Locking and unlocking are nothing to warn of.
	quiet := fmt.Sprintf("object != null && %s != %s", metadataValue("oldObject", "annotations", marks.UnlockedUntil), metadataValue("object", "annotations", marks.UnlockedUntil))
	return rule.denyAndWarn(d, []check{{harmless, quiet, managedBy}})
}

// byName covers scale, eviction and binding, whose requests name an object but do not show it.
func (s Settings) byName(rule *Rule, members Members) []Policy {
	resource, operation := rule.Resource, admission.Update
	resource.Version, resource.Resource = "*", resource.Resource+"/"+rule.ByName
	notSystem, never := s.notSystem(), []v1alpha1.Subject(nil)
	if rule.ByName == "scale" {
		// Of Kubernetes' controllers only the autoscaler scales, under its own account or the shared one.
		notSystem = "!" + s.isSelf()
		never = []v1alpha1.Subject{{Kind: "User", Name: controllerManager}, {Kind: "User", Name: autoscaler}}
	} else {
		operation = admission.Create
	}
	d := draft{
		name: s.policyName(rule.ID) + "-" + rule.ByName, kind: rule.Kind.GroupKind(),
		requests:  requests(resource, operation),
		applies:   []string{notSystem, "!(" + isPreview + ")"},
		variables: []admission.Variable{{Name: "exempt", Expression: s.isExempt(rule.Exempt, never...)}},
	}
	if rule.ByName == "eviction" {
		d.requests.Resources = append(d.requests.Resources, podBindings().Resources...)
		d.applies = append(d.applies, fmt.Sprintf("!(%s) || %s || %s", isBinding, carries("labels", nil), carries("annotations", nil)))
	}
	names := sets.New[string]()
	for member := range members {
		names.Insert(member.Name)
	}
	d.requests.ResourceNames = sets.List(names)
	var checks []check
	for i, literal := range members.literals() {
		owner := fmt.Sprintf("owner%d", i)
		d.variables = append(d.variables, admission.Variable{
			Name: owner, Expression: literal + `[?(request.?namespace.orValue("") + "/" + request.name)].orValue("")`,
		})
		checks = append(checks, check{
			harmless:  "variables." + owner + ` == ""`,
			managedBy: fieldpath.Literal("this "+rule.Kind.Kind+" is managed by ") + " + variables." + owner,
		})
	}
	return rule.denyAndWarn(d, checks)
}

// literals returns the members as CEL maps from "namespace/name" to owner.
func (m Members) literals() []string {
	var pairs, literals []string
	byName := func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) }
	for _, member := range slices.SortedFunc(maps.Keys(m), byName) {
		pairs = append(pairs, fieldpath.Literal(member.Namespace+"/"+member.Name)+": "+fieldpath.Literal(m[member]))
	}
	for _, chunk := range chunks(pairs) {
		literals = append(literals, "{"+chunk+"}")
	}
	return literals
}

// check is a condition under which a request is harmless, and the start of what to say otherwise.
// Quiet, if set, is one under which exempt people are not warned.
type check struct{ harmless, quiet, managedBy string }

// denyAndWarn needs two policies, as a binding has one action for all validations.
func (r *Rule) denyAndWarn(d draft, checks []check) []Policy {
	deny, warn := d, d
	for _, c := range checks {
		deny.validations = append(deny.validations, admission.Validation{
			Expression: "variables.exempt || " + c.harmless, MessageExpression: c.managedBy + " + " + advice,
			Message: "this object is managed by Tenure.",
		})
		warn.validations = append(warn.validations, admission.Validation{
			Expression: "!variables.exempt || " + cmp.Or(c.quiet, "false") + " || " + c.harmless, MessageExpression: c.managedBy + " + " + warning,
			Message: "this object is managed by Tenure, which will undo the change.",
		})
	}
	if !r.Warn {
		return []Policy{deny.denying()}
	}
	return []Policy{deny.denying(), warn.warning()}
}
