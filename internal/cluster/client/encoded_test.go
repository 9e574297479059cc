package client

import (
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// A reflector resumes a watch only after these very errors. After any other it lists everything again.
func TestAWatchThatEndsCanBeResumed(t *testing.T) {
	const event = `{"type": "ADDED", "object": {"data": {"metadata": "no"}, "metadata": {"name": "a"}}}` + "\n"
	for stream, want := range map[string]error{event: io.EOF, event + event[:40]: io.ErrUnexpectedEOF} {
		decoder := eventDecoder{events: jsontext.NewDecoder(strings.NewReader(stream))}
		if _, object, err := decoder.Decode(); err != nil || object.(*Encoded).Name != "a" {
			t.Errorf("got %+v, %v", object, err)
		}
		if _, _, err := decoder.Decode(); err != want { //nolint:errorlint // client-go compares them so.
			t.Errorf("got %#v, want %v", err, want)
		}
	}
}
