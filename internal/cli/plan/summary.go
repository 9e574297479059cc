package plan

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/model/words"
)

// A summary stays well within the 65,536 characters of a comment on a pull request.
const maxLines, maxLineLength, maxSettings, maxDetails = 60, 220, 60, 20_000

// byWeight has what cannot be taken back first.
var byWeight = []Action{Delete, Recreate, Error, Blocked, Release, Adopt, Run, Update, Create}

// tally is the changes of one sort that one owner makes to one kind.
type tally struct {
	Change
	count                       int
	names, namespaces, clusters sets.Set[string]
}

func (r *Result) tallies() (all []*tally) {
	known := map[[5]string]*tally{}
	for _, change := range r.Changes {
		key := [5]string{string(change.Action), change.Owner, change.Kind, string(change.Reason)}
		if change.Action == Error {
			key[4] = change.Message
		}
		if known[key] == nil {
			known[key] = &tally{Change: change, names: sets.New[string](), namespaces: sets.New[string](), clusters: sets.New[string]()}
			all = append(all, known[key])
		}
		t := known[key]
		t.count++
		t.names.Insert(change.Name)
		t.namespaces.Insert(change.Namespace)
		t.clusters.Insert(change.Cluster)
	}
	slices.SortStableFunc(all, func(a, b *tally) int {
		return cmp.Or(slices.Index(byWeight, a.Action)-slices.Index(byWeight, b.Action), b.count-a.count)
	})
	return all
}

// some names the first few.
func some(names []string) string {
	const few = 3
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func (t *tally) String() string {
	parts := []string{signs[t.Action].sign, string(t.Action)}
	if t.Kind != "" {
		parts = append(parts, strconv.Itoa(t.count), t.Kind)
	}
	for _, where := range []struct {
		word  string
		names sets.Set[string]
	}{{"named", t.names}, {"in", t.namespaces}, {"on", t.clusters}} {
		if names := sets.List(where.names.Delete("")); len(names) > 0 {
			parts = append(parts, where.word, some(names))
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%s (%s) %s %s", strings.Join(parts, " "), t.Owner, t.Reason, t.Message), " ")
}

// PrintSummary writes a plan of any size in a few screens, with the deletions first. It says what it leaves out.
func (r *Result) PrintSummary(out *terminal.Printer) {
	line := func(indent string, style terminal.Style, text string) {
		out.Line(indent, style, words.Cut(strings.Join(strings.Fields(terminal.Clean(text)), " "), maxLineLength))
	}
	out.Line("", terminal.Bold, r.totals())
	left := map[Action]int{}
	for i, t := range r.tallies() {
		if i < maxLines {
			line("", signs[t.Action].style, t.String())
		} else {
			left[t.Action] += t.count
		}
	}
	for _, action := range byWeight {
		if left[action] > 0 {
			line("", signs[action].style, fmt.Sprintf("%s %s %d more that do not fit here", signs[action].sign, action, left[action]))
		}
	}
	var settings []string
	for _, change := range r.Settings {
		if len(change.Diffs) == 0 {
			settings = append(settings, fmt.Sprint(signs[change.Action].sign, " ", change.Action, " ", change.Owner))
		}
		for _, diff := range change.Diffs {
			have, want := words.CutAround(ptr.Deref(diff.Have, "unset"), ptr.Deref(diff.Want, "unset"), maxLineLength/4)
			settings = append(settings, fmt.Sprintf("~ %s %s: %s → %s", change.Owner, diff.Path, have, want))
		}
	}
	slices.SortStableFunc(settings, func(a, b string) int { return strings.Count(b[:1], "-") - strings.Count(a[:1], "-") })
	for _, section := range []struct {
		title string
		lines []string
		room  int
	}{
		{"Settings", settings, maxSettings}, {"Unknown", r.Unknown, maxSettings / 4},
		{"Warnings", r.Warnings, maxSettings / 4}, {"Notes", r.Notes, maxSettings / 6},
	} {
		if len(section.lines) > 0 {
			out.Line("", terminal.Bold, section.title+":")
		}
		for _, text := range section.lines[:min(len(section.lines), section.room)] {
			line("", terminal.Plain, text)
		}
		if more := len(section.lines) - section.room; more > 0 {
			line("", terminal.Faint, fmt.Sprintf("and %d more that do not fit here", more))
		}
	}
}

var backticks = regexp.MustCompile("`+")

// fenced keeps any text from being read as Markdown.
func fenced(text string) string {
	length := 3
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	fence := strings.Repeat("`", length)
	return fence + "diff\n" + text + fence + "\n"
}

// shortened cuts values of one line around where they differ, so that the cut of a whole line does not hide that.
func shortened(changes []Change) []Change {
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i].Diffs = slices.Clone(changes[i].Diffs)
		for k, diff := range changes[i].Diffs {
			if diff.Have != nil && diff.Want != nil && !strings.Contains(*diff.Have+*diff.Want, "\n") {
				have, want := words.CutAround(*diff.Have, *diff.Want, maxLineLength/2)
				changes[i].Diffs[k].Have, changes[i].Diffs[k].Want = &have, &want
			}
		}
	}
	return changes
}

// WriteMarkdown writes the summary, and folded below it as much of the whole plan as fits.
func (r *Result) WriteMarkdown(to io.Writer) error {
	var summary, whole, details strings.Builder
	r.PrintSummary(terminal.NewPrinter(&summary))
	title, rest, _ := strings.Cut(summary.String(), "\n")
	text := "### " + title + "\n"
	if rest != "" {
		text += "\n" + fenced(rest)
	}
	byAction := *r
	byAction.Changes = slices.SortedStableFunc(slices.Values(r.Changes), func(a, b Change) int {
		return slices.Index(byWeight, a.Action) - slices.Index(byWeight, b.Action)
	})
	byAction.Changes, byAction.Settings = shortened(byAction.Changes), shortened(r.Settings)
	byAction.Print(terminal.NewPrinter(&whole))
	for line := range strings.Lines(whole.String()) {
		if details.Len() > maxDetails {
			details.WriteString("The rest does not fit here. Run tenure plan to see it.\n")
			break
		}
		details.WriteString(words.Cut(strings.TrimSpace(line), maxLineLength) + "\n")
	}
	if !r.IsEmpty() {
		text += "\n<details><summary>Field by field</summary>\n\n" + fenced(details.String()) + "\n</details>\n"
	}
	_, err := io.WriteString(to, text)
	return err
}
