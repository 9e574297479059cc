package plan

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
)

// isContent is true for a field that holds manifests or values, which may be secret. Their effect shows on the objects.
func isContent(name string, value any) bool {
	_, isList := value.([]any)
	// A list of values is a selector's.
	return slices.Contains([]string{"objects", "patch", "template", "variables", "default"}, name) || name == "values" && !isList
}

// contentPrefix starts the value of such a field, and is followed by its hash.
const contentPrefix = "\x00"

// describeSettings records how one of Tenure's resources would itself change. Either side may be nil.
func (r *run) describeSettings(kind string, before, after ctrlclient.Object) {
	either := cmp.Or(after, before)
	_, isOwner := either.(owner.Object)
	// A new owner shows in its objects. Where the live one cannot be read, each would look new.
	if !r.isHub || r.Here || before == nil && (isOwner || r.unreadable.Has(kind)) {
		return
	}
	change := Change{Owner: nameOf(kind, either).String(), Action: Update, Kind: kind, Namespace: either.GetNamespace(), Name: either.GetName()}
	switch {
	case before == nil:
		change.Action = Create
	case after == nil:
		change.Action = Delete
	default:
		change.Diffs = slices.DeleteFunc(differences(settingsOf(before), settingsOf(after)),
			func(d v1alpha1.Diff) bool { return kind == "Tenant" && isLimit(d.Path) })
	}
	r.result.Settings = append(r.result.Settings, change)
}

// settingsOf has the text of each field, by its path.
func settingsOf(object ctrlclient.Object) map[string]string {
	settings := map[string]string{}
	var spec map[string]any
	_ = json.Unmarshal([]byte(specOf(object)), &spec) // It has just been marshalled.
	for name, value := range spec {
		schema, _ := value.(map[string]any)
		// A Blueprint's variables are a schema, whose limits are settings.
		if _, isBlueprint := object.(*v1alpha1.Blueprint); !isBlueprint || name != "variables" {
			flatten(fieldpath.Fields("spec", name), value, settings)
			continue
		}
		for keyword, value := range schema {
			flatten(fieldpath.Fields("spec", name, keyword), value, settings)
		}
	}
	for key, value := range object.GetLabels() {
		settings[fieldpath.Fields("metadata", "labels", key).String()] = value
	}
	for key, value := range object.GetAnnotations() {
		if strings.HasPrefix(key, v1alpha1.Group+"/") {
			settings[fieldpath.Fields("metadata", "annotations", key).String()] = value
		}
	}
	return settings
}

func flatten(path fieldpath.Path, value any, into map[string]string) {
	encoded, _ := json.Marshal(value) // It came from JSON.
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch text, isText := value.(string); {
	case isContent(path[len(path)-1].Field, value):
		into[path.String()] = contentPrefix + marks.Hash(encoded)
	case isText:
		into[path.String()] = text
	case len(fields) > 0:
		for name, field := range fields {
			flatten(path.Then(fieldpath.Step{Field: name}), field, into)
		}
	case len(items) > 0 && reflect.TypeOf(items[0]) == reflect.TypeOf(fields) && !slices.Contains([]string{"owners", "exempt"}, path[len(path)-1].Field):
		flattenItems(path, items, into)
	default:
		into[path.String()] = string(encoded)
	}
}

// flattenItems names each by its name or id if all have their own, so that taking out one does not show as a change to the rest.
func flattenItems(path fieldpath.Path, items []any, into map[string]string) {
	var names []string
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name, _ := cmp.Or(fields["id"], fields["name"]).(string)
		names = append(names, name)
	}
	areNamed := sets.New(names...).Delete("").Len() == len(items)
	if areNamed {
		into[path.String()] = strings.Join(names, ", ")
	}
	for i, item := range items {
		below, label := map[string]string{}, strconv.Itoa(i)
		if flatten(fieldpath.Fields("item"), item, below); areNamed {
			label = names[i]
			delete(below, "item.name")
			delete(below, "item.id")
		}
		for rest, text := range below {
			into[path.String()+"["+label+"]"+strings.TrimPrefix(rest, "item")] = text
		}
	}
}

func differences(before, after map[string]string) (diffs []v1alpha1.Diff) {
	side := func(of map[string]string, path string) *string {
		if value, has := of[path]; has {
			return &value
		}
		return nil
	}
	for _, path := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if have, want := side(before, path), side(after, path); !ptr.Equal(have, want) {
			diffs = append(diffs, v1alpha1.Diff{Path: path, Have: have, Want: want})
		}
	}
	return diffs
}

// finishSettings names a change of content only where no object shows it, and never gives its value.
func (r *Result) finishSettings() {
	shown := sets.New[string]()
	for _, change := range r.Changes {
		shown.Insert(change.Owner)
	}
	for i := range r.Settings {
		change := &r.Settings[i]
		change.Diffs = slices.DeleteFunc(change.Diffs, func(diff v1alpha1.Diff) (isShown bool) {
			for _, side := range []*string{diff.Have, diff.Want} {
				if side != nil && strings.HasPrefix(*side, contentPrefix) {
					*side, isShown = model.HiddenMark, shown.Has(change.Owner)
				}
			}
			return isShown
		})
	}
	r.Settings = slices.DeleteFunc(r.Settings, func(change Change) bool { return change.Action == Update && len(change.Diffs) == 0 })
}
