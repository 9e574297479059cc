package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

const (
	theLock    = "fieldlocks.tenure.dev @"
	widgetKind = `apiVersion: "@.example.com/v1", kind: Widget`
	inScene    = `, namespaceSelector: {matchLabels: {test: "@"}}`
)

func fieldLock(name, match string, fields ...string) string {
	return `{apiVersion: tenure.dev/v1alpha1, kind: FieldLock, metadata: {name: "` + name + `"}, spec: {match: {` +
		match + `}, ` + strings.Join(fields, ", ") + `}}`
}

// lock waits for Ready, after which no test waits again: Ready means enforced.
func (s *scene) lock(match string, fields ...string) {
	s.Helper()
	s.apply(fieldLock("@", match, fields...))
	s.ready(theLock)
}

func (s *scene) locked(err error, field string) {
	s.Helper()
	s.fails(err, "forbidden", "FieldLock/@ does not let you change "+field)
}

// applyReal installs another project's manifest, which is not kept in this repository.
func (s *scene) applyReal(file string) {
	s.Helper()
	dir := os.Getenv("TENURE_REAL_INPUTS")
	if dir == "" {
		s.Skip("TENURE_REAL_INPUTS is not set")
	}
	_, err := s.cluster.Kubectl(s.Context(), "", "apply", "--server-side", "-f", filepath.Join(dir, file))
	s.must(err)
}

func TestLockHoldsForAdminsVersionsScaleItemsAndParents(t *testing.T) {
	s := shared(t, "a")
	s.apply(fieldLock("@", widgetKind, `immutable: [spec.size, "spec.parts[*].finish"]`, "writeOnce: [spec.zone]", `exempt: [{kind: User, name: "@-alice"}]`))
	s.problemsOf(theLock, v1alpha1.ReasonUnsupported)
	s.apply(widgets)
	s.ready(theLock)
	s.stub(theWidget)
	s.create(in("a", widget("size: 1, parts: [{name: lid, finish: matt}]")))

	s.locked(s.tryPatch(theWidget, `{spec: {size: 2}}`), "spec.size")
	s.locked(s.tryPatch(theWidget, `{spec: null}`), "spec.size")
	s.locked(s.tryPatch("widgets.@.example.com @-a/w", `{spec: {parts: [{name: lid, finish: gloss}]}}`), "spec.parts[*].finish")
	s.locked(s.tryPatch(theWidget, `{spec: {parts: null}}`), "spec.parts[*].finish")
	for _, version := range []string{"/v1", "/v2"} {
		s.locked(s.tryApply(in("a", strings.Replace(widget("size: 2"), "/v1", version, 1))), "spec.size")
	}
	_, err := s.tryKubectl("", "scale widgets.v1.@.example.com w -n @-a --replicas 2")
	s.locked(err, "spec.size")

	s.patch(theWidget, `{spec: {zone: one, colour: red, parts: [{name: base}, {name: lid, finish: matt}]}, metadata: {finalizers: [example.com/x]}}`)
	s.locked(s.tryPatch(theWidget, `{spec: {zone: two}}`), "spec.zone once it is set")
	s.locked(s.tryPatch(theWidget, `{spec: {zone: null}}`), "spec.zone once it is set")
	s.kubectl("", `patch widgets.v1.@.example.com w -n @-a --subresource status --type merge -p {"status":{"size":1}}`)
	s.as("@-alice").patch(theWidget, `{spec: {size: 3}}`)

	s.lock(widgetKind, "immutable: [status.size]")
	_, err = s.tryKubectl("", `patch widgets.v1.@.example.com w -n @-a --subresource status --type merge -p {"status":{"size":2}}`)
	s.locked(err, "status.size")
	s.must(s.tryDelete(theWidget))
	s.patch(theWidget, `{metadata: {finalizers: null}}`)
	s.expectAbsent(theWidget)
}

