package install

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/bundle"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// CRDs has Tenure's definitions in the folder crds.
//
//go:embed crds/*.yaml
var CRDs embed.FS

const (
	// Schema is the value of marks.SchemaAnnotation on these CRDs. It rises with every release that changes one.
	Schema = 3
	// applier is the manager that bundle.Ensure applies them as.
	applier = "tenure-bundle-tenure"
)

// Definitions installs or upgrades Tenure's CRDs and waits until they are served. It leaves those of a later release.
func Definitions(ctx context.Context, hub *client.Connection) error {
	if live, err := installed(ctx, hub); err != nil || slices.ContainsFunc(live,
		func(crd *metav1.PartialObjectMetadata) bool { return marks.SchemaOf(crd) > Schema }) {
		return err
	}
	result, err := bundle.Ensure(ctx, hub.Config, CRDs, bundle.Options{Name: "tenure"})
	if err != nil {
		return err
	}
	// Only a running controller can let a CRD's deletion finish, or have an owner release one. A later release's stays as it is.
	result.Failed = slices.DeleteFunc(result.Failed, func(problem bundle.Problem) bool {
		return problem.Reason == string(v1alpha1.ReasonDrifted) || problem.Reason == string(v1alpha1.ReasonOwnedByAnother)
	})
	if result.Degraded() {
		return fmt.Errorf("installing Tenure's CRDs: %s", result.Condition().Message)
	}
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return disown(ctx, hub) }); err != nil {
		return err
	}
	// Discovery lags a moment behind an established CRD.
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		served, err := hub.Typed.Discovery().ServerResourcesForGroupVersionWithContext(ctx, v1alpha1.GroupVersion.String())
		return err == nil && !slices.ContainsFunc(slices.Concat(result.Applied, result.Unchanged), func(definition bundle.Object) bool {
			return !slices.ContainsFunc(served.APIResources,
				func(resource metav1.APIResource) bool { return resource.Name+"."+v1alpha1.Group == definition.Name })
		}), nil
	})
}

// Upgrade installs the CRDs if one that is there is older. One that was deleted stays so.
func Upgrade(ctx context.Context, hub *client.Connection) error {
	live, err := installed(ctx, hub)
	if err != nil || !slices.ContainsFunc(live, func(crd *metav1.PartialObjectMetadata) bool { return marks.SchemaOf(crd) < Schema }) {
		return err
	}
	return Definitions(ctx, hub)
}

func installed(ctx context.Context, hub *client.Connection) (live []*metav1.PartialObjectMetadata, err error) {
	files, err := CRDs.ReadDir("crds")
	for _, file := range files {
		plural := strings.TrimSuffix(strings.TrimPrefix(file.Name(), v1alpha1.Group+"_"), ".yaml")
		crd, err := hub.Metadata.Resource(builtin.CRDResource).Get(ctx, plural+"."+v1alpha1.Group, metav1.GetOptions{})
		if err == nil {
			live = append(live, crd)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return live, err
}

// disown gives up the claim on the CRDs' fields, so that Helm or a GitOps tool can apply later ones without a conflict.
func disown(ctx context.Context, hub *client.Connection) error {
	live, err := installed(ctx, hub)
	for _, crd := range live {
		if i := slices.IndexFunc(crd.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == applier }); i >= 0 && err == nil {
			patch := fmt.Appendf(nil,
				`[{"op": "replace", "path": "/metadata/resourceVersion", "value": %q}, {"op": "remove", "path": `+
					`"/metadata/managedFields/%d"}]`, crd.ResourceVersion, i)
			_, err = hub.Metadata.Resource(builtin.CRDResource).Patch(ctx, crd.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: manager})
		}
	}
	return err
}
