package syncer

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

// placedAnnotation comes with the binding, and has the pod's UID. It tells a pod whose copy has gone from one that names a node itself.
const placedAnnotation = virtual.Prefix + "placed"

func (s *syncer) syncPod(ctx context.Context, item key) error {
	pod, copied := pair[corev1.Pod](s, item)
	var err error
	switch {
	case copied != nil && (pod == nil || !isCopyOf(copied, pod)):
		return s.removeOrphan(ctx, item, copied)
	case pod == nil:
		return nil
	case copied == nil && (pod.DeletionTimestamp != nil || pod.Annotations[placedAnnotation] == string(pod.UID)):
		return s.endPod(ctx, item, pod)
	case copied == nil:
		return s.startPod(ctx, item, pod)
	case pod.DeletionTimestamp != nil:
		// With none, the hub would forget the pod before it has stopped, and its namesake could run beside it.
		err = s.remove(ctx, podKind, copied, new(max(1, ptr.Deref(pod.DeletionGracePeriodSeconds, 1))))
	case copied.DeletionTimestamp != nil:
		err = s.deleteOriginal(ctx, pod, copied.DeletionGracePeriodSeconds)
	default:
		// Its tokens have no original, whose events would have them made again or renewed.
		s.queue.Add(tokensOf(pod))
		err = s.updatePod(ctx, item, pod, copied)
	}
	return errors.Join(err, s.raisePod(ctx, pod, copied))
}

func tokensOf(pod *corev1.Pod) key {
	return key{workload.Secret, types.NamespacedName{Namespace: pod.Namespace, Name: workload.TokensOf(pod)}}
}

func (s *syncer) translatePod(pod *corev1.Pod) (*corev1.Pod, error) {
	around := workload.Surroundings{Services: indexed[corev1.Service](s.hub.caches[serviceKind], byNamespace, pod.Namespace)}
	if pod.Spec.Affinity != nil {
		for _, namespace := range s.namespaces.List() {
			around.Namespaces = append(around.Namespaces, namespace.(*corev1.Namespace))
		}
	}
	return s.Pod(pod, around)
}

func (s *syncer) startPod(ctx context.Context, item key, pod *corev1.Pod) error {
	if workload.HasEnded(pod) || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	if s.backoff.NumRequeues(item) < patientTries && s.awaitsServices(pod) {
		return errors.New("a Service of its namespace is not on the hub yet")
	}
	wanted, err := s.translatePod(pod)
	if isTurnedAway(pod) {
		s.queue.Add(tokensOf(pod))
		if err == nil {
			_, err = s.hub.Pods(s.Namespace).Create(ctx, wanted, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		}
		if err == nil {
			// The event of this write brings the pod back, as one that has not been tried.
			status := *pod.Status.DeepCopy()
			status.Reason, status.Message = "", ""
			return errors.Join(s.readmissions.Wait(ctx), s.setPodStatus(ctx, pod, status))
		}
	}
	if err == nil {
		err = s.provide(ctx, pod)
	}
	if err == nil {
		err = s.create(ctx, podKind, wanted)
	}
	_, waits := errors.AsType[missingClaim](err)
	if !waits && !isRefusal(err) {
		return err
	}
	status := *pod.Status.DeepCopy()
	status.Reason, status.Message = reasonRefused, strings.ReplaceAll(err.Error(), s.nameOf(item), item.Name)
	if waits {
		status.Reason = corev1.PodReasonUnschedulable
	}
	workload.SetCondition(&status, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: status.Reason, Message: status.Message, LastTransitionTime: metav1.Now(),
	})
	return errors.Join(s.tell(item, pod, err), s.setPodStatus(ctx, pod, status))
}

// lacking starts the message of a pod for which the hub refuses something that it mounts.
const lacking = "What it mounts is refused: "

// isTurnedAway is true for a pod that the hub has refused. It gets no token there until a dry run passes.
func isTurnedAway(pod *corev1.Pod) bool {
	return pod.Status.Reason == reasonRefused && !strings.HasPrefix(pod.Status.Message, lacking)
}

