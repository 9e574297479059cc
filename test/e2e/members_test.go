package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	memberResource = "memberclusters.tenure.dev "
	readyReason    = "status.conditions[type=Ready].reason"
	guardReason    = "status.conditions[type=GuardInForce].reason"
	allMembers     = `targets: {clusters: {selector: {}}, namespaces: {selector: {matchLabels: {test: "@"}}}}`
)

func (s *scene) tryTenure(command string) (string, error) {
	return s.cluster.Tenure(s.Context(), strings.Fields(s.expand(command))...)
}

func (s *scene) tenure(command string) string {
	s.Helper()
	output, err := s.tryTenure(command)
	s.must(err)
	return output
}

// newMember starts a cluster with the namespace @-a.
func (s *scene) newMember(name string, flags ...string) *scene {
	member := s.on(startCluster(s.T, name, flags...))
	member.namespaces("a")
	return member
}

func (s *scene) join(member *scene, labels ...string) {
	s.Helper()
	command := "join " + member.cluster.Name + " --member-kubeconfig " + member.cluster.Kubeconfig()
	for _, label := range labels {
		command += " --label " + label
	}
	s.contains(s.tenure(command), member.cluster.Name+" is a member")
}

// register makes a MemberCluster by hand.
func (s *scene) register(name string, kubeconfig []byte) {
	s.Helper()
	s.apply(fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: %[1]s, namespace: tenure-system}, data: {kubeconfig: %[2]q}}
