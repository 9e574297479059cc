package stored

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
)

// unreadableKey is no valid annotation, so it exists only in memory.
const unreadableKey = "unreadable fields"

// Decode fills an empty object with all that its type can hold.
func Decode(data []byte, into ctrlclient.Object) {
	defer into.SetManagedFields(nil)
	if _, isTopology := into.(*v1alpha1.Topology); isTopology {
		data = AsTopology(data)
	}
	if json.Unmarshal(data, into) == nil {
		return
	}
	var parts struct {
		Metadata stdjson.RawMessage            `json:"metadata"`
		Spec     map[string]stdjson.RawMessage `json:"spec"`
		Status   stdjson.RawMessage            `json:"status"`
	}
	var unreadable []string
	read := func(field string, part []byte) {
		if json.Unmarshal(part, into) != nil {
			unreadable = append(unreadable, field)
		}
	}
	_ = json.Unmarshal(data, &parts) // A server sends JSON, and the schema makes spec an object.
	read("metadata", fmt.Appendf(nil, `{"metadata": %s}`, parts.Metadata))
	for _, name := range slices.Sorted(maps.Keys(parts.Spec)) {
		read("spec."+name, fmt.Appendf(nil, `{"spec": {%q: %s}}`, name, parts.Spec[name]))
	}
	if parts.Status != nil {
		read("status", fmt.Appendf(nil, `{"status": %s}`, parts.Status))
	}
	into.SetAnnotations(labels.Merge(into.GetAnnotations(), labels.Set{unreadableKey: strings.Join(unreadable, ", ")}))
}

// Unreadable names the fields that Decode could not read, if any.
func Unreadable(object metav1.Object) string { return object.GetAnnotations()[unreadableKey] }

// Fault is nil for an object that was read whole. It quotes no value, since one may be a Secret's.
func Fault(object metav1.Object) *model.Fault {
	if Unreadable(object) == "" {
		return nil
	}
	return model.Faultf(v1alpha1.ReasonInvalid, "Cannot read %s: it holds a number, time or quantity that is malformed or out of range.", Unreadable(object))
}

// Get reads one resource from the server into an empty object.
func Get(ctx context.Context, hub *client.Connection, resource string, key ctrlclient.ObjectKey, into ctrlclient.Object) error {
	var data stdjson.RawMessage
	err := hub.Read(ctx, Resource(resource), key.Namespace, key.Name, &data)
	if err == nil {
		Decode(data, into)
	}
	return err
}

// List reads all resources of the kind that like is of.
func List[T ctrlclient.Object](ctx context.Context, hub *client.Connection, resource string, like T) (objects []T, err error) {
	var list struct {
		Items []stdjson.RawMessage `json:"items"`
	}
	err = hub.Read(ctx, Resource(resource), "", "", &list)
	for _, data := range list.Items {
		objects = append(objects, Empty(like))
		Decode(data, objects[len(objects)-1])
	}
	return objects, err
}

// Patch stores the difference between two copies, unless someone else has written since. After an error it returns before.
func Patch[T ctrlclient.Object](ctx context.Context, hub *client.Connection, resource string, before, after T, subresource ...string) (T, error) {
	patch, err := ctrlclient.MergeFromWithOptions(before, ctrlclient.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return before, err
	}
	var data stdjson.RawMessage
	if err := hub.MergePatch(ctx, Resource(resource), before, patch, &data, subresource...); err != nil {
		return before, err
	}
	written := Empty(before)
	Decode(data, written)
	return written, nil
}

// Empty returns a new object of the same kind.
func Empty[T ctrlclient.Object](like T) T {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
}

// ChangeFinalizer adds or removes Tenure's finalizer, with one of controllerutil's functions.
func ChangeFinalizer[T ctrlclient.Object](ctx context.Context, hub *client.Connection, resource string,
	object T, change func(ctrlclient.Object, string) bool) (T, error) {
	finalizers := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Finalizers: slices.Clone(object.GetFinalizers())}}
	if !change(finalizers, v1alpha1.Finalizer) {
		return object, nil
	}
	changed := object.DeepCopyObject().(T)
	changed.SetFinalizers(finalizers.Finalizers)
	return Patch(ctx, hub, resource, object, changed)
}
