package syncer

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// sentLasts outlasts the longest pause between two tries.
const sentLasts = requestTimeout + 2*lastRetry

// create does not send a copy again just because the cache lacks it. A server charges the quota even for a
// duplicate that it turns down, and may not recount for five minutes.
func (s *syncer) create(ctx context.Context, kind string, wanted ctrlclient.Object) error {
	name, resource := wanted.GetName(), resources[kind]
	id := useKey(kind, name)
	_, err, _ := s.creating.Do(id, func() (any, error) {
		_, wasSent := s.sent.Get(id)
		if s.sent.Set(id, nil, sentLasts); wasSent {
			err := s.hub.RESTClient().Get().Namespace(s.Namespace).Resource(resource).Name(name).Do(ctx).Error()
			if !client.IsAbsent(err, name) {
				return nil, cmp.Or[error](err, apierrors.NewAlreadyExists(corev1.Resource(resource), name))
			}
		}
		err := s.hub.RESTClient().Post().Namespace(s.Namespace).Resource(resource).Body(wanted).Do(ctx).Error()
		if isRefusal(err) {
			s.sent.Delete(id)
		} else if kind != podKind {
			// A watch that is broken meanwhile may never tell of this copy. A pod that came and went so may have run.
			s.queue.AddAfter(key{kind, virtual.Original(wanted)}, lastRetry)
		}
		return nil, err
	})
	return err
}

// update replaces a copy unless nothing differs.
func (s *syncer) update(ctx context.Context, kind string, live, wanted ctrlclient.Object) error {
	if equality.Semantic.DeepEqual(live, wanted) {
		return nil
	}
	return s.hub.RESTClient().Put().Namespace(s.Namespace).Resource(resources[kind]).Name(live.GetName()).Body(wanted).Do(ctx).Error()
}
