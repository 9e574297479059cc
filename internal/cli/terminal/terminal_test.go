package terminal

import (
	"strings"
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestDiffs(t *testing.T) {
	for name, c := range map[string]struct {
		diff v1alpha1.Diff
		want string
	}{
		"changed":      {v1alpha1.Diff{Path: "a", Have: new("1"), Want: new("2")}, "- a: 1\n+ a: 2\n"},
		"made empty":   {v1alpha1.Diff{Path: "a", Want: new("")}, "+ a: \n"},
		"escape codes": {v1alpha1.Diff{Path: "a\r", Have: new("\x1b[2J\u202e")}, `- a\r: \x1b[2J\u202e` + "\n"},
		"lines":        {v1alpha1.Diff{Path: "a", Have: new("x\ny\n"), Want: new("x\nz\n")}, "  a:\n    x\n-   y\n+   z\n"},
	} {
		var out strings.Builder
		if NewPrinter(&out).Diffs("", []v1alpha1.Diff{c.diff}); out.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, out.String(), c.want)
		}
	}
}
