package rollout

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model/words"
)

const maxChanges, maxFieldsShown, maxChangeLength = 10, 3, 240

// Changes says how two encoded revisions differ. It names objects and fields, and no value but a chart's version.
func Changes(before, after []byte) (changes []string) {
	was, is := parts(before), parts(after)
	for _, name := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
		old, had := was[name]
		switch current, has := is[name]; {
		case !had:
			changes = append(changes, "added "+name)
		case !has:
			changes = append(changes, "removed "+name)
		case !reflect.DeepEqual(old, current):
			changes = append(changes, "changed "+name+detail(old, current))
		}
	}
	for i := range changes {
		changes[i] = words.Cut(changes[i], maxChangeLength)
	}
	if more := len(changes) - maxChanges; more > 0 {
		changes = append(changes[:maxChanges], fmt.Sprintf("and %d more", more))
	}
	return changes
}

// These parts have no fields to show.
type (
	packedChart struct{ name, archive string }
	opaque      struct{ content any }
)

// parts takes a revision apart by what people call its pieces.
func parts(encoded []byte) map[string]any {
	type objects struct{ Objects []map[string]any }
	var input struct {
		Content struct {
			objects
			Copy, Overrides, Policy any
		}
		Targets any
		Sources []objects
		Bundled objects
		Charts  []struct {
			Name, Namespace, Chart, Version, Archive string
			Values, Files                            any
		}
	}
	_ = json.Unmarshal(encoded, &input) // One that is damaged has no parts.
	named := map[string]any{}
	add := func(name string, part any) {
		for _, taken := named[name]; taken; _, taken = named[name] {
			name += " again"
		}
		if part != nil {
			named[name] = part
		}
	}
	for _, list := range append(input.Sources, input.Content.objects, input.Bundled) {
		for _, content := range list.Objects {
			object := unstructured.Unstructured{Object: content}
			add(words.Subject(object.GetKind(), object.GetNamespace(), object.GetName(), ""), content)
		}
	}
	for name, part := range map[string]any{
		"copy": input.Content.Copy, "overrides": input.Content.Overrides, "policy": input.Content.Policy, "targets": input.Targets,
	} {
		add(name, part)
	}
	for _, chart := range input.Charts {
		release := "release " + strings.TrimPrefix(chart.Namespace+"/"+chart.Name, "/")
		add(release, packedChart{chart.Chart + " " + chart.Version, chart.Archive})
		add("values of "+release, chart.Values)
		// Even the keys may be a Secret's.
		if chart.Files != nil {
			add("valuesFrom of "+release, opaque{chart.Files})
		}
	}
	return named
}

func detail(before, after any) string {
	if was, isChart := before.(packedChart); isChart {
		is, _ := after.(packedChart)
		return fmt.Sprintf(": chart %s to %s", was.name, is.name)
	}
	fields := changedFields("", before, after)
	if len(fields) > maxFieldsShown {
		fields = append(fields[:maxFieldsShown], "more")
	}
	return strings.TrimSuffix(": "+strings.Join(fields, ", "), ": ")
}

func changedFields(path string, before, after any) (fields []string) {
	was, wasMap := before.(map[string]any)
	is, isMap := after.(map[string]any)
	wasList, _ := before.([]any)
	switch isList, _ := after.([]any); {
	case reflect.DeepEqual(before, after):
	case wasMap && isMap:
		for _, key := range sets.List(sets.KeySet(was).Union(sets.KeySet(is))) {
			fields = append(fields, changedFields(strings.TrimPrefix(path+"."+key, "."), was[key], is[key])...)
		}
	case len(wasList) > 0 && len(wasList) == len(isList):
		for i := range wasList {
			fields = append(fields, changedFields(fmt.Sprintf("%s[%d]", path, i), wasList[i], isList[i])...)
		}
	case path != "":
		return []string{path}
	}
	return fields
}
