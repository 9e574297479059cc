package workload

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/virtual"
)

// Surroundings are what else a pod's copy is made from.
type Surroundings struct {
	// Services are the copies of those in the pod's namespace, and Namespaces all those inside.
	Services   []*corev1.Service
	Namespaces []*corev1.Namespace
}

// Pod returns its copy. What the hub has rules for, such as a hostPath, is kept, so that the hub gives its own reason.
func (t Translator) Pod(original *corev1.Pod, around Surroundings) (*corev1.Pod, error) {
	from := original.Spec.DeepCopy()
	switch {
	case from.RuntimeClassName != nil:
		return nil, Unsupported("runtimeClassName")
	case len(from.ResourceClaims) > 0:
		return nil, Unsupported("resourceClaims")
	}
	copied := &corev1.Pod{ObjectMeta: t.Meta(original), Spec: corev1.PodSpec{
		Volumes: from.Volumes, InitContainers: from.InitContainers, Containers: from.Containers, ImagePullSecrets: from.ImagePullSecrets,
		RestartPolicy: from.RestartPolicy, TerminationGracePeriodSeconds: from.TerminationGracePeriodSeconds,
		ActiveDeadlineSeconds: from.ActiveDeadlineSeconds, Resources: from.Resources, OS: from.OS, SecurityContext: from.SecurityContext,
		NodeName: from.NodeName, NodeSelector: from.NodeSelector, Affinity: from.Affinity, Tolerations: ownTolerations(from.Tolerations),
		TopologySpreadConstraints: from.TopologySpreadConstraints, ShareProcessNamespace: from.ShareProcessNamespace,
		HostNetwork: from.HostNetwork, HostPID: from.HostPID, HostIPC: from.HostIPC, HostUsers: from.HostUsers,
		Hostname: hostnameOf(original), HostAliases: from.HostAliases, DNSPolicy: from.DNSPolicy, DNSConfig: from.DNSConfig,
		ServiceAccountName: t.Account(), AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
	}}
	if err := translateVolumes(original, &copied.Spec); err != nil {
		return nil, err
	}
	copied.Labels = t.labels(original.Namespace, original.Labels)
	copied.Annotations[virtual.SubdomainAnnotation] = from.Subdomain
	var images []string
	for _, container := range containersOf(&copied.Spec) {
		images = append(images, container.Image)
	}
	copied.Annotations[virtual.ImagesAnnotation] = marks.Hash([]byte(strings.Join(images, " ")))
	visitNames(&copied.Spec, func(_ string, name *string) { *name = t.Name(original.Namespace, *name) })
	t.translateFields(original, copied)
	t.translatePlacing(original.Namespace, &copied.Spec, around.Namespaces)
	t.connect(original, &copied.Spec, around.Services)
	return copied, nil
}

// UpdatePod makes a live copy as wanted, as far as a pod can change.
func UpdatePod(live, wanted *corev1.Pod) {
	if live.Annotations[virtual.ImagesAnnotation] != wanted.Annotations[virtual.ImagesAnnotation] {
		for _, container := range containersOf(&live.Spec) {
			for _, asked := range containersOf(&wanted.Spec) {
				if asked.Name == container.Name {
					container.Image = asked.Image
				}
			}
		}
	}
	if deadline := wanted.Spec.ActiveDeadlineSeconds; deadline != nil && *deadline < ptr.Deref(live.Spec.ActiveDeadlineSeconds, math.MaxInt64) {
		live.Spec.ActiveDeadlineSeconds = deadline
	}
	Remark(live, wanted)
}

// ownTolerations leaves out the two that admission adds, since the hub adds its own.
func ownTolerations(all []corev1.Toleration) []corev1.Toleration {
	const defaultSeconds = 300
	return slices.DeleteFunc(all, func(t corev1.Toleration) bool {
		return (t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable) && ptr.Deref(t.TolerationSeconds, 0) == defaultSeconds
	})
}

func hostnameOf(pod *corev1.Pod) string {
	name := strings.ReplaceAll(cmp.Or(pod.Spec.Hostname, pod.Name), ".", "-")
	return strings.TrimRight(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-")
}

// translateVolumes leaves only sources whose names visitNames knows.
func translateVolumes(original *corev1.Pod, spec *corev1.PodSpec) error {
	for i := range spec.Volumes {
		switch v := &spec.Volumes[i]; {
		case v.Ephemeral != nil:
			v.VolumeSource = corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ephemeralClaim(original, v.Name)},
			}
		case v.ConfigMap == nil && v.Secret == nil && v.Projected == nil && v.DownwardAPI == nil && v.EmptyDir == nil &&
			v.PersistentVolumeClaim == nil && v.Image == nil && v.HostPath == nil:
			return Unsupported("the type of the volume " + v.Name)
		}
	}
	for i, source := range projectionsOf(spec) {
		switch token := source.ServiceAccountToken; {
		case token != nil:
			*source = corev1.VolumeProjection{Secret: &corev1.SecretProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: TokensOf(original)},
				Items:                []corev1.KeyToPath{{Key: strconv.Itoa(i), Path: token.Path}},
			}}
		case source.ConfigMap == nil && source.Secret == nil && source.DownwardAPI == nil:
			return Unsupported("projecting anything but ConfigMaps, Secrets, fields and tokens")
		}
	}
	return nil
}

// translatePlacing drops matchLabelKeys from affinities, whose server has already merged them into the selector.
func (t Translator) translatePlacing(namespace string, spec *corev1.PodSpec, namespaces []*corev1.Namespace) {
	for i := range spec.TopologySpreadConstraints {
		spread := &spec.TopologySpreadConstraints[i]
		// Newer servers have merged these too.
		spread.MatchLabelKeys = slices.DeleteFunc(spread.MatchLabelKeys, func(key string) bool {
			return spread.LabelSelector != nil &&
				slices.ContainsFunc(spread.LabelSelector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key })
		})
		spread.LabelSelector = t.selector(spread.LabelSelector, []string{namespace})
		for k, key := range spread.MatchLabelKeys {
			spread.MatchLabelKeys[k] = t.LabelKey(key)
		}
	}
	translate := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			required[i] = t.term(required[i], namespace, namespaces)
		}
		for i := range preferred {
			preferred[i].PodAffinityTerm = t.term(preferred[i].PodAffinityTerm, namespace, namespaces)
		}
	}
	affinity := cmp.Or(spec.Affinity, &corev1.Affinity{})
	if near := affinity.PodAffinity; near != nil {
		translate(near.RequiredDuringSchedulingIgnoredDuringExecution, near.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if apart := affinity.PodAntiAffinity; apart != nil {
		translate(apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func (t Translator) term(term corev1.PodAffinityTerm, own string, all []*corev1.Namespace) corev1.PodAffinityTerm {
	names := sets.New(term.Namespaces...)
	selector, err := metav1.LabelSelectorAsSelector(term.NamespaceSelector)
	for _, namespace := range all {
		if err == nil && selector.Matches(labels.Set(namespace.Labels)) {
			names.Insert(namespace.Name)
		}
	}
	translated := corev1.PodAffinityTerm{TopologyKey: term.TopologyKey}
	switch {
	case err == nil && term.NamespaceSelector != nil && selector.Empty():
		translated.LabelSelector = t.selector(term.LabelSelector, nil)
	case names.Len() > 0:
		translated.LabelSelector = t.selector(term.LabelSelector, sets.List(names))
	case term.NamespaceSelector == nil:
		translated.LabelSelector = t.selector(term.LabelSelector, []string{own})
	}
	return translated
}
