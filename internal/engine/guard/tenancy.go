package guard

import (
	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/cel"
)

// Who owns a tenant is asked of RBAC, through verbs on tenants.tenure.dev. They come in the same role as the
// right to create namespaces, so there is no moment at which someone has that right and is not held to the rules.
const (
	// VerbSelfServe, with no name, marks an owner of any tenant.
	VerbSelfServe = "self-serve"
	VerbOwn       = "own"
	// VerbGrow is withheld while a tenant is full or cordoned.
	VerbGrow = "add-namespace"
)

const (
	namespacesPolicy = namePrefix + "tenant-namespaces"
	// LabellingPolicy names the policy that gives an owner's new namespace its tenant.
	LabellingPolicy = namePrefix + "tenant-label"
)

func mayOnTenant(name cel.Expr, verb string) cel.Expr {
	return cel.Code(`authorizer.group($1).resource("tenants").name($2).check($3).allowed()`, cel.Text(v1alpha1.Group), name, cel.Text(verb))
}

func tenantOf(object cel.Expr) cel.Expr {
	return cel.Code("string($1)", label(object, v1alpha1.TenantLabel))
}

// isOwner is true for an owner of any tenant. An admin has every verb on tenants, also one that nobody is given.
var isOwner = cel.Code("$1 && !$2", mayOnTenant(cel.Text(""), VerbSelfServe), mayOnTenant(cel.Text(""), "given-to-nobody"))

// TenantProbes returns the probe of the policy for tenants' namespaces, and those that show that a tenant's owners are let in.
func (s Settings) TenantProbes(tenant *v1alpha1.Tenant) (rules *model.Probe, rows []*model.Probe) {
	rules = s.TenantNamespaces(nil).Probe
	own, labelling := *rules, labellingProbe
	own.Question, labelling.Question = questionAbout(tenant, rulesProof(tenant)), questionAbout(tenant, ownersProof(tenant))
	return rules, []*model.Probe{&own, &labelling}
}

var labellingProbe = model.Probe{Policy: LabellingPolicy, Name: "tenure-probe-tenant-label", Mutating: true}

// TenantBindings returns the policy that keeps owners from binding roles to themselves, which would
// outlast their removal as owners.
func (s Settings) TenantBindings(tenants []*v1alpha1.Tenant) Policy {
	return draft{
		name: namePrefix + "tenant-bindings",
		requests: requests(schema.GroupVersionResource{Group: builtin.ClusterRole.Group, Version: "v1", Resource: "rolebindings"},
			admission.Create, admission.Update),
		namespaces: inTenants,
		applies:    []cel.Expr{s.notSystem()},
		variables: append(ownershipTable(tenants).variables(), []variable{
			{"added", cel.Code(`dyn(dyn(object).?subjects.orValue([]).filter(s, oldObject == null || !(s in dyn(oldObject).?subjects.orValue([]))))`)},
			{"groups", cel.Code(`dyn(variables).added.filter(s, s.kind == "Group").map(s, string(s.name))`)},
			{"users", cel.Code(`dyn(variables).added.filter(s, s.kind != "Group").map(s, s.kind == "User" ? string(s.name) :
  "system:serviceaccount:" + string(s.?namespace.orValue(request.namespace)) + ":" + string(s.name))`)},
			{"addsSelf", cel.Code(`request.userInfo.username in dyn(variables).users ||
  request.userInfo.?groups.orValue([]).exists(g, g in dyn(variables).groups)`)},
			{"isOwner", isOwner},
			// An owner can also ask through a ServiceAccount.
			{"addsOwner", cel.Code(`$1.exists(s, $2 != "")`,
				subjectKeys(cel.Code("dyn(variables).users"), cel.Code("dyn(variables).groups")), lookUp(cel.Code(`$1 + "/" + s`, tenantOf(itsNamespace))))},
		}...),
		validations: []validation{{
			holds: cel.Code("!dyn(variables).addsOwner && (!dyn(variables).addsSelf || !dyn(variables).isOwner) || $1", s.isExempt(nil)),
			message: "a tenant's owner cannot bind a role to themselves or to a group that they are in, nor have one bound. " +
				"Their roles come from the Tenant's ownerRoles.",
		}},
	}.denying()
}

