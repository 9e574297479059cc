package membership

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

const tokenPatience = 20 * time.Second

// accountName gives each hub its own account, binding and token on a member.
func accountName(hubID types.UID) string { return "tenure-hub-" + marks.Hash([]byte(hubID))[:10] }

// grantAccess returns the token of an account that is cluster-admin on the member.
func grantAccess(ctx context.Context, member *client.Connection, name string) (string, error) {
	const namespace = v1alpha1.SystemNamespace
	core, options := member.Typed.CoreV1(), metav1.ApplyOptions{FieldManager: "tenure-join", Force: true}
	if _, err := core.Namespaces().Apply(ctx, coreapply.Namespace(namespace), options); err != nil {
		return "", err
	}
	binding, err := member.Typed.RbacV1().ClusterRoleBindings().Apply(ctx, rbacapply.ClusterRoleBinding(name).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName("cluster-admin")).
		WithSubjects(rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(namespace).WithName(name)), options)
	if err != nil {
		return "", err
	}
	// The binding owns the rest, so the account can remove all of its own access with one request.
	owner := metaapply.OwnerReference().WithAPIVersion(rbacv1.SchemeGroupVersion.String()).WithKind("ClusterRoleBinding").WithName(name).WithUID(binding.UID)
	account, err := core.ServiceAccounts(namespace).Apply(ctx,
		coreapply.ServiceAccount(name, namespace).WithOwnerReferences(owner).WithAutomountServiceAccountToken(false), options)
	if err != nil {
		return "", err
	}
	var token []byte
	err = wait.PollUntilContextTimeout(ctx, poll, tokenPatience, true, func(ctx context.Context) (bool, error) {
		// Kubernetes deletes the token of an earlier account of this name, so the Secret may have to be made again.
		secret, err := core.Secrets(namespace).Apply(ctx, coreapply.Secret(name, namespace).WithOwnerReferences(owner).
			WithType(corev1.SecretTypeServiceAccountToken).WithAnnotations(map[string]string{corev1.ServiceAccountNameKey: name}), options)
		if err == nil && secret.Annotations[corev1.ServiceAccountUIDKey] == string(account.UID) {
			token = secret.Data[corev1.ServiceAccountTokenKey]
		}
		return len(token) > 0, err
	})
	if wait.Interrupted(err) {
		return "", errors.New("the member issued no token: is its controller manager running?")
	}
	return string(token), err
}

func revokeAccess(ctx context.Context, member *client.Connection, name string) error {
	return member.Typed.RbacV1().ClusterRoleBindings().Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}
