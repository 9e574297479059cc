package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/apply"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
)

// workers bounds the requests in flight, and maxRounds how often objects are looked for again.
const workers, maxRounds = 32, 15

// Holding is an object that carries a hub's marks.
type Holding struct {
	model.Key
	Hub, Owner string
	resource   schema.GroupVersionResource
	metadata   *metav1.ObjectMeta
}

// Fate is what Abandon does with a holding. The fates are carried out in this order.
type Fate int

// The fates.
const (
	DeletedFirst Fate = iota
	Released
	DeletedLast
)

// Leaving deletes the guard and nothing else.
func Leaving(h Holding) Fate {
	if owner := marks.ParseOwner(h.Owner); owner.Kind == marks.GuardKind && h.IsOf(owner) {
		return DeletedLast
	}
	return Released
}

// OwnerID is the value of its owner label.
func (h Holding) OwnerID() string { return h.metadata.Labels[marks.OwnerLabel] }

// IsOf checks an owner against the label, which is all that the manager entry proves.
func (h Holding) IsOf(owner marks.Owner) bool {
	return h.OwnerID() == owner.ID(h.Hub)
}

// Abandon leaves none of a hub's marks on a cluster, and says what it did. No engine may be running there for that hub.
func (s *Search) Abandon(ctx context.Context, fate func(Holding) Fate) (string, error) {
	released := 0
	for range maxRounds {
		holdings, err := s.Holdings(ctx)
		if err != nil || len(holdings) == 0 {
			return s.describeAbandoned(released), err
		}
		next := fate(slices.MinFunc(holdings, func(a, b Holding) int { return int(fate(a) - fate(b)) }))
		done, err := s.CarryOut(ctx, slices.DeleteFunc(holdings, func(h Holding) bool { return fate(h) != next }), fate)
		if err != nil {
			return "", err
		}
		if next == Released {
			released += done
		}
	}
	return "", errors.New("objects keep getting Tenure's marks back: is its hub still running against this cluster?")
}

// CarryOut returns how many holdings met their fate. It leaves those that have changed since they were found.
func (s *Search) CarryOut(ctx context.Context, holdings []Holding, fate func(Holding) Fate) (int, error) {
	var done atomic.Int32
	var group errgroup.Group
	group.SetLimit(workers)
	for _, holding := range holdings {
		group.Go(func() error {
			act := deleteHolding
			if fate(holding) == Released {
				act = releaseHolding
			}
			switch err := act(ctx, s.Connection, holding); {
			case err == nil:
				done.Add(1)
			case strings.Contains(err.Error(), "conversion webhook"):
				s.skip(holding.GroupKind.String(), err)
			case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
				return fmt.Errorf("%s: %s", holding.Key, apply.DescribeRefusal(holding.GroupKind, err))
			}
			return nil
		})
	}
	err := group.Wait()
	return int(done.Load()), err
}

func releaseHolding(ctx context.Context, connection *client.Connection, h Holding) error {
	patch, err := json.Marshal(apply.ReleasePatch(h.metadata, h.resource.GroupVersion()))
	if err == nil {
		_, err = connection.Metadata.Resource(h.resource).Namespace(h.Namespace).Patch(ctx, h.Name, types.MergePatchType,
			patch, metav1.PatchOptions{FieldManager: marks.Manager})
	}
	return err
}

func deleteHolding(ctx context.Context, connection *client.Connection, h Holding) error {
	objects := connection.Metadata.Resource(h.resource).Namespace(h.Namespace)
	// RBAC honours a binding for as long as a finalizer holds it.
	if h.metadata.DeletionTimestamp != nil {
		_, err := objects.Patch(ctx, h.Name, types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"uid": %q, "finalizers": null}}`, h.metadata.UID),
			metav1.PatchOptions{})
		return err
	}
	return objects.Delete(ctx, h.Name, apply.DeleteExactly(h.metadata))
}

func (s *Search) describeAbandoned(released int) string {
	text := fmt.Sprintf("Released %s and removed the guard.", words.Count(released, "object"))
	if skipped := s.Skipped(); len(skipped) > 0 {
		text += fmt.Sprintf(" Objects of these kinds may still have Tenure's marks; once they answer, run there: tenure uninstall --hub-id %s. The kinds: %s",
			s.Hub, strings.Join(skipped, ", "))
	}
	return text
}
