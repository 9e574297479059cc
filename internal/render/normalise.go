package render

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render/expr"
)

var neverDeclared = slices.Concat(builtin.ServerSet, []fieldpath.Path{
	fieldpath.Fields("metadata", "namespace"), fieldpath.Fields("metadata", "annotations", builtin.LastApplied),
})

// NewManifest is the one way from what a person, a source or Tenure wrote to what the engine compares and applies.
// In a copy every null is meant.
func NewManifest(kind *shape.Kind, written map[string]any, isCopy bool) (*model.Manifest, error) {
	isPasted := serverSetIdentity(written)
	content, err := normalise(kind, written, isCopy)
	if err != nil {
		return nil, err
	}
	manifest, err := model.NewManifest(content)
	if err != nil {
		return nil, err
	}
	// The digest is of what was written, so a better reading of it changes no object's marks.
	meant := runtime.DeepCopyJSON(content)
	if isPasted {
		for _, path := range builtin.Allocated(kind.GroupKind(), content) {
			if path.First(meant) != nil && !slices.EqualFunc(path, builtin.Finalizers, func(a, b fieldpath.Step) bool { return a.Field == b.Field }) {
				path.Remove(meant)
				manifest.Incidental = append(manifest.Incidental, path)
			}
		}
	}
	if builtin.DropUnset(kind, meant) || manifest.Incidental != nil {
		manifest.Content = meant
	}
	return manifest, nil
}

// serverSetIdentity is true for the output of kubectl get.
func serverSetIdentity(manifest map[string]any) bool {
	metadata, _ := manifest["metadata"].(map[string]any)
	return metadata["uid"] != nil || metadata["resourceVersion"] != nil
}

func normalise(kind *shape.Kind, manifest map[string]any, isCopy bool) (map[string]any, error) {
	manifest = withoutIdleNulls(manifest, kind.Shape, isCopy).(map[string]any)
	for _, path := range slices.Concat(neverDeclared, builtin.Overwritten(kind.GroupKind(), manifest)) {
		path.Remove(manifest)
	}
	metadata, _ := manifest["metadata"].(map[string]any)
	for _, name := range []string{"labels", "annotations"} {
		place := "metadata." + name
		values, err := stringMap(metadata[name], place)
		if err != nil {
			return nil, err
		}
		if len(values) == 0 {
			delete(metadata, name)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if marks.IsMark(key) {
				return nil, fmt.Errorf("%s: this is one of Tenure's own marks; take it out", expr.FieldPlace(place, key))
			}
		}
	}
	if kind.GroupKind() == builtin.Secret {
		return manifest, foldStringData(manifest)
	}
	return manifest, nil
}

// withoutIdleNulls copies a value. It keeps a null that holds off a default and, in a copy, one that no schema explains.
func withoutIdleNulls(value any, at *shape.Shape, isCopy bool) any {
	switch container := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(container))
		for name, field := range container {
			of := at.Field(name)
			if field != nil || of != nil && of.Nullable && of.Default != nil || of == nil && isCopy && at.Has(name) {
				fields[name] = withoutIdleNulls(field, of, isCopy)
			}
		}
		return fields
	case []any:
		items := make([]any, len(container))
		for i, item := range container {
			items[i] = withoutIdleNulls(item, at.Item(), isCopy)
		}
		return items
	// Go's own types have these.
	case uint64:
		return int64(container)
	}
	return value
}

func stringMap(value any, place string) (map[string]any, error) {
	fields, isMap := value.(map[string]any)
	if value != nil && !isMap {
		return nil, fmt.Errorf("%s: must be a map of strings", place)
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if _, isString := fields[key].(string); !isString {
			return nil, fmt.Errorf("%s: must be a string; quote it, or use string() in an expression", expr.FieldPlace(place, key))
		}
	}
	return fields, nil
}

// foldStringData moves stringData into data. The server would do the same, but then keep a key
// that is later dropped.
func foldStringData(secret map[string]any) error {
	plain, plainErr := stringMap(secret["stringData"], "stringData")
	data, dataErr := stringMap(secret["data"], "data")
	if err := errors.Join(plainErr, dataErr); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if _, err := base64.StdEncoding.DecodeString(data[key].(string)); err != nil {
			return fmt.Errorf("%s: is not base64; put plain text under stringData", expr.FieldPlace("data", key))
		}
	}
	delete(secret, "stringData")
	if data == nil && len(plain) > 0 {
		data = map[string]any{}
		secret["data"] = data
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value.(string)))
	}
	return nil
}
