package compare

import (
	"slices"

	"github.com/tenure/tenure/internal/model/shape"
)

// Leaves returns each value in a manifest that the server treats as one, as its difference from nothing.
func Leaves(of *shape.Shape, manifest map[string]any) (leaves Differences) {
	var visit func(at place, want, _ any) any
	visit = func(at place, want, _ any) any {
		if merges(at.shape, want) {
			eachChild(at, want, nil, visit)
		} else {
			leaves = append(leaves, Difference{Path: at.path, Want: want})
		}
		return nil
	}
	visit(place{shape: of}, manifest, nil)
	return slices.DeleteFunc(leaves, func(leaf Difference) bool {
		return slices.Contains([]string{"apiVersion", "kind", "metadata.name"}, leaf.Path.String())
	})
}
