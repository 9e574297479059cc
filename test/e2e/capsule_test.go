package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/test/harness"
)

const capsuleTenant = `
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {name: "@", labels: {energy: "@"}}
spec:
  owners:
  - {kind: User, name: "@-olivia"}
  - {kind: ServiceAccount, name: "system:serviceaccount:@-a:robot", clusterRoles: [view]}
  namespaceOptions: {quota: 3, additionalMetadata: {labels: {team: "{{ tenant.name }}"}}}
  containerRegistries: {allowed: [docker.io], allowedRegex: "^quay"}
  storageClasses: {matchLabels: {tier: gold}}
  serviceOptions: {allowedServices: {nodePort: false}, externalIPs: {allowed: [10.0.0.1]}}
  imagePullPolicies: [Always]
  networkPolicies: {items: [{podSelector: {}, policyTypes: [Ingress]}]}
  resourceQuotas: {items: [{hard: {pods: "10"}}, {hard: {pods: "6", limits.memory: 1Gi}}]}
---
apiVersion: capsule.clastix.io/v1beta2
kind: GlobalTenantResource
metadata: {name: "@"}
spec:
  resyncPeriod: 60s
  tenantSelector: {matchLabels: {energy: "@"}}
  resources:
  - rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: info}, data: {where: "{{ namespace }}", text: "$[[ x ]]"}}]
---
apiVersion: capsule.clastix.io/v1beta2
kind: TenantResource
metadata: {name: shared, namespace: "@-a"}
spec:
  resyncPeriod: 60s
  serviceAccount: {name: deployer}
  resources:
  - namespacedItems: [{apiVersion: v1, kind: Secret, namespace: "@-a", selector: {matchLabels: {share: "yes"}}}]
`

// asCapsuleLeavesIt makes what Capsule's controller would for capsuleTenant. It returns the references of all that.
func (s *scene) asCapsuleLeavesIt() (references []string) {
	s.kubectl(capsuleTenant[:strings.Index(capsuleTenant, "---")], "create -f -")
	s.kubectl("", `patch tenants.capsule.clastix.io @ --subresource status --type merge -p `+
		`{"status":{"namespaces":["@-a","@-b"],"size":2,"state":"Active","conditions":[]}}`)
	claimed := `labels: {capsule.clastix.io/tenant: "@"}, ownerReferences: [{apiVersion: capsule.clastix.io/v1beta2, kind: Tenant, name: "@", uid: "` +
		s.kubectl("", "get tenants.capsule.clastix.io @ -o jsonpath={.metadata.uid}") + `"}]`
	for _, name := range []string{"a", "b"} {
		s.create(`{apiVersion: v1, kind: Namespace, metadata: {name: "@-` + name + `", ` + claimed + `}}`)
		for _, object := range [][3]string{
			{"networkpolicies capsule-@-0", "networking.k8s.io/v1, kind: NetworkPolicy", "spec: {podSelector: {}, policyTypes: [Ingress]}"},
			{"resourcequotas capsule-@-0", "v1, kind: ResourceQuota", "spec: {hard: {pods: 10}}"},
			{"configmaps info", "v1, kind: ConfigMap", `data: {where: "@-` + name + `", text: "$[[ x ]]"}`},
			{"rolebindings capsule-@-0-admin", "rbac.authorization.k8s.io/v1, kind: RoleBinding",
				`roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: User, name: "@-olivia"}]`},
		} {
			resource, objectName, _ := strings.Cut(object[0], " ")
			s.create(in(name, fmt.Sprintf(`{apiVersion: %s, metadata: {name: "%s", %s}, %s}`, object[1], objectName, claimed, object[2])))
			references = append(references, resource+" @-"+name+"/"+objectName)
		}
		s.create(in(name, strings.Replace(secret("s", "stringData: {k: SECRET}"), "name: ", `labels: {share: "yes"}, name: `, 1)))
		references = append(references, "namespaces @-"+name, "secrets @-"+name+"/s")
	}
	s.kubectl("---"+capsuleTenant[strings.Index(capsuleTenant, "---")+3:], "create -f -")
	s.create(in("a", `{apiVersion: v1, kind: ConfigMap, metadata: {name: not-moved, `+claimed[strings.Index(claimed, "ownerReferences"):]+`}}`))
	return references
}

func TestAddOnsCapsuleIsLeftWithNothingLost(t *testing.T) {
	needsAddOns(t)
	s := private(t)
	for _, resource := range []string{"tenants", "tenantresources", "globaltenantresources"} {
		s.installCRD("capsule", "charts/capsule/crds/capsule.clastix.io_"+resource+".yaml")
	}
	s.startTenure()
	made := s.asCapsuleLeavesIt()
	kept, owner := s.sameObjects(made...), s.as("@-olivia")
	owner.deployer("a", "b")
	ctx, stop := context.WithCancel(t.Context())
	var trying sync.WaitGroup
	trying.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := owner.client.Create(ctx, s.parse(in("b", configMap("try", "")))[0], client.DryRunAll); err != nil && ctx.Err() == nil {
				t.Errorf("the owner lost access: %v", err)
			}
		}, 50*time.Millisecond)
	})
	defer trying.Wait()
	defer stop()

	page, tools := string(s.read("../../docs/from-capsule.md")), t.TempDir()
	for name, binary := range map[string]string{"kubectl": "tenure-sandbox", "tenure": "tenure"} {
		path, err := filepath.Abs(harness.Binary(binary))
		s.must(errors.Join(err, os.Symlink(path, filepath.Join(tools, name))))
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(page, -1)
	step := func(i int) string {
		script := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(blocks[i][1], "blue", s.id))
		script.Dir, script.Env = tools, []string{"PATH=" + tools, "HOME=" + tools, "KUBECONFIG=" + s.cluster.Kubeconfig()}
		output, err := script.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	s.contains(step(0), "NOT CARRIED OVER: spec.imagePullPolicies.", "NOT CARRIED OVER: spec.containerRegistries.allowedRegex.",
		"NOT ENFORCED: storageClasses", "STRICTER: rules.registries")
	step(1)
	step(2)
	s.awaitGone("configmaps @-a/not-moved")
	kept()
	step(3)
	owner.awaitAccess("a", true)
	s.expect("namespaces @-a", "metadata.labels.team", "@")
	s.expect("networkpolicies @-b/capsule-@-0", ownerRef, "Tenant/@")
	s.expect("configmaps @-b/info", ownerRef, "Placement/@")
	s.expect("configmaps @-b/info", "data", `{"text":"$[[ x ]]","where":"@-b"}`)
	s.expect("secrets @-b/s", ownerRef, "TenantPlacement/@-a/shared")
	s.expect(theTenant, "spec.quota", `{"limits.memory":"1Gi","pods":"6"}`)
	s.judges(manifestOf("v1 Service", "", "spec: {type: NodePort, ports: [{port: 80}]}"), "serviceTypes")

	// Capsule's own examples convert to owners that the hub takes.
	module, err := harness.ModuleOf(t.Context(), "capsule")
	s.must(err)
	for _, folder := range []string{"platform/tenants", "platform/globaltenantresources"} {
		files, _ := filepath.Glob(filepath.Join(module, "playground", folder, "[^k]*.yaml"))
		for _, file := range files {
			if _, err := s.cluster.Tenure(t.Context(), "import", "capsule", "-f", file); err != nil && !strings.Contains(err.Error(), "hold no Tenant") {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}
