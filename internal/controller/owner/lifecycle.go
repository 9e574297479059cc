package owner

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model/builtin"
)

// admit reports whether an owner is to be planned, and gives it the finalizer first.
func (r *Reconciler[T]) admit(ctx context.Context, t *tracked[T], all fleet.Clusters) (bool, error) {
	switch {
	case t.latest.GetDeletionTimestamp() == nil:
		err := r.changeFinalizer(ctx, t, controllerutil.AddFinalizer)
		return err == nil, err
	case !controllerutil.ContainsFinalizer(t.latest, v1alpha1.Finalizer):
		r.forget(t, all)
		return false, nil
	case t.deletionChecked:
		return true, nil
	}
	meant, err := DeletedOnPurpose(ctx, r.host.Hub.Connection, r.kind.Resource, t.latest)
	if err != nil {
		return false, err
	}
	if t.deletionChecked = meant; meant {
		return true, nil
	}
	r.forget(t, all)
	return false, r.changeFinalizer(ctx, t, controllerutil.RemoveFinalizer)
}

// DeletedOnPurpose is false for an object that goes only because its CRD does. Nothing it owns may then be touched.
func DeletedOnPurpose(ctx context.Context, hub *client.Connection, resource string, object ctrlclient.Object) (bool, error) {
	definition, err := hub.Metadata.Resource(builtin.CRDResource).Get(ctx, stored.Resource(resource).GroupResource().String(), metav1.GetOptions{})
	if err != nil || definition.DeletionTimestamp != nil {
		return false, ctrlclient.IgnoreNotFound(err)
	}
	// The CRD may have gone and come back since the cache saw the object.
	live := stored.Empty(object)
	err = stored.Get(ctx, hub, resource, ctrlclient.ObjectKeyFromObject(object), live)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return live.GetUID() == object.GetUID(), err
}

// finalize lets a deleted owner go once it is confirmed to have nothing left anywhere.
func (r *Reconciler[T]) finalize(ctx context.Context, t *tracked[T], plan *Plan, all fleet.Clusters) error {
	if t.latest.GetDeletionTimestamp() == nil || len(t.latest.OwnerStatus().Inventory) > 0 {
		return nil
	}
	if plan.CleanUp != nil {
		if err := plan.CleanUp(ctx); err != nil {
			return err
		}
	}
	r.forget(t, all)
	return ctrlclient.IgnoreNotFound(r.changeFinalizer(ctx, t, controllerutil.RemoveFinalizer))
}

func (r *Reconciler[T]) changeFinalizer(ctx context.Context, t *tracked[T], change func(ctrlclient.Object, string) bool) (err error) {
	t.latest, err = stored.ChangeFinalizer(ctx, r.host.Hub.Connection, r.kind.Resource, t.latest, change)
	return err
}
