package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	admission "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/fieldpath"
	"github.com/tenure/tenure/internal/marks"
)

// table is what a policy knows of all tenants. A server compiles it twice whenever one of them changes, and its
// time follows the number of literals. So a row is one text, and only the row that is needed is taken apart.
type table map[string]string

// several is the value of a key that more than one tenant has.
const several = "*"

// These start the keys of a table.
const tenantKey, declaredKey, prefixKey, userKey, groupKey = "t/", "n/", "p/", "u/", "g/"

func (t table) claim(key, tenant string) {
	if cmp.Or(t[key], tenant) != tenant {
		tenant = several
	}
	t[key] = tenant
}

// variables returns those that lookUp reads.
func (t table) variables() (variables []admission.Variable) {
	var pairs, parts []string
	for _, key := range slices.Sorted(maps.Keys(t)) {
		pairs = append(pairs, fieldpath.Literal(key)+": "+fieldpath.Literal(t[key]))
	}
	for i, chunk := range chunks(pairs) {
		name := fmt.Sprint("table", i)
		variables, parts = append(variables, admission.Variable{Name: name, Expression: "{" + chunk + "}"}), append(parts, "dyn(variables."+name+")")
	}
	return append(variables, admission.Variable{Name: "table", Expression: "dyn([" + strings.Join(parts, ", ") + "])"})
}

// lookUp yields the value of a key, or an empty text.
func lookUp(key string) string {
	return fmt.Sprintf(`variables.table.map(part, string(part[?(%s)].orValue(""))).join("")`, key)
}

func lookUpUnder(start, key string) string { return lookUp(fieldpath.Literal(start) + " + " + key) }

const proofLength = 10

func proof(facts ...any) string { return marks.Hash(fmt.Appendf(nil, "%q", facts))[:proofLength] }

// questionAbout asks a policy whether a tenant's row starts with a proof.
func questionAbout(tenant *v1alpha1.Tenant, proof string) string { return proof + tenant.Name }

var hasRow = fmt.Sprintf("size(%[1]s) > %[2]d && %[3]s.startsWith(%[1]s.substring(0, %[2]d))",
	question, proofLength, lookUpUnder(tenantKey, fmt.Sprintf("%s.substring(%d)", question, proofLength)))

// withoutSeparators makes a text that has one, and so is no valid name or key, into another that is none.
var withoutSeparators = strings.NewReplacer(";", "!", " ", "!")

func words(texts ...string) string {
	joined := make([]string, len(texts))
	for i, text := range texts {
		joined[i] = withoutSeparators.Replace(text)
	}
	return strings.Join(joined, " ")
}

// rulesRow is read by rulesOf.
func rulesRow(tenant *v1alpha1.Tenant) string {
	metadata := tenant.Spec.NamespaceMetadata
	fixed := slices.Concat(slices.Sorted(maps.Keys(metadata.Labels)), slices.Sorted(maps.Keys(metadata.Annotations)))
	return strings.Join([]string{words(tenant.Prefix()), strconv.FormatBool(tenant.Spec.Cordoned), words(tenant.Spec.AllowedNamespaceLabels...), words(fixed...)}, ";")
}

func rulesProof(tenant *v1alpha1.Tenant) string {
	return proof(rulesRow(tenant), tenant.Spec.Namespaces)
}

// rulesTable has each tenant's rules, and the names and prefixes that are taken.
func rulesTable(tenants []*v1alpha1.Tenant) table {
	t := table{}
	for _, tenant := range tenants {
		t[tenantKey+tenant.Name], t[prefixKey+tenant.Prefix()] = rulesProof(tenant)+";"+rulesRow(tenant), several
		for _, name := range tenant.Spec.Namespaces {
			t.claim(declaredKey+string(name), tenant.Name)
		}
	}
	return t
}

// rulesOf yields a list with the tenant's rules, or an empty one.
func rulesOf(tenant string) string {
	return "dyn([" + lookUpUnder(tenantKey, tenant) + `].filter(row, row != "").map(row, row.split(";")).map(row, {
  "prefix": [row[1]], "closed": [row[2] == "true" ? "is cordoned." : "has reached its maxNamespaces."],
  "allowed": row[3].split(" "), "fixed": row[4].split(" ")}))`
}

// isReserved is true for a name that another tenant declares, or that has a longer prefix than the tenant's own.
func isReserved(tenants []*v1alpha1.Tenant, name, tenant, rules string) string {
	lengths := sets.New("0")
	for _, other := range tenants {
		lengths.Insert(strconv.Itoa(len(other.Prefix())))
	}
	return fmt.Sprintf(`[%[1]s].exists(holder, holder != "" && holder != %[2]s) ||
  [%[3]s].exists(n, n > size(%[4]s.prefix[0]) && n <= size(%[5]s) && %[6]s != "")`,
		lookUpUnder(declaredKey, name), tenant, strings.Join(sets.List(lengths), ", "), rules, name, lookUpUnder(prefixKey, name+".substring(0, n)"))
}

func ownerKeys(tenant *v1alpha1.Tenant) (keys []string) {
	users, groups := splitSubjects(tenant.Spec.Owners)
	for _, user := range users {
		keys = append(keys, userKey+user)
	}
	for _, group := range groups {
		keys = append(keys, groupKey+group)
	}
	return keys
}

// subjectKeys does for two lists in CEL what ownerKeys does.
func subjectKeys(users, groups string) string {
	return fmt.Sprintf("(%s.map(u, %s + string(u)) + %s.map(g, %s + string(g)))", users, fieldpath.Literal(userKey), groups, fieldpath.Literal(groupKey))
}

func ownersProof(tenant *v1alpha1.Tenant) string { return proof(ownerKeys(tenant)) }

// ownersTable says which tenant each user and group owns.
func ownersTable(tenants []*v1alpha1.Tenant) table {
	t := table{}
	for _, tenant := range tenants {
		t[tenantKey+tenant.Name] = ownersProof(tenant)
		for _, key := range ownerKeys(tenant) {
			t.claim(key, tenant.Name)
		}
	}
	return t
}

// ownershipTable has a key for each pair of a tenant and one of its owners.
func ownershipTable(tenants []*v1alpha1.Tenant) table {
	t := table{}
	for _, tenant := range tenants {
		for _, key := range ownerKeys(tenant) {
			t[tenant.Name+"/"+key] = several
		}
	}
	return t
}