// TenantPlacementAuthors returns the policy that lets people write a TenantPlacement only if they could act as its account.
func (s Settings) TenantPlacementAuthors() Policy {
	return draft{
		name:     namePrefix + "tenant-placements",
		requests: requests(schema.GroupVersionResource{Group: v1alpha1.Group, Version: "*", Resource: "tenantplacements"}, admission.Create, admission.Update),
		applies:  []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds: cel.Code(`oldObject != null && dyn(oldObject).spec == dyn(object).spec ||
  authorizer.group("").resource("serviceaccounts").namespace(request.namespace).name(dyn(object).spec.serviceAccountName).check("impersonate").allowed()`),
			explain: cel.Code(`"a TenantPlacement acts as its ServiceAccount, ` +
				`and you may not impersonate " + string(dyn(object).spec.serviceAccountName) + "."`),
			message: "you may not impersonate this TenantPlacement's ServiceAccount.",
		}},
	}.denying()
}

// NamespaceRequesters returns the policy that lets people ask for a namespace only in their own name.
func (s Settings) NamespaceRequesters() Policy {
	return draft{
		name:     namePrefix + "namespace-requests",
		requests: requests(ownResource("namespacerequests"), admission.Create),
		validations: []validation{{
			holds:   cel.Code("dyn(object).spec.user == $1 && dyn(object).spec.?groups.orValue([]).all(g, g in $2)", username, groups),
			message: "spec.user and spec.groups must be your own; tenure namespace create --cluster fills them in.",
		}},
	}.denying()
}

// TenantLabelling returns the spec of a MutatingAdmissionPolicy, the same in all its versions. It gives
// a new namespace the tenant of its creator, if they own just one.
func (s Settings) TenantLabelling(tenants []*v1alpha1.Tenant) *admission.MutatingAdmissionPolicySpec {
	d := draft{requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, admission.Create)}
	isProbe := isProbe(&labellingProbe, builtin.Namespace.Kind)
	answer := cel.Code("Object{metadata: Object.metadata{annotations: {$1: $2 + $3}}}", cel.Text(model.QuestionAnnotation),
		cel.Text(labellingProbe.Answer()), question)
	ownsOne := cel.Code("size(dyn(variables).owned) > 0 && dyn(variables).owned.all(t, t == dyn(variables).owned[0] && t != $1)", cel.Text(several))
	labelled := cel.Code("Object{metadata: Object.metadata{labels: {$1: string(dyn(variables).owned[0])}}}", cel.Text(v1alpha1.TenantLabel))
	owned := cel.Code(`dyn($1.map(s, $2).filter(t, t != ""))`, subjectKeys(cel.List(username), groups), lookUp(cel.Code("s")))
	return &admission.MutatingAdmissionPolicySpec{
		FailurePolicy: new(admission.Ignore), ReinvocationPolicy: admission.NeverReinvocationPolicy,
		MatchConstraints: d.spec(admission.Ignore).MatchConstraints,
		MatchConditions: []admission.MatchCondition{
			{Name: "not-tenure-or-kubernetes", Expression: cel.Any(isProbe, s.notSystem()).String()},
			{Name: "unlabelled", Expression: cel.Code(`$1 == ""`, tenantOf(dyn(newObject))).String()},
			{Name: "not-exempt", Expression: cel.Any(isProbe, cel.Not(s.isExempt(nil))).String()},
		},
		Variables: variablesOf(append(ownersTable(tenants).variables(), variable{"owned", owned})),
		Mutations: []admission.Mutation{{PatchType: admission.PatchTypeApplyConfiguration, ApplyConfiguration: &admission.ApplyConfiguration{
			Expression: cel.Code("$1 && $2 ? $3 : $4 ? $5 : Object{}", isProbe, hasRow, answer, ownsOne, labelled).String(),
		}}},
	}
}
