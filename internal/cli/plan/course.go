package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/model/words"
)

// Pick is the clusters that an owner would choose, and why.
type Pick struct {
	Owner   string                `json:"owner"`
	Picked  []string              `json:"picked"`
	Reasons []v1alpha1.PickReason `json:"reasons"`
}

// describeStages counts each stage's clusters, since one that a typo leaves empty is passed at once.
func (r *run) describeStages(o outcome) {
	stages := r.stages[o.name]
	members, err := rollout.SortIntoStages(stages, r.clusters)
	if len(stages) == 0 || err != nil {
		return
	}
	var sizes []string
	for i, stage := range append(slices.Clip(stages), v1alpha1.Stage{Name: v1alpha1.LastStage}) {
		count := len(slices.DeleteFunc(members[i], func(cluster fleet.Cluster) bool { return o.reports[cluster.Name] == nil }))
		if count > 0 || i < len(stages) {
			sizes = append(sizes, fmt.Sprintf("%s has %s", stage.Name, words.Count(count, "cluster")))
		}
	}
	r.note("%s goes out in stages: %s. This is what it does once it has passed them all.", o.name, strings.Join(sizes, ", "))
}

func (r *run) describeCourse(o outcome) {
	course := o.plan.Course
	if course == nil {
		return
	}
	if course.Rollback != nil {
		r.note("%s is rolled back to revision %d. These files make no new revision, so it stays there.", o.name, course.Rollback.Number)
	}
	if course.PickRules != "" {
		r.result.Picks = append(r.result.Picks, Pick{o.name.String(), append([]string{}, course.Picked...), o.plan.Annals.PickReasons})
	}
	if left := sets.New(r.subjects[o.name].OwnerStatus().Picked...).Delete(course.Picked...); left.Len() > 0 && course.PickRules != "" {
		r.note("%s leaves %s only once the clusters that it picks are healthy.", o.name, strings.Join(sets.List(left), ", "))
	}
	if o.plan.WaitingFor != "" {
		r.note("%s would wait for %s.", o.name, o.plan.WaitingFor)
	}
}
