package words

import (
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCutAroundKeepsTheDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func(name string) string {
			return rapid.StringOfN(rapid.RuneFrom([]rune("aé")), 0, 60, -1).Draw(t, name)
		}
		start := text("start")
		one, other := start+text("one"), start+text("other")
		a, b := CutAround(one, other, 20)
		if (a == b) != (one == other) || max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) > 20 {
			t.Fatalf("%q and %q", a, b)
		}
	})
}
