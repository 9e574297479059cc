package guard

import (
	"fmt"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/fieldpath"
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

func mayOnTenant(name, verb string) string {
	return fmt.Sprintf(`authorizer.group(%s).resource("tenants").name(%s).check(%s).allowed()`, fieldpath.Literal(v1alpha1.Group), name, fieldpath.Literal(verb))
}

func tenantOf(object string) string {
	return "string(" + metadataValue(object, "labels", v1alpha1.TenantLabel) + ")"
}

// isOwner is true for an owner of any tenant. An admin has every verb on tenants, also one that nobody is given.
var isOwner = mayOnTenant(`""`, VerbSelfServe) + " && !" + mayOnTenant(`""`, "given-to-nobody")

// TenantProbes returns the probe of the policy for tenants' namespaces, and those that show that a tenant's owners are let in.
func (s Settings) TenantProbes(tenant *v1alpha1.Tenant) (rules *desired.Probe, rows []*desired.Probe) {
	rules = s.TenantNamespaces(nil).Probe
	own, labelling := *rules, labellingProbe
	own.Question, labelling.Question = questionAbout(tenant, rulesProof(tenant)), questionAbout(tenant, ownersProof(tenant))
	return rules, []*desired.Probe{&own, &labelling}
}

var labellingProbe = desired.Probe{Policy: LabellingPolicy, Name: "tenure-probe-tenant-label", Mutating: true}

// isHelmsLabel is true for the label in which helm --create-namespace repeats the namespace's own name.
const isHelmsLabel = `k == "name" && m[1][?k].orValue("") == object.metadata.name && !variables.rules.exists(t, k in t.fixed)`

// forbiddenKeys lists the changed labels or annotations that an owner may not set.
func forbiddenKeys(group string, alwaysAllowed string) string {
	return fmt.Sprintf(`[[oldObject == null ? dyn({}) : dyn(oldObject.metadata.?%[1]s.orValue({})), dyn(object.metadata.?%[1]s.orValue({}))]].map(m,
  (m[0].map(k, k) + m[1].filter(k, !(k in m[0]))).filter(k, m[0][?k] != m[1][?k] && !(%[2]s) && !variables.rules.exists(t,
    !k.startsWith("tenure.dev/") && !k.startsWith("pod-security.kubernetes.io/") && !(k in t.fixed) &&
    t.allowed.exists(a, a == k || a.endsWith("*") && k.startsWith(a.substring(0, size(a) - 1))))).map(k, string(k)))[0]`, group, alwaysAllowed)
}

// TenantNamespaces returns the one policy that holds the owners of all tenants to their rules for namespaces.
func (s Settings) TenantNamespaces(tenants []*v1alpha1.Tenant) Policy {
	const (
		creating = "oldObject == null"
		name     = "string(object.metadata.name)"
		tenant   = "variables.tenant"
	)
	// Others with rights over all namespaces are left alone. Rights in one namespace, which an owner can pass on, are not enough.
	held := fmt.Sprintf(`!variables.exempt && (%s ? variables.isOwner : (%s != "" || %s != "") && (variables.isOwner || !variables.managesAll))`,
		creating, tenantOf("oldObject"), tenantOf("object"))
	variables := append(rulesTable(tenants).variables(), []admission.Variable{
		{Name: "exempt", Expression: s.isExempt(nil)},
		{Name: "isOwner", Expression: isOwner},
		{Name: "managesAll", Expression: `["patch", "update"].exists(verb, authorizer.group("").resource("namespaces").check(verb).allowed())`},
		// Tools that make sure of a namespace must hear "already exists", not a refusal. It exists if Tenure lets the owner
		// watch it by name and they have a role in it. Either alone can outlast it.
		// One expression can afford two questions to the authorizer.
		{Name: "watchesByName", Expression: `authorizer.group("").resource("namespaces").name(object.metadata.name).check("watch").allowed() &&
  !authorizer.group("").resource("namespaces").check("watch").allowed()`},
		{Name: "ownsInside", Expression: `authorizer.group("").resource("namespaces").namespace(object.metadata.name).name(object.metadata.name).check("delete").allowed() &&
  (` + tenantOf("object") + ` == "" || ` + mayOnTenant(tenantOf("object"), VerbOwn) + ")"},
		{Name: "held", Expression: held},
		{Name: "tenant", Expression: tenantOf("object")},
		{Name: "rules", Expression: rulesOf(tenant)},
		{Name: "labels", Expression: forbiddenKeys("labels", fmt.Sprintf(`%s && k in %s || %s`,
			creating, fieldpath.Literals([]string{v1alpha1.TenantLabel, "kubernetes.io/metadata.name"}), isHelmsLabel))},
		{Name: "annotations", Expression: forbiddenKeys("annotations", "k == "+fieldpath.Literal(builtin.LastApplied))},
	}...)
	always := func(condition, message string) admission.Validation {
		return admission.Validation{Expression: "!variables.held || (" + condition + ")", MessageExpression: message, Message: "a tenant's owner may not do this to a namespace."}
	}
	onCreate := func(condition, message string) admission.Validation {
		return always("!("+creating+") || "+condition+" || variables.watchesByName && variables.ownsInside", message)
	}
	return draft{
		name: namespacesPolicy, probeSeed: s.Hub, answers: hasRow, variables: variables,
		requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces/*"}, admission.Create, admission.Update),
		applies:  []string{s.notSystem()},
		validations: []admission.Validation{
			onCreate(tenant+` != ""`, `"say which tenant it is for, by running: tenure namespace create " + `+name+` + " --tenant TENANT"`),
			onCreate(mayOnTenant(tenant, VerbOwn), `"you are not an owner of the tenant " + `+tenant+` + "."`),
			onCreate("size(variables.rules) == 1", `"the tenant " + `+tenant+` + " is not ready on this cluster; try again in a moment."`),
			onCreate(fmt.Sprintf(`!%[1]s.startsWith("kube-") && !%[1]s.startsWith("tenure-")`, name), `"names that start with kube- or tenure- are reserved."`),
			onCreate(name+" != "+fieldpath.Literal(openShiftNamespace), `"this name is reserved."`),
			onCreate(fmt.Sprintf("variables.rules.all(t, %s.startsWith(t.prefix[0]))", name),
				`"the names of this tenant's namespaces start with " + string(variables.rules[0].prefix[0])`),
			onCreate("variables.rules.all(mine, !("+isReserved(tenants, name, tenant, "mine")+"))", `"this name is reserved for another tenant."`),
			onCreate(mayOnTenant(tenant, VerbGrow), `"the tenant " + `+tenant+` + " " + string(variables.rules[0].closed[0])`),
			always("size(variables.labels) == 0", `"the tenant's allowedNamespaceLabels do not let you set the label " + string(variables.labels[0]) + "."`),
			always("size(variables.annotations) == 0", `"the tenant's allowedNamespaceLabels do not let you set the annotation " + string(variables.annotations[0]) + "."`),
			always(fmt.Sprintf("%s ? !has(object.metadata.ownerReferences) : object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences", creating),
				`"a tenant's namespace cannot be given owner references."`),
		},
	}.denying()
}

// TenantBindings returns the policy that keeps owners from binding roles to themselves, which would
// outlast their removal as owners.
func (s Settings) TenantBindings(tenants []*v1alpha1.Tenant) Policy {
	return draft{
		name:     namePrefix + "tenant-bindings",
		requests: requests(schema.GroupVersionResource{Group: builtin.ClusterRole.Group, Version: "v1", Resource: "rolebindings"}, admission.Create, admission.Update),
		namespaces: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.TenantLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		applies: []string{s.notSystem()},
		variables: append(ownershipTable(tenants).variables(), []admission.Variable{
			{Name: "added", Expression: `dyn(dyn(object).?subjects.orValue([]).filter(s, oldObject == null || !(s in dyn(oldObject).?subjects.orValue([]))))`},
			{Name: "groups", Expression: `variables.added.filter(s, s.kind == "Group").map(s, string(s.name))`},
			{Name: "users", Expression: `variables.added.filter(s, s.kind != "Group").map(s, s.kind == "User" ? string(s.name) :
  "system:serviceaccount:" + string(s.?namespace.orValue(request.namespace)) + ":" + string(s.name))`},
			{Name: "addsSelf", Expression: `request.userInfo.username in variables.users || request.userInfo.?groups.orValue([]).exists(g, g in variables.groups)`},
			{Name: "isOwner", Expression: isOwner},
			// An owner can also ask through a ServiceAccount.
			{Name: "addsOwner", Expression: subjectKeys("variables.users", "variables.groups") +
				".exists(s, " + lookUp(tenantOf("dyn(namespaceObject)")+` + "/" + s`) + ` != "")`},
		}...),
		validations: []admission.Validation{{
			Expression: fmt.Sprintf("!variables.addsOwner && (!variables.addsSelf || !variables.isOwner) || %s", s.isExempt(nil)),
			Message:    "a tenant's owner cannot bind a role to themselves or to a group that they are in, nor have one bound. Their roles come from the Tenant's ownerRoles.",
		}},
	}.denying()
}

// TenantPlacementAuthors returns the policy that lets people write a TenantPlacement only if they could act as its account.
func (s Settings) TenantPlacementAuthors() Policy {
	return draft{
		name:     namePrefix + "tenant-placements",
		requests: requests(schema.GroupVersionResource{Group: v1alpha1.Group, Version: "*", Resource: "tenantplacements"}, admission.Create, admission.Update),
		applies:  []string{s.notSystem()},
		validations: []admission.Validation{{
			Expression: `oldObject != null && dyn(oldObject).spec == dyn(object).spec ||
  authorizer.group("").resource("serviceaccounts").namespace(request.namespace).name(dyn(object).spec.serviceAccountName).check("impersonate").allowed()`,
			MessageExpression: `"a TenantPlacement acts as its ServiceAccount, and you may not impersonate " + string(dyn(object).spec.serviceAccountName) + "."`,
			Message:           "you may not impersonate this TenantPlacement's ServiceAccount.",
		}},
	}.denying()
}

// TenantLabelling returns the spec of a MutatingAdmissionPolicy, the same in all its versions. It gives
// a new namespace the tenant of its creator, if they own just one.
func (s Settings) TenantLabelling(tenants []*v1alpha1.Tenant) *admission.MutatingAdmissionPolicySpec {
	d := draft{requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, admission.Create)}
	const ownsOne = `size(variables.owned) > 0 && variables.owned.all(t, t == variables.owned[0] && t != "` + several + `")`
	isProbe := isProbe(&labellingProbe, builtin.Namespace.Kind)
	answer := fmt.Sprintf("%s && %s ? Object{metadata: Object.metadata{annotations: {%s: %s + %s}}} : ",
		isProbe, hasRow, fieldpath.Literal(desired.QuestionAnnotation), fieldpath.Literal(labellingProbe.Answer()), question)
	return &admission.MutatingAdmissionPolicySpec{
		FailurePolicy: new(admission.Ignore), ReinvocationPolicy: admission.NeverReinvocationPolicy, MatchConstraints: d.spec(admission.Ignore).MatchConstraints,
		MatchConditions: []admission.MatchCondition{
			{Name: "not-tenure-or-kubernetes", Expression: isProbe + " || " + s.notSystem()},
			{Name: "unlabelled", Expression: tenantOf("dyn(object)") + ` == ""`},
			{Name: "not-exempt", Expression: isProbe + " || !(" + s.isExempt(nil) + ")"},
		},
		Variables: append(ownersTable(tenants).variables(), admission.Variable{
			Name:       "owned",
			Expression: "dyn(" + subjectKeys("["+username+"]", "request.userInfo.?groups.orValue([])") + ".map(s, " + lookUp("s") + `).filter(t, t != ""))`,
		}),
		Mutations: []admission.Mutation{{PatchType: admission.PatchTypeApplyConfiguration, ApplyConfiguration: &admission.ApplyConfiguration{
			Expression: answer + fmt.Sprintf("%s ? Object{metadata: Object.metadata{labels: {%s: string(variables.owned[0])}}} : Object{}",
				ownsOne, fieldpath.Literal(v1alpha1.TenantLabel)),
		}}},
	}
}
