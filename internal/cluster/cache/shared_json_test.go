package cache

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSharedJSONIsTheSameTextAgain(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	pieces := rapid.SampledFrom([]string{`"labels":`, gaps[0].after, gaps[1].after, "x", "0123456789"})
	rapid.Check(t, func(t *rapid.T) {
		text := "{" + strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		given := []byte(text)
		if joined := string(share(given).join()); joined != text || string(given) != text {
			t.Fatalf("%s came back as %s", text, joined)
		}
	})
}

func TestCopiesShareAllButTheirOwnParts(t *testing.T) {
	copyOf := func(name, place, at string) sharedJSON {
		return share(fmt.Appendf(nil, `{"name":%q,"labels":{},"tenure.dev/place":%q,"time":%q,"data":{}}`, name, place, at))
	}
	if one, other := copyOf("a", "11111111", "2026-01-01T00:00:00Z"), copyOf("b", "22222222", "2027-02-02T01:01:01Z"); one.parts != other.parts {
		t.Errorf("%v and %v", one, other)
	}
}