---
{apiVersion: tenure.dev/v1alpha1, kind: MemberCluster, metadata: {name: %[1]s}, spec: {kubeconfigSecretRef: {name: %[1]s}}}`,
		name, base64.StdEncoding.EncodeToString(kubeconfig)))
}

// enlist registers a member, and waits until owners see it.
func (s *scene) enlist(name string, kubeconfig []byte) {
	s.Helper()
	s.register(name, kubeconfig)
	s.await(memberResource+name, readyReason, "Connected")
}

func (s *scene) read(file string) []byte {
	content, err := os.ReadFile(file)
	s.must(err)
	return content
}

// awaitOutput repeats a tenure command that has a time limit of its own, until its output has every part.
func (s *scene) awaitOutput(command string, parts ...string) (err error) {
	s.Helper()
	s.eventually(func() error {
		var output string
		output, err = s.tryTenure(command)
		for _, part := range parts {
			if !strings.Contains(output, s.expand(part)) {
				return fmt.Errorf("%q does not contain %q", output, s.expand(part))
			}
		}
		return nil
	})
	return err
}

func (s *scene) awaitMessage(reference, part string) {
	s.Helper()
	s.eventually(func() error {
		if message := s.value(reference, "status.conditions[type=Ready].message"); !strings.Contains(message, s.expand(part)) {
			return fmt.Errorf("%s says %q, want %q", reference, message, part)
		}
		return nil
	})
}

func (s *scene) guardPolicies() string {
	var names []string
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind + "List"}}
		s.must(s.client.List(s.Context(), list))
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestFleet(t *testing.T) {
	hub := private(t)
	hub.namespaces("a")
	eu, us := hub.newMember("eu", "--audit"), hub.newMember("us")
	plugin := filepath.Join(t.TempDir(), "plugin")
	hub.startTenure("--allow-exec", plugin)
	hub.join(eu, "env=prod", "region=eu")
	hub.join(us, "env=prod")
	const c = "configmaps @-a/c"

	hub.run("a member's status, and joining twice", func(hub *scene) {
		hub.expect(memberResource+"eu", "status.clusterID", eu.value("namespaces kube-system", "metadata.uid"))
		hub.contains(hub.value(memberResource+"eu", "status"), `"kubernetesVersion":"v1.3`, "ValidatingAdmissionPolicy/v1")
		hub.await(memberResource+"eu", guardReason, "NotNeeded")
		defer hub.untouched(memberResource+"eu", "secrets tenure-system/member-eu")()
		hub.join(eu)
		if stored := hub.kubectl("", `get secret -n tenure-system member-eu -o go-template={{.data.kubeconfig|base64decode}}`); strings.Contains(stored,
			"client-key") {
			hub.Error("the caller's own credentials were stored")
		}
		for command, cause := range map[string]string{
			"join again --member-kubeconfig " + eu.cluster.Kubeconfig(): "already joined as eu",
			"join self --member-kubeconfig " + hub.cluster.Kubeconfig(): "the hub itself",
			"join us --member-kubeconfig " + eu.cluster.Kubeconfig():    "already joined as eu",
			"join hub --member-kubeconfig " + eu.cluster.Kubeconfig():   "cannot name a member",
			"leave nobody": "no member nobody",
		} {
			_, err := hub.tryTenure(command)
			hub.fails(err, cause)
		}
	})

	hub.run("Report follows the fleet and changes nothing", func(hub *scene) {
		eu.create(in("a", configMap("c", "k: other")))
		us.create(in("a", configMap("c", "k: v")))
		hub.declare(allMembers, objects(configMap("c", "k: v")), "policy: {mode: Report, takeover: Always}")
		if problem := hub.problem(v1alpha1.ReasonDiffers); problem.Cluster != "eu" || diffs(problem) != "data.k:v>other" {
			hub.Errorf("%+v", problem)
		}
		eu.patch(c, `{data: {k: v}}`)
		hub.ready(thePlacement)
		eu.remove(c)
		hub.problem(v1alpha1.ReasonMissing)
		hub.remove(thePlacement)
		requests, err := eu.cluster.TenureRequests()
		hub.must(err)
		requests = slices.DeleteFunc(requests, func(r harness.Request) bool {
			return !strings.HasPrefix(r.User.Username, "system:serviceaccount:tenure-system:")
		})
		if len(requests) == 0 || slices.ContainsFunc(requests, harness.Request.Writes) {
			hub.Errorf("the hub's requests to the member: %+v", requests)
		}
	})

	hub.run("objects, policies and the guard work on members", func(hub *scene) {
		hub.create(in("a", secret("s", "stringData: {k: SECRET}")))
		status := hub.place(`targets: {clusters: {selector: {matchLabels: {env: prod}}, names: [hub]}, namespaces: {names: ["@-a"]}}`,
			objects(configMap("c", `k: "$[[ target.cluster.name ]]/$[[ target.cluster.labels.?env.orValue('none') ]]"`)),
			`copy: [{apiVersion: v1, kind: Secret, namespace: "@-a", name: s}]`, "policy: {takeover: Always}",
			`overrides: [{clusters: {selector: {matchLabels: {region: eu}}}, object: {kind: ConfigMap}, patch: [{op: add, path: /data/gdpr, value: x}]}]`)
		if fmt.Sprint(status.Clusters) != "[{eu {2 2 2 0} } {hub {1 1 1 0} } {us {2 2 2 0} }]" {
			hub.Errorf("clusters: %v", status.Clusters)
		}
		hub.expect(c, "data", `{"k":"hub/none"}`)
		eu.expect(c, "data", `{"gdpr":"x","k":"eu/prod"}`)
		us.expect(c, origin, "adopted")
		us.expect("secrets @-a/s", "data.k", "SECRET64")
		eu.refused(eu.as("@-alice").tryDelete(c))
		hub.await(memberResource+"eu", guardReason, "InForce")
		eu.patch(c, `{data: {k: edited}}`)
		eu.await(c, "data.k", "eu/prod")
	})

	hub.run("relabelling a cluster prunes and places, and an unused guard goes", func(hub *scene) {
		defer us.untouched(c)()
		hub.patch(memberResource+"eu", `{metadata: {labels: {env: test}}}`)
		eu.awaitGone(c)
		hub.await(thePlacement, "status.inventory[cluster=eu]", "")
		eu.eventually(func() error {
			if left := eu.guardPolicies(); left != "" {
				return fmt.Errorf("still there: %s", left)
			}
			return nil
		})
		hub.await(memberResource+"eu", guardReason, "NotNeeded")
		hub.patch(memberResource+"eu", `{metadata: {labels: {env: prod}}}`)
		eu.await(c, "data.k", "eu/prod")
		eu.refused(eu.as("@-alice").tryDelete(c))
	})

	hub.run("a tenant and a lock work on a member, and their rules go with them", func(hub *scene) {
		hub.declareTenant(olivia, `clusters: {names: [eu]}`, `namespaces: ["@-declared"]`, objects(denyAll))
		owner := eu.as("@-olivia")
		owner.ownNamespace("own")
		hub.await(theTenant, "status.namespaces", `[{"cluster":"eu","count":2,"names":["@-declared","@-own"]}]`)
		hub.expectAbsent("namespaces @-declared")
		hub.fails(owner.tryDelete("networkpolicies @-own/deny"), "managed by Tenant/@")
		owner.awaitRefusal(namespaceIn("@", "other", ""), "start with")
		kept := eu.untouched("networkpolicies @-own/deny")
		hub.patch(theTenant, `{spec: {clusters: {names: [misspelt]}}}`)
		hub.problemsOf(theTenant, v1alpha1.ReasonUnreachable)
		kept()
		hub.apply(`{apiVersion: tenure.dev/v1alpha1, kind: FieldLock, metadata: {name: "@"}, spec: {match: {apiVersion: ` +
			`v1, kind: ConfigMap}, immutable: [data.frozen], clusters: {names: [eu]}}}`)
		hub.ready(theLock)
		hub.fails(eu.tryPatch(c, `{data: {frozen: x}}`), "FieldLock/@")
		hub.must(hub.tryPatch(c, `{data: {frozen: x}}`, client.DryRunAll))
		hub.remove(theLock)
		hub.remove(theTenant)
		owner.awaitAccess("own", false)
		eu.awaitGone("validatingadmissionpolicies tenure-tenant-namespaces")
	})

	hub.run("bad kubeconfigs are refused by cause, with no credential", func(hub *scene) {
		edited := func(edit func(*clientapi.Cluster, *clientapi.AuthInfo)) []byte {
			config, err := clientcmd.LoadFromFile(eu.cluster.Kubeconfig())
			hub.must(err)
			edit(config.Clusters["eu"], config.AuthInfos["admin@eu"])
			content, err := clientcmd.Write(*config)
			hub.must(err)
			return content
		}
		defer eu.untouched(c)()
		for _, bad := range []struct {
			content []byte
			cause   string
		}{
			{[]byte("users:\n- user: {token: " + secretValue + "\n"), "not valid YAML at line"},
			{edited(func(_ *clientapi.Cluster, user *clientapi.AuthInfo) { user.TokenFile = "token" }), "names a file in tokenFile"},
			{edited(func(_ *clientapi.Cluster, user *clientapi.AuthInfo) {
				user.Exec = &clientapi.ExecConfig{Command: "true", Args: []string{secretValue}}
			}), "--allow-exec"},
			{edited(func(_ *clientapi.Cluster, user *clientapi.AuthInfo) { user.ClientKeyData = []byte(secretValue) }), "unusable"},
			{hub.read(hub.cluster.Kubeconfig()), "the hub itself"},
			{hub.read(eu.cluster.Kubeconfig()), "already joined as eu"},
		} {
			hub.register("bad", bad.content)
			hub.awaitMessage(memberResource+"bad", bad.cause)
			hub.expect(memberResource+"bad", readyReason, "Invalid")
			if leaks(hub.value(memberResource+"bad", "status")) {
				hub.Error("the status holds a credential")
			}
		}
		hub.remove(memberResource + "bad")
	})

	hub.run("a kubeconfig is reloaded, and may use an allowed plugin", func(hub *scene) {
		us.kubectl("", "create clusterrolebinding plugin --clusterrole cluster-admin --serviceaccount default:default")
		credential := fmt.Sprintf(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": %q}}`,
			us.kubectl("", "create token default"))
		hub.must(os.WriteFile(plugin, []byte("#!/bin/sh\necho '"+credential+"'\n"), 0o700))
		config, err := clientcmd.LoadFromFile(us.cluster.Kubeconfig())
		hub.must(err)
		config.AuthInfos["admin@us"] = &clientapi.AuthInfo{Exec: &clientapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: plugin}}
		content, err := clientcmd.Write(*config)
		hub.must(err)
		hub.patch("secrets tenure-system/member-us", `{data: {kubeconfig: "`+base64.StdEncoding.EncodeToString(content)+`"}}`)
		hub.awaitMessage(memberResource+"us", "Connected as system:serviceaccount:default:default")
		us.patch(c, `{data: {k: edited}}`)
		us.await(c, "data.k", "us/prod")
	})

	hub.run("two hubs share a member, and leaving releases only one's objects", func(hub *scene) {
		second := us.on(us.cluster)
		second.T = hub.T
		second.startTenure()
		second.join(eu)
		left := eu.untouched(c)
		second.declare(allMembers, objects(configMap("c", "k: second"), configMap("second", "k: v")), "policy: {takeover: Always, coOwnership: true}")
		second.contains(second.problem(v1alpha1.ReasonOwnedByAnother).Message, "of the hub")
		left()

		defer eu.untouched("configmaps @-a/second")()
		defer eu.sameObjects(c, "secrets @-a/s")()
		hub.contains(hub.tenure("leave eu"), "Released 2 objects", "Removed the hub's account")
		hub.expectAbsent("secrets tenure-system/member-eu")
		hub.await(thePlacement, "status.clusters[name=eu]", "")
		alice := eu.as("@-alice")
		alice.patch("secrets @-a/s", `{stringData: {k: mine}}`)
		eu.refused(alice.tryDelete("configmaps @-a/second"))
		if bindings := eu.kubectl("", "get clusterrolebindings -o name"); strings.Count(bindings, "tenure-hub-") != 1 {
			hub.Errorf("bindings: %s", bindings)
		}
	})
}
