package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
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
func (t table) variables() (variables []variable) {
	var parts []cel.Expr
	for i, literal := range cel.Maps(t) {
		variables, parts = append(variables, variable{fmt.Sprint("table", i), literal}), append(parts, cel.Code("dyn(dyn(variables).table$1)", cel.Int(i)))
	}
	return append(variables, variable{"table", dyn(cel.List(parts...))})
}

// lookUp yields the value of a key, or an empty text.
func lookUp(key cel.Expr) cel.Expr {
	return cel.Code(`dyn(variables).table.map(part, string(part[?($1)].orValue(""))).join("")`, key)
}

func lookUpUnder(start string, key cel.Expr) cel.Expr { return lookUp(cel.Sum(cel.Text(start), key)) }

const proofLength = 10

func proof(facts ...any) string { return marks.Hash(fmt.Appendf(nil, "%q", facts))[:proofLength] }

// questionAbout asks a policy whether a tenant's row starts with a proof.
func questionAbout(tenant *v1alpha1.Tenant, proof string) string { return proof + tenant.Name }

var hasRow = cel.Code("size($1) > $2 && $3.startsWith($1.substring(0, $2))",
	question, cel.Int(proofLength), lookUpUnder(tenantKey, cel.Code("$1.substring($2)", question, cel.Int(proofLength))))

// withoutSeparators makes a text that has one, and so is no valid name or key, into another that is none.
var withoutSeparators = strings.NewReplacer(";", "!", " ", "!")

func spaced(texts ...string) string {
	joined := make([]string, len(texts))
	for i, text := range texts {
		joined[i] = withoutSeparators.Replace(text)
	}
	return strings.Join(joined, " ")
}

// rulesRow is read by rulesOf.
func rulesRow(tenant *v1alpha1.Tenant) string {
	metadata := tenant.Spec.NamespaceMetadata
	fixed := slices.Concat(slices.Sorted(maps.Keys(metadata.Labels)), slices.Sorted(maps.Keys(metadata.Annotations)), overriddenKeys(tenant))
	return strings.Join([]string{spaced(tenant.Prefix()), strconv.FormatBool(tenant.Spec.Cordoned),
		spaced(tenant.Spec.AllowedNamespaceLabels...), spaced(fixed...)}, ";")
}

// overriddenKeys are the labels and annotations that overrides set on some namespace.
func overriddenKeys(tenant *v1alpha1.Tenant) (keys []string) {
	for _, override := range tenant.Spec.Overrides {
		for _, operation := range override.Patch {
			steps := strings.Split(operation.Path, "/")[1:]
			if path, err := fieldpath.Parse(operation.Path); err == nil && !strings.HasPrefix(operation.Path, "/") {
				steps = nil
				for _, step := range path {
					steps = append(steps, step.Field)
				}
			}
			if override.Object != nil && strings.EqualFold(override.Object.Kind, builtin.Namespace.Kind) && len(steps) == 3 {
				keys = append(keys, strings.NewReplacer("~1", "/", "~0", "~").Replace(steps[2]))
			}
		}
	}
	return keys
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
func rulesOf(tenant cel.Expr) cel.Expr {
	return cel.Code(`dyn([$1].filter(row, row != "").map(row, row.split(";")).map(row, {
  "prefix": [row[1]], "closed": [row[2] == "true" ? "is cordoned." : "has reached its maxNamespaces."],
  "allowed": row[3].split(" "), "fixed": row[4].split(" ")}))`, lookUpUnder(tenantKey, tenant))
}

// isReserved is true for a name that another tenant declares, or that has a longer prefix than the tenant's own.
func isReserved(tenants []*v1alpha1.Tenant, name, tenant, rules cel.Expr) cel.Expr {
	lengths := sets.New(cel.Int(0))
	for _, other := range tenants {
		lengths.Insert(cel.Int(len(other.Prefix())))
	}
	return cel.Code(`[$1].exists(holder, holder != "" && holder != $2) ||
  $3.exists(n, n > size($4.prefix[0]) && n <= size($5) && $6 != "")`,
		lookUpUnder(declaredKey, name), tenant, cel.List(slices.SortedFunc(maps.Keys(lengths), cel.Compare)...), rules, name,
		lookUpUnder(prefixKey, cel.Code("$1.substring(0, n)", name)))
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
func subjectKeys(users, groups cel.Expr) cel.Expr {
	return cel.Code("($1.map(u, $2 + string(u)) + $3.map(g, $4 + string(g)))", users, cel.Text(userKey), groups, cel.Text(groupKey))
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
