package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// RemoveDefinitions deletes Tenure's CRDs, and with them every owner. No controller is there to take off their finalizers.
func RemoveDefinitions(ctx context.Context, hub *client.Connection) error {
	definitions := hub.Metadata.Resource(builtin.CRDResource)
	// The Blueprints' own kinds are the platform's, and stay.
	offered, err := catalog.Offered(ctx, hub)
	for _, kind := range offered {
		err = errors.Join(err, dropFinalizers(ctx, hub, kind))
	}
	if err != nil {
		return err
	}
	// Placement goes last, since it is what marks a cluster as a hub for a second try.
	placements, _ := catalog.Find("placement")
	others := slices.DeleteFunc(slices.Clone(catalog.All()), func(kind catalog.Kind) bool { return kind.Kind == placements.Kind })
	for _, batch := range [][]catalog.Kind{others, {placements}} {
		var group errgroup.Group
		for _, kind := range batch {
			group.Go(func() error {
				name := kind.Resource().GroupResource().String()
				if err := errors.Join(dropFinalizers(ctx, hub, kind),
					ctrlclient.IgnoreNotFound(definitions.Delete(ctx, name, metav1.DeleteOptions{}))); err != nil {
					return err
				}
				if wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
					_, err := definitions.Get(ctx, name, metav1.GetOptions{})
					return apierrors.IsNotFound(err), nil
				}) != nil {
					return fmt.Errorf("the CRD %s is still being deleted; look for other finalizers on its objects", name)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func dropFinalizers(ctx context.Context, hub *client.Connection, kind catalog.Kind) error {
	objects := hub.Metadata.Resource(kind.Resource())
	list, err := objects.List(ctx, metav1.ListOptions{})
	if err != nil {
		return ctrlclient.IgnoreNotFound(err)
	}
	for _, object := range list.Items {
		if i := slices.Index(object.Finalizers, v1alpha1.Finalizer); i >= 0 {
			patch := fmt.Appendf(nil,
				`[{"op": "test", "path": "/metadata/finalizers/%d", "value": %q}, {"op": "remove", "path": `+
					`"/metadata/finalizers/%[1]d"}]`, i, v1alpha1.Finalizer)
			if _, err := objects.Namespace(object.Namespace).Patch(ctx, object.Name, types.JSONPatchType, patch,
				metav1.PatchOptions{}); ctrlclient.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
