package e2e

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestCommandsAcrossAFleetAndUninstall(t *testing.T) {
	hub := private(t)
	hub.namespaces("a")
	member := hub.newMember("eu")
	tenure := hub.startTenure()
	hub.join(member)
	const c, both = "configmaps @-a/c", "clusters: {names: [hub, eu]}"
	owner := placement("@", `targets: {`+both+`, namespaces: {names: ["@-a"]}}`, objects(configMap("c", "k: v")))
	if result, _ := hub.plan(owner, ""); len(result.Changes) != 2 || result.Changes[0].Cluster != "eu" {
		hub.Errorf("the plan: %+v", result)
	}
	hub.apply(owner)
	hub.ready(thePlacement)
	olivia := hub.declareTenant(both, `namespaces: ["@-x"]`, `owners: [{kind: User, name: "@-olivia"}]`, objects(configMap("base", "k: v")))
	hub.lock(`apiVersion: v1, kind: ConfigMap`, "immutable: [data.frozen]", both)

	hub.tenure("unlock configmap/c -n @-a --cluster eu --reason outage")
	hub.contains(hub.problem(v1alpha1.ReasonUnlocked).Message, "admin unlocked it")
	member.as("@-alice").patch(c, `{data: {k: edited}}`)
	hub.tenure("lock configmap/c -n @-a --cluster eu")
	member.await(c, "data.k", "v")

	_, err := hub.tryTenure("uninstall --yes")
	hub.fails(err, "stop it first")
	hub.eventually(func() error {
		if left := hub.kubectl("", "get placements -o name"); strings.Contains(left, "uninstall") {
			return errors.New(left)
		}
		return nil
	})
	tenure.Stop()
	member.tenure("unlock configmap/c -n @-a --reason the-hub-is-down")
	member.as("@-alice").patch(c, `{metadata: {labels: {seen: "yes"}}}`)

	member.cluster.Stop()
	_, err = hub.tryTenure("uninstall --yes")
	hub.fails(err, "cannot reach eu", "nothing was changed")
	hub.must(member.cluster.Start(t.Context()))
	hub.contains(hub.tenure("uninstall --dry-run"), "release ConfigMap @-a/c", "delete  ClusterRoleBinding tenure:tenant:@")
	_, err = hub.tryTenure("uninstall")
	hub.fails(err, "nothing was changed")
	hub.expect(c, ownerRef, "Placement/@")

	placed := []string{c, "configmaps @-x/base", "namespaces @-x", "rolebindings.rbac.authorization.k8s.io @-x/tenure:owner:admin"}
	defer hub.sameObjects(placed...)()
	defer member.sameObjects(placed...)()
	hub.contains(hub.tenure("uninstall --yes"), "eu: Released 4 objects", "hub: Released 4 objects", "Removed the CRDs")
	for _, s := range []*scene{hub, member} {
		if metadata := s.value(c, "metadata"); strings.Contains(metadata, "tenure") {
			s.Errorf("marks are left: %s", metadata)
		}
		const kinds = "validatingadmissionpolicies,validatingadmissionpolicybindings,crds,clusterroles,clusterrolebindings"
		if left := s.kubectl("", "get "+kinds+" -o name"); strings.Contains(left, "tenure") {
			s.Errorf("left behind: %s", regexp.MustCompile(`\S*tenure\S*`).FindAllString(left, -1))
		}
		s.eventually(func() error { return s.as("@-alice").tryPatch(c, `{data: {k: mine, frozen: thawed}}`) })
	}
	olivia.patch("configmaps @-x/base", `{data: {k: mine}}`)
	hub.fails(olivia.tryCreate(`{apiVersion: v1, kind: Namespace, metadata: {name: any}}`), "forbidden")
}

func TestUninstallTakesNoStallForAStoppedController(t *testing.T) {
	s := private(t, "--no-controllers")
	controllers, commands := s.startProxy(), s.startProxy()
	hold := controllers.holdable([]string{"placements"})
	s.startTenureWith(controllers.kubeconfig)
	release := hold("placements")
	defer release()
	isLook := func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/placements/tenure-uninstall-")
	}
	commands.answer(isLook, neverAnswer)
	_, err := s.tryTenure("uninstall --yes --request-timeout 15s --kubeconfig " + commands.kubeconfig)
	s.fails(err, "cannot tell whether Tenure is running")

	// The first look at the canary is answered late, with what was true before the stall. The controller hears of it only then.
	var looks atomic.Int32
	commands.answer(func(r *http.Request) bool { return isLook(r) && looks.Add(1) == 1 }, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(5500 * time.Millisecond)
		commands.forward.ServeHTTP(w, r)
		release()
	})
	_, err = s.tryTenure("uninstall --yes --kubeconfig " + commands.kubeconfig)
	s.fails(err, "stop it first")
}
