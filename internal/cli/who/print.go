package who

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenure/tenure/internal/cli/terminal"
)

// Print writes the report for people.
func (r *Report) Print(out *terminal.Printer) {
	owner, protection := "none of Tenure's", "none"
	if r.Owner != "" {
		owner = fmt.Sprintf("%s, which %s it (hub %s)", r.Owner, r.Origin, r.Hub)
	}
	if r.ClaimedBy != "" {
		owner += "; claimed by " + r.ClaimedBy
	}
	if r.Guard != "" {
		protection = "the admission policy tenure-" + r.Guard
	}
	if r.Unlock != nil {
		protection += fmt.Sprintf("; unlocked until %s by %s: %s", r.Unlock.Until, r.Unlock.By, r.Unlock.Reason)
	}
	out.Line("", terminal.Bold, r.Object)
	out.Table("  ", [][]string{{"owner", owner}, {"guard", protection}, {"locks", cmp.Or(strings.Join(r.Locks, ", "), "none")}},
		func(int) terminal.Style { return terminal.Plain })
	out.Line("", terminal.Plain, "")
	rows, styles := [][]string{{"FIELD", "SET BY", "MAY YOU CHANGE IT?"}}, []terminal.Style{terminal.Bold}
	for _, field := range append(r.Fields, Field{Path: "(add a label)", Change: r.AddLabel}, Field{Path: "(delete the object)", Change: r.Delete}) {
		rows = append(rows, []string{field.Path, strings.Join(field.SetBy, ", "), strings.TrimSuffix(field.Change.Answer+": "+field.Change.Why, ": ")})
		styles = append(styles, map[string]terminal.Style{Yes: terminal.Green, No: terminal.Red}[field.Change.Answer])
	}
	out.Table("  ", rows, func(row int) terminal.Style { return styles[row] })
}
