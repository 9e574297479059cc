package stored

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestDecodeKeepsAllThatItCanRead(t *testing.T) {
	var placement v1alpha1.Placement
	Decode([]byte(`{"metadata": {"name": "a"}, "status": {"observedGeneration": 3},
  "spec": {"policy": {"maxRemovals": 1e30}, "replaces": ["b"], "rollout": {"stages": [{"soak": "hunter2"}]}}}`), &placement)
	fault := Fault(&placement)
	if fault == nil || !strings.Contains(fault.Message, "spec.policy, spec.rollout") || strings.Contains(fault.Message, "hunter2") {
		t.Errorf("the fault is %v", fault)
	}
	if placement.Name != "a" || placement.Status.ObservedGeneration != 3 || len(placement.Spec.Replaces) != 1 {
		t.Errorf("it was read as %+v", placement)
	}
}

func TestRewound(t *testing.T) {
	at := func(version string, generation int64, suspended bool) *v1alpha1.Placement {
		placement := &v1alpha1.Placement{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version, Generation: generation}}
		placement.Spec.Suspend = suspended
		return placement
	}
	for later, want := range map[*v1alpha1.Placement]bool{
		at("10", 2, false): false, at("11", 2, false): false, at("11", 3, true): false,
		at("9", 2, false): true, at("11", 1, false): true, at("11", 2, true): true,
	} {
		if Rewound(at("10", 2, false), later) != want {
			t.Errorf("version %s, generation %d, %+v: want %t", later.ResourceVersion, later.Generation, later.Spec, want)
		}
	}
}
