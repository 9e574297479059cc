package e2e

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestTenantsOnMembers(t *testing.T) {
	hub := private(t, "--audit")
	hub.startTenure()
	member := hub.on(startCluster(t, "m", "--audit"))
	hub.join(member, "env=prod")
	hub.register("elsewhere", nil)
	// Each part has names of its own.
	for name, test := range map[string]func(hub, member *scene){
		"rights": gainsNoRights, "namespaces": namespacesThroughTheHub, "placements": ownPlacementsOnMembers, "topologies": topologiesOnMembers,
		"own kinds": ownKindsOnMembers,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, hub.cluster)
			test(s, s.on(member.cluster))
		})
	}
}

const onHubAndProd = "clusters: {names: [hub], selector: {matchLabels: {env: prod}}}"

func namespacesThroughTheHub(hub, member *scene) {
	hub.apply(tenant("@-other", onHubAndProd))
	owner := hub.declareTenant(`owners: [{kind: User, name: "@-olivia"}, {kind: Group, name: "@-team"}]`,
		onHubAndProd, `namespaces: ["@-a"]`, "maxNamespaces: 3")
	const create = "namespace create --tenant @ --cluster "
	hub.contains(hub.tenure(create+"m @-one --as @-olivia"), "created in the tenant @ on m")
	member.as("@-olivia").awaitAccess("one", true)
	hub.expectAbsent("namespaces @-one")
	// A group that only the hub would honour gives nothing on the member.
	member.kubectl("", "create clusterrolebinding @ --clusterrole cluster-admin --group @-admins --user @-gus")
	const gus = " --as @-gus --as-group @-team --as-group @-admins"
	for command, cause := range map[string]string{
		"m kube-mine" + gus: "are reserved", "m outside" + gus: "start with @-", "m @-other-x" + gus: "reserved for another tenant",
		"m @-x --label pod-security.kubernetes.io/enforce=privileged" + gus: "do not let you set the label",
		"m @-one" + gus: "already exists", "elsewhere @-x" + gus: "is on no member named elsewhere", "nowhere @-x" + gus: "is on no member named nowhere",
		"m @-x --as @-stranger": "you own no namespace of the tenant @",
	} {
		_, err := hub.tryTenure(create + command)
		hub.fails(err, cause)
	}
	hub.tenure(create + "m @-two" + gus)
	member.as("@-olivia").awaitRefusal(namespaceIn("@", "@-three", ""), "maxNamespaces")
	_, err := hub.tryTenure(create + "m @-three --as @-olivia")
	hub.fails(err, "maxNamespaces")

	request := func(user string) string {
		return in("a", `{apiVersion: tenure.dev/v1alpha1, kind: NamespaceRequest, metadata: {name: r}, spec: {cluster: m, name: "@-x", `+user+`}}`)
	}
	owner.kubectl("", "create rolebinding friend -n @-a --clusterrole admin --user @-friend")
	friend := hub.as("@-friend")
	friend.awaitRefusal(request(`user: "@-olivia"`), "must be your own")
	friend.awaitRefusal(request(`user: "@-friend", groups: ["@-team"]`), "must be your own")
	friend.create(request(`user: "@-friend"`))
	friend.awaitMessage("namespacerequests.tenure.dev @-a/r", "you are not an owner")
}

