package blueprint

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/render"
)

// These are stored on users' objects. The first is equal on the versions of one rotated object.
// The second rises each time that a version becomes current, by a rollback too.
const rotationAnnotation, turnAnnotation = marks.RotationAnnotation, "tenure.dev/rotation-turn"

const rotationHashLength = 10

// rotate names an object after its content, and keeps its latest earlier versions.
func (e *expansion) rotate(object *model.Object, kind *shape.Kind, keep int) (err error) {
	hash := object.Manifest.Digest
	if object.GroupKind == builtin.Secret {
		hash = marks.KeyedHash(e.hashKey, []byte("name "+hash))
	}
	series := marks.Hash([]byte(object.Name))
	object.Name, object.IsRotated = object.Name+"-"+hash[:rotationHashLength], true
	annotations := map[string]any{}
	declared, _ := object.Manifest.Content["metadata"].(map[string]any)["annotations"].(map[string]any)
	maps.Copy(annotations, declared)
	versions := slices.DeleteFunc(slices.Clone(e.kindSet.Cluster.Owned(object.GroupVersionKind())), func(t model.Target) bool {
		return t.Annotations[rotationAnnotation] != series
	})
	slices.SortFunc(versions, func(a, b model.Target) int { return cmp.Or(turn(b)-turn(a), strings.Compare(a.Name, b.Name)) })
	current := 1
	if len(versions) > 0 {
		if current = turn(versions[0]); versions[0].Name != object.Name {
			current++
		}
	}
	annotations[rotationAnnotation], annotations[turnAnnotation] = series, strconv.Itoa(current)
	content := withMetadata(withMetadata(object.Manifest.Written, "name", object.Name), "annotations", annotations)
	if object.Manifest, err = render.NewManifest(kind, content, false); err != nil {
		return err
	}
	for _, earlier := range versions {
		if keep > 1 && earlier.Name != object.Name {
			key := object.Key
			key.Name, keep = earlier.Name, keep-1
			e.objects = append(e.objects, model.Object{Key: key, Version: object.Version, Policy: object.Policy, Retained: true})
		}
	}
	return nil
}

func turn(version model.Target) int {
	number, _ := strconv.Atoi(version.Annotations[turnAnnotation]) // A version that has lost it counts as the oldest.
	return number
}
