package capsule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

func (c *conversion) tenant(s *settings, namespaces []any) {
	spec := object{
		"owners": c.tenantOwners(s), "namespaces": c.namespaces(namespaces), "cordoned": s.flag("cordoned", false), "rules": c.rules(s),
		"objects": c.baseline(s),
	}
	if spec["cordoned"] == true {
		c.note("DIFFERS: cordoned leaves owners only the role view. Capsule also stops the tenant's service accounts; Tenure does not.")
	}
	if isForced, isSet := take[bool](s, "forceTenantPrefix"); !isForced {
		if spec["namespacePrefix"] = ""; !isSet {
			c.note("LOOSER if CapsuleConfiguration has forceTenantPrefix: then delete the line namespacePrefix.")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.from.GetAnnotations())) {
		if strings.Contains(key, group+"/") {
			c.note("NOT CARRIED OVER: the annotation %s.", key)
		}
	}
	if limit, isSet := take[int64](s, "namespaceOptions.quota"); isSet {
		spec["maxNamespaces"] = limit
		if declared := spec["namespaces"].([]any); int64(len(declared)) > limit {
			spec["maxNamespaces"] = int64(len(declared))
			c.note("DIFFERS: it has more namespaces than namespaceOptions.quota, so maxNamespaces is their number.")
		}
	}
	spec["namespaceMetadata"], spec["overrides"] = c.namespaceMetadata(s)
	spec["quota"], spec["objects"] = c.quotas(s, spec["objects"].([]any))
	for _, path := range []string{"namespaceOptions.forbiddenLabels", "namespaceOptions.forbiddenAnnotations"} {
		s.object(path)
	}
	c.note("STRICTER: owners can set no label or annotation on a namespace until you list it in allowedNamespaceLabels.")
	s.drop("preventDeletion", false)
	s.drop("namespaceOptions.managedMetadataOnly", false)
	s.drop("permissions.allowOwnerPromotion", true)
	s.drop("permissions.allowOwnerPromotion", false)
	c.add("Tenant", c.from.GetName(), spec)["labels"] = labels.Merge(c.from.GetLabels(), labels.Set{importedLabel: "capsule"})
}

func (c *conversion) namespaces(given []any) (names []any) {
	listed, _, _ := unstructured.NestedSlice(c.from.Status, "namespaces")
	unique := sets.New[string]()
	for _, name := range slices.Concat(listed, given) {
		unique.Insert(fmt.Sprint(name))
	}
	for _, name := range sets.List(unique) {
		names = append(names, name)
	}
	if len(names) == 0 {
		c.note("Its namespaces are not in the input. If it has any, add them to spec.namespaces, or import the output of kubectl get.")
	}
	return names
}

// importedLabel keeps replications to the tenants that were Capsule's.
const importedLabel = "imported-from"

const deleter = "capsule-namespace-deleter"

func (c *conversion) tenantOwners(s *settings) (owners []any) {
	for _, given := range s.items("owners") {
		owner := object{"kind": given.text("kind"), "name": given.text("name")}
		if namespace, name, err := serviceaccount.SplitUsername(owner["name"].(string)); err == nil && owner["kind"] == "ServiceAccount" {
			owner["namespace"], owner["name"] = namespace, name
		}
		roles, isSet := take[[]any](given, "clusterRoles")
		deletes := slices.Contains(roles, any(deleter))
		roles = slices.DeleteFunc(roles, func(role any) bool { return role == deleter })
		switch isAdmin := slices.Contains(roles, any("admin")) || slices.Contains(roles, any("cluster-admin")); {
		case !isSet, deletes && slices.Equal(roles, []any{"admin"}):
		case deletes && !isAdmin:
			owner["roles"] = append(roles, "tenure:namespace")
		case isAdmin && !deletes:
			c.note("LOOSER: the owner %s is an admin, and so may delete the tenant's namespaces.", owner["name"])
			fallthrough
		default:
			owner["roles"] = roles
		}
		owners = append(owners, owner)
	}
	if len(owners) == 0 {
		c.note("IT HAS NO OWNERS: list under owners whoever Capsule finds through permissions.matchOwners.")
	}
	return owners
}

