package owner

import (
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestOneClustersProblemsHideNoOthers(t *testing.T) {
	var problems []v1alpha1.Problem
	for _, c := range []struct {
		cluster string
		count   int
	}{{"a", 100}, {"b", 2}, {"c", 100}} {
		problems = append(problems, slices.Repeat([]v1alpha1.Problem{{Cluster: c.cluster, Kind: "ConfigMap"}}, c.count)...)
	}
	listed := map[string]int{}
	for _, problem := range firstProblems(problems, nil, metav1.Now()) {
		listed[problem.Cluster]++
	}
	if !maps.Equal(listed, map[string]int{"a": 49, "b": 2, "c": 49}) {
		t.Error(listed)
	}
}
