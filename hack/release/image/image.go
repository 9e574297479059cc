// Package image packs one static program into an OCI image, with no base and no container engine.
// The same input gives the same bytes.
package image

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"
)

const programDir, nobody = "usr/local/bin/", "65532:65532"

// Spec describes an image.
type Spec struct {
	// Binary is the file to pack. The image has it under each of Programs, and starts the first.
	Binary   string
	Programs []string
	// Loaders are packed at their own paths, for a program that is static but position-independent.
	Loaders []string
	// References are the names that the image gets when it is loaded, each with a tag.
	References   []string
	Architecture string
}

// Write saves the image as an archive in the OCI layout.
func (s Spec) Write(file string) error {
	built, err := s.build()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "tenure-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := layout.Write(dir, empty.Index)
	for _, reference := range s.References {
		if err == nil {
			err = store.AppendImage(built, layout.WithPlatform(oci.Platform{OS: "linux", Architecture: s.Architecture}),
				layout.WithAnnotations(map[string]string{"io.containerd.image.name": reference, "org.opencontainers.image.ref.name": reference}))
		}
	}
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	archive, files := tar.NewWriter(&packed), os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return AddFile(archive, name, filepath.Join(dir, name), 0o644)
	})
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return os.WriteFile(file, packed.Bytes(), 0o644)
}

// AddFile leaves out the time and the owner, which differ from build to build.
func AddFile(archive *tar.Writer, name, file string, mode int64) error {
	content, err := os.ReadFile(file)
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
	}
	if err == nil {
		_, err = archive.Write(content)
	}
	return err
}

func (s Spec) build() (oci.Image, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	err := AddFile(archive, programDir+s.Programs[0], s.Binary, 0o755)
	for _, alias := range s.Programs[1:] {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: programDir + alias, Linkname: s.Programs[0], Mode: 0o777}))
	}
	for _, loader := range s.Loaders {
		err = errors.Join(err, AddFile(archive, loader[1:], loader, 0o755))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil },
		tarball.WithMediaType(ocitypes.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, ocitypes.OCIManifestSchema1), ocitypes.OCIConfigJSON), &oci.ConfigFile{
		OS: "linux", Architecture: s.Architecture, RootFS: oci.RootFS{Type: "layers"},
		Config: oci.Config{User: nobody, Entrypoint: []string{"/" + programDir + s.Programs[0]}, Env: []string{"PATH=/" + path.Clean(programDir)}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
