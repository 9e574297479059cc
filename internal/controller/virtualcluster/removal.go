package virtualcluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/controlplane"
)

// removeWorkloads takes away the copies of a deleted cluster. Its syncer has lost its rights by now, so none comes back.
func removeWorkloads(ctx context.Context, hub *client.Connection, cluster *v1alpha1.VirtualCluster) error {
	namespace, own := string(cluster.Spec.Workloads.Namespace), virtual.Cluster(controlplane.NamesOf(cluster).Namespace)
	deletesClaims, err := mayDeleteClaims(ctx, hub, cluster)
	if err != nil {
		return err
	}
	retain := fmt.Appendf(nil, `{"metadata": {"labels": {%q: null, %q: %q}}}`, virtual.ClusterLabel, virtual.RetainedLabel, own)
	// The pods go first, since they may need the rest until they have stopped.
	for _, resource := range []string{"pods", "services", "configmaps", "secrets", "persistentvolumeclaims"} {
		copies := hub.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace)
		list, err := copies.List(ctx, metav1.ListOptions{LabelSelector: own.Selector()})
		if err != nil {
			return err
		}
		items := slices.DeleteFunc(list.Items, func(item metav1.PartialObjectMetadata) bool { return !own.HasCopy(&item) })
		for _, item := range items {
			switch {
			case item.DeletionTimestamp != nil:
			case resource == "persistentvolumeclaims" && !deletesClaims:
				_, err = copies.Patch(ctx, item.Name, types.MergePatchType, retain, metav1.PatchOptions{})
			default:
				err = copies.Delete(ctx, item.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(item.UID))})
			}
			if ctrlclient.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if resource == "pods" && len(items) > 0 {
			return owner.ErrUnfinished
		}
	}
	return nil
}

// mayDeleteClaims is false in a namespace that the cluster may no longer use, since they are now someone else's data.
func mayDeleteClaims(ctx context.Context, hub *client.Connection, cluster *v1alpha1.VirtualCluster) (bool, error) {
	if cluster.Spec.VolumeRetention != "Delete" {
		return false, nil
	}
	workloads, labels := string(cluster.Spec.Workloads.Namespace), map[string]map[string]string{}
	for _, name := range []string{cluster.Namespace, workloads} {
		namespace, err := hub.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, ctrlclient.IgnoreNotFound(err)
		}
		labels[name] = namespace.Labels
	}
	return controlplane.CheckTenant(cluster.Namespace, workloads, func(name string) map[string]string { return labels[name] }) == nil, nil
}
