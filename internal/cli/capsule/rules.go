package capsule

import (
	"reflect"
	"slices"
	"strings"
)

func (c *conversion) rules(s *settings) object {
	rules := object{}
	for _, pair := range [][2]string{
		{"containerRegistries", "registries"}, {"ingressOptions.allowedHostnames", "hostnames"}, {"storageClasses", "storageClasses"},
		{"ingressOptions.allowedClasses", "ingressClasses"}, {"priorityClasses", "priorityClasses"}, {"runtimeClasses", "runtimeClasses"},
	} {
		if allowed := c.allowed(s, pair[0], pair[1]); allowed != nil {
			rules[pair[1]] = allowed
		}
	}
	if addresses, isSet := take[[]any](s, "serviceOptions.externalIPs.allowed"); isSet {
		rules["externalIPs"] = asBlocks(addresses)
	}
	types := []any{"ClusterIP"}
	for _, pair := range [][2]string{{"nodePort", "NodePort"}, {"loadBalancer", "LoadBalancer"}, {"externalName", "ExternalName"}} {
		if s.flag("serviceOptions.allowedServices."+pair[0], true) {
			types = append(types, pair[1])
		}
	}
	if len(types) < 4 {
		rules["serviceTypes"] = types
	}
	if selector := s.object("nodeSelector"); len(selector) > 0 {
		rules["nodeSelector"] = selector
		c.note("DIFFERS: nodeSelector is filled in only where the cluster serves mutating policies. Elsewhere each workload must have it.")
	}
	s.drop("ingressOptions.hostnameCollisionScope", "Disabled")
	refusesWildcards := !s.flag("ingressOptions.allowWildcardHostnames", false)
	// A list of exact names admits no wildcard.
	if hostnames, _ := rules["hostnames"].([]any); hostnames == nil && refusesWildcards {
		c.note("LOOSER: Ingresses may have wildcard hostnames until you fill in rules.hostnames.")
	} else if slices.ContainsFunc(hostnames, isWildcard) {
		c.note("LOOSER: a wildcard in allowedHostnames also allows each name below it.")
	}
	for _, rule := range s.items("rules") {
		rule.drop("enforce.action", "deny")
	}
	return rules
}

func isWildcard(hostname any) bool {
	text, _ := hostname.(string)
	return strings.HasPrefix(text, "*")
}

// allowed returns the names that Capsule lists, or nil. What it allows by pattern or label has no counterpart, and is left to be reported.
func (c *conversion) allowed(s *settings, path, rule string) []any {
	names, fallback := s.list(path+".allowed"), s.peek(path+".default")
	hasMore := slices.ContainsFunc([]string{"allowedRegex", "matchLabels", "matchExpressions"},
		func(key string) bool { return !isEmpty(s.peek(path + "." + key)) })
	if fallback != nil && !slices.Contains(names, fallback) && (len(names) > 0 || !hasMore) {
		names = append(names, fallback)
	}
	switch {
	case hasMore && len(names) == 0:
		c.note("NOT ENFORCED: %s allows by pattern or label only, so everything is allowed until you fill in rules.%s.", path, rule)
	case hasMore:
		c.note("STRICTER: rules.%s has only what %s lists by name. Add what its pattern or labels allow.", rule, path)
	}
	if len(names) == 0 && (hasMore || s.peek(path) == nil) {
		return nil
	}
	unique := []any{}
	for _, name := range names {
		if !slices.ContainsFunc(unique, func(other any) bool { return reflect.DeepEqual(name, other) }) {
			unique = append(unique, name)
		}
	}
	return unique
}

func asBlocks(addresses []any) []any {
	for i, address := range addresses {
		if text, isText := address.(string); isText && !strings.Contains(text, "/") {
			addresses[i] = text + map[bool]string{false: "/32", true: "/128"}[strings.Contains(text, ":")]
		}
	}
	return addresses
}
