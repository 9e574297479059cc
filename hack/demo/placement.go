package main

const showSettings = "kubectl get configmaps -A --field-selector metadata.name=settings -o custom-columns=NAMESPACE:.metadata.namespace,DATA:.data"

var placementStory = []step{
	{"One Placement puts its objects into every selected namespace", []command{
		do("kubectl apply -f examples/", "placement.tenure.dev/baseline created"),
		see("kubectl get placements", `baseline +False +9 +8 +1 +NotTakenOver`),
		see("kubectl get configmaps,secrets,networkpolicies -A -l tenure.dev/owner -o "+
			"custom-columns=KIND:.kind,NAMESPACE:.metadata.namespace,NAME:.metadata.name",
			`(?s)ConfigMap +shop +settings.*Secret +legacy +registry.*NetworkPolicy +checkout +deny-ingress`),
	}},
	{"The admin of a namespace cannot edit or delete them", []command{
		refused(`kubectl --as alice -n shop patch networkpolicy deny-ingress --type merge -p '{"spec":{"ingress":[{}]}}'`, "managed by Placement/baseline"),
		refused("kubectl --as alice -n shop delete secret registry", "managed by Placement/baseline"),
	}},
	{"A cluster admin can, and the edit is repaired", []command{
		do(`kubectl -n shop patch configmap settings -p '{"data":{"logLevel":"trace"}}'`, "settings patched"),
		see("kubectl -n shop get configmap settings -o jsonpath='{.data.logLevel}'", "^info$"),
	}},
	{"An object that was already there is left alone, and status shows how it differs", []command{
		see("kubectl get placement baseline -o jsonpath='{.status.problems[0].namespace}/{.status.problems[0].name}: {.status.problems[0].message}'",
			"legacy/settings: It exists"),
		see("kubectl get placement baseline -o jsonpath='{.status.problems[0].diffs}'", `"have":"debug","path":"data.logLevel","want":"info"`),
		see(showSettings, `(?s)legacy +map\[home:legacy.hub logLevel:debug\].*shop +map\[home:shop.hub logLevel:info oldFlag:true\]`),
	}},
	{"A field that is removed from the manifest is removed from the objects", []command{
		do(`kubectl patch placement baseline --type json -p '[{"op":"remove","path":"/spec/objects/0/data/oldFlag"}]'`, "patched"),
		see(showSettings, `(?s)checkout +map\[gdpr:true home:checkout.hub logLevel:info\].*shop +map\[home:shop.hub logLevel:info\]`),
	}},
}