type missingClaim string

func (name missingClaim) Error() string { return "there is no PersistentVolumeClaim " + string(name) }

// provide copies what a pod mounts before the pod. A kubelet that misses something backs off, and reads variables only once.
func (s *syncer) provide(ctx context.Context, pod *corev1.Pod) error {
	for _, use := range workload.Needs(pod) {
		item := key{use.Kind, types.NamespacedName{Namespace: pod.Namespace, Name: use.Name}}
		if use.Kind == workload.Claim {
			// A retained copy of that name is not the pod's to mount.
			if claim, _ := pair[corev1.PersistentVolumeClaim](s, item); claim == nil {
				return missingClaim(use.Name)
			}
			continue
		}
		switch err := s.syncContent(ctx, item); {
		case isRefusal(err):
			return apierrors.NewBadRequest(lacking + explain(use.Kind, err))
		case ctrlclient.IgnoreAlreadyExists(err) != nil:
			return err
		}
	}
	return nil
}

func (s *syncer) updatePod(ctx context.Context, item key, pod, copied *corev1.Pod) error {
	wanted, err := s.translatePod(pod)
	if err == nil {
		next := copied.DeepCopy()
		workload.UpdatePod(next, wanted)
		err = s.update(ctx, podKind, copied, next)
	}
	return s.tell(item, pod, err)
}

// raisePod binds the original to the stand-in of its copy's node, and gives it the copy's status.
func (s *syncer) raisePod(ctx context.Context, pod, copied *corev1.Pod) error {
	if node := copied.Spec.NodeName; node != "" && pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil {
		if err := ctrlclient.IgnoreAlreadyExists(s.syncNode(ctx, node)); err != nil {
			return err
		}
		// The binding's own event brings the pod back for its status.
		return s.inside.Pods(pod.Namespace).Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, Annotations: map[string]string{placedAnnotation: string(pod.UID)}},
			Target:     corev1.ObjectReference{Kind: nodeKind, Name: node},
		}, metav1.CreateOptions{})
	}
	if workload.HasEnded(pod) {
		return nil
	}
	return s.setPodStatus(ctx, pod, workload.PodStatus(pod, copied))
}

func (s *syncer) setPodStatus(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(pod.Status, status) {
		return nil
	}
	next := *pod
	next.Status = status
	_, err := s.inside.Pods(pod.Namespace).UpdateStatus(ctx, &next, metav1.UpdateOptions{})
	return ctrlclient.IgnoreNotFound(err)
}

// endPod does what a kubelet would for a pod whose containers are gone. A pod is never started twice.
func (s *syncer) endPod(ctx context.Context, item key, pod *corev1.Pod) error {
	if !workload.HasEnded(pod) {
		if live, err := s.hub.Pods(s.Namespace).Get(ctx, s.nameOf(item), metav1.GetOptions{}); err == nil && isCopyOf(live, pod) {
			return nil
		} else if err != nil && !client.IsAbsent(err, s.nameOf(item)) {
			return err
		}
		status := *pod.Status.DeepCopy()
		status.Phase, status.Reason, status.Message = corev1.PodFailed, "GoneFromHub", "Its copy on the hub is gone."
		for i := range status.ContainerStatuses {
			status.ContainerStatuses[i].Ready = false
		}
		workload.SetCondition(&status, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()})
		return s.setPodStatus(ctx, pod, status)
	}
	// A DaemonSet replaces its failed pod only on a node that it sees, and the stand-in goes with the node's last copy.
	if controller := metav1.GetControllerOf(pod); ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 &&
		(controller == nil || controller.Kind != "DaemonSet" || pod.DeletionTimestamp != nil) {
		return nil
	}
	return s.deleteOriginal(ctx, pod, new(int64(0)))
}

func (s *syncer) deleteOriginal(ctx context.Context, pod *corev1.Pod, grace *int64) error {
	return ctrlclient.IgnoreNotFound(s.inside.Pods(pod.Namespace).Delete(ctx, pod.Name,
		metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), GracePeriodSeconds: grace}))
}
