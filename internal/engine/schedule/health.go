package schedule

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// maxFailures is how many failed objects a report lists.
const maxFailures = 10

func (o *owner) setSickness(s *slot, sickness model.Sickness) {
	if s.sickness == sickness {
		return
	}
	if s.sickness = sickness; sickness.Why == "" {
		o.unhealthy.Delete(s)
	} else {
		o.unhealthy.Insert(s)
	}
	o.announce()
}

// sick returns the slots that are in sync and not healthy, those that have failed first.
func (o *owner) sick() []*slot {
	sick := slices.DeleteFunc(slices.Collect(maps.Keys(o.unhealthy)), func(s *slot) bool { return s.want == nil || s.state != Synced })
	slices.SortFunc(sick, func(a, b *slot) int {
		switch {
		case a.sickness.Failed == b.sickness.Failed:
			return bySlotKey(a, b)
		case a.sickness.Failed:
			return -1
		}
		return 1
	})
	return sick
}

// reportHealth comes after the problems of objects that are not in sync.
func (o *owner) reportHealth(r *model.Report) {
	sick := o.sick()
	if r.Healthy = r.Synced - int32(len(sick)); len(sick) == 0 {
		return
	}
	r.Health.First = words.Cut(fmt.Sprintf("%s is not healthy: %s", sick[0].key, sick[0].sickness.Why), v1alpha1.MaxMessageLength)
	if r.Health.HasFailed = sick[0].sickness.Failed; r.Obstacle == "" && o.assigned.WatchesHealth {
		r.Obstacle = r.Health.First
	}
	list := func(problems []v1alpha1.Problem, s *slot, room int) []v1alpha1.Problem {
		if len(problems) >= room {
			return problems
		}
		problem := o.schedule.problem(s.key, s.want.Version, v1alpha1.ReasonUnhealthy, "It is not healthy: "+words.Sentence(s.sickness.Why))
		problem.ObservedGeneration = generation(o.view(s), s.key)
		return append(problems, *problem)
	}
	for _, s := range sick {
		switch required := s.want.Policy.Readiness == v1alpha1.ReadinessHealthy; {
		case required && s.sickness.Failed:
			r.Problems, r.Listed = r.Problems+1, list(r.Listed, s, v1alpha1.MaxProblems)
		case s.sickness.Failed:
			r.Health.Failures, r.Health.Listed = r.Health.Failures+1, list(r.Health.Listed, s, maxFailures)
		case required && r.WaitingFor == "":
			r.Waiting, r.WaitingFor = true, words.Cut(fmt.Sprintf("%s to be healthy: %s", s.key, s.sickness.Why), v1alpha1.MaxMessageLength)
		case required:
			r.Waiting = true
		}
	}
}