func TestMisspeltLockStallsAndTheLastGoodOneStays(t *testing.T) {
	s := shared(t, "a")
	const web, match = "deployments.apps @-a/web", "apiVersion: apps/v1, kind: Deployment" + inScene
	s.create(in("a", deployment("web", "replicas: 0", "image: app")))
	s.lock(match, "mutableOnly: [spec.replicas]")
	s.kubectl("", "scale deployment web -n @-a --replicas 1")
	s.apply(fieldLock("@", match, "immutable: [spec.replcas]"))
	s.contains(s.problemsOf(theLock, v1alpha1.ReasonInvalid)[0].Message, `did you mean "replicas"`)
	s.expect(theLock, "status.conditions[type=Stalled].status", "True")
	s.locked(s.tryPatch(web, `{spec: {paused: true}}`), "spec.paused")
	s.remove(theLock)
	s.eventually(func() error { return s.tryPatch(web, `{spec: {paused: true}}`) })
}

func TestLockSelectorsAndWarn(t *testing.T) {
	s := shared(t, "a", "other")
	s.patch("namespaces @-other", `{metadata: {labels: {test: null}}}`)
	const match, edit = "apiVersion: v1, kind: ConfigMap" + inScene +
		", objectSelector: {matchExpressions: [{key: locked, operator: Exists}]}", `{data: {k: edited}}`
	for _, namespace := range []string{"a", "other"} {
		s.create(in(namespace, configMap("c", "k: v")))
	}
	s.lock(match, "immutable: [data]")
	s.must(s.tryPatch("configmaps @-a/c", edit, client.DryRunAll))
	for _, namespace := range []string{"a", "other"} {
		s.patch("configmaps @-"+namespace+"/c", `{metadata: {labels: {locked: x}}}`)
	}
	s.patch("configmaps @-other/c", edit)
	s.locked(s.tryPatch("configmaps @-a/c", edit), "data")
	s.locked(s.tryPatch("configmaps @-a/c", `{metadata: {labels: null}}`), "the labels")

	s.lock(match, "immutable: [data]", "action: Warn")
	s.eventually(func() error { return s.tryPatch("configmaps @-a/c", edit) })
	s.contains(s.warnings.String(), "FieldLock/@ warns against changing data")

	s.apply(fieldLock("@", "apiVersion: apps/v1, kind: Deployment, objectSelector: {}", "immutable: [spec.replicas]"))
	s.contains(s.problemsOf(theLock, v1alpha1.ReasonInvalid)[0].Message, "scale")
}

func TestLockOnTheUpstreamVirtualCluster(t *testing.T) {
	s := shared(t, "a")
	s.applyReal("virtualcluster/virtualclusters.crd.yaml")
	const cluster = "virtualclusters.tenancy.x-k8s.io @-a/vc"
	s.lock("apiVersion: tenancy.x-k8s.io/v1alpha1, kind: VirtualCluster", "mutableOnly: [spec.pkiExpireDays]")
	s.stub(cluster)
	s.create(in("a", `{apiVersion: tenancy.x-k8s.io/v1alpha1, kind: VirtualCluster, metadata: {name: vc}, spec: `+
		`{clusterVersionName: one, pkiExpireDays: 365}}`))
	s.locked(s.tryPatch(cluster, `{spec: {clusterVersionName: two}}`), "spec.clusterVersionName")
	s.patch(cluster, `{spec: {pkiExpireDays: 30}}`)
}

func TestLockOnALongOrNullListLetsOtherWritesThrough(t *testing.T) {
	s := shared(t, "a")
	s.apply(strings.Replace(widgets, "parts: {type: array,", "parts: {type: array, nullable: true,", 1))
	s.lock(widgetKind, `immutable: ["spec.parts[*].finish"]`)
	s.stub(theWidget)
	s.create(in("a", widget("parts: null")))
	s.patch(theWidget, `{spec: {size: 1}}`)
	s.locked(s.tryPatch(theWidget, `{spec: {parts: [{name: lid, finish: matt}]}}`), "spec.parts")
	s.remove(theWidget)
	var parts []string
	for i := range 300 {
		parts = append(parts, fmt.Sprintf("{name: p%d, finish: matt}", i))
	}
	s.create(in("a", widget("parts: ["+strings.Join(parts, ", ")+"]")))
	s.patch(theWidget, `{spec: {size: 1}}`)
}
