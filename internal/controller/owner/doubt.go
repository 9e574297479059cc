package owner

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/internal/cluster/stored"
)

// doubt keeps a reconcile that is under way from handing out assignments that have been taken back.
type doubt struct {
	mu       sync.Mutex
	isRaised bool
}

func (d *doubt) raise(takeBack func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isRaised = true
	takeBack()
}

// clear must come before the owner is read.
func (d *doubt) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isRaised = false
}

func (d *doubt) unlessRaised(send func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.isRaised {
		send()
	}
}

// restores stops an owner's work as soon as the cache shows that the hub may have been restored to another spec.
// A worker may be stuck in a request then, and the old assignment would delete what the restore brought back.
func (r *Reconciler[T]) restores() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	takeBack := func(ctx context.Context, object ctrlclient.Object, again queue) {
		known, found := r.tracked.Load(ctrlclient.ObjectKeyFromObject(object))
		if !found {
			return
		}
		t := known.(*tracked[T])
		t.doubt.raise(func() {
			clusters, _ := r.host.Fleet.Clusters(ctx) // It is open once an owner is tracked.
			orders{}.send(t.name, clusters)
		})
		again.Add(t.request)
	}
	return handler.Funcs{
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, again queue) { takeBack(ctx, e.Object, again) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, again queue) {
			before, after := e.ObjectOld, e.ObjectNew
			editedUnseen := before.GetGeneration() != after.GetGeneration() && !r.host.Hub.Connection.Currency.IsCurrent()
			if editedUnseen || before.GetUID() != after.GetUID() || stored.Rewound(before, after) {
				takeBack(ctx, after, again)
			}
		},
	}
}
