package membersource

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/source/inventory"
)

// Foreseen is a member as a pass would leave it, with the kubeconfig of its entry.
type Foreseen struct {
	*v1alpha1.MemberCluster
	Kubeconfig []byte
}

// Foresee returns the members that a source would keep after a reading, and those that would leave.
func Foresee(
	source *v1alpha1.MemberSource, reading *inventory.Reading, members []*v1alpha1.MemberCluster,
) (kept []Foreseen, leaving []*v1alpha1.MemberCluster) {
	byOrigin, names := map[string]*v1alpha1.MemberCluster{}, sets.New(v1alpha1.Hub)
	for _, member := range members {
		if names.Insert(member.Name); member.Labels[v1alpha1.SourceLabel] == source.Name {
			byOrigin[cmp.Or(member.Annotations[originAnnotation], member.Name)] = member
		}
	}
	for _, entry := range reading.Entries {
		member, name := byOrigin[entry.Origin], memberName(entry.Name)
		if delete(byOrigin, entry.Origin); member == nil && !entry.IsUnborn && !names.Has(name) {
			member = &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
			names.Insert(name)
		}
		if member != nil && member.DeletionTimestamp == nil {
			kept = append(kept, Foreseen{imported(source, member, entry), entry.Kubeconfig})
		}
	}
	for origin, member := range byOrigin {
		if !isInDoubt(origin, reading) {
			leaving = append(leaving, member)
		}
	}
	return kept, leaving
}
