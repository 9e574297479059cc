package syncer

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/render/workload"
)

func (s *syncer) syncService(ctx context.Context, item key) error {
	service, copied := pair[corev1.Service](s, item)
	switch {
	case copied != nil && (service == nil || !isCopyOf(copied, service)):
		return s.removeOrphan(ctx, item, copied)
	case service == nil, isAPIService(service):
		return nil
	}
	wanted, err := s.Service(service)
	if err != nil {
		return s.tell(item, service, err)
	}
	if copied == nil {
		return s.tell(item, service, s.create(ctx, serviceKind, wanted))
	}
	next := copied.DeepCopy()
	workload.UpdateService(next, wanted)
	err = s.tell(item, service, s.update(ctx, serviceKind, copied, next))
	if err == nil && service.Spec.Type == copied.Spec.Type && !equality.Semantic.DeepEqual(service.Status.LoadBalancer, copied.Status.LoadBalancer) {
		service = service.DeepCopy()
		service.Status.LoadBalancer = copied.Status.LoadBalancer
		_, err = s.inside.Services(item.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	}
	return err
}

func isAPIService(service *corev1.Service) bool {
	return service.Namespace == metav1.NamespaceDefault && service.Name == "kubernetes"
}

// A pod waits for patientTries of its own, which take 13 seconds, and not for a Service that has failed awaitedTries.
const patientTries, awaitedTries = 8, 5

// awaitsServices is true while a Service that came before a pod lacks its copy. A pod's variables cannot be added later.
func (s *syncer) awaitsServices(pod *corev1.Pod) bool {
	return ptr.Deref(pod.Spec.EnableServiceLinks, true) &&
		slices.ContainsFunc(indexed[corev1.Service](s.inside.caches[serviceKind], byNamespace, pod.Namespace), func(service *corev1.Service) bool {
			item := key{serviceKind, ctrlclient.ObjectKeyFromObject(service)}
			_, copied := pair[corev1.Service](s, item)
			return copied == nil && !isAPIService(service) && !pod.CreationTimestamp.Before(&service.CreationTimestamp) &&
				s.backoff.NumRequeues(item) < awaitedTries
		})
}
