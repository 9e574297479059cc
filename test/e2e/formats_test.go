package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/test/harness"
)

var updateGolden = flag.Bool("update", false, "write the golden files instead of comparing with them")

const upgradeTargets = `targets: {clusters: {names: [hub, eu]}, namespaces: {names: ["@-a"]}}`

// formatScene is a hub and a member in which every stored name and hash is the same from run to run.
func formatScene(t *testing.T) (hub, member *scene) {
	hub = private(t, "--audit")
	hub.id = "fixed"
	hub.namespaces("a", "source")
	hub.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: tenure-system}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tenure-hash-key, namespace: tenure-system}, stringData: {key: fixed}}`)
	return hub, hub.newMember("eu", "--audit", "--no-controllers")
}

// storeEveryKind leaves a rollout held before the member. Program is the tenure that imports the Bundle.
func (s *scene) storeEveryKind(member *scene, program string) {
	s.enlist("eu", s.read(member.cluster.OperatorKubeconfig()))
	s.create(in("source", secret("s", "stringData: {k: SECRET}")))
	s.patch("secrets @-source/s",
		`{metadata: {labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: web, helm.sh/chart: web-1}, `+
			`annotations: {meta.helm.sh/release-name: web}}}`)
	staged := func(value string) []string {
		return []string{
			upgradeTargets, `rollout: {stages: [{name: first, clusters: {names: [hub]}}, {name: eu, clusters: {names: [eu]}, manual: true}]}`,
			`copy: [{apiVersion: v1, kind: Secret, namespace: "@-source", name: s}]`, objects(configMap("c", `k: `+value+`, at: "$[[ target.cluster.name ]]"`)),
		}
	}
	s.declare(staged("one")...)
	s.awaitStages("Done AwaitingApproval Waiting")
	s.tenure("approve placement/@")
	s.ready(thePlacement)
	s.declare(staged("two")...)

	s.apply(placement("workloads", upgradeTargets,
		`overrides: [{object: {kind: Deployment, name: fields}, policy: {protect: Fields}}, {object: {kind: Deployment, `+
			`name: web}, policy: {ignore: [spec.minReadySeconds], onRemove: Release}}]`,
		objects(deployment("web", "replicas: 0", `image: app, workingDir: ""`), deployment("fields", "replicas: 0", "image: app, env: [{name: A, value: b}]"),
			`{apiVersion: v1, kind: Service, metadata: {name: web, creationTimestamp: null}, spec: {ports: [{port: 80}]}}`)))
	imported, err := exec.CommandContext(s.Context(), program, strings.Fields(s.expand(s.importing("crds", widgets, "admission", widgetRules)))...).Output()
	s.must(err)
	s.apply(string(imported))
	owner := s.declareTenant(olivia, `namespaces: ["@-own"]`, objects(denyAll))
	owner.awaitAccess("own", true)
	s.kubectl("", "create serviceaccount deployer -n @-own")
	s.kubectl("", "create rolebinding deployer -n @-own --clusterrole cluster-admin --serviceaccount @-own:deployer")
	s.apply(strings.Replace(ownPlacement("shared", wholeTenant, objects(configMap("own", "k: v"))), "@-a", "@-own", 1))
	s.apply(blueprint("@", poolSchema, pools))
	s.build("pools: [{name: a}], extra: true")
	s.create(in("a", configMap("locked", "frozen: v")))
	s.lock("apiVersion: v1, kind: ConfigMap"+inScene, "immutable: [data.frozen]")
	s.apply(clusterVersion("v1.37.2"))
	s.apply(virtualCluster(""))
	s.awaitEveryKind()
}

func (s *scene) awaitEveryKind() {
	s.Helper()
	for _, owner := range []string{"placements.tenure.dev workloads", theBundle, theTenant,
		"tenantplacements.tenure.dev @-own/shared", theTopology, theLock, theVirtualCluster} {
		s.ready(owner)
	}
	s.awaitStages("Done AwaitingApproval Waiting")
}

// placed returns what owners have on a cluster, by resource and name, without Tenure's own policies.
func (s *scene) placed() map[string]unstructured.Unstructured {
	found := map[string]unstructured.Unstructured{}
	for _, resource := range strings.Fields(`configmaps secrets services namespaces persistentvolumeclaims deployments networkpolicies
		rolebindings clusterroles clusterrolebindings customresourcedefinitions validatingadmissionpolicies validatingadmissionpolicybindings`) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(s.stub(resource + " any").GroupVersionKind())
		s.must(s.client.List(s.Context(), list, client.HasLabels{marks.OwnerLabel}))
		for _, object := range list.Items {
			if !slices.Contains([]string{marks.GuardKind, marks.TenancyKind, "FieldLock"}, ownerKind(&object)) {
				found[resource+" "+object.GetNamespace()+"/"+object.GetName()] = object
			}
		}
	}
	return found
}

// expectFormats compares the marks, revisions and chunks on the hub with a golden file.
func (s *scene) expectFormats(golden string) {
	var lines []string
	for name, object := range s.placed() {
		for key, value := range labels.Merge(object.GetLabels(), object.GetAnnotations()) {
			// A virtual cluster's keys, address and home differ each time.
			if marks.IsMark(key) && (key != marks.AppliedAnnotation || ownerKind(&object) != "VirtualCluster") {
				lines = append(lines, fmt.Sprint(name, " ", key, "=", value))
			}
		}
	}
	var revisions corev1.SecretList
	owner := marks.Hash([]byte(s.value(thePlacement, "metadata.uid")))[:12]
	s.must(s.client.List(s.Context(), &revisions, client.MatchingLabels{"tenure.dev/revision-of": owner}))
	for _, part := range revisions.Items {
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf("%s %s %v parts=%s %s", part.Name, part.Type,
			part.Labels, part.Data["parts"], s.gunzip(part.Data["content"])), owner, "OWNER"))
	}
	var chunks corev1.ConfigMapList
	s.must(s.client.List(s.Context(), &chunks, client.HasLabels{"tenure.dev/bundle"}))
	for _, chunk := range chunks.Items {
		// The ID is a hash of the compressed bytes, which may differ from one Go to the next.
		text := fmt.Sprintf("%s %v %s %s", chunk.Name, chunk.Labels, s.value(theBundle, "spec.source.digest"), s.gunzip(chunk.BinaryData["content"]))
		lines = append(lines, strings.ReplaceAll(text, marks.Hash(chunk.BinaryData["content"])[:12], "ID"))
	}
	slices.Sort(lines)
	file := filepath.Join("testdata", "formats", golden)
	if *updateGolden {
		s.must(os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	}
	if difference := gocmp.Diff(strings.Split(strings.TrimSpace(string(s.read(file))), "\n"), lines); difference != "" {
		s.Errorf("-%s +stored:\n%s", file, difference)
	}
}

func (s *scene) gunzip(compressed []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	s.must(err)
	text, err := io.ReadAll(reader)
	s.must(err)
	return bytes.TrimSpace(text)
}

func TestStoredFormatsStayAsTheyAre(t *testing.T) {
	hub, member := formatScene(t)
	hub.startTenure("--hub-id", "fixed")
	hub.storeEveryKind(member, harness.Binary("tenure"))
	hub.expectFormats("current.txt")
}
