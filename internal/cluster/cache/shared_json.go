package cache

import (
	"bytes"
	"slices"
	"unique"

	"github.com/tenure/tenure/internal/model/marks"
)

// sharedJSON is a text of which copies share most. In a built-in kind, all that sets copies apart comes before
// the labels, but for the place and the time of the first manager entry.
type sharedJSON struct {
	// own is the start of the text, and then what stands between the shared parts.
	own     string
	lengths [len(gaps)]uint8
	parts   [len(gaps) + 1]unique.Handle[string]
}

// gaps each follow a text, and have a length.
var gaps = [...]struct {
	after  string
	length int
}{{`"` + marks.PlaceAnnotation + `":"`, len(marks.Place("", "", ""))}, {`"time":"`, len("2006-01-02T15:04:05Z")}}

func share(text []byte) (s sharedJSON) {
	start := max(1, bytes.Index(text, []byte(`"labels":`)))
	own, rest := slices.Clip(text[:start]), text[start:]
	for i, gap := range gaps {
		end := 0
		if at := bytes.Index(rest, []byte(gap.after)); at >= 0 && at+len(gap.after)+gap.length <= len(rest) {
			end, s.lengths[i] = at+len(gap.after), uint8(gap.length)
		}
		s.parts[i], own, rest = unique.Make(string(rest[:end])), append(own, rest[end:][:s.lengths[i]]...), rest[end:][s.lengths[i]:]
	}
	s.own, s.parts[len(gaps)] = string(own), unique.Make(string(rest))
	return s
}

func (s sharedJSON) join() []byte {
	size, start := len(s.own)+len(s.parts[len(gaps)].Value()), len(s.own)
	for i, length := range s.lengths {
		size, start = size+len(s.parts[i].Value()), start-int(length)
	}
	text, own := append(make([]byte, 0, size), s.own[:start]...), s.own[start:]
	for i, length := range s.lengths {
		text, own = append(append(text, s.parts[i].Value()...), own[:length]...), own[length:]
	}
	return append(text, s.parts[len(gaps)].Value()...)
}
