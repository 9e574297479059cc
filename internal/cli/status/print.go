package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/model/words"
)

var styles = map[State]terminal.Style{Ready: terminal.Green, Progressing: terminal.Cyan, Degraded: terminal.Yellow, Stalled: terminal.Red,
	unhealthy: terminal.Yellow}

// unhealthy is only shown. Programs read Ready, and the condition Healthy.
const unhealthy State = "Unhealthy"

// shownState tells a Topology that works from one that is only in sync.
func (o Owner) shownState() State {
	if sickness := o.Sickness(); o.State == Ready && sickness != nil && sickness.Reason == "NotCurrent" {
		return unhealthy
	}
	return o.State
}

const messageWidth = 100

// Print writes a table of owners, and one of members.
func (all *Overview) Print(out *terminal.Printer) {
	table := func(owners []Owner, header []string, row func(Owner) []string) {
		rows := [][]string{header}
		for _, o := range owners {
			rows = append(rows, row(o))
		}
		out.Table("", rows, func(row int) terminal.Style {
			if row == 0 {
				return terminal.Bold
			}
			return styles[owners[row-1].shownState()]
		})
	}
	if len(all.Owners) == 0 && all.Namespace != "" {
		out.Line("", terminal.Plain, "No owner was found in the namespace "+all.Namespace+". Leave out -n for the cluster-scoped ones.")
	} else if len(all.Owners) == 0 {
		out.Line("", terminal.Plain, "There are no owners that you can see.")
	} else {
		table(all.Owners, []string{"OWNER", "NAMESPACE", "STATE", "SYNCED", "CLUSTERS", "PROBLEMS", "HEALTHY", "MESSAGE"}, func(o Owner) []string {
			summary, message := o.Status.Summary, o.Message
			if o.State == Ready && o.Sickness() != nil {
				message = o.Sickness().Message
			}
			return []string{
				o.Reference(), cmp.Or(o.Namespace, "-"), string(o.shownState()), fmt.Sprint(summary.Synced, "/", summary.Desired),
				fmt.Sprint(len(o.Status.Clusters)), fmt.Sprint(summary.Problems), fmt.Sprint(summary.Healthy, "/", summary.Desired), words.Cut(message,
					messageWidth),
			}
		})
	}
	if len(all.Members) > 0 {
		out.Line("", terminal.Plain, "")
		table(all.Members, []string{"MEMBER", "STATE", "MESSAGE"},
			func(o Owner) []string { return []string{o.Name, o.Reason, words.Cut(o.Message, messageWidth)} })
	}
	if len(all.Unreadable) > 0 {
		out.Line("", terminal.Faint, "You may not list "+strings.Join(all.Unreadable, ", ")+". For a namespace of your own, give -n.")
	}
}

// branch is one line of a tree, and what is printed below it.
type branch struct {
	style terminal.Style
	text  string
	below func(indent string)
}

func printBranches(out *terminal.Printer, indent string, branches []branch) {
	for i, b := range branches {
		joint, trunk := "├─ ", "│  "
		if i == len(branches)-1 {
			joint, trunk = "└─ ", "   "
		}
		if out.Line(indent+joint, b.style, b.text); b.below != nil {
			b.below(indent + trunk)
		}
	}
}

