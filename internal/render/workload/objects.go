package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/internal/model/virtual"
)

// ConfigMap returns its copy.
func (t Translator) ConfigMap(original *corev1.ConfigMap) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: t.Meta(original), Data: original.Data, BinaryData: original.BinaryData}
}

// Secret returns its copy. Only a kubelet's types stay, since the hub's controllers would fill in others, such as a token's.
func (t Translator) Secret(original *corev1.Secret) *corev1.Secret {
	copied := &corev1.Secret{ObjectMeta: t.Meta(original), Data: original.Data, Type: corev1.SecretTypeOpaque}
	if original.Type == corev1.SecretTypeDockerConfigJson || original.Type == corev1.SecretTypeDockercfg {
		copied.Type = original.Type
	}
	return copied
}

// Service returns its copy. The hub chooses its address and node ports.
func (t Translator) Service(original *corev1.Service) (*corev1.Service, error) {
	spec := original.Spec
	if len(spec.ExternalIPs) > 0 {
		return nil, Unsupported("externalIPs")
	}
	copied := &corev1.Service{ObjectMeta: t.Meta(original), Spec: corev1.ServiceSpec{
		Type: spec.Type, Ports: slices.Clone(spec.Ports), ExternalName: spec.ExternalName, PublishNotReadyAddresses: spec.PublishNotReadyAddresses,
		SessionAffinity: spec.SessionAffinity, SessionAffinityConfig: spec.SessionAffinityConfig, LoadBalancerSourceRanges: spec.LoadBalancerSourceRanges,
		ExternalTrafficPolicy: spec.ExternalTrafficPolicy, InternalTrafficPolicy: spec.InternalTrafficPolicy,
	}}
	copied.Annotations[virtual.AddressAnnotation] = spec.ClusterIP
	for i := range copied.Spec.Ports {
		copied.Spec.Ports[i].NodePort = 0
	}
	if spec.ClusterIP == corev1.ClusterIPNone {
		copied.Spec.ClusterIP = corev1.ClusterIPNone
	}
	if len(spec.Selector) > 0 {
		copied.Spec.Selector = t.labels(original.Namespace, spec.Selector)
	}
	return copied, nil
}

// UpdateService makes a live copy as wanted, and keeps what the hub has chosen.
func UpdateService(live, wanted *corev1.Service) {
	to, from := &live.Spec, wanted.Spec.DeepCopy()
	for i, port := range from.Ports {
		at := slices.IndexFunc(to.Ports, func(had corev1.ServicePort) bool { return had.Name == port.Name })
		if at >= 0 && (from.Type == corev1.ServiceTypeNodePort || from.Type == corev1.ServiceTypeLoadBalancer) {
			from.Ports[i].NodePort = to.Ports[at].NodePort
		}
	}
	if to.Type == corev1.ServiceTypeExternalName {
		to.ClusterIP = from.ClusterIP
	}
	to.Type, to.Ports, to.Selector, to.ExternalName = from.Type, from.Ports, from.Selector, from.ExternalName
	to.SessionAffinity, to.SessionAffinityConfig = from.SessionAffinity, from.SessionAffinityConfig
	to.ExternalTrafficPolicy, to.InternalTrafficPolicy = from.ExternalTrafficPolicy, from.InternalTrafficPolicy
	to.PublishNotReadyAddresses, to.LoadBalancerSourceRanges = from.PublishNotReadyAddresses, from.LoadBalancerSourceRanges
	Remark(live, wanted)
}

// Claim returns its copy.
func (t Translator) Claim(original *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaim, error) {
	spec := original.Spec
	copied := &corev1.PersistentVolumeClaim{ObjectMeta: t.Meta(original), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: spec.AccessModes, Resources: spec.Resources, StorageClassName: spec.StorageClassName, VolumeMode: spec.VolumeMode,
	}}
	switch source := spec.DataSourceRef; {
	case spec.VolumeName != "" || spec.Selector != nil:
		return nil, Unsupported("choosing a volume by volumeName or selector")
	case source == nil:
	case source.Kind != "PersistentVolumeClaim" || ptr.Deref(source.APIGroup, "") != "" || source.Namespace != nil:
		return nil, Unsupported("a dataSource other than a claim of the same namespace")
	default:
		copied.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: source.Kind, Name: t.Name(original.Namespace, source.Name)}
	}
	return copied, nil
}
