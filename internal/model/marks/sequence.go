package marks

import (
	"slices"
	"strings"
)

// Sequence is the id of a Blueprint's resource, and then those of all that come before it, with spaces between.
type Sequence string

// NewSequence needs all the earlier ones, not only the nearest.
func NewSequence(id string, earlier []string) Sequence {
	return Sequence(strings.Join(append([]string{id}, earlier...), " "))
}

// Follows reports whether this one's object must be removed before the other's.
// Marks from different versions may contradict each other, so the longer one wins and none waits in a circle.
func (s Sequence) Follows(other Sequence) bool {
	if other == "" || strings.Count(string(s), " ") <= strings.Count(string(other), " ") {
		return false
	}
	id, _, _ := strings.Cut(string(other), " ")
	return slices.Contains(strings.Fields(string(s))[1:], id)
}
