package archive

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/source/manifests"
)

// File is the output of an import: a Bundle, and its content.
type File struct {
	Bundle *v1alpha1.Bundle
	Packed Packed

	holdsSecret bool
}

// Write prints the chunks before the Bundle, so that they exist when it does.
func (f File) Write(to io.Writer) error {
	var chunks []any
	if f.Bundle.Spec.Source.OCI == nil {
		f.Bundle.Spec.Source.Chunks, chunks = Cut(f.Packed.Compressed, "bundle", f.Bundle.Name, f.holdsSecret)
	}
	return Print(to, append(chunks, f.Bundle)...)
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
	place := file.Bundle.Spec.Source.Chunks
	file.Packed.Digest, file.holdsSecret = file.Bundle.Spec.Source.Digest, place.Secret
	file.Packed.Compressed, err = join(place, func(name string) (map[string][]byte, error) {
		i := slices.IndexFunc(documents, func(d manifests.Document) bool { return d.GetKind() == ChunkKind(place) && d.GetName() == name })
		if i < 0 {
			return nil, fmt.Errorf("%w: the chunk %s is missing", ErrMismatch, name)
		}
		return client.DataOf(&documents[i].Unstructured)
	})
	if err == nil {
		_, err = file.Packed.Unpack()
	}
	return file, err
}
