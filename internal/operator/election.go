package operator

import (
	"context"
	"os"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

// These are the defaults of Kubernetes' own controllers.
const leaseDuration, renewDeadline, retryPeriod = 15 * time.Second, 10 * time.Second, 2 * time.Second

// elections is how one process takes part in them.
type elections struct {
	leases   coordinationclient.LeasesGetter
	identity string
}

// newElections has a connection of its own, which no lease guards.
func newElections(config *rest.Config) (*elections, error) {
	config = rest.CopyConfig(config)
	config.Timeout = 5 * time.Second
	hub, err := client.Connect(config)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	return &elections{leases: hub.Typed.CoordinationV1(), identity: host + "_" + string(uuid.NewUUID())}, err
}

// newLease returns a lock that is used for one term.
func (e *elections) newLease(name string, labels map[string]string, lost context.CancelCauseFunc) *lease {
	return &lease{lost: lost, Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: name}, Client: e.leases, Labels: labels,
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.identity},
	}}
}

// holder is empty for a lease that is free.
func (e *elections) holder(ctx context.Context, name string) (string, error) {
	lease, err := e.leases.Leases(v1alpha1.SystemNamespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", ctrlclient.IgnoreNotFound(err)
	}
	return ptr.Deref(lease.Spec.HolderIdentity, ""), nil
}

// campaign waits for a lease, and calls serve with it. It returns once ctx has ended or the lease is lost, and serve has
// returned. Only then does it give the lease up.
func campaign(ctx context.Context, lock resourcelock.Interface, serve func(context.Context)) {
	electing, stop := context.WithCancel(context.WithoutCancel(logr.NewContext(ctx, logr.Discard())))
	defer stop()
	won, ended := make(chan context.Context, 1), make(chan struct{})
	go func() {
		defer close(ended)
		leaderelection.RunOrDie(electing, leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(held context.Context) { won <- held }, OnStoppedLeading: func() {}},
		})
	}()
	select {
	case held := <-won:
		serving, cancel := context.WithCancel(held)
		defer context.AfterFunc(ctx, cancel)()
		serve(serving)
		cancel()
	case <-ctx.Done():
	case <-ended:
	}
	stop()
	<-ended
}
