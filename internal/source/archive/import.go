package archive

import (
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
	"github.com/tenure/tenure/internal/source/manifests"
)

// Import reads components, each given as NAME=SOURCE. A name may be given more than once.
func Import(ctx context.Context, name string, arguments []string, notice func(string)) (File, error) {
	bundle := &v1alpha1.Bundle{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Bundle"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	reader, components := NewReader(notice), map[string][]manifests.Document{}
	for _, argument := range arguments {
		component, source, _ := strings.Cut(argument, "=")
		if source == "" || len(validation.IsDNS1123Label(component)) > 0 {
			return File{}, errors.New("--component: write NAME=SOURCE, with a name of lower-case letters, digits and dashes")
		}
		documents, origin, err := read(ctx, reader, source)
		if err != nil {
			return File{}, fmt.Errorf("component %s: %w", component, err)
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
			return File{}, fmt.Errorf("component %s: found no CRD, admission policy or binding; check its path", component)
		}
	}
	slices.SortFunc(bundle.Spec.Source.Origins, func(a, b v1alpha1.Origin) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	packed, err := content.Pack()
	bundle.Spec.Source.Digest = packed.Digest
	return File{bundle, packed}, err
}

func read(ctx context.Context, reader *manifests.Reader, source string) ([]manifests.Document, v1alpha1.Origin, error) {
	if !isGit(source) {
		documents, err := reader.Path(source)
		return documents, v1alpha1.Origin{Path: filepath.ToSlash(filepath.Clean(source))}, err
	}
	files, origin, err := fetch(ctx, source)
	if err != nil {
		return nil, origin, err
	}
	documents, err := reader.Tree(files, origin.Path, "")
	return documents, origin, err
}
