package builtin

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/fieldpath"
)

// APIService is the kind that adds an aggregated API.
var APIService = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}

// injectionRequests are how a manifest asks cert-manager or OpenShift for a CA.
var injectionRequests = fieldpath.MustParse(
	`metadata.annotations["cert-manager.io/inject-ca-from"]`, `metadata.annotations["cert-manager.io/inject-ca-from-secret"]`,
	`metadata.annotations["cert-manager.io/inject-apiserver-ca"]`, `metadata.annotations["service.beta.openshift.io/inject-cabundle"]`,
	`metadata.labels["config.openshift.io/inject-trusted-cabundle"]`)

var webhookBundles = fieldpath.MustParse("webhooks[*].clientConfig.caBundle")

var injectable = map[schema.GroupKind][]fieldpath.Path{
	{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}: webhookBundles,
	{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}:   webhookBundles,

	CRD:                 fieldpath.MustParse("spec.conversion.webhook.clientConfig.caBundle"),
	APIService:          fieldpath.MustParse("spec.caBundle"),
	{Kind: "ConfigMap"}: fieldpath.MustParse(`data["service-ca.crt"]`, `data["ca-bundle.crt"]`),
}

// Injected returns the fields that a manifest asks a known injector to fill in, and does not declare.
func Injected(kind schema.GroupKind, manifest map[string]any) []fieldpath.Path {
	isSet := func(path fieldpath.Path) bool {
		return slices.ContainsFunc(path.Read(manifest), func(value any) bool { return value != "" })
	}
	if injectable[kind] == nil || !slices.ContainsFunc(injectionRequests, isSet) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(injectable[kind]), isSet)
}
