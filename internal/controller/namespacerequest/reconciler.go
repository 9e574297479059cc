package namespacerequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/tenants"
	"github.com/tenure/tenure/internal/model/words"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// lifetime also keeps a request that a backup brings back from being acted on.
const lifetime = 5 * time.Minute

type reconciler struct {
	host           *owner.Host
	allowedPlugins []string
	// serving has the tenants that are using one of the few workers.
	serving sync.Map
}

// Register adds the NamespaceRequest controller to a host that has a manager.
func Register(host *owner.Host, allowedPlugins []string) error {
	return builder.ControllerManagedBy(host.Manager).For(&v1alpha1.NamespaceRequest{}, builder.WithPredicates(owner.Edited)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, RateLimiter: owner.RateLimiter()}).
		Complete(&reconciler{host: host, allowedPlugins: allowedPlugins})
}

func (r *reconciler) Reconcile(ctx context.Context, name reconcile.Request) (reconcile.Result, error) {
	const resource = "namespacerequests"
	tenant := r.host.Hub.Namespace(name.Namespace).Labels[v1alpha1.TenantLabel]
	if _, isTaken := r.serving.LoadOrStore(tenant, true); isTaken {
		return reconcile.Result{RequeueAfter: wait.Jitter(100*time.Millisecond, 4)}, nil
	}
	defer r.serving.Delete(tenant)
	hub, request := r.host.Hub.Connection, &v1alpha1.NamespaceRequest{}
	if err := stored.Get(ctx, hub, resource, name.NamespacedName, request); err != nil {
		return reconcile.Result{}, ctrlclient.IgnoreNotFound(err)
	}
	left := lifetime - time.Since(request.CreationTimestamp.Time)
	if left <= 0 {
		return reconcile.Result{}, ctrlclient.IgnoreNotFound(r.host.Manager.GetClient().Delete(ctx, request, ctrlclient.Preconditions{UID: &request.UID}))
	}
	if request.Status.ObservedGeneration != 0 {
		return reconcile.Result{RequeueAfter: left}, nil
	}
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Created", ObservedGeneration: request.Generation}
	if err := r.create(ctx, request); ctx.Err() != nil {
		return reconcile.Result{}, ctx.Err()
	} else if err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "NotCreated", words.Cut(err.Error(), v1alpha1.MaxMessageLength)
	}
	answered := request.DeepCopy()
	answered.Status.ObservedGeneration = request.Generation
	meta.SetStatusCondition(&answered.Status.Conditions, ready)
	_, err := stored.Patch(ctx, hub, resource, request, answered, "status")
	return reconcile.Result{RequeueAfter: left}, ctrlclient.IgnoreNotFound(err)
}

func (r *reconciler) create(ctx context.Context, request *v1alpha1.NamespaceRequest) error {
	ctx, cancel := context.WithTimeout(ctx, 2*client.AnswerTimeout)
	defer cancel()
	home, err := r.host.ReadNamespace(ctx, request.Namespace)
	if err != nil {
		return err
	}
	tenant, member := &v1alpha1.Tenant{}, &v1alpha1.MemberCluster{}
	if r.host.Reader.Get(ctx, ctrlclient.ObjectKey{Name: v1alpha1.TenantOf(home.Name, home.Labels)}, tenant) != nil {
		return fmt.Errorf("the namespace %s belongs to no Tenant", home.Name)
	}
	if tenant, _, err = tenants.Resolve(ctx, r.host.Reader, tenant); err != nil {
		return err
	}
	identity, isOwner := asOwner(tenant, request.Spec)
	if !isOwner {
		return fmt.Errorf("you are not an owner of the tenant %s", tenant.Name)
	}
	err = r.host.Reader.Get(ctx, ctrlclient.ObjectKey{Name: string(request.Spec.Cluster)}, member)
	switch standing := fleet.Member(member); {
	case err != nil, member.DeletionTimestamp != nil, !tenancy.IsOn(tenant, standing.Target):
		return fmt.Errorf("the tenant %s is on no member named %s", tenant.Name, request.Spec.Cluster)
	case standing.IsDown, standing.IsNew:
		return errAway
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(request.Spec.Name)}}
	for key, value := range request.Spec.Labels {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, key, string(value))
	}
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1alpha1.TenantLabel, tenant.Name)
	return r.createAs(ctx, identity, member, namespace)
}

// errAway stands in for errors that would show a tenant how the hub reaches a member.
var errAway = errors.New("the hub cannot reach that member; try again later")

func (r *reconciler) createAs(ctx context.Context, identity rest.ImpersonationConfig, member *v1alpha1.MemberCluster, namespace *corev1.Namespace) error {
	own, err := fleet.Connect(ctx, r.host.Hub.Connection, member, r.allowedPlugins)
	if err != nil {
		return errAway
	}
	defer own.Close()
	acting, err := own.Impersonating(identity)
	if err == nil {
		_, err = acting.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	}
	if err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown {
		return errAway
	}
	return err
}

// asOwner keeps of the requester's identity only what the Tenant lists. On a member, the rest could be somebody else's.
func asOwner(tenant *v1alpha1.Tenant, request v1alpha1.NamespaceRequestSpec) (identity rest.ImpersonationConfig, isOwner bool) {
	identity.UserName = "tenure:for:" + request.User
	for _, listed := range tenant.Spec.Owners {
		switch {
		case listed.Kind == rbacv1.GroupKind && slices.Contains(request.Groups, listed.Name):
			identity.Groups, isOwner = append(identity.Groups, listed.Name), true
		case listed.Kind == rbacv1.UserKind && listed.Name == request.User,
			listed.Kind == rbacv1.ServiceAccountKind && serviceaccount.MakeUsername(string(listed.Namespace), listed.Name) == request.User:
			identity.UserName, isOwner = request.User, true
		}
	}
	return identity, isOwner
}