func ownPlacementsOnMembers(hub, member *scene) {
	owner := hub.declareTenant(olivia, onHubAndProd, `namespaces: ["@-b"]`)
	owner.ownNamespace("a")
	owner.deployer("a")
	owner.create(in("a", secret("s", "stringData: {k: SECRET}")))
	hub.patch(memberResource+"m", "{metadata: {annotations: {private: SECRET}}}")
	// On the member, the account's namespace is the platform's, and the account is powerful.
	member.create(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-a"}}`)
	member.kubectl("", "create clusterrolebinding @ --clusterrole cluster-admin --serviceaccount @-a:deployer")
	const everywhere = "targets: {clusters: {selector: {}}, namespaces: {selector: {}}}"
	const copied = `copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`
	owner.declareOwn(everywhere, copied)
	hub.contains(owner.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)[0].Message, "tenure namespace create @-a --tenant @ --cluster m")
	member.expectAbsent("secrets @-b/s")

	member.patch("namespaces @-a", `{metadata: {labels: {tenure.dev/tenant: "@"}}}`)
	owner.ready(theOwnPlacement)
	hub.contains(member.kubectl("", "get secrets -A --field-selector metadata.name=s -o jsonpath={.items[*].metadata.namespace}")+".", "@-a @-b.")
	hub.expectAbsent("secrets @-b/s")
	member.as("@-olivia").awaitAccess("b", true)
	member.fails(member.as("@-olivia").tryDelete("secrets @-b/s"), "managed by TenantPlacement/@-a/shared")
	kept := member.sameObjects("secrets @-b/s")

	owner.declareOwn(everywhere, copied, objects(configMap("c", `k: "$[[ target.cluster.annotations.private ]]"`)))
	owner.problemsOf(theOwnPlacement, v1alpha1.ReasonInvalid, v1alpha1.ReasonInvalid)
	// Another's cluster and a misspelt one look alike, and cost no object.
	owner.declareOwn("targets: {clusters: {names: [elsewhere, nowhere]}, namespaces: {selector: {}}}", copied)
	if problems := owner.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden, v1alpha1.ReasonForbidden); problems[0].Message != problems[1].Message {
		hub.Error(problems)
	}
	owner.declareOwn(everywhere, copied)
	owner.ready(theOwnPlacement)
	hub.apply(tenant("@", olivia, `namespaces: ["@-b"]`))
	hub.contains(owner.problemsOf(theOwnPlacement, v1alpha1.ReasonForbidden)[0].Message, "stays as it is")
	kept()
	// Once the account is no longer the tenant's, nothing is done as it.
	member.patch("namespaces @-a", `{metadata: {labels: {tenure.dev/tenant: null}}}`)
	owner.remove(theOwnPlacement)
	member.expect("secrets @-b/s", ownerLabel, "")
}

func topologiesOnMembers(hub, member *scene) {
	owner := hub.declareTenant(olivia, onHubAndProd, `namespaces: ["@-b"]`, `namespaceMetadata: {labels: {test: "@"}}`)
	owner.ownNamespace("a")
	template := resources("id: c, template: " + configMap("c", "k: v"))
	declare := func(clusters string) {
		owner.eventually(func() error {
			return owner.tryApply(strings.Replace(topology("@", ""), "spec: {", "spec: {clusters: "+clusters+", ", 1))
		})
	}
	forbidden := func(cause string) {
		hub.Helper()
		owner.awaitMessage(theTopology, cause)
		member.expectAbsent("configmaps @-a/c")
	}
	hub.apply(blueprint("@", template))
	declare("{names: [m]}")
	forbidden("clusterSelector of the Blueprint @ does not allow")
	hub.apply(blueprint("@", template, "clusterSelector: {}"))
	member.namespaces("a")
	forbidden("The tenant has no namespace @-a on this member")
	member.patch("namespaces @-a", `{metadata: {labels: {tenure.dev/tenant: "@"}}}`)
	declare("{selector: {}, names: [hub]}")
	owner.ready(theTopology)
	hub.expect("configmaps @-a/c", "data.k", "v")
	member.expect("configmaps @-a/c", "data.k", "v")
	owner.await(theTopology, "status.conditions[type=Healthy].status", "True")
	declare("{names: [hub]}")
	member.awaitGone("configmaps @-a/c")

	// What is in a namespace that has left the tenant is released, and not deleted.
	declare("{names: [m]}")
	hub.awaitGone("configmaps @-a/c")
	owner.ready(theTopology)
	defer member.sameObjects("configmaps @-a/c")()
	member.patch("namespaces @-a", `{metadata: {labels: {tenure.dev/tenant: null}}}`)
	owner.awaitMessage(theTopology, "The tenant has no namespace")
	owner.remove(theTopology)
	member.expect("configmaps @-a/c", ownerLabel, "")
}
