package release

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/render/chart"
	"github.com/tenure/tenure/internal/render/placement"
)

// view is what the engine is told of an owner's releases. It is not changed once it is published.
type view struct {
	model.Releases
	// answers is the number of the order that it was made for.
	answers int
	yields  []placement.Yield
	// showing names what each release has among the yields.
	showing map[types.NamespacedName]string
	// adopting are the releases that may still be taking objects over.
	adopting sets.Set[types.NamespacedName]
}

func newView(answers int) *view {
	return &view{
		Releases: model.Releases{Coming: sets.New[model.Key](), Hooked: sets.New[model.Key](), LeftBehind: map[model.Key]model.Hidden{}},
		answers:  answers, showing: map[types.NamespacedName]string{}, adopting: sets.New[types.NamespacedName](),
	}
}

// placesAlike is false if the engine has to render again.
func (v *view) placesAlike(other *view) bool {
	return v.answers == other.answers && v.Unread == other.Unread && v.Unknown == other.Unknown &&
		v.Incomplete == other.Incomplete && slices.Equal(v.Kinds, other.Kinds) &&
		reflect.DeepEqual(v.showing, other.showing) && v.Hooked.Equal(other.Hooked) && v.Coming.Equal(other.Coming) && v.adopting.Equal(other.adopting) &&
		slices.EqualFunc(v.yields, other.yields, func(a, b placement.Yield) bool {
			return a.Restraint == b.Restraint && a.IsSettled == b.IsSettled
		})
}

func (v *view) equal(other *view) bool {
	return v.placesAlike(other) && reflect.DeepEqual(v.Releases, other.Releases)
}

func (v *view) addKinds(kinds ...schema.GroupKind) {
	for _, kind := range kinds {
		if !slices.Contains(v.Kinds, kind) {
			v.Kinds = append(v.Kinds, kind)
		}
	}
}

func kindsOf(objects []chart.Object) (kinds []schema.GroupKind) {
	for _, object := range objects {
		if kind := object.Key().GroupKind; !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// keysOf has each object with and without its namespace, since only the engine knows which kinds have one.
func keysOf(objects []chart.Object) (keys []model.Key) {
	for _, object := range objects {
		key := object.Key()
		keys = append(keys, key, model.Key{GroupKind: key.GroupKind, Name: key.Name})
	}
	return keys
}

func those(objects []chart.Object, are func(chart.Object) bool) []chart.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object chart.Object) bool { return !are(object) })
}

// comesFirst is true for what pre-install and pre-upgrade hooks can count on.
func comesFirst(object chart.Object) bool {
	return object.IsEarly || object.Key().GroupKind == builtin.Namespace
}

// yieldOf is some objects of a release's results.
func (r *release) yieldOf(objects []chart.Object, restraint placement.Restraint, results ...*chart.Result) placement.Yield {
	yield := placement.Yield{Release: r.name, PerNamespace: r.PerNamespace, Objects: objects, Hidden: r.formerHidden, Restraint: restraint}
	for _, part := range results {
		if part == nil {
			continue
		}
		yield.Hidden = slices.Concat(yield.Hidden, part.Hidden)
		for _, hook := range part.Hooks {
			if yield.Hooks = append(yield.Hooks, hook.Key()); hook.Key().GroupKind == builtin.ServiceAccount && hook.Name != "" {
				yield.HookAccounts = append(yield.HookAccounts, types.NamespacedName{Namespace: hook.Namespace, Name: hook.Name})
			}
		}
	}
	return yield
}
