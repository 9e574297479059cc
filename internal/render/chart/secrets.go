package chart

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/tenure/tenure/internal/model"
)

// shortestGenerated keeps a user name in a chart's own Secret from hiding each text that has that word.
const shortestGenerated = 10

// hide notes the values of an object that is a Secret, since the chart may repeat them elsewhere.
func (r *renderer) hide(object map[string]any, shortest int) {
	if !isSecret(object) {
		return
	}
	for _, value := range plainValues(object) {
		if len(value) >= shortest {
			r.hidden.Insert(forms(value)...)
		}
	}
}

func isSecret(object map[string]any) bool {
	return object["apiVersion"] == "v1" && object["kind"] == "Secret"
}

func plainValues(secret map[string]any) map[string]string {
	values := map[string]string{}
	encoded, _ := secret["data"].(map[string]any)
	for key, value := range encoded {
		text, _ := value.(string)
		plain, _ := base64.StdEncoding.DecodeString(text) // The server refuses what is not base64.
		values[key] = string(plain)
	}
	plain, _ := secret["stringData"].(map[string]any)
	for key, value := range plain {
		values[key], _ = value.(string)
	}
	return values
}

func forms(text string) []string {
	if text == "" {
		return nil
	}
	quoted := strconv.Quote(text)
	inJSON, _ := json.Marshal(text) // A string always marshals.
	return slices.Compact([]string{text, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), base64.StdEncoding.EncodeToString([]byte(text))})
}

// Texts returns the strings and numbers in some values, in each form that a chart commonly writes them in.
func Texts(value any) (texts model.Hidden) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, Texts(value[name])...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, Texts(item)...)
		}
	case string:
		return forms(value)
	case float64:
		return append(forms(strconv.FormatFloat(value, 'f', -1, 64)), strconv.FormatFloat(value, 'g', -1, 64))
	}
	return texts
}

var secretName = regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|token|credentials?|[a-z_]key)$`)

// SecretTexts returns the Texts under names such as password and apiKey.
func SecretTexts(value any) (texts model.Hidden) {
	for _, text := range SecretValues(value) {
		texts = append(texts, forms(text)...)
	}
	return texts
}

// SecretValues returns them only as they are written.
func SecretValues(value any) (texts []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if text, isText := value[name].(string); isText && secretName.MatchString(name) {
				texts = append(texts, text)
			}
			texts = append(texts, SecretValues(value[name])...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, SecretValues(item)...)
		}
	}
	return texts
}
