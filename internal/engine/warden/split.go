package warden

import (
	"cmp"
	"slices"
)

// claim is one namespace's standing in one resource, in that resource's smallest unit.
type claim struct {
	share, used, reserved int64
	// need is the room that it is known to want next. Of two that need some, the lower rank asked later.
	need int64
	rank int
	// isClosed means that it can use no more.
	isClosed bool
}

// split is pure. It returns shares that add up to no more than the total, and leaves them as they are while each has room enough.
func split(total int64, claims []claim) []int64 {
	shares, free := make([]int64, len(claims)), total
	for _, c := range claims {
		free -= c.used
	}
	if free < 0 {
		for i, c := range claims {
			shares[i] = min(c.share, c.used)
		}
		take(shares, make([]int64, len(claims)), sum(shares)-total, order(claims, nil))
		return shares
	}
	// What is reserved is as good as used, as far as there is room. Each first keeps what it has of that.
	bases, rooms := make([]int64, len(claims)), make([]int64, len(claims))
	for i, c := range claims {
		extra := min(free, max(0, min(c.reserved, c.share)-c.used))
		bases[i], free = c.used+extra, free-extra
	}
	for i, c := range claims {
		extra := min(free, max(0, c.reserved-bases[i]))
		if bases[i], free = bases[i]+extra, free-extra; !c.isClosed {
			rooms[i] = max(0, c.share-bases[i])
		}
	}
	balance(rooms, floorsOf(free, claims, bases), free, claims)
	for i := range claims {
		shares[i] = bases[i] + rooms[i]
	}
	return shares
}

// floorsOf says how much room each must have. Those that have asked come first, and half of the rest is spread over all.
func floorsOf(free int64, claims []claim, bases []int64) []int64 {
	floors, open := make([]int64, len(claims)), int64(0)
	for _, i := range order(claims, func(a, b claim) int { return a.rank - b.rank }) {
		if c := claims[i]; !c.isClosed {
			floors[i] = min(free, max(0, c.used+c.need-bases[i]))
			free, open = free-floors[i], open+1
		}
	}
	even := max(1, free/max(1, 2*open))
	for _, i := range order(claims, func(a, b claim) int { return cmp.Compare(b.used, a.used) }) {
		if extra := min(free, max(0, even-floors[i])); !claims[i].isClosed {
			floors[i], free = floors[i]+extra, free-extra
		}
	}
	return floors
}

// balance raises each room that is under its floor to well above it, so that it need not move again soon. It takes from as few as it can.
func balance(rooms, floors []int64, free int64, claims []claim) {
	slack := free - sum(floors)
	var raised, others []int
	for _, i := range order(claims, func(a, b claim) int { return b.rank - a.rank }) {
		switch {
		case claims[i].isClosed:
		case rooms[i] >= floors[i]:
			others = append(others, i)
		case claims[i].need > 0:
			rooms[i], raised = floors[i]+slack/2, append(raised, i)
		default:
			rooms[i], raised = 2*floors[i], append(raised, i)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(rooms[b]-floors[b], rooms[a]-floors[a]) })
	open := append(others, raised...)
	take(rooms, floors, sum(rooms)-free, open)
	for spare, left := free-sum(rooms), int64(len(open)); left > 0; left-- {
		rooms[open[left-1]] += spare / left
		spare -= spare / left
	}
}

// take lowers amounts in the order given, each at most to its floor, until the excess is gone.
func take(amounts, floors []int64, excess int64, from []int) {
	for _, i := range from {
		cut := max(0, min(excess, amounts[i]-floors[i]))
		amounts[i], excess = amounts[i]-cut, excess-cut
	}
}

func order(claims []claim, compare func(a, b claim) int) []int {
	indexes := make([]int, len(claims))
	for i := range indexes {
		indexes[i] = i
	}
	if compare != nil {
		slices.SortStableFunc(indexes, func(a, b int) int { return compare(claims[a], claims[b]) })
	}
	return indexes
}

func sum(amounts []int64) (total int64) {
	for _, amount := range amounts {
		total += amount
	}
	return total
}
