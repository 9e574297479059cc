package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// soakKinds make a random owner for each slot.
func (s *soak) soakKinds() map[string]func(slot string) modelOwner {
	kinds := map[string]func(string) modelOwner{
		"bundle": s.randomBundle, "tenant": s.randomTenant, "own": s.randomOwnPlacement, "topology": s.randomTopology,
		"lock": s.randomLock, "picking": s.randomPicking, "returning": s.randomReturning, "virtual": s.randomVirtualCluster,
	}
	for i := range soakPlacements {
		kinds[fmt.Sprint("p", i)] = s.randomPlacement
	}
	return kinds
}

// prepareKinds applies what the owners use.
func (s *soak) prepareKinds() {
	s.namespaces("a")
	s.apply(clusterVersion("v1.37.2"))
	s.apply(blueprint("@", poolSchema, "clusterSelector: {}", "policy: {maxRemovals: 1}",
		resources(`id: pool, `+eachPool+`, template: `+configMap("$[[ item.name ]]", `k: "$[[ item.size ]]"`))))
	s.declareTenant(soakTenancy)
	s.kubectl("", "create serviceaccount deployer -n @-t0")
	for _, name := range tenantClusters {
		s.at[name].kubectl("", "create clusterrolebinding deployer --clusterrole editor --serviceaccount @-t0:deployer")
	}
	s.editSlot("tenant")
	s.drain()
}

var tenantClusters = []string{"hub", "m0"}

const soakTenancy = `namespaces: ["@-t0", "@-t1"], clusters: {names: [hub, m0]}, namespaceMetadata: {labels: {test: "@"}}`

// someOfTheTenants selects every member when it wants m0, and must not get m1.
func (s *soak) someOfTheTenants() (names []string, field string) {
	switch s.random.IntN(3) {
	case 0:
		return tenantClusters[:1], "clusters: {names: [hub]}"
	case 1:
		return tenantClusters[1:], "clusters: {selector: {}}"
	}
	return tenantClusters, "clusters: {names: [hub], selector: {}}"
}

func (s *soak) randomPicking(slot string) modelOwner {
	owner, manifests := modelOwner{resource: "placements"}, ""
	owner.picked, manifests = s.someConfigMaps(slot)
	owner.invalid, owner.mend = breaksAnObject(manifests)
	fields := []string{"targets: {clusters: {selector: {}, pick: {count: 1}}, namespaces: {names: [default]}}", manifests}
	if s.random.IntN(2) == 0 {
		fields = append(fields, soakStages)
	}
	owner.valid = func(name string, _ []string) string { return placement(name, fields...) }
	return owner
}

// randomReturning is the Placement that is rolled back. Each of its specs differs from all others, and so ends a rollback.
func (s *soak) randomReturning(slot string) modelOwner {
	owner := modelOwner{resource: "placements", fixed: map[spot]content{}}
	held, manifests := s.someConfigMaps(slot)
	for object, data := range held {
		for _, cluster := range soakClusters {
			owner.fixed[spot{cluster, "configmaps default/" + object[1]}] = data
		}
	}
	fields := []string{
		"targets: {clusters: {selector: {}, names: [hub]}, namespaces: {names: [default]}}", manifests,
		"policy: {exempt: [{kind: User, name: " + s.newName("nobody") + "}]}",
	}
	if s.random.IntN(2) == 0 {
		fields = append(fields, "rollout: {stages: [{name: members, clusters: {selector: {}}, maxUnavailable: 1, deadline: 1h}]}")
	}
	owner.valid = func(name string, _ []string) string { return placement(name, fields...) }
	return owner
}

func always(manifest string) func(string, []string) string {
	return func(string, []string) string { return manifest }
}

// someNames returns at least one.
func (s *soak) someNames(prefix string) (names []string) {
	for i, surely := 0, s.random.IntN(soakNames); i < soakNames; i++ {
		if s.random.IntN(4) > 0 || i == surely {
			names = append(names, fmt.Sprint(prefix, "-c", i))
		}
	}
	return names
}

func (s *soak) someConfigMaps(prefix string) (held map[[2]string]content, field string) {
	held = map[[2]string]content{}
	var manifests []string
	for _, name := range s.someNames(prefix) {
		key, value := s.pick("k", 2), s.pick("v", 3)
		held[[2]string{"configmaps", name}], manifests = content{"k": value, key: value}, append(manifests, configMap(name, "k: "+value+", "+key+": "+value))
	}
	return held, objects(manifests...)
}

func (s *soak) someClusters() (names []string, field string) {
	names = slices.DeleteFunc(slices.Clone(soakClusters), func(string) bool { return s.random.IntN(4) == 0 })
	return names, "clusters: {names: [" + strings.Join(names, ", ") + "]}"
}

// breaksAnObject leaves no name to go by, so nothing of that kind may be pruned.
func breaksAnObject(valid string) (invalid, mend string) {
	return "{spec: {" + objects(configMap("$[[ 1 + ]]", "")) + "}}", "{spec: {" + valid + "}}"
}

const soakStages = `rollout: {stages: [{name: first, clusters: {names: [hub]}}, {name: second, clusters: {names: [m0]}, manual: true}]}`

