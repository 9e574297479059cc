package schedule

import "github.com/tenure/tenure/internal/engine/decide"

// isFollowed reports whether an object that came after an unwanted one has yet to go.
func (o *owner) isFollowed(s *slot) bool {
	return s.sequence != "" && o.hasUnwanted(func(other *slot) bool { return other.sequence.Follows(s.sequence) })
}

// followsCustom is true for an object that came after a custom resource, and so is not its operator.
func (o *owner) followsCustom(s *slot) bool {
	return s.sequence != "" && o.hasUnwanted(func(other *slot) bool {
		_, isCustom := customPlace(other.key)
		return isCustom && s.sequence.Follows(other.sequence)
	})
}

func (o *owner) hasUnwanted(matches func(*slot) bool) bool {
	for _, s := range o.slots {
		if s.want == nil && matches(s) {
			return true
		}
	}
	return false
}

// noteSequence reads it from the object, since no manifest has it any more.
func (o *owner) noteSequence(s *slot) {
	if s.sequence = ""; s.want != nil || !o.assigned.Removal.Last {
		return
	}
	if objects := o.view(s).Objects; objects != nil {
		if entry := objects.Get(s.key.NamespacedName()); entry != nil {
			s.sequence = entry.Sequence
		}
	}
}

// wakeFollowed follows a slot that has gone.
func (o *owner) wakeFollowed(gone *slot) {
	if gone.sequence == "" {
		return
	}
	for s := range o.held {
		if s.hold == decide.ForFollowers && gone.sequence.Follows(s.sequence) {
			o.enqueue(s)
		}
	}
}
