package used

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
)

const byName = "uses"

// Kind is a cluster-scoped kind, and the owners that use it.
type Kind struct {
	Resource, UserResource string
	New, NewUser           func() ctrlclient.Object
	NewUsers               func() ctrlclient.ObjectList
	// NamedBy returns the names of those that an owner uses.
	NamedBy func(user ctrlclient.Object) []string
	// Describe fills in the status.
	Describe func(object ctrlclient.Object, users int32)
}

type reconciler struct {
	Kind
	host *owner.Host
}

// Register keeps a kind's status. The result has the users planned again when what they use changes.
func Register(ctx context.Context, host *owner.Host, kind Kind) (watch func(*builder.Builder), err error) {
	r, mgr := &reconciler{kind, host}, host.Manager
	if mgr == nil {
		return nil, nil
	}
	if err := host.Indexer.IndexField(ctx, kind.NewUser(), byName, kind.NamedBy); err != nil {
		return nil, err
	}
	// Users read from the cache as soon as they start.
	if _, err := mgr.GetCache().GetInformer(ctx, kind.New()); err != nil {
		return nil, err
	}
	edited := builder.WithPredicates(owner.Edited)
	if host.Shard == "" {
		err = builder.ControllerManagedBy(mgr).For(kind.New()).WithOptions(controller.Options{RateLimiter: owner.RateLimiter()}).
			Watches(kind.NewUser(), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, user ctrlclient.Object) (named []reconcile.Request) {
				for _, name := range kind.NamedBy(user) {
					named = append(named, reconcile.Request{NamespacedName: ctrlclient.ObjectKey{Name: name}})
				}
				return named
			}), builder.WithPredicates(predicate.Or(owner.Edited, predicate.Predicate(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
				return !slices.Equal(kind.NamedBy(e.ObjectOld), kind.NamedBy(e.ObjectNew))
			}})))).Complete(r)
	}
	return func(b *builder.Builder) {
		b.Watches(kind.New(), handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed ctrlclient.Object) []reconcile.Request {
			users, _ := r.users(ctx, changed.GetName()) // It fails only when Tenure is stopping.
			return users
		}), edited)
	}, err
}

func (r *reconciler) users(ctx context.Context, name string) (users []reconcile.Request, err error) {
	list := r.NewUsers()
	if err := r.host.Reader.List(ctx, list, ctrlclient.MatchingFields{byName: name}, ctrlclient.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(user runtime.Object) error {
		users = append(users, reconcile.Request{NamespacedName: ctrlclient.ObjectKeyFromObject(user.(ctrlclient.Object))})
		return nil
	})
	return users, err
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	before := r.New()
	if err := r.host.Reader.Get(ctx, request.NamespacedName, before); err != nil {
		return reconcile.Result{}, ctrlclient.IgnoreNotFound(err)
	}
	users, err := r.users(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	after := before.DeepCopyObject().(ctrlclient.Object)
	if r.Describe(after, int32(len(users))); !equality.Semantic.DeepEqual(before, after) {
		before, err = stored.Patch(ctx, r.host.Hub.Connection, r.Resource, before, after, "status")
	}
	if err == nil {
		err = Hold(ctx, r.host.Hub.Connection, r.Resource, before, func() (bool, error) {
			if len(users) > 0 {
				return true, nil
			}
			return r.hasUsers(ctx, request.Name)
		})
	}
	// After a conflict, the newer version's own event brings this back.
	if apierrors.IsConflict(err) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, ctrlclient.IgnoreNotFound(err)
}

func (r *reconciler) hasUsers(ctx context.Context, name string) (bool, error) {
	users, err := stored.List(ctx, r.host.Hub.Connection, r.UserResource, r.NewUser())
	return slices.ContainsFunc(users, func(user ctrlclient.Object) bool { return slices.Contains(r.NamedBy(user), name) }), ctrlclient.IgnoreNotFound(err)
}

// Hold keeps a deleted object for as long as it is needed, which is asked only if it was deleted on purpose.
// The guard refuses such a deletion by the count in status, but that lags, and stands still while Tenure is stopped.
func Hold(ctx context.Context, hub *client.Connection, resource string, object ctrlclient.Object, isNeeded func() (bool, error)) error {
	change := controllerutil.AddFinalizer
	if object.GetDeletionTimestamp() != nil {
		needed, err := owner.DeletedOnPurpose(ctx, hub, resource, object)
		if needed && err == nil {
			needed, err = isNeeded()
		}
		if needed || err != nil {
			return err
		}
		change = controllerutil.RemoveFinalizer
	}
	_, err := stored.ChangeFinalizer(ctx, hub, resource, object, change)
	return err
}
