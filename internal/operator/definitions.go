package operator

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/operator/install"
)

// keepDefinitions undoes what a replica of the first release does when it starts: it installs its CRDs, leader or not.
func keepDefinitions(ctx context.Context, hub *engine.Engine, log logr.Logger) {
	var definitions []cache.Interest
	for _, kind := range catalog.All() {
		definitions = append(definitions, cache.Interest{Kind: builtin.CRD.WithVersion("v1"), Name: kind.Resource().GroupResource().String()})
	}
	changes := workqueue.NewTypedRateLimitingQueue(owner.RateLimiter())
	context.AfterFunc(ctx, changes.ShutDown)
	hub.Cache.Follow(marks.Owner{Kind: "Installer"}, "definitions", definitions, func() { changes.AddAfter(reconcile.Request{}, time.Second) })
	for change, stopped := changes.Get(); !stopped; change, stopped = changes.Get() {
		if err := install.Upgrade(ctx, hub.Connection); err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot check Tenure's CRDs")
			changes.AddRateLimited(change)
		}
		changes.Done(change)
	}
}
