package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render"
	"github.com/tenure/tenure/internal/source/manifests"
)

// shifts are the changes to what owners read besides their own specs.
type shifts struct {
	members, tenants map[string]shift
	namespaces       map[place]shift
	// emptied are the hub's namespaces that the files or an owner would delete.
	emptied sets.Set[string]
	// definitions are the CRDs that are new or changed, on each cluster.
	definitions map[string]definitions
	// planned are the kinds of which something would change.
	planned sets.Set[string]
	// offers means that a Blueprint has come, gone or changed, which tenants' roles follow.
	offers bool
}

// shift has an empty side for what does not exist.
type shift struct{ before, after model.Target }

type place struct{ cluster, namespace string }

type definitions = map[schema.GroupKind]*apiextensionsv1.CustomResourceDefinition

func newShifts() *shifts {
	return &shifts{members: map[string]shift{}, tenants: map[string]shift{}, namespaces: map[place]shift{}, definitions: map[string]definitions{},
		planned: sets.New[string](), emptied: sets.New[string]()}
}

func (s *shifts) clone() *shifts {
	cloned := newShifts()
	maps.Copy(cloned.namespaces, s.namespaces)
	maps.Copy(cloned.planned, s.planned)
	maps.Copy(cloned.emptied, s.emptied)
	for cluster, defined := range s.definitions {
		cloned.definitions[cluster] = maps.Clone(defined)
	}
	return cloned
}

func targetOf(object metav1.Object) model.Target {
	if object == nil {
		return model.Target{}
	}
	annotations := maps.Clone(object.GetAnnotations())
	delete(annotations, builtin.LastApplied)
	return model.Target{Name: object.GetName(), Labels: object.GetLabels(), Annotations: annotations}
}

// matches is also true for a selection that is wrong, whose owner then says so.
func (s shift) matches(selection *v1alpha1.Selection) bool {
	compiled, err := render.NewSelection(selection)
	return err != nil || compiled != nil && (s.before.Name != "" && compiled.Matches(s.before) || s.after.Name != "" && compiled.Matches(s.after))
}

// note takes in a change to one of Tenure's resources.
func (s *shifts) note(before, after ctrlclient.Object) {
	change, either := shift{targetOf(before), targetOf(after)}, cmp.Or(after, before)
	if change.before.Equal(change.after) && specOf(before) == specOf(after) {
		return
	}
	switch either.(type) {
	case *v1alpha1.MemberCluster:
		s.members[either.GetName()] = change
	case *v1alpha1.Tenant:
		s.tenants[either.GetName()] = change
	case *v1alpha1.Blueprint:
		s.offers = true
	}
}

// notePlanned takes in what an owner would do to a namespace or a CRD.
func (s *shifts) notePlanned(change model.Change) {
	s.planned.Insert(change.Kind)
	switch kind := schema.FromAPIVersionAndKind(change.APIVersion, change.Kind).GroupKind(); {
	case kind == builtin.Namespace && change.Verb == model.Delete && change.Cluster == v1alpha1.Hub:
		s.emptied.Insert(change.Name)
	case change.After == nil:
	case kind == builtin.Namespace:
		moved := shift{targetOf(&unstructured.Unstructured{Object: change.Before}), targetOf(&unstructured.Unstructured{Object: change.After})}
		moved.after.Labels = labels.Merge(moved.after.Labels, labels.Set{corev1.LabelMetadataName: change.Name})
		if _, isKnown := s.namespaces[place{change.Cluster, change.Name}]; !isKnown && !moved.before.Equal(moved.after) {
			s.namespaces[place{change.Cluster, change.Name}] = moved
		}
	case kind == builtin.CRD:
		_ = s.define(change.Cluster, change.Before, change.After) // A server has taken it, or the plan says that it has not.
	}
}

func (s *shifts) define(cluster string, before, after map[string]any) error {
	was, is := &apiextensionsv1.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinition{}
	converter := runtime.DefaultUnstructuredConverter
	if err := errors.Join(converter.FromUnstructured(before, was), converter.FromUnstructured(after, is)); err != nil ||
		equality.Semantic.DeepEqual(was.Spec.Versions, is.Spec.Versions) {
		return err
	}
	if s.definitions[cluster] == nil {
		s.definitions[cluster] = definitions{}
	}
	s.definitions[cluster][schema.GroupKind{Group: is.Spec.Group, Kind: is.Spec.Names.Kind}] = is
	return nil
}

func (r *run) shiftNamespace(ctx context.Context, name string, written *unstructured.Unstructured) error {
	live := &corev1.Namespace{}
	if err := r.hub.Read(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "", name, live); ctrlclient.IgnoreNotFound(err) != nil {
		return err
	}
	moved := shift{before: targetOf(live)}
	if written != nil {
		moved.after = targetOf(&metav1.ObjectMeta{
			Name: name, Labels: labels.Merge(manifests.LabelsAfter(live, written), labels.Set{corev1.LabelMetadataName: name}),
			Annotations: manifests.AnnotationsAfter(live, written),
		})
	} else if live.Name != "" {
		r.removeWithContents("v1", builtin.Namespace.Kind, name, "all the objects in it")
		r.shifts.emptied.Insert(name)
	}
	if !moved.before.Equal(moved.after) {
		r.shifts.namespaces[place{v1alpha1.Hub, name}] = moved
	}
	return nil
}

func (r *run) shiftDefinition(ctx context.Context, document manifests.Document) error {
	live := map[string]any{}
	if err := r.hub.Read(ctx, builtin.CRDResource, "", document.GetName(), &live); ctrlclient.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if err := r.shifts.define(v1alpha1.Hub, live, document.Object); err != nil {
		return fmt.Errorf("%s: %w", document.Subject(), err)
	}
	return nil
}
