package archive

import (
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/source/manifests"
)

// File is the output of an import: a Bundle, and its content.
type File struct {
	Bundle *v1alpha1.Bundle
	Packed Packed
}

// Write prints the chunks before the Bundle, so that they exist when it does.
func (f File) Write(to io.Writer) error {
	var objects []any
	if f.Bundle.Spec.Source.OCI == nil {
		var chunks []*corev1.ConfigMap
		f.Bundle.Spec.Source.Chunks, chunks = f.Packed.Chunks(f.Bundle.Name)
		for _, chunk := range chunks {
			objects = append(objects, chunk)
		}
	}
	for _, object := range append(objects, f.Bundle) {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(to, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// Parse finds the one Bundle among a file's objects, and its chunks unless it is in a registry.
func Parse(documents []manifests.Document) (file File, err error) {
	for _, document := range documents {
		if document.GroupVersionKind() != v1alpha1.GroupVersion.WithKind("Bundle") {
			continue
		}
		if file.Bundle != nil {
			return file, fmt.Errorf("%s: there is more than one Bundle", document.Place)
		}
		file.Bundle = &v1alpha1.Bundle{}
		if err := document.Strictly(file.Bundle); err != nil {
			return file, err
		}
	}
	if file.Bundle == nil {
		return file, errors.New("it holds no Bundle; tenure bundle import writes one")
	}
	if file.Bundle.Spec.Source.Chunks == nil {
		return file, nil
	}
	file.Packed, err = Join(file.Bundle.Spec.Source, func(name string) (*corev1.ConfigMap, error) {
		i := slices.IndexFunc(documents, func(d manifests.Document) bool { return d.GetKind() == "ConfigMap" && d.GetName() == name })
		if i < 0 {
			return nil, fmt.Errorf("%w: the chunk %s is missing", ErrMismatch, name)
		}
		chunk := &corev1.ConfigMap{}
		return chunk, documents[i].Strictly(chunk)
	})
	if err == nil {
		_, err = file.Packed.Unpack()
	}
	return file, err
}
