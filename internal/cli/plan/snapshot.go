package plan

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
)

// snapshot is Tenure's resources as they would be after the apply. It stands where the controller has its cache.
type snapshot struct {
	objects map[reflect.Type]map[ctrlclient.ObjectKey]ctrlclient.Object
	indexes map[index]ctrlclient.IndexerFunc
}

type index struct {
	of    reflect.Type
	field string
}

func newSnapshot() *snapshot {
	return &snapshot{objects: map[reflect.Type]map[ctrlclient.ObjectKey]ctrlclient.Object{}, indexes: map[index]ctrlclient.IndexerFunc{}}
}

// clone shares the objects, which are copied before they are changed.
func (s *snapshot) clone() *snapshot {
	cloned := newSnapshot()
	for of, objects := range s.objects {
		cloned.objects[of] = maps.Clone(objects)
	}
	return cloned
}

func (s *snapshot) remove(object ctrlclient.Object) {
	delete(s.objects[reflect.TypeOf(object)], ctrlclient.ObjectKeyFromObject(object))
}

func (s *snapshot) put(object ctrlclient.Object) {
	of := reflect.TypeOf(object)
	if s.objects[of] == nil {
		s.objects[of] = map[ctrlclient.ObjectKey]ctrlclient.Object{}
	}
	s.objects[of][ctrlclient.ObjectKeyFromObject(object)] = object
}

func (s *snapshot) find(like ctrlclient.Object, key ctrlclient.ObjectKey) ctrlclient.Object {
	return s.objects[reflect.TypeOf(like)][key]
}

func all[T ctrlclient.Object](s *snapshot) (objects []T) {
	for _, object := range s.objects[reflect.TypeFor[T]()] {
		objects = append(objects, object.(T))
	}
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

func (s *snapshot) IndexField(_ context.Context, like ctrlclient.Object, field string, values ctrlclient.IndexerFunc) error {
	s.indexes[index{reflect.TypeOf(like), field}] = values
	return nil
}

func (s *snapshot) Get(_ context.Context, key ctrlclient.ObjectKey, into ctrlclient.Object, _ ...ctrlclient.GetOption) error {
	object := s.find(into, key)
	if object == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: v1alpha1.Group}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
	return nil
}

// List knows namespaces and indexed fields, which is all that planners ask by.
func (s *snapshot) List(_ context.Context, into ctrlclient.ObjectList, given ...ctrlclient.ListOption) error {
	options := (&ctrlclient.ListOptions{FieldSelector: fields.Everything()}).ApplyOptions(given)
	items, err := meta.GetItemsPtr(into)
	if err != nil {
		return err
	}
	of := reflect.PointerTo(reflect.TypeOf(items).Elem().Elem())
	var found []runtime.Object
	for key, object := range s.objects[of] {
		excluded := slices.ContainsFunc(options.FieldSelector.Requirements(), func(wanted fields.Requirement) bool {
			return !slices.Contains(s.indexes[index{of, wanted.Field}](object), wanted.Value)
		})
		if !excluded && (options.Namespace == "" || options.Namespace == key.Namespace) {
			found = append(found, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, found)
}
