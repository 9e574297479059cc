package capsule

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// replication makes one owner for each entry of spec.resources, since each has its own namespaces.
func (c *conversion) replication(s *settings) {
	isGlobal := c.from.GetKind() == "GlobalTenantResource"
	if scope := s.text("scope"); scope != "" && scope != "Namespace" {
		c.note("NOT CARRIED OVER: all of it, as its scope is %s. Write a Placement for it.", scope)
		clear(s.fields)
		return
	}
	// What Capsule has made is taken over as it is.
	common := object{"suspend": s.flag("cordoned", false), "policy": object{"takeover": "Always", "coOwnership": true}}
	if !s.flag("pruningOnDelete", true) {
		common["policy"].(object)["onRemove"] = "Release"
	}
	tenants := orEmpty(s.object("tenantSelector"))
	_ = unstructured.SetNestedField(tenants, "capsule", "matchLabels", importedLabel) // A selector that this fails on is refused later.
	kind, targets := "Placement", object{"tenants": object{"selector": tenants}}
	if !isGlobal {
		account := s.text("serviceAccount.name")
		kind, targets, common["serviceAccountName"] = "TenantPlacement", object{}, cmp.Or(account, "replicator")
		if account == "" {
			c.note("STRICTER: it acts as the ServiceAccount replicator. Create that, and bind it to a role in the source's namespace and in each target.")
		}
	} else if !isEmpty(s.peek("serviceAccount")) {
		c.note("LOOSER: a Placement acts with Tenure's own rights, not as its serviceAccount.")
		s.object("serviceAccount")
	}
	s.text("resyncPeriod")
	s.flag("settings.adopt", false)
	s.flag("settings.force", false)
	entries := s.items("resources")
	for i, entry := range entries {
		spec, name := maps.Clone(common), c.from.GetName()
		if len(entries) > 1 {
			name = fmt.Sprint(name, "-", i)
		}
		spec["targets"] = maps.Clone(targets)
		spec["targets"].(object)["namespaces"] = object{"selector": orEmpty(entry.object("namespaceSelector"))}
		spec["copy"] = c.copies(entry)
		if spec["objects"] = c.rawItems(entry, isEmpty(spec["copy"])); !isEmpty(spec["copy"]) || !isEmpty(spec["objects"]) {
			c.add(kind, name, spec)
		}
	}
}

func orEmpty(selector object) object {
	if selector == nil {
		return object{}
	}
	return selector
}

func (c *conversion) copies(entry *settings) (sources []any) {
	for _, item := range entry.items("namespacedItems") {
		if strings.Contains(fmt.Sprint(item.fields), "{{") {
			continue
		}
		source := object{"apiVersion": cmp.Or(item.text("apiVersion"), "v1"), "kind": item.text("kind")}
		if namespace := cmp.Or(item.text("namespace"), c.from.GetNamespace()); namespace != "" {
			source["namespace"] = namespace
		}
		if name := item.text("name"); name != "" {
			source["name"] = name
		} else {
			source["selector"] = orEmpty(item.object("selector"))
		}
		item.flag("optional", true)
		sources = append(sources, source)
	}
	return sources
}

// rawItems leaves additionalMetadata to be reported if there are copies too, which do not get it.
func (c *conversion) rawItems(entry *settings, takesMetadata bool) (objects []any) {
	for _, item := range entry.list("rawItems") {
		manifest, _ := item.(object)
		for _, group := range []string{"labels", "annotations"} {
			added, _ := entry.peek("additionalMetadata." + group).(object)
			for key, value := range added {
				_ = unstructured.SetNestedField(manifest, value, "metadata", group, key) // A manifest that this fails on is refused later.
			}
		}
		unstructured.RemoveNestedField(manifest, "metadata", "namespace")
		objects = append(objects, withExpressions(manifest))
	}
	if takesMetadata {
		entry.object("additionalMetadata")
	}
	return objects
}

var placeholder = regexp.MustCompile(`\{\{\s*(tenant\.name|namespace)\s*\}\}`)

// withExpressions turns Capsule's two placeholders into expressions, and keeps all else as text.
func withExpressions(value any) any {
	return mapTexts(asText(value), func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			if strings.Contains(found, "tenant") {
				return "$[[ target.tenant.name ]]"
			}
			return "$[[ target.namespace.name ]]"
		})
	})
}

func asText(value any) any {
	return mapTexts(value, func(text string) string { return strings.ReplaceAll(text, "$[[", "$$[[") })
}

// mapTexts returns a copy.
func mapTexts(value any, change func(string) string) any {
	switch typed := value.(type) {
	case string:
		return change(typed)
	case object:
		changed := object{}
		for key, child := range typed {
			changed[key] = mapTexts(child, change)
		}
		return changed
	case []any:
		changed := make([]any, len(typed))
		for i, child := range typed {
			changed[i] = mapTexts(child, change)
		}
		return changed
	}
	return value
}
