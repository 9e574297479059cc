package apply

import (
	"slices"

	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// hidden returns the secret values that the manifest or the live object is known to have.
func (j *job) hidden() model.Hidden {
	if j.Want == nil {
		return nil
	}
	if left := j.Program.Releases.LeftBehind[j.Key]; len(left) > 0 {
		return slices.Concat(j.Want.Hidden, left)
	}
	return j.Want.Hidden
}

// mayHoldUnknownSecrets is true if a release that has not been read, or one of an earlier owner, may have written the live object.
func (j *job) mayHoldUnknownSecrets() bool {
	if releases := j.Program.Releases; (releases.Unread || releases.Unknown) && j.Policy.HelmRelease == "" {
		return true
	}
	return j.live != nil && j.Succession.FollowsCharts && slices.ContainsFunc(j.Succession.Replaces, func(previous marks.Owner) bool {
		id := previous.ID(j.site.HubID)
		released, _ := marks.ReleasedBy(id, j.live)
		return released || marks.ProvenOwner(j.live) == id
	})
}
