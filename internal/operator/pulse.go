package operator

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

// PulseName names the Lease of a controller that runs without an election. Nobody competes for it.
func PulseName(shard string) string { return LeaseName(shard) + ".pulse" }

// PulsePeriod is how often a controller renews the one Lease or the other.
const PulsePeriod = retryPeriod

// pulse lets others tell that a status is current, which the status itself cannot.
func pulse(ctx context.Context, hub *client.Connection, shard string) {
	config := rest.CopyConfig(hub.Config)
	config.UserAgent, config.Timeout = "tenure-pulse", PulsePeriod
	leases, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		beat := coordinationapply.Lease(PulseName(shard), v1alpha1.SystemNamespace).WithSpec(coordinationapply.LeaseSpec().WithRenewTime(metav1.NowMicro()))
		// A beat that is lost shows as just that.
		_, _ = leases.Leases(v1alpha1.SystemNamespace).Apply(ctx, beat, metav1.ApplyOptions{FieldManager: "tenure-pulse", Force: true})
	}, PulsePeriod)
}
