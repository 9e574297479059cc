package schedule

import (
	"hash/maphash"
	"slices"

	"github.com/tenure/tenure/internal/model"
)

// interests finds the slots that owners have for an object. It goes by a hash, which is an eighth the size of a key.
type interests map[uint64][]interest

type interest struct {
	owner *owner
	slot  *slot
}

var interestSeed = maphash.MakeSeed()

func (all interests) add(o *owner, s *slot) {
	hash := maphash.Comparable(interestSeed, s.key)
	all[hash] = append(all[hash], interest{o, s})
}

func (all interests) remove(s *slot) {
	hash := maphash.Comparable(interestSeed, s.key)
	if all[hash] = slices.DeleteFunc(all[hash], func(i interest) bool { return i.slot == s }); len(all[hash]) == 0 {
		delete(all, hash)
	}
}

func (all interests) each(key model.Key, do func(*owner, *slot)) {
	for _, i := range all[maphash.Comparable(interestSeed, key)] {
		if i.slot.key == key {
			do(i.owner, i.slot)
		}
	}
}
