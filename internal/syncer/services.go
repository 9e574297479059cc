package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/internal/render/workload"
)

func (s *syncer) syncService(ctx context.Context, item key) error {
	service, copied := pair[corev1.Service](s, item)
	switch {
	case copied != nil && (service == nil || !isCopyOf(copied, service)):
		return s.removeOrphan(ctx, item, copied)
	case service == nil, item.Namespace == metav1.NamespaceDefault && item.Name == "kubernetes":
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
