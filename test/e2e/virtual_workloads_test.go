package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenure/tenure/internal/model/virtual"
)

// The sandbox runs the syncer too, but no kubelet. test/node has what needs one.
func TestVirtualClusterWorkloadsStayInTheirTenant(t *testing.T) {
	s := private(t)
	s.namespaces("a", "b")
	s.startTenure("--image=unused")
	s.apply(clusterVersion("v1.37.2"))
	s.create(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-others"}}`)
	alice := s.as("@-alice")
	alice.awaitRefusal(virtualCluster(`workloads: {namespace: "@-others"}`), "may not create pods")
	alice.apply(virtualCluster(`workloads: {namespace: "@-b"}`))
	s.awaitMessage(theVirtualCluster, "must agree")
	s.fails(s.tryPatch(theVirtualCluster, `{spec: {workloads: null}}`), "only once")
	s.kubectl("", "label namespace @-b virtual.tenure.dev/workloads-of=@-a")

	inside, own := s.inside(), virtual.Cluster(s.value(theVirtualCluster, "status.controlPlaneNamespace"))
	inside.apply(`{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: default}, stringData: {k: SECRET}}`)
	pod := func(name, spec string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: default}, spec: {containers: [{name: c, image: i}], %s}}`, name, spec)
	}
	inside.eventually(func() error { return inside.tryApply(pod("web", "volumes: [{name: v, secret: {secretName: login}}]")) })
	copied, secret := "pods @-b/"+own.Name("default", "web"), "secrets @-b/"+own.Name("default", "login")
	s.await(copied, "spec.volumes[name=v].secret.secretName", own.Name("default", "login"))

	inside.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	claim := "persistentvolumeclaims @-b/" + own.Name("default", "data")
	s.await(claim, "status.phase", "Pending")

	s.run("the guard keeps copies to the syncer, and pods off the node, with no pod security", func(s *scene) {
		s.fails(alice.tryPatch(secret, `{stringData: {k: mine}}`), "copies from a virtual cluster")
		s.fails(alice.tryPatch(copied, `{metadata: {labels: {virtual.tenure.dev/cluster: null}}}`), "copies from a virtual cluster")
		s.fails(alice.tryPatch(secret, `{metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: gone, uid: gone}]}}`), "copies from a virtual cluster")
		s.fails(alice.tryDelete(secret), "copies from a virtual cluster")
		alice.patch(copied, `{metadata: {annotations: {network.example.com/address: given}}}`)
		for name, spec := range map[string]string{"path": "volumes: [{name: v, hostPath: {path: /}}]", "network": "hostNetwork: true"} {
			inside.apply(pod(name, spec))
			inside.await("pods default/"+name, "status.reason", "RefusedByHub")
			s.awaitGone("secrets @-b/" + own.Name("default", "tokens:"+inside.value("pods default/"+name, "metadata.uid")))
		}
	})
	s.run("a plan of it is empty", func(s *scene) {
		s.contains(s.tenure("plan -f "+s.file(virtualCluster(`workloads: {namespace: "@-b"}`))), "o changes")
	})
	s.run("an upgrade that skips a release is refused, and the cluster runs on", func(s *scene) {
		s.apply(strings.Replace(clusterVersion("v1.39.0"), `"@"`, "far", 1))
		alice.patch(theVirtualCluster, `{spec: {upgradeTo: far}}`)
		s.awaitMessage(theVirtualCluster, "can only go to 1.38")
		s.expect(theVirtualCluster, "status.phase", "Running")
	})
	s.run("only an admin takes a backup", func(s *scene) {
		_, err := s.cluster.Tenure(s.Context(), "backup", "dev", "-n", s.expand("@-a"), "--as", s.expand("@-alice"), "-f", s.TempDir()+"/dev")
		s.fails(err, "only an admin")
	})
	s.run("the syncer loses its rights with the namespace, and no pod goes for that", func(s *scene) {
		s.kubectl("", "label namespace @-b tenure.dev/tenant=another")
		s.awaitGone("rolebindings.rbac.authorization.k8s.io @-b/" + string(own) + "-syncer")
		s.expect(copied, "metadata.deletionTimestamp", "")
	})
	alice.patch(theVirtualCluster, `{spec: {volumeRetention: Delete}}`)
	alice.remove(theVirtualCluster)
	// It is the other tenant's now.
	s.expect(claim, "metadata.deletionTimestamp", "")
	s.expectAbsent(copied)
	s.expectAbsent(secret)
}
