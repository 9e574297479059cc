package image

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheSameProgramGivesTheSameBytes(t *testing.T) {
	build := func(content string, mode fs.FileMode) []byte {
		dir := t.TempDir()
		spec := Spec{Binary: filepath.Join(dir, "program"), Programs: []string{"a", "b"}, References: []string{"localhost/a:1"}, Architecture: "amd64"}
		written := errors.Join(os.WriteFile(spec.Binary, []byte(content), mode),
			os.Chtimes(spec.Binary, time.Time{}, time.Unix(int64(mode), 0)), spec.Write(filepath.Join(dir, "image")))
		archive, err := os.ReadFile(filepath.Join(dir, "image"))
		if err := errors.Join(written, err); err != nil {
			t.Fatal(err)
		}
		return archive
	}
	first := build("one", 0o600)
	if !bytes.Equal(first, build("one", 0o755)) || bytes.Equal(first, build("two", 0o600)) || !bytes.Contains(first, []byte(`"User":"65532:65532"`)) {
		t.Error("the archive depends on more or less than the program's content, or runs as root")
	}
}