func (c *conversion) namespaceMetadata(s *settings) (metadata object, overrides []any) {
	// Selectors that were written for Capsule go by this label.
	metadata = object{"labels": object{group + "/tenant": c.from.GetName()}}
	list := s.items("namespaceOptions.additionalMetadataList")
	if first, isSet := s.peek("namespaceOptions.additionalMetadata").(object); isSet {
		list = slices.Insert(list, 0, &settings{first})
	}
	for _, entry := range list {
		selector, patch := entry.object("namespaceSelector"), []any{}
		for _, group := range []string{"labels", "annotations"} {
			values := entry.object(group)
			for _, key := range slices.Sorted(maps.Keys(values)) {
				if value := withExpressions(values[key]); len(selector) > 0 || value != values[key] {
					patch = append(patch, object{"op": "add", "path": "/metadata/" + group + "/" + strings.ReplaceAll(key, "/", "~1"), "value": value})
				} else {
					_ = unstructured.SetNestedField(metadata, value, group, key) // Only maps are on the way.
				}
			}
		}
		if override := (object{"object": object{"kind": "Namespace"}, "patch": patch}); len(patch) > 0 {
			if overrides = append(overrides, override); len(selector) > 0 {
				override["namespaces"] = object{"selector": selector}
			}
		}
	}
	return metadata, overrides
}

// manifest has the name that Capsule gives, so that the object is adopted in place.
func (c *conversion) manifest(apiVersion, kind string, index int, spec object) object {
	return object{
		"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": fmt.Sprintf("capsule-%s-%d", c.from.GetName(), index)}, "spec": asText(spec),
	}
}

func (c *conversion) baseline(s *settings) (objects []any) {
	for _, sort := range [][3]string{{"limitRanges.items", "v1", "LimitRange"}, {"networkPolicies.items", "networking.k8s.io/v1", "NetworkPolicy"}} {
		for i, item := range s.list(sort[0]) {
			spec, _ := item.(object)
			objects = append(objects, c.manifest(sort[1], sort[2], i, spec))
		}
	}
	bindings := s.items("additionalRoleBindings")
	for _, rule := range everywhere(s) {
		bindings = append(bindings, rule.items("permissions.bindings")...)
	}
	for i, binding := range bindings {
		metadata := object{"name": fmt.Sprint("additional-", i), "labels": binding.object("labels"), "annotations": binding.object("annotations")}
		maps.DeleteFunc(metadata, func(_ string, value any) bool { return isEmpty(value) })
		objects = append(objects, asText(object{
			"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": metadata, "subjects": binding.list("subjects"),
			"roleRef": object{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": binding.text("clusterRoleName")},
		}))
	}
	return objects
}

// everywhere returns the entries of spec.rules that are for every namespace and every user.
func everywhere(s *settings) []*settings {
	return slices.DeleteFunc(s.items("rules"), func(rule *settings) bool {
		return !isEmpty(rule.peek("namespaceSelector")) || !isEmpty(rule.peek("audience"))
	})
}

// quotas sums over the tenant what Capsule does. Where two limit one resource, the lower holds.
func (c *conversion) quotas(s *settings, objects []any) (total object, _ []any) {
	total = object{}
	isScoped := func(quota *settings) bool {
		return !isEmpty(quota.peek("scopes")) || !isEmpty(quota.peek("scopeSelector"))
	}
	merge := func(quota *settings) {
		for key, amount := range quota.object("hard") {
			limit, err := resource.ParseQuantity(fmt.Sprint(amount))
			if lowest, lowestErr := resource.ParseQuantity(fmt.Sprint(total[key])); err != nil || lowestErr != nil || limit.Cmp(lowest) < 0 {
				total[key] = fmt.Sprint(amount)
			}
		}
	}
	isSummed := s.text("resourceQuotas.scope") != "Namespace"
	for i, quota := range s.items("resourceQuotas.items") {
		if isSummed && !isScoped(quota) && quota.peek("hard.resourcequotas") == nil {
			merge(quota)
			continue
		}
		if objects = append(objects, c.manifest("v1", "ResourceQuota", i, quota.fields)); isSummed {
			c.note("LOOSER: resourceQuotas.items[%d] has scopes or counts quotas, so it holds for each namespace and not for their sum.", i)
		}
		clear(quota.fields)
	}
	for _, rule := range everywhere(s) {
		for _, quota := range slices.DeleteFunc(rule.items("quota"), isScoped) {
			quota.text("name")
			merge(quota)
		}
	}
	return total, objects
}
