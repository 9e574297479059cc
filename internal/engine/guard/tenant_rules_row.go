package guard

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/cel"
)

// A tenant's row has these fields after its proof. Each is a list of words, or unlimited.
const (
	registriesField = iota + 1
	hostnamesField
	storageClassesField
	ingressClassesField
	priorityClassesField
	runtimeClassesField
	serviceTypesField
	externalIPsField
	nodeSelectorField
	tolerationsField
	// addressRangesField has the external IPs in a form that can be compared. needsShareField is "true" under a quota.
	addressRangesField
	needsShareField

	unlimited = "*"
)

// limitsRow is empty if the policy with this action has nothing to do for a tenant.
func limitsRow(tenant *v1alpha1.Tenant, action v1alpha1.RuleAction) string {
	rules := cmp.Or(tenant.Spec.Rules, &v1alpha1.TenantRules{})
	if cmp.Or(rules.Action, v1alpha1.RuleDeny) != action {
		rules = &v1alpha1.TenantRules{}
	}
	registries := slices.Clone(rules.Registries)
	for i, registry := range registries {
		if strings.HasPrefix(registry+"/", "index.docker.io/") {
			registries[i] = strings.TrimPrefix(registry, "index.")
		}
	}
	var fields []string
	needsShare := action == v1alpha1.RuleDeny && len(tenant.Spec.Quota) > 0
	isNeeded := needsShare
	for _, list := range [][]string{
		registries, rules.Hostnames, rules.StorageClasses, rules.IngressClasses, rules.PriorityClasses, rules.RuntimeClasses,
		rules.ServiceTypes, rules.ExternalIPs, nodePairs(rules), rules.Tolerations,
	} {
		if list == nil {
			fields = append(fields, unlimited)
		} else {
			fields, isNeeded = append(fields, spaced(list...)), true
		}
	}
	if !isNeeded {
		return ""
	}
	row := strings.Join(append(fields, spaced(addressRanges(rules.ExternalIPs)...), strconv.FormatBool(needsShare)), ";")
	return proof(row) + ";" + row
}

func nodePairs(rules *v1alpha1.TenantRules) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(rules.NodeSelector)) {
		pairs = append(pairs, key+"="+string(rules.NodeSelector[key]))
	}
	return pairs
}

// addressRanges writes each CIDR as FIRST-LAST, in the form that sortableAddress yields.
func addressRanges(blocks []string) (ranges []string) {
	write := func(address []byte) string {
		if len(address) == 4 {
			return fmt.Sprintf("4%03d%03d%03d%03d", address[0], address[1], address[2], address[3])
		}
		return "6" + hex.EncodeToString(address)
	}
	for _, text := range blocks {
		block, err := netip.ParsePrefix(text)
		if err != nil {
			continue
		}
		first := block.Masked().Addr().AsSlice()
		last := slices.Clone(first)
		for bit := block.Bits(); bit < 8*len(last); bit++ {
			last[bit/8] |= 0x80 >> (bit % 8)
		}
		ranges = append(ranges, write(first)+"-"+write(last))
	}
	return ranges
}

// sortableAddress pads an IP address to a fixed width. Kubernetes 1.30 has no functions for addresses in a new policy.
// An IPv4 address inside an IPv6 one yields a text that is in no range.
func sortableAddress(address cel.Expr) cel.Expr {
	return cel.Code(`(!$1.contains(":") ? "4" + $1.split(".").map(n, ("000" + n).substring(size(n))).join("") : $1.contains(".") ? "" :
  [$1.lowerAscii().split("::").map(half, half.split(":").filter(n, n != "").map(n, ("0000" + n).substring(size(n))).join(""))].map(h,
    "6" + h[0] + (size(h) == 1 ? "" : "00000000000000000000000000000000".substring(size(h[0]) + size(h[1])) + h[1]))[0])`, address)
}

// rowsPerPart bounds the work of a request, for which a server builds the one part of the table that it reads.
const rowsPerPart, bytesPerPart = 25, 50_000

// rowOfNamespace returns the variables of a table by tenant. The last is the row of the request's tenant, split into fields.
func rowOfNamespace(rows map[string]string) []variable {
	variables := []variable{{"tenant", cel.Code(`namespaceObject == null ? (size($1) > $2 ? $1.substring($2) : "") :
  request.namespace.startsWith("kube-") || request.namespace.startsWith("tenure-") ? "" : $3`, question, cel.Int(proofLength), tenantOf(itsNamespace))}}
	var firsts []string
	part, size, names := map[string]string{}, 0, slices.Sorted(maps.Keys(rows))
	for i, name := range names {
		if len(part) == 0 {
			firsts = append(firsts, name)
		}
		part[name], size = rows[name], size+len(rows[name])
		if len(part) == rowsPerPart || i == len(names)-1 || size+len(rows[names[i+1]]) > bytesPerPart {
			variables, part, size = append(variables, variable{fmt.Sprint("table", len(firsts)-1), cel.Maps(part)[0]}), map[string]string{}, 0
		}
	}
	return append(variables, variable{"row", cel.Code(`string(dyn($1)[?dyn(variables).tenant].orValue("")).split(";")`, bisect(firsts, 0))})
}

// bisect yields the part of the table that would have the tenant.
func bisect(firsts []string, offset int) cel.Expr {
	half := len(firsts) / 2
	if half == 0 {
		return cel.Code("dyn(variables).table$1", cel.Int(offset))
	}
	return cel.Code("(dyn(variables).tenant < $1 ? $2 : $3)", cel.Text(firsts[half]), bisect(firsts[:half], offset), bisect(firsts[half:], offset+half))
}
