package main

const showPriority = "kubectl -n shop get deployment prod-store -o jsonpath='priorityClassName={.spec.template.spec.priorityClassName}'"

var fieldStory = []step{
	{"A FieldLock freezes a field for everyone, admins included", []command{
		do("kubectl -n shop create service clusterip web --tcp 80:8080", "created"),
		do("kubectl apply -f examples/locks/lock.yaml", "created"),
		see("kubectl get fieldlocks", `service-ports +True`),
		refused(`kubectl -n shop patch service web --type json -p '[{"op":"replace","path":"/spec/ports/0/port","value":81}]'`,
			`FieldLock/service-ports does not let you change spec.ports\[\*\].port`),
		do(`kubectl -n shop patch service web --type json -p '[{"op":"replace","path":"/spec/ports/0/targetPort","value":9090}]'`, "patched"),
	}},
	{"A field that is removed from a Topology is removed from its object, and stays away", []command{
		do("kubectl apply -f examples/blueprints/blueprint.yaml", "created"),
		do("kubectl --as alice apply -f examples/blueprints/topology.yaml", "created"),
		see(showPriority, "=high$"),
		do(`kubectl --as alice -n shop patch topology prod --type json -p '[{"op":"remove","path":"/spec/variables/sites/0/priorityClass"}]'`, "patched"),
		see(showPriority, "=$"),
		refused(`kubectl --as alice -n shop patch deployment prod-store -p '{"spec":{"template":{"spec":{"priorityClassName":"high"}}}}'`,
			"managed by Topology/shop/prod"),
		do("kubectl --as alice -n shop scale deployment prod-store --replicas 2", "scaled"),
		refused("kubectl delete blueprint sites-v1", "in use"),
	}},
}
