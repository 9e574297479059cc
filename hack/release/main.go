// Command release packs built programs. Run it from the repository's root, through make.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ociname "github.com/google/go-containerregistry/pkg/name"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/hack/release/image"
)

const usage = "usage: release image REFERENCE ARCH BINARY FILE | release archives VERSION DIR OS/ARCH..."

func main() {
	err := errors.New(usage)
	switch args := os.Args[1:]; {
	case len(args) == 5 && args[0] == "image":
		if _, err = ociname.NewTag(args[1], ociname.StrictValidation); err == nil || strings.HasPrefix(args[1], "localhost/") {
			err = image.Spec{References: args[1:2], Architecture: args[2], Binary: args[3], Programs: []string{"tenure"}}.Write(args[4])
		}
	case len(args) > 3 && args[0] == "archives":
		err = archives(args[1], args[2], args[3:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

// archives writes one for each platform, the krew manifest, and the checksums of all that is in dir.
func archives(version, dir string, platforms []string) error {
	var listed []any
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		program, name, pack := "tenure", fmt.Sprintf("tenure_%s_%s_%s.tar.gz", version, system, architecture), packTar
		if system == "windows" {
			program, name, pack = "tenure.exe", strings.TrimSuffix(name, "tar.gz")+"zip", packZip
		}
		var packed bytes.Buffer
		if err := pack(&packed, []string{filepath.Join("bin", platform, program), "LICENSE", "README.md"}); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), packed.Bytes(), 0o644); err != nil {
			return err
		}
		listed = append(listed, map[string]any{
			"selector": map[string]any{"matchLabels": map[string]string{"os": system, "arch": architecture}},
			"uri":      homepage + "/releases/download/v" + version + "/" + name, "sha256": fmt.Sprintf("%x", sha256.Sum256(packed.Bytes())), "bin": program,
		})
	}
	if err := writeKrewManifest(filepath.Join(dir, "krew-tenure.yaml"), version, listed); err != nil {
		return err
	}
	return writeChecksums(dir)
}

const homepage = "https://github.com/tenure/tenure"

func writeKrewManifest(file, version string, platforms []any) error {
	text, err := yaml.Marshal(map[string]any{
		"apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin", "metadata": map[string]any{"name": "tenure"},
		"spec": map[string]any{
			"version": "v" + version, "homepage": homepage, "platforms": platforms, "shortDescription": "Plan, inspect and unlock what Tenure keeps",
			"description": "Shows what a change would do, who owns an object and each of its fields, and the state of a fleet.",
		},
	})
	return errors.Join(err, os.WriteFile(file, text, 0o644))
}

func writeChecksums(dir string) error {
	entries, err := os.ReadDir(dir)
	var sums []byte
	for _, entry := range entries {
		content, readErr := os.ReadFile(filepath.Join(dir, entry.Name()))
		sums, err = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), entry.Name()), errors.Join(err, readErr)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "checksums.txt"), sums, 0o644))
}
