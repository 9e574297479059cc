package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

func (s *scene) serverMinor() uint {
	minor := uint(30)
	for s.serverAtLeast(minor + 1) {
		minor++
	}
	return minor
}

// mutatingAPI returns the version of MutatingAdmissionPolicy that a release can serve, and the flags that switch it on and off.
func mutatingAPI(minor uint) (served string, on, off []string) {
	const group, flag = "admissionregistration.k8s.io/", "--apiserver-flag="
	switch {
	case minor < 32:
		return "", nil, nil
	case minor >= 36:
		return "v1", nil, []string{flag + "--disable-admission-plugins=MutatingAdmissionPolicy",
			flag + "--runtime-config=" + group + "v1/mutatingadmissionpolicies=false," + group + "v1/mutatingadmissionpolicybindings=false"}
	case minor >= 34:
		served = "v1beta1"
	default:
		served = "v1alpha1"
	}
	return served, []string{flag + "--feature-gates=MutatingAdmissionPolicy=true", flag + "--runtime-config=" + group + served + "=true"}, nil
}

func (s *scene) restartServer(flags ...string) *scene {
	s.cluster.Stop()
	s.cluster.Flags = flags
	s.must(s.cluster.Start(s.Context()))
	return s.on(s.cluster)
}

func TestBundleFollowsWhatTheServerServes(t *testing.T) {
	minor := newScene(t, sharedCluster).serverMinor()
	served, on, off := mutatingAPI(minor)
	s := private(t, append(off, "--no-controllers")...)
	s.startTenure()
	const mutating, validating = "mutatingadmissionpolicies lamps-colour", "validatingadmissionpolicies lamps-wattage"
	output := s.tenure("bundle import --name @ --component all=../../examples/bundle/crds --component all=../../examples/bundle/admission")
	s.kubectl(output+"\n  policy: {onUnsupported: Fail}\n", "apply -f -")
	s.awaitMessage(theBundle, "--feature-gates=MutatingAdmissionPolicy=true")
	s.expectAbsent(validating)
	s.patch(theBundle, `{spec: {policy: {onUnsupported: Skip}}}`)
	s.contains(readyMessage(s.ready(theBundle)), "Skipped", "MutatingAdmissionPolicy")
	s.patch(theBundle, `{spec: {policy: null}}`)
	s.problemsOf(theBundle, v1alpha1.ReasonUnsupported, v1alpha1.ReasonUnsupported)
	s.expect(theBundle, "status.conditions[type=Degraded].status", "True")
	if served == "" {
		return
	}

	s = s.restartServer(append(on, "--no-controllers")...)
	s.ready(theBundle)
	const writtenAs = "metadata.managedFields[manager=tenure].apiVersion"
	s.expect(mutating, writtenAs, "admissionregistration.k8s.io/"+served)
	if served != "v1beta1" {
		return
	}

	uid := s.value(mutating, "metadata.uid")
	s.cluster.Embedded = true
	s = s.restartServer("--no-controllers")
	s.await(mutating, writtenAs, "admissionregistration.k8s.io/v1")
	s.ready(theBundle)
	s.expect(mutating, "metadata.uid", uid)
}

func TestBundleOfCalico(t *testing.T) {
	dir := filepath.Join(os.Getenv("TENURE_REAL_INPUTS"), "calico")
	if dir == "calico" {
		t.Skip("TENURE_REAL_INPUTS is not set")
	}
	minor := newScene(t, sharedCluster).serverMinor()
	served, on, _ := mutatingAPI(minor)
	s := private(t, append(on, "--no-controllers")...)
	s.startTenure()
	s.applyOutput("bundle import --name @ --component crds=" + dir + "/crds --component admission=" + dir + "/admission")
	const invalid, unsupported = v1alpha1.ReasonInvalid, v1alpha1.ReasonUnsupported
	switch minor {
	case 30, 32:
		t.Skip("which of these objects this release accepts is not known")
	case 31:
		problem := s.problemsOf(theBundle, invalid, unsupported, unsupported, unsupported, unsupported)[0]
		s.contains(problem.Name+" "+problem.Message, "ippools.projectcalico.org The server refused it")
		s.expect(theBundle, "status.summary.synced", "23")
	default:
		// Before 1.33.7 the server's CEL compilers share their types, so it refuses a policy at random while it compiles another.
		// Tenure tries again.
		s.ready(theBundle)
		s.expect(theBundle, "status.summary.synced", "28")
	}
	s.stub("tiers.projectcalico.org default")
	s.create(`{apiVersion: projectcalico.org/v3, kind: Tier, metadata: {name: default}, spec: {order: 1000000, defaultAction: Deny}}`)
	s.eventually(func() error {
		if err := s.tryDelete("tiers.projectcalico.org default", client.DryRunAll); err == nil || !strings.Contains(err.Error(), "cannot be deleted") {
			return fmt.Errorf("deleting the built-in tier gives: %w", err)
		}
		return nil
	})
	if served == "" {
		return
	}
	s.eventually(func() error {
		policy := s.parse(`{apiVersion: projectcalico.org/v3, kind: NetworkPolicy, metadata: {name: p, namespace: default}, spec: {selector: all()}}`)[0]
		err := s.client.Create(s.Context(), policy, client.DryRunAll)
		// The same fault can strike when the server loads a policy that it has accepted. It is in force all the same.
		if minor == 33 && strings.Contains(fmt.Sprint(err), "compilation failed") && strings.Contains(fmt.Sprint(err), "undefined field") {
			return nil
		}
		if tier, _, _ := unstructured.NestedString(policy.Object, "spec", "tier"); err == nil &&
			(tier != "default" || policy.GetLabels()["projectcalico.org/tier"] != tier) {
			return fmt.Errorf("it came back as %v", policy.Object)
		}
		return err
	})
}
