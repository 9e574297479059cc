package guard

import (
	"cmp"
	"fmt"
	"slices"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// Members are the objects under a rule that guards by name, each with its owner.
type Members map[types.NamespacedName]string

const warning = `": Tenure will undo any change to what is declared there."`

// advice also tells whoever runs a controller how to let it in.
const advice = `". Change it there, or ask a cluster admin to unlock it." + (request.userInfo.username.startsWith("system:serviceaccount:") ?
  " To let this account write it, add {kind: ServiceAccount, namespace: " + request.userInfo.username.split(":")[2] +
    ", name: " + request.userInfo.username.split(":")[3] + "} to policy.exempt." :
  request.?subResource.orValue("") == "status" ? ` +
	`" To let this user write it, add {kind: User, name: " + request.userInfo.username + "} to policy.exempt." : "")`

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
		applies: []cel.Expr{
			s.notSystem(),
			cel.Code(`oldObject != null && $1 == $2 && $3 != "" && size($4) > 0`,
				label(oldObject, marks.GuardLabel), cel.Text(rule.ID),
				label(oldObject, marks.OwnerLabel), entries(oldObject)),
		},
		variables: []variable{
			{"exempt", s.isExempt(rule.Exempt)},
			{"valuesUnchanged", freeze.CEL(rule.Kind.Shape, dyn(oldObject), dyn(newObject))},
			{"marksUnchanged", rule.marksUnchanged(false)},
			{"unlocked", cel.Code("$1 && (object == null || $2)", isUnlocked(oldObject), rule.marksUnchanged(true))},
		},
	}
	harmless := cel.Any(actsFor(oldObject), isPreview,
		cel.Code("dyn(variables).unlocked || object != null && dyn(variables).marksUnchanged && dyn(variables).valuesUnchanged"))
	if rule.ReadsDeclared {
		levels, unchanged := declaredUnchanged()
		d.variables = slices.Concat(d.variables, levels, []variable{{"declaredUnchanged", unchanged}})
		harmless = cel.Code("$1 && dyn(variables).declaredUnchanged", harmless)
	}
	subject := "this " + rule.Kind.Kind
	if !rule.Freeze.Frozen.Here() {
		subject = "what you changed in " + subject
	}
	managedBy := cel.Code("(object == null ? $1 : $2) + string($3)", cel.Text("this "+rule.Kind.Kind+" is managed by "),
		cel.Text(subject+" is managed by "), annotation(oldObject, marks.OwnerAnnotation))
	// Locking and unlocking are nothing to warn of.
	quiet := cel.Code("object != null && $1 != $2", annotation(oldObject, marks.UnlockedUntil), annotation(newObject, marks.UnlockedUntil))
	return rule.denyAndWarn(d, []check{{harmless, quiet, managedBy}})
}

// byName covers scale, eviction and binding, whose requests name an object but do not show it.
func (s Settings) byName(rule *Rule, members Members) []Policy {
	resource, operation := rule.Resource, admission.Update
	resource.Version, resource.Resource = "*", resource.Resource+"/"+rule.ByName
	notSystem, never := s.notSystem(), []v1alpha1.Subject(nil)
	if rule.ByName == "scale" {
		// Of Kubernetes' controllers only the autoscaler scales, under its own account or the shared one.
		notSystem = cel.Code("!$1", s.isSelf())
		never = []v1alpha1.Subject{{Kind: "User", Name: controllerManager}, {Kind: "User", Name: autoscaler}}
	} else {
		operation = admission.Create
	}
	d := draft{
		name: s.policyName(rule.ID) + "-" + rule.ByName, kind: rule.Kind.GroupKind(),
		requests:  requests(resource, operation),
		applies:   []cel.Expr{notSystem, cel.Not(isPreview)},
		variables: []variable{{"exempt", s.isExempt(rule.Exempt, never...)}},
	}
	if rule.ByName == "eviction" {
		d.requests.Resources = append(d.requests.Resources, podBindings().Resources...)
		d.applies = append(d.applies, cel.Code("!($1) || $2 || $3", isBinding, carries(labelsField, nil), carries(annotationsField, nil)))
	}
	names := sets.New[string]()
	owners := map[string]string{}
	for member, owner := range members {
		names.Insert(member.Name)
		owners[member.String()] = owner
	}
	d.requests.ResourceNames = sets.List(names)
	var checks []check
	for i, literal := range cel.Maps(owners) {
		owner := cel.Code("dyn(variables).owner$1", cel.Int(i))
		d.variables = append(d.variables, variable{
			fmt.Sprint("owner", i), cel.Code(`$1[?(request.?namespace.orValue("") + "/" + request.name)].orValue("")`, literal),
		})
		checks = append(checks, check{
			harmless:  cel.Code(`$1 == ""`, owner),
			managedBy: cel.Sum(cel.Text("this "+rule.Kind.Kind+" is managed by "), owner),
		})
	}
	return rule.denyAndWarn(d, checks)
}

// check is a condition under which a request is harmless, and the start of what to say otherwise.
// Quiet, if set, is one under which exempt people are not warned.
type check struct{ harmless, quiet, managedBy cel.Expr }

// denyAndWarn needs two policies, as a binding has one action for all validations.
func (r *Rule) denyAndWarn(d draft, checks []check) []Policy {
	deny, warn := d, d
	for _, c := range checks {
		deny.validations = append(deny.validations, validation{
			holds: cel.Code("dyn(variables).exempt || $1", c.harmless), explain: cel.Sum(c.managedBy, cel.Code(advice)),
			message: "this object is managed by Tenure.",
		})
		warn.validations = append(warn.validations, validation{
			holds: cel.Code("!dyn(variables).exempt || $1 || $2", cmp.Or(c.quiet, cel.False), c.harmless), explain: cel.Sum(c.managedBy, cel.Code(warning)),
			message: "this object is managed by Tenure, which will undo the change.",
		})
	}
	if !r.Warn {
		return []Policy{deny.denying()}
	}
	return []Policy{deny.denying(), warn.warning()}
}
