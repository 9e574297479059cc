package schedule

import "time"

// More than maxRepairs, each within fightWindow of being allowed, is a fight with another controller.
const maxRepairs, fightWindow = 20, 2 * time.Second

// Fight paces the repairs of one object.
type Fight struct {
	repairs int
	// Next is when a repair is allowed again.
	Next time.Time
}

// Repaired counts one repair.
func (f *Fight) Repaired(now time.Time) {
	if now.Sub(f.Next) >= fightWindow {
		f.repairs = 0
	}
	f.repairs, f.Next = f.repairs+1, now
	if beyond := f.repairs - maxRepairs; beyond >= 0 {
		f.Next = now.Add(min(fightWindow<<min(beyond, 5), lastRetry))
	}
}
