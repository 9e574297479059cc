package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/shape"
)

// The marks differ from Tenure's own, which its guard would refuse from anyone else. They are stored on clusters.
const (
	nameLabel         = "bundle.tenure.dev/name"
	appliedAnnotation = "bundle.tenure.dev/applied"
	// createdAnnotation holds the bundle's name on what it created.
	createdAnnotation = "bundle.tenure.dev/created-by"
)

const establishTimeout = time.Minute

// kinds are in the order of installing.
var kinds = []schema.GroupKind{builtin.CRD, builtin.ValidatingPolicy, builtin.MutatingPolicy, builtin.ValidatingBinding, builtin.MutatingBinding}

// installation is one call of Ensure.
type installation struct {
	name    string
	cluster *client.Connection
	served  map[schema.GroupKind]*shape.Kind
	result  Result
	// enforcedAt is when the server can be relied on to enforce the policies that were just written.
	enforcedAt time.Time
}

func (in *installation) manager() string { return "tenure-bundle-" + in.name }

func (in *installation) client(kind *shape.Kind) dynamic.ResourceInterface {
	return in.cluster.Dynamic.Resource(kind.GroupVersionResource())
}

func (in *installation) ensure(ctx context.Context, objects []map[string]any, onUnsupported OnUnsupported) error {
	wanted := map[schema.GroupKind][]*unstructured.Unstructured{}
	for _, fields := range objects {
		object := &unstructured.Unstructured{Object: fields}
		wanted[object.GroupVersionKind().GroupKind()] = append(wanted[object.GroupVersionKind().GroupKind()], object)
	}
	if err := in.discover(ctx, wanted); err != nil || onUnsupported == Fail && len(in.result.Unsupported) > 0 {
		return err
	}
	for _, name := range kinds {
		if kind := in.served[name]; kind != nil {
			if err := in.placeAll(ctx, kind, wanted[name]); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Backward(kinds) {
		if kind := in.served[name]; kind != nil && !in.lacksPolicyLike(name) {
			if err := in.prune(ctx, kind, wanted[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// lacksPolicyLike is true if a policy or binding of the same sort was refused. It may be one that is no longer wanted, under a new name.
func (in *installation) lacksPolicyLike(kind schema.GroupKind) bool {
	return kind != builtin.CRD && slices.ContainsFunc(in.result.Failed, func(problem Problem) bool {
		return builtin.Restraint(schema.GroupKind{Group: kind.Group, Kind: problem.Kind}) == builtin.Restraint(kind)
	})
}

func (in *installation) discover(ctx context.Context, wanted map[schema.GroupKind][]*unstructured.Unstructured) error {
	in.served = map[schema.GroupKind]*shape.Kind{}
	for _, name := range kinds {
		kind, err := clusterschema.Locate(ctx, in.cluster, name.WithVersion("v1"))
		if err == nil && len(wanted[name]) > 0 {
			var described *clusterschema.Description
			if described, err = clusterschema.Describe(ctx, in.cluster, kind.GroupVersionKind, nil); err == nil {
				kind = described.Kind
			}
		}
		if in.served[name] = kind; err != nil && !errors.Is(err, clusterschema.ErrNotServed) {
			return fmt.Errorf("discovering %s: %w", name.Kind, err)
		}
		for _, object := range wanted[name] {
			if kind == nil {
				in.result.Unsupported = append(in.result.Unsupported,
					Problem{Object{name.Kind, object.GetName()}, "Unsupported", builtin.NotServed(object.GroupVersionKind())})
			}
		}
	}
	return nil
}

func (in *installation) placeAll(ctx context.Context, kind *shape.Kind, objects []*unstructured.Unstructured) error {
	wrote := map[string]bool{}
	for _, object := range objects {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			changed, err := in.place(ctx, kind, object)
			wrote[object.GetName()] = wrote[object.GetName()] || changed
			return err
		})
		if err != nil {
			delete(wrote, object.GetName())
			if err := in.note(Object{kind.Kind, object.GetName()}, err); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wrote)) {
		object := Object{kind.Kind, name}
		switch err := in.awaitEstablished(ctx, kind, name); {
		case err != nil:
			if err := in.note(object, err); err != nil {
				return err
			}
		case wrote[name]:
			if in.result.Applied = append(in.result.Applied, object); kind.GroupKind() != builtin.CRD {
				in.enforcedAt = time.Now().Add(builtin.EnforcementLag)
			}
		default:
			in.result.Unchanged = append(in.result.Unchanged, object)
		}
	}
	return nil
}

// note records a refusal, and returns any other error.
func (in *installation) note(object Object, err error) error {
	fault, isFault := errors.AsType[*model.Fault](err)
	if reason := client.ReasonFor(err); !isFault && reason == v1alpha1.ReasonUnreachable {
		return fmt.Errorf("%s: %w", object, err)
	} else if !isFault {
		fault = model.Faultf(reason, "The server refused it: %v", err)
	}
	in.result.Failed = append(in.result.Failed, Problem{object, string(fault.Reason), fault.Message})
	return nil
}

func (in *installation) awaitEstablished(ctx context.Context, kind *shape.Kind, name string) error {
	if kind.GroupKind() != builtin.CRD {
		return nil
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, establishTimeout, true, func(ctx context.Context) (bool, error) {
		live, err := in.client(kind).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		if refusal := builtin.RefusedNames(live.Object); refusal != "" {
			return false, model.Faultf(v1alpha1.ReasonInvalid, "%s", refusal)
		}
		return builtin.IsEstablished(live.Object), nil
	})
}
