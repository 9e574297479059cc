package chart

import (
	"encoding/base64"
	"errors"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// keepGenerated gives each value that differs between two renders the one that the object had before.
func (r *renderer) keepGenerated(documents, again []*document) error {
	recorded, err := split("Helm's record", r.HelmManifest, r.Namespace)
	if err != nil {
		return errors.New("the manifest in Helm's record of the release cannot be read")
	}
	var generated [][3]map[string]any
	lacksCertificate := false
	for _, d := range documents {
		twin := slices.IndexFunc(again, func(other *document) bool { return other.Key() == d.Key() })
		if twin < 0 || d.Name == "" || reflect.DeepEqual(d.fields, again[twin].fields) {
			continue
		}
		earlier, err := r.earlier(d, recorded)
		if err != nil {
			return err
		}
		lacksCertificate = lacksCertificate || len(earlier) == 0 && d.hook == nil && slices.ContainsFunc(Texts(d.fields), isPEM)
		generated = append(generated, [3]map[string]any{d.fields, again[twin].fields, earlier})
	}
	for _, three := range generated {
		one, other, earlier := three[0], three[1], three[2]
		// A certificate and the authority that signed it are in different objects, so all are kept or none.
		if lacksCertificate {
			dropPEM(earlier)
		}
		if isSecret(one) {
			carrySecret(one, other, earlier)
		}
		carry(one, other, earlier)
	}
	return nil
}

// isPEM also knows it in base64.
func isPEM(text string) bool {
	return strings.HasPrefix(text, "-----BEGIN") || strings.HasPrefix(text, "LS0tLS1CRUdJT")
}

func dropPEM(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if text, _ := field.(string); isPEM(text) {
				delete(value, name)
			}
			dropPEM(field)
		}
	case []any:
		for _, item := range value {
			dropPEM(item)
		}
	}
}

func (r *renderer) earlier(d *document, recorded []*document) (fields map[string]any, err error) {
	if i := slices.IndexFunc(recorded, func(other *document) bool { return other.Key() == d.Key() }); i >= 0 {
		r.hide(recorded[i].fields, shortestGenerated)
		return recorded[i].fields, nil
	}
	if i := slices.IndexFunc(r.Earlier, func(object Object) bool { return object.Key() == d.Key() }); i >= 0 {
		err = json.Unmarshal([]byte(r.Earlier[i].Content.Value()), &fields)
		return fields, err
	}
	return r.lookup(d.APIVersion, d.Kind, d.Namespace, d.Name)
}

// carrySecret works on the plain values, wherever they are written. It leaves nothing in them for carry to do.
func carrySecret(one, other, earlier map[string]any) {
	ones, others, earliers := plainValues(one), plainValues(other), plainValues(earlier)
	for key, value := range ones {
		if before, existed := earliers[key]; existed && value != others[key] {
			kept := carryText(value, others[key], before)
			for field, form := range map[string]string{"stringData": kept, "data": base64.StdEncoding.EncodeToString([]byte(kept))} {
				if values, _ := one[field].(map[string]any); values[key] != nil {
					values[key] = form
				}
			}
		}
	}
	other["data"], other["stringData"] = one["data"], one["stringData"]
}

// carry changes one, and returns it.
func carry(one, other, earlier any) any {
	if earlier == nil || reflect.DeepEqual(one, other) {
		return one
	}
	switch one := one.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		earliers, _ := earlier.(map[string]any)
		for name, value := range one {
			one[name] = carry(value, others[name], earliers[name])
		}
		return one
	case []any:
		others, _ := other.([]any)
		earliers, _ := earlier.([]any)
		for i, item := range one[:min(len(one), len(others))] {
			one[i] = carry(item, others[i], counterpart(item, others[i], i, earliers))
		}
		return one
	case string:
		second, _ := other.(string)
		if before, isText := earlier.(string); isText {
			return carryText(one, second, before)
		}
	}
	return earlier
}

// counterpart finds a list's item by its name if it has a steady one, or else by its place.
func counterpart(one, other any, index int, among []any) any {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		name, _ := fields["name"].(string)
		return name
	}
	if name := nameOf(one); name != "" && name == nameOf(other) {
		index = slices.IndexFunc(among, func(item any) bool { return nameOf(item) == name })
	}
	if index < 0 || index >= len(among) {
		return nil
	}
	return among[index]
}

// carryText keeps only the generated lines of a file of settings, so that its other settings can change. Any other text is kept whole.
func carryText(one, other, earlier string) string {
	ones, others, earliers := strings.Split(one, "\n"), strings.Split(other, "\n"), strings.Split(earlier, "\n")
	if len(ones) == 1 || len(ones) != len(others) {
		return earlier
	}
	setting := func(line string) string { return line[:strings.IndexAny(line, ":=")+1] }
	for i, line := range ones {
		found := slices.IndexFunc(earliers, func(before string) bool { return setting(before) == setting(line) })
		if line != others[i] {
			if found < 0 || setting(line) == "" || setting(line) != setting(others[i]) {
				return earlier
			}
			ones[i] = earliers[found]
		}
		if found >= 0 {
			earliers = slices.Delete(earliers, found, found+1)
		}
	}
	return strings.Join(ones, "\n")
}
