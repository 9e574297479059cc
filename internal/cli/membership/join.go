package membership

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
)

const (
	// joinedLabel marks the Secret that Join made, so that Leave deletes no other.
	joinedLabel = "tenure.dev/joined"
	secretKey   = "kubeconfig"
	poll        = 100 * time.Millisecond
)

// Join makes a cluster a member, or renews its credentials and adds to its labels.
func Join(ctx context.Context, hub ctrlclient.Client, name string, memberConfig *clientapi.Config, labels map[string]string) error {
	hubID, err := clusterID(ctx, hub)
	if err != nil {
		return err
	}
	config, err := kubeconfig.Client(memberConfig)
	if err != nil {
		return err
	}
	member, err := client.Connect(config)
	if err != nil {
		return err
	}
	identity, err := member.Vet(ctx)
	if err != nil {
		return fmt.Errorf("cannot join %s: %w", config.Host, err)
	}
	if err := checkFree(ctx, hub, name, hubID, identity.ID); err != nil {
		return fmt.Errorf("cannot join %s: %w", config.Host, err)
	}
	token, err := grantAccess(ctx, member, accountName(hubID))
	if err != nil {
		return fmt.Errorf("making the hub's account on %s: %w\nIt may be left there as a cluster admin. "+
			"Join again, or run there: kubectl delete clusterrolebinding %s", config.Host, err, accountName(hubID))
	}
	stored, err := kubeconfig.WithToken(memberConfig, token)
	if err != nil {
		return err
	}
	if err := tryStored(ctx, stored); err != nil {
		return fmt.Errorf("%s refuses the token of the account %s, so nothing was stored: %w. A proxy with tokens of its own, such as Rancher's, does that: "+
			"join with a kubeconfig that names the API server itself, or put one with the proxy's token in a Secret and apply a MemberCluster for it. "+
			"To remove the account, run there: kubectl delete clusterrolebinding %[2]s", config.Host, accountName(hubID), err)
	}
	return register(ctx, hub, name, stored, labels)
}

// tryStored waits a moment, since a server may not yet honour a new token or its binding.
func tryStored(ctx context.Context, stored []byte) error {
	member, err := connectAsStored(stored)
	if err != nil {
		return err
	}
	return retry.OnError(wait.Backoff{Duration: poll, Factor: 2, Steps: 6}, func(error) bool { return ctx.Err() == nil }, func() error {
		_, err := member.Vet(ctx)
		return err
	})
}

func clusterID(ctx context.Context, cluster ctrlclient.Client) (types.UID, error) {
	system := &corev1.Namespace{}
	err := cluster.Get(ctx, ctrlclient.ObjectKey{Name: metav1.NamespaceSystem}, system)
	return system.UID, err
}

func checkFree(ctx context.Context, hub ctrlclient.Client, name string, hubID, memberID types.UID) error {
	if memberID == hubID {
		return fmt.Errorf("it is the hub itself, which targets name as %q", v1alpha1.Hub)
	}
	var members v1alpha1.MemberClusterList
	if err := hub.List(ctx, &members); err != nil {
		return err
	}
	for _, known := range members.Items {
		same := known.Status.ClusterID == string(memberID)
		switch {
		case known.Name != name && same:
			return fmt.Errorf("this cluster is already joined as %s", known.Name)
		case known.Name != name:
		case known.Labels[v1alpha1.SourceLabel] != "":
			return fmt.Errorf("%s is kept by the MemberSource %s; change its entry in that inventory", name, known.Labels[v1alpha1.SourceLabel])
		case known.DeletionTimestamp != nil:
			return fmt.Errorf("%s is still leaving; join when it has gone", name)
		// A member that does not answer may have been rebuilt, and then has a new ID.
		case !same && meta.IsStatusConditionTrue(known.Status.Conditions, v1alpha1.ConditionReady):
			return fmt.Errorf("the name %s belongs to another cluster; pick another, or run: tenure leave %[1]s", name)
		}
	}
	return nil
}

func register(ctx context.Context, hub ctrlclient.Client, name string, stored []byte, labels map[string]string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: "member-" + name}}
	_, err := controllerutil.CreateOrPatch(ctx, hub, secret, func() error {
		if secret.UID != "" && secret.Labels[joinedLabel] != name {
			return fmt.Errorf("the Secret %s/%s exists and was not made by tenure join", secret.Namespace, secret.Name)
		}
		metav1.SetMetaDataLabel(&secret.ObjectMeta, joinedLabel, name)
		secret.Data = map[string][]byte{secretKey: stored}
		return nil
	})
	if err != nil {
		return err
	}
	cluster := &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err = controllerutil.CreateOrPatch(ctx, hub, cluster, func() error {
		// Dropping a label that a second join leaves out would prune.
		for key, value := range labels {
			metav1.SetMetaDataLabel(&cluster.ObjectMeta, key, value)
		}
		cluster.Spec.KubeconfigSecretRef = v1alpha1.SecretKey{Namespace: v1alpha1.SystemNamespace, Name: secret.Name, Key: secretKey}
		return nil
	})
	return err
}

// AwaitReady returns a member once the hub has connected to it.
func AwaitReady(ctx context.Context, hub ctrlclient.Client, name string) (*v1alpha1.MemberCluster, error) {
	cluster := &v1alpha1.MemberCluster{}
	cause := "is tenure run running?"
	err := wait.PollUntilContextCancel(ctx, poll, true, func(ctx context.Context) (bool, error) {
		if err := hub.Get(ctx, ctrlclient.ObjectKey{Name: name}, cluster); err != nil {
			return false, err
		}
		ready := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != cluster.Generation {
			return false, nil
		}
		cause = ready.Message
		return ready.Status == metav1.ConditionTrue, nil
	})
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s is registered, but the hub has not connected to it: %s", name, cause)
	}
	return cluster, err
}
