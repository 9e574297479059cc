package controlplane

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/virtual"
)

// State is a control plane's phase, and its cause unless it is Running.
type State struct {
	Phase v1alpha1.Phase
	Cause string
	// DataUntouched means that the pod has not got as far as etcd.
	DataUntouched bool
	// HasSnapshot means that it has.
	HasSnapshot bool
}

func failed(format string, args ...any) State {
	return State{Phase: v1alpha1.PhaseError, Cause: fmt.Sprintf(format, args...)}
}
func pending(cause string) State { return State{Phase: v1alpha1.PhasePending, Cause: cause} }

// Runs reports whether the Deployment has one ready pod, and that is the plane's.
func (p *Plane) Runs(deployment *appsv1.Deployment) bool {
	status := deployment.Status
	return deployment.Spec.Template.Annotations[podAnnotation] == p.podHash() && status.ObservedGeneration == deployment.Generation &&
		status.Replicas == 1 && status.UpdatedReplicas == 1 && status.ReadyReplicas == 1
}

// Diagnose says why a plane does not run. It quotes no container's output, which could hold anything.
func (p *Plane) Diagnose(deployment *appsv1.Deployment, pods []corev1.Pod) State {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return failed("its pod cannot be created: %s", condition.Message)
		}
	}
	current := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && pod.Annotations[podAnnotation] == p.podHash()
	})
	if current < 0 {
		return pending("its pod to be created")
	}
	status := pods[current].Status
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if state := diagnoseContainer(container); state.Phase != "" {
			state.DataUntouched = container.Name == prepareName
			return state
		}
	}
	if p.Record.IsUnderWay() && time.Since(pods[current].CreationTimestamp.Time) > stepDeadline {
		return failed("it was not ready after %s", stepDeadline)
	}
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return pending("a node and a volume: " + strings.TrimSuffix(condition.Message, "."))
		}
	}
	state := pending("its API server to answer")
	state.HasSnapshot = slices.ContainsFunc(status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == prepareName && c.Ready })
	return state
}

const stepDeadline = 10 * time.Minute

func diagnoseContainer(container corev1.ContainerStatus) State {
	switch waiting, ended := container.State.Waiting, cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); {
	case container.Ready:
	case ended != nil && ended.Reason == "StartError":
		return failed("%s does not start from the image %s: %s", container.Name, container.Image, ended.Message)
	case ended != nil && ended.ExitCode != 0:
		return failed("%s (%s) ended with code %d (%s); an admin can read its log", container.Name, container.Image, ended.ExitCode, ended.Reason)
	case waiting != nil && waiting.Reason != "PodInitializing" && waiting.Reason != "ContainerCreating":
		return failed("%s does not start from the image %s: %s %s", container.Name, container.Image, waiting.Reason, waiting.Message)
	}
	return State{}
}

// EndpointOf returns the address of a control plane's Service, or nothing if it has none yet.
func EndpointOf(service *corev1.Service) string {
	host := service.Spec.ClusterIP
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		host = cmp.Or(ingress[0].Hostname, ingress[0].IP)
	} else if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		host = ""
	}
	if given := service.Annotations[endpointAnnotation]; given != "" || host == "" {
		return given
	}
	return "https://" + net.JoinHostPort(host, "443")
}

// ImageOf returns that of the first of these containers that a control plane has.
func ImageOf(deployment *appsv1.Deployment, names ...string) string {
	pod := deployment.Spec.Template.Spec
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		if slices.Contains(names, container.Name) {
			return container.Image
		}
	}
	return ""
}

// OwnImage returns Tenure's, if the control plane runs it.
func OwnImage(deployment *appsv1.Deployment) string {
	return ImageOf(deployment, prepareName, virtual.SyncerAccount)
}
