package guard

import (
	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/cel"
)

// TenantNamespaces returns the one policy that holds the owners of all tenants to their rules for namespaces.
func (s Settings) TenantNamespaces(tenants []*v1alpha1.Tenant) Policy {
	return draft{
		name: namespacesPolicy, probeSeed: s.Hub, answers: hasRow,
		requests:  requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces/*"}, admission.Create, admission.Update),
		applies:   []cel.Expr{s.notSystem()},
		variables: append(rulesTable(tenants).variables(), s.namespaceFacts()...), validations: namespaceRules(tenants),
	}.denying()
}

var creating, namespaceName, itsTenant = cel.Code("oldObject == null"), cel.Code("string(object.metadata.name)"), cel.Code("dyn(variables).tenant")

func (s Settings) namespaceFacts() []variable {
	alwaysSet := cel.Texts([]string{v1alpha1.TenantLabel, "kubernetes.io/metadata.name"})
	return []variable{
		{"exempt", s.isExempt(nil)},
		{"isOwner", isOwner},
		{"managesAll", cel.Code(`["patch", "update"].exists(verb, authorizer.group("").resource("namespaces").check(verb).allowed())`)},
		// Tools that make sure of a namespace must hear "already exists", not a refusal. It exists if Tenure lets the owner
		// watch it by name and they have a role in it. Either alone can outlast it.
		// One expression can afford two questions to the authorizer.
		{"watchesByName", cel.Code(`authorizer.group("").resource("namespaces").name(object.metadata.name).check("watch").allowed() &&
  !authorizer.group("").resource("namespaces").check("watch").allowed()`)},
		{"ownsInside", cel.Code(`authorizer.group("").resource("namespaces").namespace(object.metadata.name)`+
			`.name(object.metadata.name).check("delete").allowed() &&
  ($1 == "" || $2)`, tenantOf(newObject), mayOnTenant(tenantOf(newObject), VerbOwn))},
		// Others with rights over all namespaces are left alone. Rights in one namespace, which an owner can pass on, are not enough.
		{"held", cel.Code(`!dyn(variables).exempt && ($1 ? dyn(variables).isOwner :
  ($2 != "" || $3 != "") && (dyn(variables).isOwner || !dyn(variables).managesAll))`,
			creating, tenantOf(oldObject), tenantOf(newObject))},
		{"tenant", tenantOf(newObject)},
		{"rules", rulesOf(itsTenant)},
		{"labels", forbiddenKeys(labelsField, cel.Code("$1 && k in $2 || "+isHelmsLabel, creating, alwaysSet))},
		{"annotations", forbiddenKeys(annotationsField,
			cel.Code("k == $1 || k == $2 && oldObject != null", cel.Text(builtin.LastApplied), cel.Text(v1alpha1.ReserveAnnotation)))},
	}
}

func namespaceRules(tenants []*v1alpha1.Tenant) []validation {
	name, tenant := namespaceName, itsTenant
	always := func(condition, refusal cel.Expr) validation {
		return validation{
			holds: cel.Code("!dyn(variables).held || ($1)", condition), explain: refusal, message: "a tenant's owner may not do this to a namespace.",
		}
	}
	onCreate := func(condition, refusal cel.Expr) validation {
		return always(cel.Any(cel.Not(creating), condition, cel.Code("dyn(variables).watchesByName && dyn(variables).ownsInside")), refusal)
	}
	return []validation{
		onCreate(cel.Code(`$1 != ""`, tenant), cel.Code(`"say which tenant it is for, by running: tenure namespace create " + $1 + " --tenant TENANT"`, name)),
		onCreate(mayOnTenant(tenant, VerbOwn), cel.Code(`"you are not an owner of the tenant " + $1 + "."`, tenant)),
		onCreate(cel.Code("size(dyn(variables).rules) == 1"), cel.Code(`"the tenant " + $1 + " is not ready on this cluster; try again in a moment."`, tenant)),
		onCreate(cel.Code(`!$1.startsWith("kube-") && !$1.startsWith("tenure-")`, name), cel.Text("names that start with kube- or tenure- are reserved.")),
		onCreate(cel.Code("$1 != $2", name, cel.Text(openShiftNamespace)), cel.Text("this name is reserved.")),
		onCreate(cel.Code("dyn(variables).rules.all(t, $1.startsWith(t.prefix[0]))", name),
			cel.Code(`"the names of this tenant's namespaces start with " + string(dyn(variables).rules[0].prefix[0])`)),
		onCreate(cel.Code("dyn(variables).rules.all(mine, !($1))", isReserved(tenants, name, tenant, cel.Code("mine"))),
			cel.Text("this name is reserved for another tenant.")),
		onCreate(mayOnTenant(tenant, VerbGrow), cel.Code(`"the tenant " + $1 + " " + string(dyn(variables).rules[0].closed[0])`, tenant)),
		always(cel.Code("size(dyn(variables).labels) == 0"),
			cel.Code(`"the tenant's allowedNamespaceLabels do not let you set the label " + string(dyn(variables).labels[0]) + "."`)),
		always(cel.Code("size(dyn(variables).annotations) == 0"),
			cel.Code(`"the tenant's allowedNamespaceLabels do not let you set the annotation " + string(dyn(variables).annotations[0]) + "."`)),
		always(cel.Code("$1 ? !has(object.metadata.ownerReferences) : object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences", creating),
			cel.Text("a tenant's namespace cannot be given owner references.")),
	}
}

// isHelmsLabel is true for the label in which helm --create-namespace repeats the namespace's own name.
const isHelmsLabel = `k == "name" && m[1][?k].orValue("") == object.metadata.name && !dyn(variables).rules.exists(t, k in t.fixed)`

// forbiddenKeys lists the changed labels or annotations that an owner may not set.
func forbiddenKeys(group, alwaysAllowed cel.Expr) cel.Expr {
	return cel.Code(`[[oldObject == null ? dyn({}) : dyn(oldObject.metadata.?$1.orValue({})), dyn(object.metadata.?$1.orValue({}))]].map(m,
  (m[0].map(k, k) + m[1].filter(k, !(k in m[0]))).filter(k, m[0][?k] != m[1][?k] && !($2) && !dyn(variables).rules.exists(t,
    !k.startsWith("tenure.dev/") && !k.startsWith("pod-security.kubernetes.io/") && !(k in t.fixed) &&
    t.allowed.exists(a, a == k || a.endsWith("*") && k.startsWith(a.substring(0, size(a) - 1))))).map(k, string(k)))[0]`, group, alwaysAllowed)
}