// Print writes one owner as a tree.
func (o Owner) Print(out *terminal.Printer) {
	summary := o.Status.Summary
	out.Line("", styles[o.shownState()],
		fmt.Sprintf("%s: %s, %d/%d synced", words.Subject(o.Kind, o.Namespace, o.Name, ""), o.shownState(), summary.Synced, summary.Desired))
	var branches []branch
	if o.State == Progressing && o.Reason != string(v1alpha1.ReasonWaiting) || strings.Contains(o.Message, "Skipped") {
		branches = append(branches, branch{text: o.Message})
	}
	// Until an owner is in sync, that is all there is to say of its health, unless something has failed.
	if sickness := o.Sickness(); sickness != nil && (o.State == Ready || sickness.Reason == string(v1alpha1.ReasonUnhealthy) ||
		o.Reason == string(v1alpha1.ReasonWaiting) && strings.Contains(sickness.Message, "is not healthy")) {
		branches = append(branches, branch{style: terminal.Yellow, text: "not healthy: " + sickness.Message})
	}
	if record := o.Status.BlueprintRevision; record != nil {
		branches = append(branches, branch{text: "revision " + record.Revision + " of the Blueprint " + record.Name})
	}
	for _, name := range slices.Sorted(maps.Keys(o.Status.Outputs)) {
		branches = append(branches, branch{text: fmt.Sprintf("output %s: %s", name, o.Status.Outputs[name].Raw)})
	}
	for _, chart := range o.Status.Charts {
		branches = append(branches, branch{text: fmt.Sprintf("release %s: chart %s %s, %s", chart.Name, chart.Chart, chart.Version, chart.Digest)})
	}
	if back := o.Status.Rollback; back != nil {
		branches = append(branches, branch{style: terminal.Yellow,
			text: fmt.Sprintf("rolled back to %d (revision %s) by %s, until the spec or a source changes", back.Number, back.Revision, back.By)})
	}
	if picks := PickLines(o.Status.Picks, o.Status.PickReasons); len(picks) > 0 {
		branches = append(branches, branch{text: "pick", below: func(indent string) {
			for _, line := range picks {
				out.Line(indent, terminal.Plain, line)
			}
		}})
	}
	if rollout := o.Status.Rollout; rollout != nil {
		branches = append(branches,
			branch{text: "rollout of revision " + rollout.Revision, below: func(indent string) { printBranches(out, indent, stages(rollout)) }})
	}
	for _, approval := range o.Status.Approvals {
		command := strings.TrimSuffix(fmt.Sprintf("tenure approve %s --id %s -n %s", o.Reference(), approval.ID, o.Namespace), " -n ")
		branches = append(branches, branch{style: terminal.Yellow, text: "to approve " + approval.Description + ", run: " + command})
	}
	for _, warning := range o.Status.Warnings {
		branches = append(branches, branch{style: terminal.Yellow, text: "warning: " + warning})
	}
	branches = append(branches, o.problems(out, "")...)
	for _, cluster := range o.Status.Clusters {
		text := fmt.Sprintf("cluster %s: %d/%d synced", cluster.Name, cluster.Synced, cluster.Desired)
		if cluster.Healthy < cluster.Synced {
			text += fmt.Sprintf(", %d healthy", cluster.Healthy)
		}
		if cluster.Revision != "" {
			text += ", held to revision " + cluster.Revision
		}
		if cluster.Problems > 0 {
			text += ", " + words.Count(int(cluster.Problems), "problem")
		}
		branches = append(branches, branch{terminal.Bold, text, func(indent string) { printBranches(out, indent, o.problems(out, cluster.Name)) }})
	}
	if unlisted := int(summary.Problems) - len(o.Status.Problems); unlisted > 0 {
		branches = append(branches,
			branch{style: terminal.Faint, text: fmt.Sprintf("and %d more that status has no room for; tenure plan lists them all", unlisted)})
	}
	printBranches(out, "", branches)
}

// PickLines says why each cluster was or was not picked.
func PickLines(picks v1alpha1.Picks, reasons []v1alpha1.PickReason) (lines []string) {
	list := func(names []string) string {
		const shown = 10
		if len(names) > shown {
			return fmt.Sprintf("%s and %d more (-o yaml lists them)", strings.Join(names[:shown], ", "), len(names)-shown)
		}
		return strings.Join(names, ", ")
	}
	for _, group := range reasons {
		line := "picked " + list(group.Clusters) + ": " + group.Reason
		if !group.Picked {
			line = "not " + line
		}
		lines = append(lines, line)
	}
	if len(picks.Leaving) > 0 {
		lines = append(lines, "leaving "+list(picks.Leaving)+": kept until the picked clusters are healthy")
	}
	return lines
}

func stages(rollout *v1alpha1.RolloutStatus) (branches []branch) {
	for _, stage := range rollout.Stages {
		if stage.Clusters > 0 || stage.Name != v1alpha1.LastStage {
			branches = append(branches,
				branch{text: strings.TrimSpace(fmt.Sprintf("%s (%s): %s %s", stage.Name, words.Count(int(stage.Clusters), "cluster"),
					stage.State, stage.Message))})
		}
	}
	return branches
}

func (o Owner) problems(out *terminal.Printer, cluster string) (branches []branch) {
	for _, problem := range o.Status.Problems {
		if problem.Cluster == cluster {
			title := strings.TrimPrefix(words.Subject(problem.Kind, problem.Namespace, problem.Name, "")+": "+string(problem.Reason), ": ")
			branches = append(branches, branch{terminal.Yellow, title, func(indent string) {
				out.Line(indent, terminal.Plain, problem.Message)
				out.Diffs(indent, problem.Diffs)
			}})
		}
	}
	return branches
}
