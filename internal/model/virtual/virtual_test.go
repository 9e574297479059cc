package virtual

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

// Claims are found again by these.
func TestNamesAreAStoredFormat(t *testing.T) {
	got := []string{Cluster("plane").Name("shop", "orders"), Cluster("plane").LabelKey("example.com/app")}
	if want := []string{"orders-shop-cabf1a4be019211fc2bb", "virtual.tenure.dev/app-661150435be386652f9e"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamesAreValidAndDoNotCollide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stem, seen := rapid.StringMatching(`[a-z0-9.:-]{0,250}`).Draw(t, "stem"), sets.New[string]()
		for _, c := range [][3]string{{"a", "b", stem + "-c"}, {"a", "c-b", stem}, {"a", "b", stem + ".c"}, {"a", "b", stem + "-d"}, {"b", "b", stem + "-c"}} {
			name, key := Cluster(c[0]).Name(c[1], c[2]), Cluster(c[0]).LabelKey(c[2])
			if faults := append(validation.IsDNS1035Label(name), validation.IsQualifiedName(key)...); len(faults) > 0 || seen.Has(name) {
				t.Fatalf("%q gives %q and %q: %v", c, name, key, faults)
			}
			seen.Insert(name)
		}
	})
}
