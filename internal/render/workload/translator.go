package workload

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/internal/model/virtual"
)

// Translator makes the copies of one virtual cluster.
type Translator struct {
	virtual.Cluster
	// Namespace is the hub's, and Data the UID of the virtual kube-system.
	Namespace, Data string
	// Domain ends the names of Services. APIAddress and DNSAddress are those of the control plane's Services on the hub.
	Domain, APIAddress, DNSAddress string
}

// Unsupported is something in an object that cannot go to the hub.
type Unsupported string

func (u Unsupported) Error() string { return "a virtual cluster does not support " + string(u) }

// Meta leaves out the original's annotations, on which the hub's controllers might act.
func (t Translator) Meta(original metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: t.Namespace, Name: t.Name(original.GetNamespace(), original.GetName()), Labels: t.labels(original.GetNamespace(), nil),
		Annotations: map[string]string{
			virtual.NameAnnotation: original.GetName(), virtual.UIDAnnotation: string(original.GetUID()), virtual.DataAnnotation: t.Data,
		},
	}
}

func (t Translator) labels(namespace string, original map[string]string) map[string]string {
	translated := map[string]string{virtual.ClusterLabel: string(t.Cluster), virtual.NamespaceLabel: namespace}
	for key, value := range original {
		translated[t.LabelKey(key)] = value
	}
	return translated
}

// selector matches pods of this cluster in the given namespaces, or with nil in any.
func (t Translator) selector(original *metav1.LabelSelector, namespaces []string) *metav1.LabelSelector {
	if original == nil {
		return nil
	}
	translated := &metav1.LabelSelector{MatchLabels: t.labels("", original.MatchLabels)}
	delete(translated.MatchLabels, virtual.NamespaceLabel)
	for _, requirement := range original.MatchExpressions {
		requirement.Key = t.LabelKey(requirement.Key)
		translated.MatchExpressions = append(translated.MatchExpressions, requirement)
	}
	if namespaces != nil {
		translated.MatchExpressions = append(translated.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: virtual.NamespaceLabel, Operator: metav1.LabelSelectorOpIn, Values: namespaces})
	}
	return translated
}

// Remark gives a live copy the wanted labels and annotations, and leaves those that are the hub's.
func Remark(live, wanted metav1.Object) {
	merged := func(live, wanted map[string]string) map[string]string {
		all := maps.Clone(wanted)
		for key, value := range live {
			if !strings.HasPrefix(key, virtual.Prefix) {
				all[key] = value
			}
		}
		return all
	}
	live.SetLabels(merged(live.GetLabels(), wanted.GetLabels()))
	live.SetAnnotations(merged(live.GetAnnotations(), wanted.GetAnnotations()))
}
