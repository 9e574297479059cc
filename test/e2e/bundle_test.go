package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

const (
	theBundle   = "bundles.tenure.dev @"
	widgetsCRD  = "customresourcedefinitions widgets.@.example.com"
	widgetRules = `{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: "@-size"}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["@.example.com"], apiVersions: ["*"], resources: [widgets], operations: [CREATE]}]},
  validations: [{expression: "object.spec.size < 10", message: "too big: $[[ not an expression ]]"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1alpha1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: "@-size"},
  spec: {policyName: "@-size", validationActions: [Deny]}}`
	sizePolicy, sizeBinding = "validatingadmissionpolicies @-size", "validatingadmissionpolicybindings @-size"
)

func (s *scene) file(content string) string {
	name := filepath.Join(s.TempDir(), "file.yaml")
	s.must(os.WriteFile(name, []byte(s.expand(content)), 0o600))
	return name
}

// importing takes each component's name and then its manifests.
func (s *scene) importing(components ...string) string {
	command := "bundle import --name @"
	for pair := range slices.Chunk(components, 2) {
		command += " --component " + pair[0] + "=" + s.file(pair[1])
	}
	return command
}

func (s *scene) applyOutput(command string) {
	s.Helper()
	_, err := s.cluster.Kubectl(s.Context(), s.tenure(command), "apply", "--server-side", "--force-conflicts", "-f", "-")
	s.must(err)
}

func TestBundleIsInstalledInOrderRepairedAndPruned(t *testing.T) {
	s := shared(t, "a")
	s.applyOutput(s.importing("crds", widgets, "admission", widgetRules))
	s.ready(theBundle)
	var order []string
	for _, request := range s.requestsAbout(s.id) {
		order = append(order, request.ObjectRef.Resource)
	}
	if want := []string{"customresourcedefinitions", "validatingadmissionpolicies", "validatingadmissionpolicybindings"}; !slices.Equal(order, want) {
		t.Errorf("the writes were %v", order)
	}
	s.stub(theWidget)
	s.eventually(func() error {
		if err := s.tryApply(in("a", widget("size: 11")), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "$[[ not an expression ]]") {
			return fmt.Errorf("a big widget gives: %w", err)
		}
		return nil
	})
	s.create(in("a", widget("size: 1")))
	dataKept := s.sameObjects(widgetsCRD, theWidget)

	s.patch(sizePolicy, `{spec: {matchConditions: [{name: never, expression: "false"}]}}`)
	s.await(sizePolicy, "spec.matchConditions", "")
	s.remove(sizeBinding)
	s.await(sizeBinding, "spec.policyName", "@-size")

	s.patch(theBundle, `{spec: {components: [crds, admision]}}`)
	s.contains(s.problemsOf(theBundle, v1alpha1.ReasonInvalid)[0].Message, `no component "admision"`)
	s.expect(sizePolicy, ownerRef, "Bundle/@")
	s.patch(theBundle, `{spec: {components: [crds]}}`)
	s.awaitGone(sizePolicy)
	s.awaitGone(sizeBinding)

	s.applyOutput(s.importing("crds", strings.NewReplacer("{name: v1, served: true, storage: true", "{name: v3, served: true, storage: true").Replace(widgets)))
	s.contains(s.problemsOf(theBundle, v1alpha1.ReasonInvalid)[0].Message, "drops a version in which objects may be stored", "v1")
	s.patch(theBundle, `{spec: {components: null, policy: {onRemove: Delete}}}`)
	s.applyOutput(s.importing("admission", widgetRules))
	s.ready(theBundle)
	s.await(widgetsCRD, ownerLabel, "")
	s.remove(theBundle)
	s.expectAbsent(sizePolicy)
	dataKept()
}

// requestsAbout returns Tenure's writes to the CRDs and policies of a test.
func (s *scene) requestsAbout(id string) []harness.Request {
	all, err := s.cluster.TenureRequests()
	s.must(err)
	return slices.DeleteFunc(all, func(r harness.Request) bool {
		return !r.Writes() || r.ObjectRef.Name != id+"-size" && r.ObjectRef.Name != "widgets."+id+".example.com"
	})
}

