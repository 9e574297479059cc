package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

// A ClusterRole stands in for Capsule's Tenant: the garbage collector treats all owners alike.
func TestDocumentedMoveFromCapsuleLosesNoNamespace(t *testing.T) {
	s := shared(t)
	// With another tenant, the rules for namespaces are in force, and must let an admin set owner references.
	s.apply(tenant("@-first", `owners: [{kind: User, name: "@-first"}]`))
	s.ready(theTenant + "-first")
	s.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "@"}}`)
	owned := `ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "@", uid: "` +
		s.value("clusterroles @", "metadata.uid") + `"}]`
	claimed := `labels: {capsule.clastix.io/tenant: "@"}, ` + owned
	s.create(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-a", ` + claimed + `}}`)
	s.create(in("a", strings.Replace(denyAll, "name: deny", "name: deny, "+claimed, 1)))
	s.create(in("a", `{apiVersion: v1, kind: ConfigMap, metadata: {name: not-moved, `+owned+`}}`))
	defer s.sameObjects("namespaces @-a", "networkpolicies @-a/deny")()
	owner := s.declareTenant(olivia, objects(denyAll))

	tools := t.TempDir()
	kubectl, err := filepath.Abs(harness.Binary("tenure-sandbox"))
	s.must(err)
	s.must(os.Symlink(kubectl, filepath.Join(tools, "kubectl")))
	loop := regexp.MustCompile(`(?s)for ns in.*?\n   done`).Find(s.read("../../docs/from-capsule.md"))
	script := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(string(loop), "blue", s.id))
	script.Env = []string{"PATH=" + tools, "HOME=" + tools, "KUBECONFIG=" + s.cluster.Kubeconfig()}
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	owner.awaitAccess("a", true)

	s.remove("clusterroles @")
	s.awaitGone("configmaps @-a/not-moved")
	s.expect("namespaces @-a", "metadata.deletionTimestamp", "")
	s.expect("networkpolicies @-a/deny", ownerRef, "Tenant/@")
}
