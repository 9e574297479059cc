package marks

import (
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
