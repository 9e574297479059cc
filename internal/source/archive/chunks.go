package archive

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	// chunkBytes also fits the annotation in which a client-side kubectl apply repeats the object.
	chunkBytes = 128 << 10
	chunkKey   = "content"

	bundleLabel = "tenure.dev/bundle"
	importLabel = "tenure.dev/bundle-import"
)

// Chunks cuts content into ConfigMaps. They are named after their bytes, so two imports never collide.
func (p Packed) Chunks(bundle string) (*v1alpha1.Chunks, []*corev1.ConfigMap) {
	id := marks.Hash(p.Compressed)[:12]
	place := &v1alpha1.Chunks{Prefix: "bundle-" + bundle + "-" + id}
	var chunks []*corev1.ConfigMap
	for part := range slices.Chunk(p.Compressed, chunkBytes) {
		chunks = append(chunks, &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: v1alpha1.SystemNamespace, Name: fmt.Sprintf("%s-%d", place.Prefix, len(chunks)),
				Labels: map[string]string{bundleLabel: bundle, importLabel: id},
			},
			BinaryData: map[string][]byte{chunkKey: part},
		})
	}
	place.Count = int32(len(chunks))
	return place, chunks
}

// ChunkNames returns the names of a source's ConfigMaps, in order.
func ChunkNames(place *v1alpha1.Chunks) (names []string) {
	for i := range place.Count {
		names = append(names, fmt.Sprintf("%s-%d", place.Prefix, i))
	}
	return names
}

// Join puts a source's chunks together again.
func Join(source v1alpha1.BundleSource, get func(name string) (*corev1.ConfigMap, error)) (Packed, error) {
	packed := Packed{Digest: source.Digest}
	for _, name := range ChunkNames(source.Chunks) {
		chunk, err := get(name)
		if err != nil {
			return packed, err
		}
		if len(chunk.BinaryData[chunkKey]) > chunkBytes {
			return packed, ErrMismatch
		}
		packed.Compressed = append(packed.Compressed, chunk.BinaryData[chunkKey]...)
	}
	return packed, nil
}
