package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/cache"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/render/placement"
	"github.com/tenure/tenure/internal/source/manifests"
)

const (
	timeout = 10 * time.Second
	kept    = "Its copies stay as they are."
)

// Interests says which objects the entries can pick.
func Interests(entries []v1alpha1.Source) []cache.Interest {
	interests := make([]cache.Interest, len(entries))
	for i, entry := range entries {
		selector, err := metav1.LabelSelectorAsSelector(entry.Selector.Standard())
		if err != nil {
			selector = labels.Nothing()
		}
		interests[i] = cache.Interest{
			Kind: schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind), Namespace: string(entry.Namespace), Name: entry.Name, Selector: selector,
		}
	}
	return interests
}

// Access is who reads.
type Access struct {
	Owner marks.Owner
	// As, if set, makes the requests, and only in the namespaces of Tenant.
	As     *client.Connection
	Tenant string
}

// Read returns what each entry picks now. It asks the server, since caches hold no content of
// objects that Tenure does not own.
func Read(ctx context.Context, hub *client.Connection, access Access, entries []v1alpha1.Source) []placement.Source {
	found := make([]placement.Source, len(entries))
	for i, entry := range entries {
		objects, fault := read(ctx, hub, access, entry)
		if fault != nil {
			fault.Message = fmt.Sprintf("copy[%d]: %s %s", i, fault.Message, kept)
		}
		found[i].Fault = fault
		for _, object := range objects {
			found[i].Objects = append(found[i].Objects, render.Portable(&object))
		}
	}
	return found
}

func read(ctx context.Context, hub *client.Connection, access Access, entry v1alpha1.Source) ([]unstructured.Unstructured, *model.Fault) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	kind, err := clusterschema.Recall(ctx, hub, schema.FromAPIVersionAndKind(entry.APIVersion, entry.Kind))
	switch {
	case errors.Is(err, clusterschema.ErrNotServed):
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "The hub does not serve %s in %s.", entry.Kind, entry.APIVersion)
	case err != nil:
		return nil, unreadable(entry, err)
	case !kind.Namespaced && access.As != nil:
		return nil, model.Faultf(v1alpha1.ReasonForbidden, "A %s is cluster-scoped, and a tenant copies only from its namespaces.", entry.Kind)
	case kind.Namespaced && entry.Namespace == "":
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "A %s is namespaced, so give its namespace.", entry.Kind)
	case kind.GroupKind() == builtin.Secret && entry.Namespace == v1alpha1.SystemNamespace && entry.Name == "":
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "A selector in %s could match members' credentials; name the Secret instead.",
			v1alpha1.SystemNamespace)
	case !kind.Namespaced && entry.Namespace != "":
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "A %s has no namespace, so leave it out.", entry.Kind)
	}
	if access.As != nil {
		if fault := checkWithin(ctx, hub, access.Tenant, entry); fault != nil {
			return nil, fault
		}
	}
	objects := cmp.Or(access.As, hub).Dynamic.Resource(kind.GroupVersionResource()).Namespace(string(entry.Namespace))
	key := model.Key{GroupKind: kind.GroupKind(), Namespace: string(entry.Namespace), Name: entry.Name}
	if assumed, isAssumed := hub.Assumed[key]; assumed != nil {
		return []unstructured.Unstructured{*asStored(ctx, objects, assumed)}, nil
	} else if isAssumed {
		return nil, missing(key)
	}
	if entry.Name != "" {
		return readNamed(ctx, objects, entry)
	}
	selected, fault := readSelected(ctx, objects, entry)
	if fault != nil {
		return nil, fault
	}
	if selected = withAssumed(ctx, hub, objects, key, entry, selected); !kind.Namespaced ||
		hub.Assumed[model.Key{GroupKind: builtin.Namespace, Name: key.Namespace}] != nil {
		return selected, nil
	}
	// A list in a namespace that is misspelt or going looks like an empty one, and would prune every copy.
	namespace, err := hub.Typed.CoreV1().Namespaces().Get(ctx, string(entry.Namespace), metav1.GetOptions{})
	switch {
	case client.IsAbsent(err, string(entry.Namespace)), err == nil && namespace.DeletionTimestamp != nil:
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "The source namespace %s does not exist or is being deleted.", entry.Namespace)
	case err != nil:
		return nil, unreadable(entry, err)
	}
	return selected, nil
}

