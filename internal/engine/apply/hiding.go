package apply

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/model"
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
		declared.Insert(marks.TextsIn(j.Want.Manifest.Content, func(string) bool { return true })...)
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
	texts := j.Want.Hidden.TextsIn(j.Key.GroupKind, j.Want.Manifest.Content)
	if j.live != nil {
		texts = slices.Concat(texts, j.markedTexts(), j.Want.Hidden.TextsIn(j.Key.GroupKind, j.live.Content))
	}
	return marks.FingerprintsOf(texts)
}

// lacksFingerprints is true after an earlier release's write, and for a value that has become a secret.
// A plan may not know the secret values, so it leaves this out.
func (j *job) lacksFingerprints() bool {
	_, writes := j.applier.(Writer)
	return writes && !j.ReadOnly && !j.liveFingerprints().MatchAll(j.Want.Hidden.TextsIn(j.Key.GroupKind, j.Want.Manifest.Content))
}

func (j *job) liveFingerprints() marks.Fingerprints {
	return marks.Fingerprints(j.live.Annotations[marks.HiddenAnnotation])
}

// markedTexts are those that had a secret value in them when they were written to the live object.
func (j *job) markedTexts() []string {
	if j.live == nil || j.liveFingerprints() == "" {
		return nil
	}
	return marks.TextsIn(j.live.Content, j.liveFingerprints().Match)
}
