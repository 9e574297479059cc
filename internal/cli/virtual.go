package cli

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

func getVirtualCluster(ctx context.Context, kube genericclioptions.RESTClientGetter, hub ctrlclient.Client, name string) (*v1alpha1.VirtualCluster, error) {
	scope, err := scopeOf(kube)
	if err != nil {
		return nil, err
	}
	cluster := &v1alpha1.VirtualCluster{}
	if err := hub.Get(ctx, ctrlclient.ObjectKey{Namespace: scope.Namespace, Name: name}, cluster); err != nil {
		return nil, fmt.Errorf("%w; choose its namespace with -n", err)
	}
	return cluster, nil
}

func annotate(ctx context.Context, hub ctrlclient.Client, cluster *v1alpha1.VirtualCluster, key, value string) error {
	before := cluster.DeepCopy()
	metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, key, value)
	return hub.Patch(ctx, cluster, ctrlclient.MergeFrom(before))
}

// awaitVirtualCluster reads the cluster again until it runs and isDone.
func awaitVirtualCluster(ctx context.Context, hub ctrlclient.Client, cluster *v1alpha1.VirtualCluster, isDone func() bool) error {
	err := wait.PollUntilContextCancel(ctx, time.Second/2, false, func(ctx context.Context) (bool, error) {
		err := hub.Get(ctx, ctrlclient.ObjectKeyFromObject(cluster), cluster)
		if apierrors.IsNotFound(err) {
			return false, err
		}
		return err == nil && cluster.Status.Phase == v1alpha1.PhaseRunning && isDone(), nil
	})
	if err != nil {
		return fmt.Errorf("%s is not running with the change yet (%w); see: tenure status virtualcluster/%[1]s -n %[3]s", cluster.Name, err, cluster.Namespace)
	}
	return nil
}
