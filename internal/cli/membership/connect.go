package membership

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
	"github.com/tenure/tenure/internal/engine/guard"
	"github.com/tenure/tenure/internal/model/marks"
)

// HubID returns the ID that the hub's controller last ran with, or else the default.
// A tenant's owner can read it only from the marks in their own namespaces.
func HubID(ctx context.Context, hub *client.Connection, ownNamespaces ...string) (string, error) {
	policy, err := hub.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, guard.Settings{}.Blueprints().Name, metav1.GetOptions{})
	if err == nil && marks.ProvenOwner(policy) != "" {
		return policy.Annotations[marks.HubAnnotation], nil
	}
	for _, namespace := range ownNamespaces {
		bindings, _ := hub.Typed.RbacV1().RoleBindings(namespace).List(ctx, metav1.ListOptions{LabelSelector: marks.OwnerLabel}) // After an error it is empty.
		for _, binding := range bindings.Items {
			if marks.ProvenOwner(&binding) != "" {
				return binding.Annotations[marks.HubAnnotation], nil
			}
		}
	}
	id, err := hub.ID(ctx)
	return string(id), err
}

// Forget undoes Join for a member that has been released, with no controller running.
func Forget(ctx context.Context, hub ctrlclient.Client, connection *client.Connection, member *v1alpha1.MemberCluster) error {
	hubID, err := clusterID(ctx, hub)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{}
	// The MemberCluster goes before its credentials, so that a second try does not stop at a member that it cannot reach.
	err = errors.Join(
		ctrlclient.IgnoreNotFound(hub.Get(ctx, ctrlclient.ObjectKey{Namespace: v1alpha1.SystemNamespace, Name: "member-" + member.Name}, secret)),
		ctrlclient.IgnoreNotFound(hub.Patch(ctx, member, ctrlclient.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))),
		ctrlclient.IgnoreNotFound(hub.Delete(ctx, member)))
	if err != nil || secret.Labels[joinedLabel] != member.Name {
		return err
	}
	return errors.Join(ctrlclient.IgnoreNotFound(revokeAccess(ctx, connection, accountName(hubID))),
		hub.Delete(ctx, secret, ctrlclient.Preconditions{UID: &secret.UID}))
}

// connectAsStored uses a kubeconfig that Join made, which runs no plugin.
func connectAsStored(stored []byte) (*client.Connection, error) {
	config, err := kubeconfig.Vet(stored, nil)
	if err != nil {
		return nil, err
	}
	return client.Connect(config)
}
