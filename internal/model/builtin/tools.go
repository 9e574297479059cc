package builtin

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// LastApplied is kubectl's copy of a whole manifest, Secret values included.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

const managedBy = "app.kubernetes.io/managed-by"

const instance = "app.kubernetes.io/instance"

// toolMarks are the starts of the labels and annotations that tools write to claim an object.
// Other keys in the same domains are settings that people write.
var toolMarks = []string{
	LastApplied, "applyset.kubernetes.io/", "meta.helm.sh/", "helm.sh/chart",
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/checksum", "helm.toolkit.fluxcd.io/name",
	"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance", "argocd.argoproj.io/installation-id",
	"generate.kyverno.io/", "kyverno.io/generated-by-", "policies.kyverno.io/last-applied-patches",
	// With any of these, reflector would overwrite a copy or spread it further.
	"reflector.v1.k8s.emberstack.com/",
}

// isCertificateMark is true for what cert-manager writes on a Secret that it issues. On other kinds people write the same keys.
func isCertificateMark(kind schema.GroupKind, key string) bool {
	return kind == Secret && key != "cert-manager.io/allow-direct-injection" &&
		(strings.HasPrefix(key, "cert-manager.io/") || strings.HasPrefix(key, "controller.cert-manager.io/"))
}

// IsToolMark reports whether a label or annotation of an object is how another tool claims it.
func IsToolMark(object *unstructured.Unstructured, key, value string) bool {
	switch key {
	case managedBy:
		return slices.Contains([]string{"helm", "kyverno"}, strings.ToLower(value))
	// It names a Helm release, and Argo CD can track by it alone, and would prune a copy that kept it.
	case instance:
		return isArgoCDs(object) || object.GetLabels()[managedBy] == "Helm"
	}
	return isCertificateMark(object.GroupVersionKind().GroupKind(), key) ||
		slices.ContainsFunc(toolMarks, func(start string) bool { return strings.HasPrefix(key, start) })
}

func isArgoCDs(object metav1.Object) bool {
	return object.GetAnnotations()["argocd.argoproj.io/tracking-id"] != "" || object.GetLabels()["argocd.argoproj.io/instance"] != "" ||
		slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "argocd-") })
}

// CoOwner names the object or tool that also claims an object, or is empty.
func CoOwner(object metav1.Object) string {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	if references := object.GetOwnerReferences(); len(references) > 0 {
		return fmt.Sprintf("%s %s", references[0].Kind, references[0].Name)
	}
	switch {
	case labels["kustomize.toolkit.fluxcd.io/name"] != "", labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case isArgoCDs(object):
		return "Argo CD"
	case annotations["meta.helm.sh/release-name"] != "", labels[managedBy] == "Helm":
		return "Helm"
	}
	return ""
}

// reported are the annotations in which load balancers' controllers say what they did, along with the status.
var reported = map[schema.GroupKind][]fieldpath.Path{
	Service: fieldpath.MustParse(
		`metadata.annotations["metallb.io/ip-allocated-from-pool"]`, `metadata.annotations["metallb.universe.tf/ip-allocated-from-pool"]`,
		`metadata.annotations["cloud.google.com/neg-status"]`, `metadata.annotations["kube-vip.io/vipHost"]`),
}

// Reported returns the fields outside status that are status all the same.
func Reported(kind schema.GroupKind) []fieldpath.Path { return reported[kind] }

// IsHelmsAlone reports whether an object's only co-owner is one Helm release, given as NAMESPACE/NAME.
// Charts write Helm's label themselves, so that alone names no other release.
func IsHelmsAlone(object metav1.Object, release string) bool {
	claimed := object.GetAnnotations()["meta.helm.sh/release-namespace"] + "/" + object.GetAnnotations()["meta.helm.sh/release-name"]
	return release != "" && CoOwner(object) == "Helm" && (claimed == release || claimed == "/")
}
