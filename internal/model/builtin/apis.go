package builtin

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// AdmissionPolicyVersions are in order of preference. A policy or binding has the same fields in each.
var AdmissionPolicyVersions = []string{"v1", "v1beta1", "v1alpha1"}

// IsAdmissionPolicy is true for admission policies and their bindings.
func IsAdmissionPolicy(kind schema.GroupKind) bool {
	return kind == ValidatingPolicy || kind == ValidatingBinding || kind == MutatingPolicy || kind == MutatingBinding
}

// NotServed says which API a cluster lacks, and how to get it.
func NotServed(kind schema.GroupVersionKind) string {
	if name := kind.GroupKind(); name == MutatingPolicy || name == MutatingBinding {
		return fmt.Sprintf("The cluster serves %s in no version of %s. Kubernetes 1.36 has it by default, and 1.31 not at all. "+
			"In between, start kube-apiserver with "+
			"--feature-gates=MutatingAdmissionPolicy=true and --runtime-config=%[2]s/v1beta1=true (v1alpha1 on 1.32 and 1.33).", kind.Kind, kind.Group)
	}
	return fmt.Sprintf("The cluster does not serve %s in %s. Check its apiVersion and kind, install its CRD or enable its API.", kind.Kind, kind.GroupVersion())
}

var (
	refusedNames = fieldpath.MustParse("status.conditions[type=NamesAccepted,status=False].message")[0]
	established  = fieldpath.MustParse("status.conditions[type=Established,status=True]")[0]
)

// RefusedNames says why a CRD will never be served, or is empty.
func RefusedNames(definition map[string]any) string {
	if message := refusedNames.First(definition); message != nil {
		return fmt.Sprintf("The server does not accept its names: %v.", message)
	}
	return ""
}

// IsEstablished reports whether a CRD is served.
func IsEstablished(definition map[string]any) bool { return established.First(definition) != nil }

var (
	jobComplete = fieldpath.MustParse("status.conditions[type=Complete,status=True]")[0]
	jobFailed   = fieldpath.MustParse("status.conditions[type=Failed,status=True]")[0]
	jobLifetime = fieldpath.Fields("spec", "ttlSecondsAfterFinished")
)

// JobState says whether a Job has ended, whether it failed, and whether Kubernetes deletes it afterwards.
func JobState(job map[string]any) (finished, failed, expires bool) {
	failed = jobFailed.First(job) != nil
	return failed || jobComplete.First(job) != nil, failed, jobLifetime.First(job) != nil
}
