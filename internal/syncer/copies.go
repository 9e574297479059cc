package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/virtual"
)

// removeOrphan deletes a copy once the virtual API server has said that its original is gone. No cache or list decides that.
func (s *syncer) removeOrphan(ctx context.Context, item key, copied metav1.Object) error {
	original, err := s.originalsMetadata.Resource(corev1.SchemeGroupVersion.WithResource(resources[item.kind])).Namespace(item.Namespace).
		Get(ctx, item.Name, metav1.GetOptions{})
	switch {
	case err == nil && isCopyOf(copied, original):
		return nil
	case client.IsAbsent(err, item.Name):
		data, err := s.dataID(ctx)
		if err != nil {
			return err
		}
		if data != copied.GetAnnotations()[virtual.DataAnnotation] {
			s.Log.Info("A copy is kept, since the cluster's data is not what it came from", "kind", item.kind, "name", copied.GetName())
			return nil
		}
	case err != nil:
		return err
	}
	return s.remove(ctx, item.kind, copied, nil)
}

// remove deletes that very copy. A grace period may shorten a deletion that has begun.
func (s *syncer) remove(ctx context.Context, kind string, copied metav1.Object, grace *int64) error {
	if begun := copied.GetDeletionGracePeriodSeconds(); !s.HasCopy(copied) || begun != nil && (grace == nil || *begun <= *grace) {
		return nil
	}
	return ctrlclient.IgnoreNotFound(s.hub.RESTClient().Delete().Namespace(s.Namespace).Resource(resources[kind]).Name(copied.GetName()).
		Body(&metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(copied.GetUID())), GracePeriodSeconds: grace}).Do(ctx).Error())
}

// create makes a copy, and update replaces one unless nothing differs.
func (s *syncer) create(ctx context.Context, kind string, wanted runtime.Object) error {
	return s.hub.RESTClient().Post().Namespace(s.Namespace).Resource(resources[kind]).Body(wanted).Do(ctx).Error()
}

func (s *syncer) update(ctx context.Context, kind string, live, wanted ctrlclient.Object) error {
	if equality.Semantic.DeepEqual(live, wanted) {
		return nil
	}
	return s.hub.RESTClient().Put().Namespace(s.Namespace).Resource(resources[kind]).Name(live.GetName()).Body(wanted).Do(ctx).Error()
}
