package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Chart is one release of a Helm chart.
// +kubebuilder:validation:XValidation:rule="has(self.repository) != has(self.chunks)",message="give either repository or chunks"
// +kubebuilder:validation:XValidation:rule="!has(self.chunks) || has(self.digest)",message="chunks need the digest that tenure chart import prints"
type Chart struct {
	// name is the release's.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
	// namespace is the release's, and is made if it is missing. Unset, there is one release in each target namespace.
	// +optional
	Namespace    DNSLabel `json:"namespace,omitempty"`
	ChartContent `json:",inline"`
}

// ChartContent says which chart a release has, and with what values.
type ChartContent struct {
	// repository is a chart repository (https://...), or the place in a registry that holds the chart (oci://...).
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?|oci)://[^/@?# ]+(/[^?# ]*)?$')",message="write https://HOST/PATH or oci://HOST/PATH; a login goes in secretRef"
	Repository string `json:"repository,omitempty"`
	// chunks are ConfigMaps in tenure-system that hold the chart, as tenure chart import prints them.
	// +optional
	Chunks *Chunks `json:"chunks,omitempty"`
	// chart is the chart's name.
	// +kubebuilder:validation:MaxLength=250
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-_.A-Za-z0-9]*$`
	Chart string `json:"chart"`
	// version is exact.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+([.][0-9]+){0,2}([-+][-+.0-9A-Za-z]+)?$')",message="give one exact version, such as 1.2.3, and no range"
	Version string `json:"version"`
	// digest refuses any other content. It is that of the archive or, in a registry, of its manifest. Status shows the one in use.
	// +optional
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`
	// secretRef names a Secret in tenure-system with any of: username and password, .dockerconfigjson, ca.crt.
	// +optional
	SecretRef *ChartSecret `json:"secretRef,omitempty"`
	// values win over valuesFrom. Strings in them may hold $[[ CEL ]] expressions.
	// +optional
	// +kubebuilder:validation:Type=object
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
	// valuesFrom are files of values on the hub. A later one wins. They are never templated.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`
}

// ChartSecret names a Secret in tenure-system.
type ChartSecret struct {
	// name is the Secret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// ValuesSource is one key of a Secret or ConfigMap on the hub.
type ValuesSource struct {
	// kind is Secret or ConfigMap.
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Kind string `json:"kind"`
	// namespace is the object's.
	Namespace DNSLabel `json:"namespace"`
	// name is the object's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
	// key holds YAML. Unset is values.yaml.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// ChartStatus says which content a release's newest revision has.
type ChartStatus struct {
	// name is the release's.
	Name string `json:"name"`
	// chart is the chart's name.
	Chart string `json:"chart"`
	// version is the chart's.
	Version string `json:"version"`
	// digest is what spec.charts[].digest would pin.
	Digest string `json:"digest"`
}
