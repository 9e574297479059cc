package plan

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/model/words"
)

var signs = map[Action]struct {
	sign  string
	style terminal.Style
}{
	Create: {"+", terminal.Green}, Update: {"~", terminal.Yellow}, Recreate: {"±", terminal.Red}, Adopt: {"<", terminal.Cyan},
	Release: {">", terminal.Cyan}, Delete: {"-", terminal.Red}, Blocked: {"!", terminal.Yellow}, Error: {"✗", terminal.Red},
	Run: {"*", terminal.Cyan},
}

// group is changes that differ only in where they are.
type group struct {
	Change
	count    int
	clusters sets.Set[string]
}

func (r *Result) groups() (groups []*group) {
	known := map[string]*group{}
	for _, change := range r.Changes {
		anywhere := change
		anywhere.Cluster, anywhere.Namespace = "", ""
		key, _ := json.Marshal(anywhere) // Strings always marshal.
		g := known[string(key)]
		if g == nil {
			g = &group{Change: change, clusters: sets.New[string]()}
			known[string(key)], groups = g, append(groups, g)
		}
		g.count++
		g.clusters.Insert(change.Cluster)
	}
	return groups
}

func (g *group) others() string {
	switch {
	case g.Namespace == "":
		return "the same on " + words.Count(g.count-1, "more cluster")
	case len(g.clusters) > 1:
		return fmt.Sprintf("the same in %s; %d clusters in all", words.Count(g.count-1, "more namespace"), len(g.clusters))
	}
	return "the same in " + words.Count(g.count-1, "more namespace")
}

// Print writes the plan for people.
func (r *Result) Print(out *terminal.Printer) {
	r.printSettings(out)
	owner := ""
	for _, g := range r.groups() {
		if g.Owner != owner {
			owner = g.Owner
			out.Line("", terminal.Bold, owner)
		}
		out.Line("  ", signs[g.Action].style,
			strings.TrimSpace(fmt.Sprint(signs[g.Action].sign, " ", g.Action, " ", words.Subject(g.Kind, g.Namespace, g.Name, g.Cluster))))
		if g.Message != "" {
			out.Line("      ", terminal.Plain, strings.TrimPrefix(string(g.Reason)+": "+g.Message, ": "))
		} else if g.Action == Update && len(g.Diffs) == 0 {
			out.Line("      ", terminal.Faint, "only Tenure's marks")
		}
		if out.Diffs("      ", g.Diffs); g.count > 1 {
			out.Line("      ", terminal.Faint, "and "+g.others())
		}
	}
	for _, pick := range r.Picks {
		out.Line("", terminal.Bold, "The pick of "+pick.Owner)
		for _, line := range status.PickLines(v1alpha1.Picks{}, pick.Reasons) {
			out.Line("  ", terminal.Plain, line)
		}
	}
	r.printDoubts(out)
	for _, note := range r.Notes {
		out.Line("", terminal.Faint, "Note: "+note)
	}
	out.Line("", terminal.Bold, r.totals())
}

func (r *Result) printSettings(out *terminal.Printer) {
	if len(r.Settings) > 0 {
		out.Line("", terminal.Bold, "Settings")
	}
	for _, change := range r.Settings {
		out.Line("  ", signs[change.Action].style, fmt.Sprint(signs[change.Action].sign, " ", change.Action, " ", change.Owner))
		out.Diffs("      ", change.Diffs)
	}
}

func (r *Result) printDoubts(out *terminal.Printer) {
	for _, warning := range r.Warnings {
		out.Line("", terminal.Yellow, "Warning: "+warning)
	}
	for _, unknown := range r.Unknown {
		out.Line("", terminal.Yellow, "Unknown: "+unknown)
	}
}

func (r *Result) totals() string {
	var counts []string
	for _, action := range []Action{Create, Update, Recreate, Adopt, Release, Delete, Run} {
		if r.Summary[action] > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", r.Summary[action], action))
		}
	}
	if r.Summary[Blocked] > 0 {
		counts = append(counts, fmt.Sprintf("%d blocked", r.Summary[Blocked]))
	}
	if r.Summary[Error] > 0 {
		counts = append(counts, words.Count(r.Summary[Error], "error"))
	}
	if len(r.Settings) > 0 {
		counts = append(counts, "new settings in "+words.Count(len(r.Settings), "resource"))
	}
	if len(r.Unknown) > 0 {
		counts = append(counts, fmt.Sprintf("%d unknown", len(r.Unknown)))
	}
	return fmt.Sprintf("Plan: %s; %d unchanged.", cmp.Or(strings.Join(counts, ", "), "no changes"), r.Summary[Unchanged])
}
