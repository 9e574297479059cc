package rollout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/words"
)

// Member is what one cluster of a stage shows.
type Member struct {
	Name string
	// IsDone means in sync and healthy at the newest revision, and IsIll that it has a problem at whichever it has.
	IsDone, IsIll bool
	// WaitingFor may say why it is not done.
	WaitingFor string
}

// heldIn maps each cluster that waits for its turn to the revision that it has meanwhile.
func heldIn(status v1alpha1.StageStatus) map[string]string {
	held := map[string]string{}
	for _, group := range status.Held {
		for _, name := range group.Clusters {
			held[name] = group.Revision
		}
	}
	return held
}

func setHeld(status *v1alpha1.StageStatus, held map[string]string) {
	byRevision := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		byRevision[held[name]] = append(byRevision[held[name]], name)
	}
	status.Held = nil
	for _, revision := range slices.Sorted(maps.Keys(byRevision)) {
		status.Held = append(status.Held, v1alpha1.HeldClusters{Revision: revision, Clusters: byRevision[revision]})
	}
}

// holdAll keeps each cluster of a stage to what it has, as a revision enters.
func holdAll(status *v1alpha1.StageStatus, stage Stage, entering string) {
	before, held := heldIn(*status), map[string]string{}
	for _, member := range stage.Members {
		revision, wasHeld := before[member.Name]
		if !wasHeld {
			revision = status.Revision
		}
		if revision != entering {
			held[member.Name] = revision
		}
	}
	setHeld(status, held)
}

// release gives the stage's revision to as many more clusters as maxUnavailable allows, and reports whether it did.
// Those that are ill go first, since they have the least to lose and may be what the change is for.
func release(status *v1alpha1.StageStatus, stage Stage) bool {
	before, room := heldIn(*status), cmp.Or(stage.MaxUnavailable, len(stage.Members))
	var ill, well []string
	for _, member := range stage.Members {
		switch _, isHeld := before[member.Name]; {
		case isHeld && member.IsIll:
			ill = append(ill, member.Name)
		case isHeld:
			well = append(well, member.Name)
		case !member.IsDone:
			room--
		}
	}
	queue, held := append(ill, well...), map[string]string{}
	for _, name := range queue[max(0, min(room, len(queue))):] {
		held[name] = before[name]
	}
	setHeld(status, held)
	return len(held) < len(queue)
}

// cause says why a stage is not healthy.
func cause(status *v1alpha1.StageStatus, stage Stage) string {
	held := heldIn(*status)
	for _, member := range stage.Members {
		if _, isHeld := held[member.Name]; stage.Obstacle == "" && !isHeld && !member.IsDone {
			return words.Cut(member.Name+": it still waits for "+cmp.Or(member.WaitingFor, "its objects to be written"), v1alpha1.MaxMessageLength)
		}
	}
	return stage.Obstacle
}
