package operator

import (
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestJudgeBalance(t *testing.T) {
	now := time.Now()
	// Each letter is a lease of that replica. A capital is one that has run out.
	leases := func(prefix, holders string) (all []coordinationv1.Lease) {
		for i, holder := range strings.Split(holders, "") {
			spec := coordinationv1.LeaseSpec{HolderIdentity: new(strings.ToLower(holder)), RenewTime: &metav1.MicroTime{Time: now}}
			if holder != *spec.HolderIdentity {
				spec.RenewTime.Time = now.Add(-2 * leaseDuration)
			}
			all = append(all, coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenure.", prefix, i)}, Spec: spec})
		}
		return all
	}
	for name, c := range map[string]struct {
		replicas, shards string
		share            int
		tooMany          bool
	}{
		"alone":                  {"a", "aa", 4, false},
		"a newcomer":             {"ab", "aaaa", 1, true},
		"one is on its way":      {"ab", "aaa", 1, false},
		"still uneven":           {"ab", "aaab", 2, true},
		"even":                   {"ab", "aabb", 3, false},
		"as even as it can be":   {"abc", "aabc", 2, false},
		"the other has too many": {"ab", "abbb", 2, false},
		"the other replica died": {"aB", "aaBB", 4, false},
	} {
		share, tooMany := judgeBalance(append(leases(replicaPrefix, c.replicas), leases("members-", c.shards)...), "a", 4, now)
		if share != c.share || tooMany != c.tooMany {
			t.Errorf("%s: a's share is %d, and too many is %v", name, share, tooMany)
		}
	}
}