func (s *soak) randomPlacement(slot string) modelOwner {
	owner := modelOwner{resource: "placements", group: s.pick("g", 2), copies: s.random.IntN(2) == 0, limited: s.random.IntN(3) == 0}
	var manifests, clusters string
	owner.perNamespace, manifests = s.someConfigMaps(slot)
	owner.clusters, clusters = s.someClusters()
	fields := []string{"targets: {" + clusters + ", namespaces: {selector: {matchLabels: {group: " + owner.group + "}}}}", manifests}
	if owner.copies {
		fields = append(fields, "copy: [{apiVersion: v1, kind: Secret, namespace: default, name: "+slot+"}]")
	}
	if owner.limited {
		fields = append(fields, "policy: {maxRemovals: 1}")
	}
	if s.random.IntN(3) == 0 {
		fields = append(fields, soakStages)
	}
	owner.valid = func(name string, replaces []string) string {
		return placement(name, append(slices.Clone(fields), "replaces: ["+strings.Join(replaces, ", ")+"]")...)
	}
	if owner.invalid, owner.mend = breaksAnObject(manifests); s.random.IntN(2) == 0 {
		owner.invalid, owner.mend = `{spec: {overrides: [{patch: [{op: add, path: /data/k, value: "$[[ ]]"}]}]}}`, `{spec: {overrides: null}}`
	}
	return owner
}

func (s *soak) randomBundle(string) modelOwner {
	owner := modelOwner{resource: "bundles", name: s.id, fixed: map[spot]content{}, invalid: `{spec: {components: [missing]}}`,
		mend: `{spec: {components: null}}`}
	clusters, field := s.someClusters()
	var policies []string
	for _, name := range s.someNames("bundle") {
		policies = append(policies, strings.Replace(strings.Split(widgetRules, "\n---")[0], "@-size", name, 1))
		for _, cluster := range clusters {
			owner.fixed[spot{cluster, "validatingadmissionpolicies " + name}] = content{}
		}
	}
	var documents []string
	for _, object := range s.parse(s.tenure(s.importing("admission", strings.Join(policies, "\n---\n")))) {
		if object.GetKind() == "Bundle" {
			object.Object["spec"].(map[string]any)["targets"] = s.parse("{kind: Part, apiVersion: v1, targets: {" + field + "}}")[0].Object["targets"]
		}
		encoded, err := object.MarshalJSON()
		s.must(err)
		documents = append(documents, string(encoded))
	}
	owner.valid = always(strings.Join(documents, "\n---\n"))
	return owner
}

func (s *soak) inTenant(slot string, clusters []string) (owner modelOwner, manifests string) {
	held, manifests := s.someConfigMaps(slot)
	owner.fixed = map[spot]content{}
	for object, data := range held {
		for _, namespace := range []string{"-t0/", "-t1/"} {
			for _, cluster := range clusters {
				owner.fixed[spot{cluster, "configmaps " + s.id + namespace + object[1]}] = data
			}
		}
	}
	owner.invalid, owner.mend = breaksAnObject(manifests)
	return owner, manifests
}

func (s *soak) randomTenant(slot string) modelOwner {
	owner, manifests := s.inTenant(slot, tenantClusters)
	owner.resource, owner.name, owner.valid = "tenants", s.id, always(tenant("@", olivia, soakTenancy, manifests))
	return owner
}

func (s *soak) randomOwnPlacement(slot string) modelOwner {
	clusters, field := s.someOfTheTenants()
	owner, manifests := s.inTenant(slot, clusters)
	owner.resource, owner.namespace, owner.name = "tenantplacements", s.id+"-t0", "own"
	owner.valid = always(strings.Replace(ownPlacement("own", "targets: {namespaces: {selector: {}}, "+field+"}", manifests), "@-a", "@-t0", 1))
	return owner
}

func (s *soak) randomTopology(slot string) modelOwner {
	owner := modelOwner{resource: "topologies", namespace: s.id + "-t0", name: "prod", fixed: map[spot]content{}, limited: true}
	clusters, field := s.someOfTheTenants()
	var pools []string
	for _, name := range s.someNames(slot) {
		size := []string{"small", "large"}[s.random.IntN(2)]
		pools = append(pools, "{name: "+name+", size: "+size+"}")
		for _, cluster := range clusters {
			owner.fixed[spot{cluster, "configmaps " + owner.namespace + "/" + name}] = content{"k": size}
		}
	}
	variables := "pools: [" + strings.Join(pools, ", ") + "]"
	owner.valid = always(strings.NewReplacer("@-a", "@-t0", "spec: {", "spec: {"+field+", ").Replace(topology("@", variables)))
	owner.invalid, owner.mend = `{spec: {variables: {pools: 7}}}`, `{spec: {variables: {`+variables+`}}}`
	return owner
}

func (s *soak) randomLock(string) modelOwner {
	clusters, field := s.someClusters()
	frozen := "immutable: [data." + s.pick("frozen", 2) + "]"
	owner := modelOwner{
		resource: "fieldlocks", name: s.id, fixed: map[spot]content{}, valid: always(fieldLock("@", "apiVersion: v1, kind: ConfigMap", field, frozen)),
		invalid: `{spec: {immutable: [no.such.field]}}`, mend: "{spec: {" + frozen + "}}",
	}
	for _, cluster := range clusters {
		owner.fixed[spot{cluster, "the lock's policy"}] = content{}
	}
	return owner
}

func (s *soak) randomVirtualCluster(string) modelOwner {
	return modelOwner{
		resource: "virtualclusters", namespace: s.id + "-a", name: "dev", valid: always(virtualCluster("")),
		fixed: map[spot]content{{"hub", "the virtual cluster's keys"}: {}},
	}
}
