package plan

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/render/variables"
	"github.com/tenure/tenure/internal/source/manifests"
)

// merge fills an empty object with what applying a document would store. Live may be nil.
func merge(ctx context.Context, kind catalog.Kind, document manifests.Document, live, into ctrlclient.Object, rehearse func() error) (err error) {
	var old map[string]any
	if live != nil {
		if old, err = runtime.DefaultUnstructuredConverter.ToUnstructured(live); err != nil {
			return err
		}
		keepPatched(live, old, document.Object)
	}
	if err = variables.Admit(ctx, kind.Schema, document.Object, old); err == nil {
		err = rehearse()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", document.Subject(), err)
	}
	if live != nil {
		document.Object["status"] = old["status"]
		document.SetUID(live.GetUID())
		document.SetCreationTimestamp(live.GetCreationTimestamp())
		document.SetLabels(manifests.LabelsAfter(live, &document))
		if stored.Unreadable(live) == "" {
			document.SetAnnotations(manifests.AnnotationsAfter(live, &document))
		}
	}
	// Any generation but 0 has a planner read the spec.
	document.SetGeneration(1)
	return document.Strictly(into)
}

// maxStored is etcd's usual limit on one object, less some room for Tenure's finalizer and the shortest status.
const maxStored = 1536<<10 - 8<<10

// rehearse finds what admission has against the owner itself. No dry run reaches etcd, so its limit is checked here.
func (r *run) rehearse(ctx context.Context, resource schema.GroupVersionResource, document manifests.Document) error {
	if r.rehearsed.Has(document.Place) {
		return nil
	}
	r.rehearsed.Insert(document.Place)
	stored := &document.Unstructured
	if r.isHub {
		reply, err := r.hub.Dynamic.Resource(resource).Namespace(document.GetNamespace()).
			Apply(ctx, document.GetName(), stored, metav1.ApplyOptions{FieldManager: "kubectl", Force: true, DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsForbidden(err) && !client.LacksRights(err) {
			return err
		} else if err == nil {
			stored = reply
			delete(stored.Object, "status")
		}
	}
	encoded, err := json.Marshal(stored.Object)
	if len(encoded) > maxStored {
		return fmt.Errorf("it would take %d KiB, and etcd stores at most 1536 KiB for one object with its status; split it, or use a Bundle", len(encoded)>>10)
	}
	return err
}
