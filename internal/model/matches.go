package model

// Matches is a set of an owner's overrides, by index. It has room for a Tenant's and its class's.
type Matches [4]uint64

// Set adds one.
func (m *Matches) Set(index int) { m[index/64%len(m)] |= 1 << (index % 64) }

// Has reports whether one is in the set.
func (m Matches) Has(index int) bool { return m[index/64%len(m)]&(1<<(index%64)) != 0 }

// Add adds those of another set.
func (m *Matches) Add(other Matches) {
	for i := range m {
		m[i] |= other[i]
	}
}

// Matcher is a Cluster that wants to hear which overrides apply to something.
type Matcher interface{ Matched(index int) }
