package plan

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestMarkdownOfAnySizeFitsAPullRequestWithDeletionsFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOfN(rapid.RuneFrom([]rune("`a\n<é\x1b")), 1, 8, -1).Draw(t, "text"), 40)
		result := &Result{Summary: map[Action]int{Delete: 1}}
		for i := range rapid.IntRange(0, 300).Draw(t, "owners") {
			change := Change{Owner: fmt.Sprint("Placement/", i), Action: Update, Kind: "ConfigMap", Name: text}
			change.Diffs = []v1alpha1.Diff{{Path: text, Want: &text}}
			result.Changes, result.Settings = append(result.Changes, change), append(result.Settings, change)
			result.Notes, result.Warnings, result.Unknown = append(result.Notes, text), append(result.Warnings, text), append(result.Unknown, text)
		}
		result.Changes = append(result.Changes, Change{Owner: "Tenant/last", Action: Delete, Kind: "Secret", Name: "s"})
		var out strings.Builder
		err := result.WriteMarkdown(&out)
		lines := strings.Split(out.String(), "\n")
		fence := strings.TrimSuffix(lines[2], "diff")
		inside, _, _ := strings.Cut(strings.Join(lines[3:], "\n"), fence)
		if err != nil || utf8.RuneCountInString(out.String()) > 65_536 || !strings.HasPrefix(lines[3], "- delete 1 Secret") ||
			len(result.Notes) > 0 && !strings.Contains(inside, "Notes:") {
			t.Fatalf("%v, %d bytes, starting %q", err, out.Len(), lines[:4])
		}
	})
}

func TestMarkdownKeepsWhatTellsTwoLinesApart(t *testing.T) {
	long := strings.Repeat("x", 1000)
	result := &Result{Changes: []Change{
		{Action: Update, Kind: "ConfigMap", Name: "c", Diffs: []v1alpha1.Diff{{Path: "data.k", Have: new(long + "old"), Want: new(long + "new")}}},
		{Action: Error, Kind: "Service", Name: "a", Message: "no port"}, {Action: Error, Kind: "Service", Name: "b", Message: "no type"},
	}}
	var out strings.Builder
	err := result.WriteMarkdown(&out)
	summary, details, _ := strings.Cut(out.String(), "<details>")
	if err != nil || !strings.Contains(summary, "no port") || !strings.Contains(summary, "no type") ||
		!strings.Contains(details, "xold") || !strings.Contains(details, "xnew") {
		t.Errorf("%v:\n%s", err, out.String())
	}
}
