package render

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// Selection is a compiled v1alpha1.Selection.
type Selection struct {
	selector labels.Selector
	Names    sets.Set[v1alpha1.DNSLabel]
}

// NewSelection returns nil for nil.
func NewSelection(from *v1alpha1.Selection) (*Selection, error) {
	if from == nil {
		return nil, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(from.Selector.Standard())
	if err != nil {
		return nil, err
	}
	return &Selection{selector: selector, Names: sets.New(from.Names...)}, nil
}

// Matches reports whether the target is selected.
func (s *Selection) Matches(target model.Target) bool {
	return s.Names.Has(v1alpha1.DNSLabel(target.Name)) || s.selector.Matches(labels.Set(target.Labels))
}

// MatchesCluster is Matches, except that only its name selects the hub.
func (s *Selection) MatchesCluster(cluster model.Target) bool {
	if cluster.Name == v1alpha1.Hub {
		return s.Names.Has(v1alpha1.Hub)
	}
	return s.Matches(cluster)
}

// ClusterTargets compiles targets.clusters, which is the hub alone when left out.
func ClusterTargets(from *v1alpha1.Selection) (*Selection, error) {
	return NewSelection(cmp.Or(from, &v1alpha1.Selection{Names: []v1alpha1.DNSLabel{v1alpha1.Hub}}))
}
