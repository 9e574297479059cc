package archive

import (
	"context"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	// chunkBytes also fits the annotation in which a client-side kubectl apply repeats the object.
	chunkBytes = 128 << 10
	chunkKey   = "content"
)

// Cut cuts the content of a bundle or chart, as sort says, into ConfigMaps or Secrets.
// They are named after their bytes, so two imports never collide.
func Cut(content []byte, sort, name string, isSecret bool) (place *v1alpha1.Chunks, chunks []any) {
	id := marks.Hash(content)[:12]
	place = &v1alpha1.Chunks{Prefix: sort + "-" + name + "-" + id, Secret: isSecret}
	for part := range slices.Chunk(content, chunkBytes) {
		kind, data := metav1.TypeMeta{APIVersion: "v1", Kind: ChunkKind(place)}, map[string][]byte{chunkKey: part}
		metadata := metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: fmt.Sprintf("%s-%d", place.Prefix, len(chunks)),
			Labels: map[string]string{"tenure.dev/" + sort: name, "tenure.dev/" + sort + "-import": id},
		}
		if isSecret {
			chunks = append(chunks, &corev1.Secret{TypeMeta: kind, ObjectMeta: metadata, Data: data})
		} else {
			chunks = append(chunks, &corev1.ConfigMap{TypeMeta: kind, ObjectMeta: metadata, BinaryData: data})
		}
	}
	place.Count = int32(len(chunks))
	return place, chunks
}

// ChunkKind is Secret or ConfigMap.
func ChunkKind(place *v1alpha1.Chunks) string {
	if place.Secret {
		return "Secret"
	}
	return "ConfigMap"
}

// ChunkNames returns the names of some chunks, in order.
func ChunkNames(place *v1alpha1.Chunks) (names []string) {
	for i := range place.Count {
		names = append(names, fmt.Sprintf("%s-%d", place.Prefix, i))
	}
	return names
}

// ReadChunks puts content on the hub together again.
func ReadChunks(ctx context.Context, hub *client.Connection, place *v1alpha1.Chunks) ([]byte, error) {
	return join(place, func(name string) (map[string][]byte, error) {
		return hub.Data(ctx, ChunkKind(place), v1alpha1.SystemNamespace, name)
	})
}

func join(place *v1alpha1.Chunks, get func(name string) (map[string][]byte, error)) (content []byte, _ error) {
	for _, name := range ChunkNames(place) {
		data, err := get(name)
		if err != nil {
			return nil, err
		}
		if len(data[chunkKey]) > chunkBytes {
			return nil, ErrMismatch
		}
		content = append(content, data[chunkKey]...)
	}
	return content, nil
}

// Print writes objects as YAML documents.
func Print(to io.Writer, objects ...any) error {
	for _, object := range objects {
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
