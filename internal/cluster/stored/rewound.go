package stored

import (
	"reflect"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// IsOlder compares two resourceVersions of one kind.
func IsOlder(version, than string) bool {
	order, _ := resourceversion.CompareResourceVersion(version, than)
	return order < 0
}

// Rewound reports whether a later reading of a resource cannot follow from an earlier one. The hub's etcd was
// restored in between, and a generation no longer stands for one spec.
func Rewound(earlier, later ctrlclient.Object) bool {
	spec := func(object ctrlclient.Object) any {
		return reflect.ValueOf(object).Elem().FieldByName("Spec").Addr().Interface()
	}
	return IsOlder(later.GetResourceVersion(), earlier.GetResourceVersion()) || later.GetGeneration() < earlier.GetGeneration() ||
		later.GetGeneration() == earlier.GetGeneration() && !reflect.DeepEqual(spec(earlier), spec(later))
}
