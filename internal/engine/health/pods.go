package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

const maxPods = 100

// failures are the reasons for which a container waits that time alone seldom ends.
var failures = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CrashLoopBackOff",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

// HasPods is true for a workload that its controller has taken up.
func HasPods(live map[string]any) bool {
	status, _ := live["status"].(map[string]any)
	return len(status) > 0 && builtin.RunsPods((&unstructured.Unstructured{Object: live}).GroupVersionKind().GroupKind())
}

// OfPods returns what is worst about a workload's pods, or nothing if they cannot be read.
// A workload's own status says so only when its deadline has passed, or never.
func OfPods(ctx context.Context, core corev1client.PodsGetter, live map[string]any) (worst model.Sickness) {
	workload, options := unstructured.Unstructured{Object: live}, metav1.ListOptions{Limit: maxPods}
	if workload.GetKind() == builtin.Pod.Kind {
		options.FieldSelector = "metadata.name=" + workload.GetName()
	} else if options.LabelSelector = selectorOf(live); options.LabelSelector == "" {
		return worst
	}
	pods, err := core.Pods(workload.GetNamespace()).List(ctx, options)
	if err != nil {
		return worst
	}
	for i := range pods.Items {
		if sickness := ofPod(&pods.Items[i]); sickness.Failed {
			return sickness
		} else if worst.Why == "" {
			worst = sickness
		}
	}
	return worst
}

func selectorOf(workload map[string]any) string {
	var written metav1.LabelSelector
	fields, _, err := unstructured.NestedMap(workload, "spec", "selector")
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &written) != nil {
		return ""
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return ""
	}
	return selector.String()
}

func ofPod(pod *corev1.Pod) model.Sickness {
	if pod.DeletionTimestamp != nil {
		return model.Sickness{}
	}
	describe := func(reason, message string) string {
		return strings.TrimSuffix(fmt.Sprintf("pod %s: %s: %s", pod.Name, reason, message), ": ")
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && slices.Contains(failures, waiting.Reason) {
			return model.Sickness{Why: describe(waiting.Reason, waiting.Message), Failed: true}
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return model.Sickness{Why: describe(cmp.Or(condition.Reason, "NotScheduled"), condition.Message)}
		}
	}
	return model.Sickness{}
}
