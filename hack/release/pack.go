package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/tenure/tenure/hack/release/image"
)

// The first file is the program.
func modeOf(index int) int64 {
	if index == 0 {
		return 0o755
	}
	return 0o644
}

func packTar(to io.Writer, files []string) (err error) {
	compressed := gzip.NewWriter(to)
	archive := tar.NewWriter(compressed)
	for i, file := range files {
		err = errors.Join(err, image.AddFile(archive, filepath.Base(file), file, modeOf(i)))
	}
	return errors.Join(err, archive.Close(), compressed.Close())
}

func packZip(to io.Writer, files []string) error {
	archive := zip.NewWriter(to)
	for _, file := range files {
		content, readErr := os.ReadFile(file)
		entry, err := archive.Create(filepath.Base(file))
		if err == nil {
			_, err = entry.Write(content)
		}
		if err := errors.Join(readErr, err); err != nil {
			return err
		}
	}
	return archive.Close()
}
