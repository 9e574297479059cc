package apply

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// hidden returns the secret values that the manifest or the live object has.
func (j *job) hidden() model.Hidden {
	if j.Want == nil {
		return nil
	}
	hidden := slices.Concat(j.Want.Hidden, j.Program.Releases.LeftBehind[j.Key])
	marked := j.markedTexts()
	if len(marked) == 0 {
		return hidden
	}
	declared := sets.New[string]()
	if j.Want.Manifest != nil {
		declared.Insert(textsIn(j.Want.Manifest.Content, anyText)...)
	}
	for _, text := range marked {
		if !declared.Has(text) {
			inJSON, _ := json.Marshal(text) // A string always marshals.
			hidden = append(hidden, text, string(inJSON[1:len(inJSON)-1]))
		}
	}
	return hidden
}

// mayHoldUnknownSecrets is true while a release that may have written the live object has not been read.
func (j *job) mayHoldUnknownSecrets() bool {
	return (j.Program.Releases.Unread || j.Program.Releases.Unknown) && j.Policy.HelmRelease == ""
}

// fingerprints include those of the live object's texts, since a write leaves the ignored and the shared ones in place.
func (j *job) fingerprints() marks.Fingerprints {
	// Nothing of a Secret is ever shown.
	if j.Key.GroupKind == builtin.Secret {
		return ""
	}
	texts := j.markedTexts()
	if len(j.Want.Hidden) > 0 {
		texts = append(texts, textsIn(j.Want.Manifest.Content, j.Want.Hidden.Occur)...)
	}
	return marks.FingerprintsOf(texts)
}

// lacksFingerprints is true for an object that an earlier release wrote. A plan may not know the secret values, so it leaves this out.
func (j *job) lacksFingerprints() bool {
	_, writes := j.applier.(Writer)
	return writes && !j.ReadOnly && j.live.Annotations[marks.HiddenAnnotation] == "" && j.fingerprints() != ""
}

// markedTexts are those that had a secret value in them when they were written to the live object.
func (j *job) markedTexts() []string {
	if j.live == nil || j.live.Annotations[marks.HiddenAnnotation] == "" {
		return nil
	}
	return textsIn(j.live.Content, marks.Fingerprints(j.live.Annotations[marks.HiddenAnnotation]).Match)
}

func anyText(string) bool { return true }

// textsIn returns the keys and the plain values, at any depth, that pass a test.
func textsIn(value any, passes func(string) bool) (texts []string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, item := range value {
			texts = append(append(texts, textsIn(key, passes)...), textsIn(item, passes)...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item, passes)...)
		}
	default:
		if text := asText(value); text != "" && passes(text) {
			return []string{text}
		}
	}
	return texts
}
