package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/source/manifests"
)

// ImportOptions are the flags of tenure bundle import.
type ImportOptions struct {
	Name string
	// Components are each given as NAME=SOURCE. A name may be given more than once.
	Components []string
	// All takes objects of every kind, and builds kustomizations. Namespace is for the objects that then name none.
	All       bool
	Namespace string
	Clusters  *v1alpha1.Selection
	Notice    func(string)
}

// Import reads components.
func Import(ctx context.Context, options ImportOptions) (File, error) {
	bundle := &v1alpha1.Bundle{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Bundle"}}
	bundle.Name, bundle.Spec.Targets.Clusters = options.Name, options.Clusters
	reader, components := NewReader(options.Notice), map[string][]manifests.Document{}
	wanted, holdsSecret := "CRD, admission policy or binding; check its path, or give --all for other kinds", false
	if options.All {
		reader.Unwanted, wanted = nil, "object; check its path"
	}
	for _, argument := range options.Components {
		component, source, _ := strings.Cut(argument, "=")
		if source == "" || len(validation.IsDNS1123Label(component)) > 0 {
			return File{}, errors.New("--component: write NAME=SOURCE, with a name of lower-case letters, digits and dashes")
		}
		documents, origin, err := read(ctx, reader, source, options.All)
		if err != nil {
			return File{}, fmt.Errorf("component %s: %w", component, err)
		}
		for _, document := range documents {
			holdsSecret = holdsSecret || document.GroupVersionKind().GroupKind() == builtin.Secret
			document.SetNamespace(cmp.Or(document.GetNamespace(), options.Namespace))
		}
		origin.Component = v1alpha1.DNSLabel(component)
		components[component], bundle.Spec.Source.Origins = append(components[component], documents...), append(bundle.Spec.Source.Origins, origin)
	}
	content, err := NewContent(components)
	if err != nil {
		return File{}, err
	}
	for _, component := range slices.Sorted(maps.Keys(components)) {
		// Applying an empty component would prune all that it had.
		if len(content.Components[component]) == 0 {
			return File{}, fmt.Errorf("component %s: found no %s", component, wanted)
		}
	}
	slices.SortFunc(bundle.Spec.Source.Origins, func(a, b v1alpha1.Origin) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	packed, err := content.Pack()
	bundle.Spec.Source.Digest = packed.Digest
	return File{bundle, packed, holdsSecret}, err
}

func read(ctx context.Context, reader *manifests.Reader, source string, builds bool) ([]manifests.Document, v1alpha1.Origin, error) {
	if !isGit(source) {
		origin, readPath := v1alpha1.Origin{Path: filepath.ToSlash(filepath.Clean(source))}, reader.Path
		if builds {
			readPath = reader.BuildPath
		}
		documents, err := readPath(source)
		return documents, origin, err
	}
	files, origin, err := fetch(ctx, source)
	if err != nil {
		return nil, origin, err
	}
	readTree := reader.Tree
	if builds {
		readTree = reader.BuildTree
	}
	documents, err := readTree(files, origin.Path, "")
	return documents, origin, err
}
