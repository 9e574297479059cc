package manifests

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

var extensions = []string{".yaml", ".yml", ".json"}

// Path reads a file, or every manifest in and below a folder.
func (r *Reader) Path(name string) ([]Document, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.IsDir() {
		return r.Tree(os.DirFS(name), ".", filepath.ToSlash(name))
	}
	return r.Decode(name, file)
}

// Tree reads every manifest at or below root, in order of name. Messages put shownAs before each path.
func (r *Reader) Tree(files fs.FS, root, shownAs string) (documents []Document, err error) {
	err = fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		place := path.Join(shownAs, name)
		switch {
		case err != nil:
			return err
		// Editors and version control keep copies in hidden files.
		case name != root && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return nil
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(files, name):
			return fmt.Errorf("%s is a link to a folder, which is not followed; name that folder itself", place)
		case !slices.Contains(extensions, strings.ToLower(path.Ext(name))):
			r.skip(place, "it is not a .yaml, .yml or .json file")
			return nil
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return cmp.Or(err, fmt.Errorf("%s is a link or a device; name the file itself", place))
		}
		found, err := r.Decode(place, file)
		documents = append(documents, found...)
		return err
	})
	return documents, err
}

func isFolder(files fs.FS, name string) bool {
	info, err := fs.Stat(files, name)
	return err == nil && info.IsDir()
}

// Distinct names both places if an object is defined twice. A new apiVersion is the same object.
func Distinct(documents []Document) error {
	seen := map[string]string{}
	for _, document := range documents {
		key := fmt.Sprint(document.GroupVersionKind().GroupKind(), " ", document.GetNamespace(), " ", document.GetName())
		if first, repeated := seen[key]; repeated {
			return fmt.Errorf("%s %s is defined twice, in %s and in %s; keep one", document.GetKind(), document.GetName(), first, document.Place)
		}
		seen[key] = document.Place
	}
	return nil
}
