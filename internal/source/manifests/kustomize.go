package manifests

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(filepath.ToSlash(name)))
}

func hasKustomization(files fs.FS, folder string) bool {
	entries, _ := fs.ReadDir(files, folder) // What is no folder has none.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return isKustomization(entry.Name()) })
}

// BuildPath is Path, except that it builds a folder that has a kustomization.
func (r *Reader) BuildPath(name string) ([]Document, error) {
	if isKustomization(name) {
		name = filepath.Dir(name)
	}
	if hasKustomization(os.DirFS(name), ".") {
		return r.build(filesys.MakeFsOnDisk(), name, name)
	}
	if err := refuseSources(os.DirFS(name), ".", filepath.ToSlash(name)); err != nil {
		return nil, err
	}
	return r.Path(name)
}

// BuildTree is Tree, except that it builds a root that has a kustomization.
func (r *Reader) BuildTree(files fs.FS, root, shownAs string) ([]Document, error) {
	if !hasKustomization(files, root) {
		if err := refuseSources(files, root, shownAs); err != nil {
			return nil, err
		}
		return r.Tree(files, root, shownAs)
	}
	// A kustomization may name any folder of the tree, and must reach nothing outside it.
	inMemory := filesys.MakeFsInMemory()
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return inMemory.WriteFile("/"+name, content)
	})
	if err != nil {
		return nil, err
	}
	return r.build(inMemory, "/"+root, path.Join(shownAs, root))
}

// refuseSources keeps patches and templates from being read as whole objects.
func refuseSources(files fs.FS, root, shownAs string) error {
	return fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // Reading it says what is wrong.
		case isKustomization(name):
			return fmt.Errorf("%s has a kustomization; name the one folder that is to be built", path.Join(shownAs, path.Dir(name)))
		case entry.Name() == "Chart.yaml":
			return fmt.Errorf("%s is a Helm chart; use tenure chart import", path.Join(shownAs, path.Dir(name)))
		}
		return nil
	})
}

// build runs no plugin and no Helm.
func (r *Reader) build(files filesys.FileSystem, folder, shownAs string) ([]Document, error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, folder)
	if err != nil {
		return nil, fmt.Errorf("%s: kustomize: %w", shownAs, err)
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("%s: kustomize: %w", shownAs, err)
	}
	return r.Decode("the build of "+shownAs, bytes.NewReader(text))
}
