package v1alpha1

// RuleAction is what happens to a request that breaks a rule.
// +kubebuilder:validation:Enum=Deny;Warn
type RuleAction string

// The actions.
const (
	RuleDeny RuleAction = "Deny"
	RuleWarn RuleAction = "Warn"
)

// TenantRules are lists of what is allowed. One that is unset allows all, and one that is empty none.
type TenantRules struct {
	// action is Deny, or Warn to let the request through. Unset is Deny.
	// +optional
	Action RuleAction `json:"action,omitempty"`
	// registries start the names of images, by whole path segments. Each begins with a host, as docker.io/library does.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=200
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^(localhost(:[0-9]+)?|[a-z0-9-]+([.][a-z0-9-]+)+(:[0-9]+)?|[a-z0-9-]+:[0-9]+)(/[a-z0-9]+([-._]+[a-z0-9]+)*)*$')",message="write a host and any path, in lower case, with no scheme, tag, * or final slash: registry.example.com/blue or docker.io/library"
	Registries []string `json:"registries,omitzero"`
	// hostnames are those of Ingresses and of Gateway API's routes and listeners. A first * stands for one or more labels.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="write a hostname in lower case, or one after *., as in *.blue.example.com"
	Hostnames []string `json:"hostnames,omitzero"`
	// storageClasses are for claims and claim templates. One that names none has the cluster's default.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	StorageClasses []string `json:"storageClasses,omitzero"`
	// ingressClasses are for Ingresses, by their field and by the older annotation.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	IngressClasses []string `json:"ingressClasses,omitzero"`
	// priorityClasses are those that a pod may name. It may always name none, or the cluster's default.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	PriorityClasses []string `json:"priorityClasses,omitzero"`
	// runtimeClasses are those that a pod may name. It may always name none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	RuntimeClasses []string `json:"runtimeClasses,omitzero"`
	// serviceTypes are ClusterIP, NodePort, LoadBalancer and ExternalName.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=ClusterIP;NodePort;LoadBalancer;ExternalName
	ServiceTypes []string `json:"serviceTypes,omitzero"`
	// externalIPs are CIDRs for a Service's spec.externalIPs.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:items:Format=cidr
	// +kubebuilder:validation:items:Pattern=`^((0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){3}|[0-9a-fA-F:]+)/(0|[1-9][0-9]*)$`
	ExternalIPs []string `json:"externalIPs,omitzero"`
	// nodeSelector must be part of every pod's. It is filled in where the cluster serves mutating policies.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))",message="a key is that of a label"
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`
	// tolerations are the keys that a pod may tolerate, besides those that Kubernetes adds.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Tolerations []string `json:"tolerations,omitzero"`
}
