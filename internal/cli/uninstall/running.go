package uninstall

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/operator"
)

const (
	canaryLooks = 50
	canaryPause = 100 * time.Millisecond
)

var errRunning = errors.New("Tenure is running and would put everything back, so nothing was changed; stop it first (helm uninstall, or end tenure run)")

// CheckStopped looks for a held lease. A controller that takes none gives itself away by picking up an empty Placement.
func CheckStopped(ctx context.Context, hub ctrlclient.Client) error {
	leases, err := ownLeases(ctx, hub)
	if err != nil {
		return err
	}
	for _, lease := range leases {
		if spec := lease.Spec; ptr.Deref(spec.HolderIdentity, "") != "" && spec.RenewTime != nil &&
			time.Since(spec.RenewTime.Time) < time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0))*time.Second {
			return errRunning
		}
	}
	canary := &v1alpha1.Placement{ObjectMeta: metav1.ObjectMeta{GenerateName: "tenure-uninstall-"}}
	if err := hub.Create(ctx, canary); err != nil {
		return err
	}
	err = checkUntouched(ctx, hub, canary)
	// The canary goes also after Ctrl-C.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if left := hub.Delete(ctx, canary); left != nil {
		return errors.Join(err, fmt.Errorf("the empty Placement %s is left; delete it: %w", canary.Name, left))
	}
	return err
}

// checkUntouched counts answers and not time, so that a server that stalls does not make a controller seem stopped.
func checkUntouched(ctx context.Context, hub ctrlclient.Client, canary *v1alpha1.Placement) error {
	for range canaryLooks {
		time.Sleep(canaryPause)
		if err := hub.Get(ctx, ctrlclient.ObjectKeyFromObject(canary), canary); err != nil {
			return fmt.Errorf("cannot tell whether Tenure is running, so nothing was removed: %w", err)
		}
		if len(canary.Finalizers) > 0 {
			return errRunning
		}
	}
	return nil
}

func ownLeases(ctx context.Context, hub ctrlclient.Client) ([]coordinationv1.Lease, error) {
	var leases coordinationv1.LeaseList
	err := hub.List(ctx, &leases, ctrlclient.InNamespace(v1alpha1.SystemNamespace))
	return slices.DeleteFunc(leases.Items, func(lease coordinationv1.Lease) bool {
		return !strings.HasPrefix(strings.ReplaceAll(lease.Name, ".", "-")+"-", operator.LeaseName("")+"-")
	}), err
}