func TestBundleWhoseContentIsMissingOrAlteredInstallsNothing(t *testing.T) {
	s := shared(t)
	good := s.parse(s.tenure(s.importing("admission", widgetRules)))
	other := s.parse(s.tenure(s.importing("crds", widgets)))
	s.must(s.client.Create(s.Context(), good[1]))
	s.problemsOf(theBundle, v1alpha1.ReasonSourceMissing)
	other[0].SetName(good[0].GetName())
	s.must(s.client.Create(s.Context(), other[0]))
	s.contains(s.problemsOf(theBundle, v1alpha1.ReasonInvalid)[0].Message, "does not match its digest")
	s.expectAbsent(widgetsCRD)
	s.must(errors.Join(s.client.Delete(s.Context(), other[0]), s.client.Create(s.Context(), good[0])))
	s.ready(theBundle)

	s.patch(theBundle, `{spec: {source: {digest: "sha256:`+strings.Repeat("0", 64)+`"}}}`)
	s.problemsOf(theBundle, v1alpha1.ReasonInvalid)
	s.remove(sizeBinding)
	s.await(sizeBinding, ownerRef, "Bundle/@")
}

func TestImportIsRepeatableAndCheckFindsStaleFiles(t *testing.T) {
	s := shared(t)
	command := s.importing("admission", widgetRules)
	output := s.tenure(command)
	if s.tenure(command) != output {
		t.Error("two imports differ")
	}
	s.tenure(command + " --check " + s.file(output+"\n  suspend: true\n"))
	_, err := s.tryTenure(s.importing("admission", strings.Replace(widgetRules, "10", "20", 1)) + " --check " + s.file(output))
	s.fails(err, "exit status 1", "is stale")
	_, err = s.tryTenure(s.importing("admission", strings.Replace(widgetRules, "validations:", "validatons:", 1)))
	s.fails(err, "exit status 2", "ValidatingAdmissionPolicy @-size", "spec.validatons")
}

func TestBundleFromARegistryWithAPullSecret(t *testing.T) {
	s := shared(t)
	var locked atomic.Bool
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); locked.Load() && password != secretValue {
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "not "+secretValue, http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	pushed := s.tenure("bundle push " + s.file(s.tenure(s.importing("admission", widgetRules))) + " " + host + "/widgets:v1")
	locked.Store(true)
	_, err := s.cluster.Kubectl(s.Context(), pushed, "apply", "-f", "-")
	s.must(err)
	s.contains(s.problemsOf(theBundle, v1alpha1.ReasonUnreachable)[0].Message, "401")
	s.patch(theBundle, `{spec: {source: {oci: {pullSecret: "@"}}}}`)
	s.problemsOf(theBundle, v1alpha1.ReasonSourceMissing)
	s.kubectl("", "-n tenure-system create secret docker-registry @ --docker-username u --docker-password SECRET --docker-server "+host)
	s.ready(theBundle)
	s.expect(sizePolicy, ownerRef, "Bundle/@")
}

func TestLargeBundleRollsOutToAMemberAndSurvivesARestart(t *testing.T) {
	hub := private(t, "--no-controllers")
	tenure := hub.startTenure()
	member := hub.newMember("eu", "--no-controllers")
	hub.register("eu", hub.read(member.cluster.OperatorKubeconfig()))
	var definitions []string
	for i := range 14 {
		// Random text does not compress, so the content needs many chunks.
		noise := make([]byte, 1_500_000*3/4)
		_, _ = mathrand.NewChaCha8([32]byte{byte(i)}).Read(noise)
		definitions = append(definitions,
			fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: big%[1]ds.big%[1]d.example.com},
  spec: {group: big%[1]d.example.com, scope: Cluster, names: {kind: Big%[1]d, plural: big%[1]ds},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
      description: %q}}}]}}`, i, base64.StdEncoding.EncodeToString(noise)))
	}
	big := []string{"big", definitions[0], "spare", strings.Join(definitions[1:], "\n---\n")}
	hub.applyOutput(hub.importing(append(big, "admission", widgetRules)...))
	hub.patch(theBundle, `{spec: {components: [big, admission], targets: {clusters: {names: [hub, eu]}},
  overrides: [{clusters: {names: [eu]}, object: {kind: ValidatingAdmissionPolicyBinding}, patch: [{op: add, path: /spec/validationActions, value: [Warn]}]}]}}`)
	hub.ready(theBundle)
	member.expect(sizeBinding, "spec.validationActions", `["Warn"]`)
	member.expect("customresourcedefinitions big0s.big0.example.com", ownerRef, "Bundle/@")

	hub.patch(theBundle, `{spec: {components: [big], rollout: {stages: [{name: first, clusters: {names: [hub]}}, {name: `+
		`second, clusters: {names: [eu]}, manual: true}]}}}`)
	hub.awaitMessage(theBundle, "tenure approve bundle/@")
	hub.expectAbsent(sizePolicy)
	tenure.Stop()
	member.remove(sizePolicy)
	hub.startTenure()
	member.await(sizePolicy, ownerRef, "Bundle/@")
	hub.tenure("approve bundle/@")
	member.awaitGone(sizePolicy)
}
