package owner

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// progress is what conditions need beyond the status itself.
type progress struct {
	busy, waiting, wrote, deleting bool
	waitingFor, approveCommand     string
	skipped                        []string
	// sick describes an object that is not healthy, one that has failed if there is any.
	sick      string
	hasFailed bool
	// silent are the members that have not answered their assignment.
	silent []string
}

func (p *progress) add(report *model.Report) {
	p.busy, p.waiting, p.wrote = p.busy || report.Busy, p.waiting || report.Waiting, p.wrote || report.Wrote && report.Busy
	p.waitingFor = cmp.Or(p.waitingFor, report.WaitingFor)
	if report.Health.First != "" && (p.sick == "" || report.Health.HasFailed && !p.hasFailed) {
		p.sick, p.hasFailed = report.Cluster+": "+report.Health.First, report.Health.HasFailed
	}
	if len(report.Skipped) > 0 {
		p.skipped = slices.Compact(slices.Sorted(slices.Values(append(p.skipped, report.Skipped...))))
	}
}

func listedSummaries(status *v1alpha1.OwnerStatus) map[string]v1alpha1.Summary {
	summaries := map[string]v1alpha1.Summary{}
	for _, cluster := range status.Clusters {
		summaries[cluster.Name] = cluster.Summary
	}
	return summaries
}

// summarise adds the reports up. Known has what each cluster last counted, and is brought up to date.
func summarise(previous *v1alpha1.OwnerStatus, plan *Plan, reports Reports, known map[string]v1alpha1.Summary,
	now metav1.Time) (*v1alpha1.OwnerStatus, progress) {
	status := &v1alpha1.OwnerStatus{
		Conditions: slices.Clone(previous.Conditions), Rollout: previous.Rollout, ReplacedBy: previous.ReplacedBy, Charts: plan.Charts,
		Course: previous.Course, Annals: previous.Annals, Results: previous.Results,
		Problems: slices.Clone(plan.Problems), Summary: &v1alpha1.Summary{Problems: int32(len(plan.Problems))},
	}
	work := progress{busy: plan.Busy, waiting: plan.WaitingFor != "", waitingFor: plan.WaitingFor}
	remaining := readInventory(previous)
	maps.DeleteFunc(known, func(name string, _ v1alpha1.Summary) bool { return reports[name] == nil })
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		report := reports[name]
		summary, listed := report.Summary, report.Listed
		switch {
		case !report.Counted:
			summary, listed = known[name], problemsOn(previous, name)
		case report.Engine == "":
			summary.Desired = known[name].Desired
		default:
			remaining[name] = holding{remaining[name].kinds, report.Ran}
			// A rollout needs health, whatever the policy says.
			if currentStage(status) != nil {
				summary.Problems, listed = summary.Problems+report.Health.Failures, slices.Concat(listed, report.Health.Listed)
			}
		}
		for _, kind := range report.Cleared {
			remaining[name].kinds.Delete(kind.String())
		}
		if _, targeted := plan.Wants[name]; targeted || len(remaining[name].kinds) > 0 {
			status.Clusters = append(status.Clusters, v1alpha1.ClusterSummary{Name: name, Summary: summary, Revision: heldTo(status, report)})
		}
		known[name] = summary
		status.Summary.Desired += summary.Desired
		status.Summary.Synced += summary.Synced
		status.Summary.Healthy += summary.Healthy
		status.Summary.Problems += summary.Problems
		status.Problems = append(status.Problems, listed...)
		if work.add(report); report == model.Pending && name != v1alpha1.Hub {
			work.silent = append(work.silent, name)
		}
	}
	status.Inventory, status.Clusters = remaining.stored(), firstClusters(status.Clusters)
	status.Problems = firstProblems(status.Problems, previous.Problems, now)
	return status, work
}

func problemsOn(status *v1alpha1.OwnerStatus, cluster string) (problems []v1alpha1.Problem) {
	for _, problem := range status.Problems {
		if problem.Cluster == cluster {
			problems = append(problems, problem)
		}
	}
	return problems
}

// firstClusters keeps those that have problems or are behind, if not all fit.
func firstClusters(clusters []v1alpha1.ClusterSummary) []v1alpha1.ClusterSummary {
	if len(clusters) <= v1alpha1.MaxListedClusters {
		return clusters
	}
	urgency := func(c v1alpha1.ClusterSummary) int {
		return int(4*min(c.Problems, 1)+2*min(c.Desired-c.Healthy, 1)) + min(len(c.Revision), 1)
	}
	slices.SortStableFunc(clusters, func(a, b v1alpha1.ClusterSummary) int { return urgency(b) - urgency(a) })
	clusters = clusters[:v1alpha1.MaxListedClusters]
	slices.SortFunc(clusters, func(a, b v1alpha1.ClusterSummary) int { return strings.Compare(a.Name, b.Name) })
	return clusters
}

func firstProblems(problems, previous []v1alpha1.Problem, now metav1.Time) []v1alpha1.Problem {
	// A fault that concerns a whole cluster must not be pushed out by another cluster's objects.
	slices.SortStableFunc(problems, func(a, b v1alpha1.Problem) int { return min(len(a.Kind), 1) - min(len(b.Kind), 1) })
	problems = fairShare(problems)
	for i := range problems {
		problems[i].FirstSeen = now
		if known := findProblem(previous, problems[i]); known != nil {
			problems[i].FirstSeen = known.FirstSeen
		}
	}
	return problems
}

// fairShare takes one problem from each cluster in turn, so that no cluster's hide another's. Their order stays.
func fairShare(problems []v1alpha1.Problem) []v1alpha1.Problem {
	if len(problems) <= v1alpha1.MaxProblems {
		return problems
	}
	type place struct{ turn, index int }
	places, turns := make([]place, len(problems)), map[string]int{}
	for i, problem := range problems {
		places[i] = place{turns[problem.Cluster], i}
		turns[problem.Cluster]++
	}
	slices.SortStableFunc(places, func(a, b place) int { return a.turn - b.turn })
	places = places[:v1alpha1.MaxProblems]
	slices.SortFunc(places, func(a, b place) int { return a.index - b.index })
	shared := make([]v1alpha1.Problem, len(places))
	for i, place := range places {
		shared[i] = problems[place.index]
	}
	return shared
}

// heldTo is empty unless a rollout keeps the cluster to an earlier revision.
func heldTo(status *v1alpha1.OwnerStatus, report *model.Report) string {
	if status.Rollout == nil || report.Revision == status.Rollout.Revision {
		return ""
	}
	return report.Revision
}

func findProblem(problems []v1alpha1.Problem, like v1alpha1.Problem) *v1alpha1.Problem {
	for i, p := range problems {
		if p.Cluster == like.Cluster && p.Kind == like.Kind && p.Namespace == like.Namespace && p.Name == like.Name && p.Reason == like.Reason {
			return &problems[i]
		}
	}
	return nil
}