func missing(key model.Key) *model.Fault {
	return model.Faultf(v1alpha1.ReasonSourceMissing, "The source %s does not exist; create it, or take it out of copy.", key)
}

// withAssumed has what a selector would pick once a preview's objects are applied.
func withAssumed(ctx context.Context, hub *client.Connection, objects dynamic.ResourceInterface, among model.Key, entry v1alpha1.Source,
	selected []unstructured.Unstructured) []unstructured.Unstructured {
	selector, _ := metav1.LabelSelectorAsSelector(entry.Selector.Standard()) // The list has checked it.
	for key, assumed := range hub.Assumed {
		if key.GroupKind != among.GroupKind || key.Namespace != among.Namespace {
			continue
		}
		selected = slices.DeleteFunc(selected, func(live unstructured.Unstructured) bool { return live.GetName() == key.Name })
		if assumed == nil {
			continue
		}
		assumed = assumed.DeepCopy()
		if live, err := objects.Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
			assumed.SetLabels(manifests.LabelsAfter(live, assumed))
		}
		if selector.Matches(labels.Set(assumed.GetLabels())) {
			selected = append(selected, *asStored(ctx, objects, assumed))
		}
	}
	slices.SortFunc(selected, func(a, b unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return selected
}

// asStored asks the server what it would make of a manifest: defaults, and a Secret's stringData as data.
// If it will not say, the manifest is the best guess.
func asStored(ctx context.Context, objects dynamic.ResourceInterface, manifest *unstructured.Unstructured) *unstructured.Unstructured {
	result, err := objects.Apply(ctx, manifest.GetName(), manifest,
		metav1.ApplyOptions{FieldManager: "kubectl", Force: true, DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return manifest
	}
	return result
}

// checkWithin gives one answer for a namespace that is another's and for one that does not exist.
func checkWithin(ctx context.Context, hub *client.Connection, tenant string, entry v1alpha1.Source) *model.Fault {
	namespace, err := hub.Typed.CoreV1().Namespaces().Get(ctx, string(entry.Namespace), metav1.GetOptions{})
	switch {
	case err != nil && !client.IsAbsent(err, string(entry.Namespace)):
		return unreadable(entry, err)
	case err != nil, v1alpha1.TenantOf(namespace.Name, namespace.Labels) != tenant:
		return model.Faultf(v1alpha1.ReasonForbidden, "The namespace %s is not one of the tenant %s, so nothing is read there.", entry.Namespace, tenant)
	}
	return nil
}

func unreadable(entry v1alpha1.Source, err error) *model.Fault {
	return model.Faultf(client.ReasonFor(err), "Cannot read the source %s: %v.", entry.Kind, err)
}

func readNamed(ctx context.Context, objects dynamic.ResourceInterface, entry v1alpha1.Source) ([]unstructured.Unstructured, *model.Fault) {
	key := model.Key{GroupKind: schema.GroupKind{Kind: entry.Kind}, Namespace: string(entry.Namespace), Name: entry.Name}
	object, err := objects.Get(ctx, entry.Name, metav1.GetOptions{})
	switch {
	case client.IsAbsent(err, entry.Name):
		return nil, missing(key)
	case err != nil:
		return nil, unreadable(entry, err)
	case marks.ProvenOwner(object) != "":
		return nil, model.Faultf(v1alpha1.ReasonSourceMissing, "%s was placed by %s, and a copy is never a source; name the original.",
			key, object.GetAnnotations()[marks.OwnerAnnotation])
	}
	return []unstructured.Unstructured{*object}, nil
}

func readSelected(ctx context.Context, objects dynamic.ResourceInterface, entry v1alpha1.Source) ([]unstructured.Unstructured, *model.Fault) {
	selector, err := metav1.LabelSelectorAsSelector(entry.Selector.Standard())
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "selector: %v.", err)
	}
	list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: placement.MaxSelected + 1})
	switch {
	case err != nil:
		return nil, unreadable(entry, err)
	case len(list.Items) > placement.MaxSelected || list.GetContinue() != "":
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "The selector matches more than the limit of %d objects; narrow it.", placement.MaxSelected)
	}
	var originals []unstructured.Unstructured
	for _, object := range list.Items {
		if marks.ProvenOwner(&object) == "" {
			originals = append(originals, object)
		}
	}
	return originals, nil
}
