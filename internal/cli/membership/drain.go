package membership

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// ErrNotDrained means that the time ran out.
var ErrNotDrained = errors.New("not drained")

// SetDrained sets or clears both unschedulable and drained.
func SetDrained(ctx context.Context, hub *client.Connection, name string, isDrained bool) error {
	var value *bool
	if isDrained {
		value = &isDrained
	}
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"unschedulable": value, "drained": value}})
	if err != nil {
		return err
	}
	_, err = hub.Metadata.Resource(v1alpha1.GroupVersion.WithResource("memberclusters")).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return noSuchMember(name)
	}
	return err
}

// AwaitDrained returns once no owner with a pick has objects on a member. It tells each change on the way.
func AwaitDrained(ctx context.Context, hub *client.Connection, name string, tell func(string)) error {
	told := map[string]string{}
	err := wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		moving, staying, err := holdersOf(ctx, hub, name)
		if apierrors.IsForbidden(err) {
			return false, err
		} else if err != nil {
			return false, nil //nolint:nilerr // The hub may be restarting.
		}
		for _, reference := range slices.Sorted(maps.Keys(moving)) {
			if told[reference] != moving[reference] {
				told[reference] = moving[reference]
				tell(reference + ": " + moving[reference])
			}
		}
		if len(moving) > 0 {
			return false, nil
		}
		if tell(name + " is drained."); len(staying) > 0 {
			tell(words.Cut("These have no pick, and stay on it: "+strings.Join(staying, ", "), v1alpha1.MaxMessageLength))
		}
		return true, nil
	})
	if wait.Interrupted(err) {
		return ErrNotDrained
	}
	return err
}

// holdersOf returns the owners that are yet to move from a member, with what each is doing, and those that will not move.
func holdersOf(ctx context.Context, hub *client.Connection, member string) (moving map[string]string, staying []string, _ error) {
	moving = map[string]string{}
	kinds, err := catalog.OwnersOn(ctx, hub)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range kinds {
		owners, err := stored.List(ctx, hub, kind.Stored(), kind.New().(owner.Object))
		if err != nil {
			return nil, nil, err
		}
		for _, subject := range owners {
			status, reference := subject.OwnerStatus(), strings.TrimSuffix(kind.Singular+"/"+subject.GetName()+" in "+subject.GetNamespace(), " in ")
			switch ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
			case slices.Contains(status.Picked, member):
				moving[reference] = "it has not picked another cluster yet"
			case !owner.Holders(status).Has(member):
			case status.PickRules == "":
				staying = append(staying, reference)
			case ready != nil:
				moving[reference] = ready.Message
			}
		}
	}
	return moving, staying, nil
}

func noSuchMember(name string) error {
	return fmt.Errorf("there is no member %s; kubectl get memberclusters lists them", name)
}
