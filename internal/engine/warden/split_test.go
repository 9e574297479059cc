package warden

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(m.Run())
}

func TestASplitFitsTheTotalAndThenRests(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := func(name string) int64 { return max(0, rapid.Int64Range(-10, 12).Draw(t, name)) }
		total, used, isOpen := rapid.Int64Range(0, 60).Draw(t, "total"), int64(0), false
		claims := make([]claim, rapid.IntRange(1, 6).Draw(t, "namespaces"))
		for i := range claims {
			claims[i] = claim{share: small("share"), used: small("used"), reserved: small("reserved"), need: small("need"), rank: i}
			if claims[i].isClosed = rapid.IntRange(0, 9).Draw(t, "closed") == 9; claims[i].isClosed {
				claims[i].reserved = 0
			}
			used, isOpen = used+claims[i].used, isOpen || !claims[i].isClosed
		}
		shares := split(total, claims)
		if sum(shares) > total || used <= total && isOpen && sum(shares) != total {
			t.Fatalf("%v do not add up to %d", shares, total)
		}
		for i, c := range claims {
			if used <= total && shares[i] < c.used || used > total && shares[i] > c.used {
				t.Fatalf("%v for %+v", shares, claims)
			}
			claims[i].share = shares[i]
		}
		if again := split(total, claims); !slices.Equal(again, shares) {
			t.Fatalf("%v became %v", shares, again)
		}
	})
}

// server admits against status.hard, which follows the spec when it is told to.
type server struct{ ledger }

const cpu = corev1.ResourceRequestsCPU

func cores(millis int64) corev1.ResourceList {
	return corev1.ResourceList{cpu: *resource.NewMilliQuantity(millis, resource.DecimalSI)}
}

func newServer(total int64, namespaces int) *server {
	s := &server{ledger{tenant: "t", quota: cores(total), now: time.Unix(1000, 0)}}
	for i := range namespaces {
		s.accounts = append(s.accounts, account{name: fmt.Sprint(i), namespace: namespace{tenant: "t", isOpen: true}, share: &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.ShareOf: "t"}},
			Spec:       corev1.ResourceQuotaSpec{Hard: cores(0)}, Status: corev1.ResourceQuotaStatus{Hard: cores(0)},
		}})
	}
	return s
}

func (s *server) use(i int, size int64) bool {
	status := &s.accounts[i].share.Status
	used := amount(status.Used, cpu) + size
	if used < 0 || size > 0 && used > amount(status.Hard, cpu) {
		return false
	}
	s.now, status.Used = s.now.Add(time.Millisecond), cores(used)
	s.accounts[i].asks = map[corev1.ResourceName]ask{cpu: {amount: max(0, size), at: s.now}}
	return true
}

// settle fails if the moves do not end.
func (s *server) settle(t *rapid.T) {
	for range 20 {
		moves, _ := s.moves()
		if len(moves) == 0 && s.isSettled() {
			return
		}
		for _, a := range s.accounts {
			if moves[a.name] != nil {
				a.share.Spec.Hard = moves[a.name]
			}
			a.share.Status.Hard = a.share.Spec.Hard
		}
	}
	t.Fatal("the shares keep moving")
}

func TestRoomIsNeverGivenTwiceAndAllOfItCanBeUsedFromOneNamespace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total, count := 1000*rapid.Int64Range(8, 40).Draw(t, "total"), rapid.IntRange(1, 6).Draw(t, "namespaces")
		s := newServer(total, count)
		for range 60 {
			i := rapid.IntRange(0, count-1).Draw(t, "namespace")
			switch share := s.accounts[i].share; rapid.IntRange(0, 2).Draw(t, "step") {
			case 0:
				s.use(i, 250*rapid.Int64Range(-8, 8).Draw(t, "size"))
			case 1:
				share.Status.Hard = share.Spec.Hard
			// Any one of the writes may be all that arrives.
			case 2:
				if moves, _ := s.moves(); moves[s.accounts[i].name] != nil {
					share.Spec.Hard = moves[s.accounts[i].name]
				}
			}
			held := int64(0)
			for _, a := range s.accounts {
				held += max(amount(a.share.Spec.Hard, cpu), amount(a.share.Status.Hard, cpu), amount(a.share.Status.Used, cpu))
			}
			if held > total {
				t.Fatalf("%d of %d are held", held, total)
			}
		}
		for i, a := range s.accounts {
			s.use(i, -amount(a.share.Status.Used, cpu))
		}
		one := rapid.IntRange(0, count-1).Draw(t, "one")
		for used := int64(0); used < total; used += 500 {
			if s.settle(t); !s.use(one, 500) {
				t.Fatalf("it is stuck at %d of %d", used, total)
			}
		}
	})
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"requests.cpu=1.5": "1500", "requests.cpu=0.0001": "0", "requests.cpu=9E": fmt.Sprint(maxAmount), "pods=1,requests.cpu=250m": "250",
		"requests.cpu=1e999999999": "is not", "requests.cpu=-1": "is not", "requests.cpu": "is not", "requests.cpu=8cores": "is not",
	} {
		list, err := ParseAmounts(text)
		if err == nil && fmt.Sprint(amount(list, cpu)) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, %v", text, list, err)
		}
	}
}
