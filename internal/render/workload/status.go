package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// PodStatus returns an original's status as its copy shows it. Conditions that were set inside stay.
func PodStatus(original, copied *corev1.Pod) corev1.PodStatus {
	from := copied.Status.DeepCopy()
	own := func(statuses []corev1.ContainerStatus, containers []corev1.Container) []corev1.ContainerStatus {
		return slices.DeleteFunc(statuses, func(status corev1.ContainerStatus) bool {
			return !slices.ContainsFunc(containers, func(container corev1.Container) bool { return container.Name == status.Name })
		})
	}
	status := *original.Status.DeepCopy()
	status.Phase, status.Reason, status.Message, status.StartTime = from.Phase, from.Reason, from.Message, from.StartTime
	status.PodIP, status.PodIPs, status.HostIP, status.HostIPs = from.PodIP, from.PodIPs, from.HostIP, from.HostIPs
	status.InitContainerStatuses = own(from.InitContainerStatuses, original.Spec.InitContainers)
	status.ContainerStatuses = own(from.ContainerStatuses, original.Spec.Containers)
	for _, condition := range from.Conditions {
		condition.ObservedGeneration = 0
		SetCondition(&status, condition)
	}
	return status
}

// SetCondition adds a condition, or replaces that of its type unless only the time differs.
func SetCondition(status *corev1.PodStatus, condition corev1.PodCondition) {
	at := slices.IndexFunc(status.Conditions, func(had corev1.PodCondition) bool { return had.Type == condition.Type })
	if at < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if had := status.Conditions[at]; had.Status != condition.Status || had.Reason != condition.Reason || had.Message != condition.Message {
		status.Conditions[at] = condition
	}
}

// HasEnded is true for a pod that will not run again.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsReady reads the condition.
func IsReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}
