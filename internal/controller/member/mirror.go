package member

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
)

// Mirror keeps a fleet in step with what replicas write in the status of their members. It returns once all are in it.
func Mirror(ctx context.Context, mgr manager.Manager, all *fleet.Fleet, engineFor func(member string) fleet.Engine) error {
	informer, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.MemberCluster{})
	if err != nil {
		return err
	}
	put := func(object any) {
		if cluster := object.(*v1alpha1.MemberCluster); cluster.DeletionTimestamp != nil {
			all.Remove(cluster.Name)
		} else {
			all.Put(asReported(cluster, firstJoinedAs(ctx, mgr.GetClient(), cluster.Status.ClusterID), engineFor))
		}
	}
	// A member that was refused as a second name for a cluster is let in once the first has gone.
	remove := func(object any) {
		name, _ := toolscache.DeletionHandlingObjectToName(object) // An informer's objects have names.
		all.Remove(name.Name)
		gone, isKnown := object.(*v1alpha1.MemberCluster)
		var twins v1alpha1.MemberClusterList
		if isKnown && mgr.GetClient().List(ctx, &twins, ctrlclient.MatchingFields{byClusterID: gone.Status.ClusterID}) == nil {
			for i := range twins.Items {
				put(&twins.Items[i])
			}
		}
	}
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: put, UpdateFunc: func(_, after any) { put(after) }, DeleteFunc: remove,
	})
	if err == nil && !toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return ctx.Err()
	}
	return err
}

func asReported(cluster *v1alpha1.MemberCluster, firstName string, engineFor func(string) fleet.Engine) fleet.Cluster {
	place := fleet.Member(cluster)
	switch ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
	case ready.Status != metav1.ConditionTrue:
		place.Fault = &model.Fault{Reason: v1alpha1.Reason(ready.Reason), Message: ready.Message}
	// Two replicas may each have connected before either saw the other's member.
	case firstName != cluster.Name:
		place.Fault = model.Faultf(v1alpha1.ReasonInvalid, "This cluster is already joined as %s.", firstName)
	default:
		place.Engine = engineFor(cluster.Name)
	}
	return place
}
