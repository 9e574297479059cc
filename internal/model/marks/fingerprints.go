package marks

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Fingerprints pick out the texts of an object that have a secret value in them, for whoever no longer knows that value.
type Fingerprints string

// fingerprintLength is too short to test guesses with, and keeps the longest list at 16 KiB. A chance match only hides one more text.
const fingerprintLength = 3

func fingerprint(text string) string { return Hash([]byte(text))[:fingerprintLength] }

// FingerprintsOf returns those of some texts.
func FingerprintsOf(texts []string) Fingerprints {
	all := sets.New[string]()
	for _, text := range texts {
		all.Insert(fingerprint(text))
	}
	return Fingerprints(strings.Join(sets.List(all), " "))
}

// Match reports whether a text is among them.
func (f Fingerprints) Match(text string) bool { return strings.Contains(string(f), fingerprint(text)) }

// MatchAll reports whether each of some texts is.
func (f Fingerprints) MatchAll(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !f.Match(text) })
}

// TextsIn returns the keys and the plain values of an object, at any depth, that pass a test.
func TextsIn(value any, passes func(string) bool) (texts []string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			texts = append(append(texts, TextsIn(key, passes)...), TextsIn(item, passes)...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, TextsIn(item, passes)...)
		}
	case string:
		if value != "" && passes(value) {
			return []string{value}
		}
	default:
		encoded, _ := json.Marshal(value) // The value came from JSON.
		return TextsIn(string(encoded), passes)
	}
	return texts
}
