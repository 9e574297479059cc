package warden

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenure/tenure/api/v1alpha1"
)

// maxAmount keeps the sums over thousands of namespaces within 64 bits. It is a petabyte, or a trillion cores.
const maxAmount = 1 << 50

func isCPU(key corev1.ResourceName) bool {
	return key == "cpu" || key == "requests.cpu" || key == "limits.cpu"
}

// amount is in thousandths for CPU, and otherwise whole. It rounds down.
func amount(list corev1.ResourceList, key corev1.ResourceName) int64 {
	quantity, scale := list[key], resource.Scale(0)
	if isCPU(key) {
		scale = resource.Milli
	}
	if quantity.Cmp(*resource.NewScaledQuantity(maxAmount, scale)) > 0 {
		return maxAmount
	}
	value := quantity.ScaledValue(scale)
	if quantity.Cmp(*resource.NewScaledQuantity(value, scale)) < 0 {
		value--
	}
	return max(0, value)
}

func quantity(value int64, key corev1.ResourceName, format resource.Format) resource.Quantity {
	if isCPU(key) {
		return *resource.NewMilliQuantity(value, resource.DecimalSI)
	}
	return *resource.NewQuantity(value, format)
}

// ParseAmounts reads KEY=AMOUNT pairs with commas between them.
func ParseAmounts(text string) (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		key, written, _ := strings.Cut(pair, "=")
		// A long exponent would take minutes to work out.
		if !amountPattern.MatchString(written) || len(list) == maxKeys {
			return nil, fmt.Errorf("%.80q is not KEY=AMOUNT, as in requests.cpu=8 or requests.memory=4Gi", pair)
		}
		list[corev1.ResourceName(key)] = resource.MustParse(written)
	}
	return list, nil
}

const maxKeys = 32

var amountPattern = regexp.MustCompile(`^[0-9]{1,19}(\.[0-9]{1,9})?([KMGTPE]i|[mkMGTPE])?$`)

// ask is a sign that a namespace wants more of a resource: its use has grown by this much, or a controller was refused it.
type ask struct {
	amount    int64
	at        time.Time
	isRefusal bool
}

const askLasts = time.Minute

// account is one namespace that has a share of a tenant's, or is to have one.
type account struct {
	name string
	// namespace is the zero value if that is gone.
	namespace
	// share is nil if there is no ResourceQuota of that name.
	share *corev1.ResourceQuota
	asks  map[corev1.ResourceName]ask
}

// ledger is one tenant at one moment. Its methods are pure.
type ledger struct {
	tenant, hub string
	quota       corev1.ResourceList
	accounts    []account
	now         time.Time
	// isImpatient means that some share has been awaited for so long that the others must not wait with it.
	isImpatient bool
}

func (l *ledger) isMember(a account) bool { return a.tenant == l.tenant && len(l.quota) > 0 }

func (l *ledger) owns(a account) bool {
	return a.share != nil && a.share.Labels[v1alpha1.ShareOf] == l.tenant && a.share.Annotations[hubAnnotation] == l.hub
}

// isStray is true for a namespace that has nothing to do with the tenant any more.
func (l *ledger) isStray(a account) bool {
	return a.tenant != l.tenant && a.mark != l.tenant && !l.owns(a)
}

// counts is true once Kubernetes enforces a share and has added up its use.
func (l *ledger) counts(a account) bool {
	return l.owns(a) && !slices.ContainsFunc(slices.Collect(maps.Keys(l.quota)), func(key corev1.ResourceName) bool {
		_, has := a.share.Status.Hard[key]
		return !has
	})
}

// shares are those that take part in a split.
func (l *ledger) shares() []account {
	return slices.DeleteFunc(slices.Clone(l.accounts), func(a account) bool { return !l.isMember(a) || !l.owns(a) })
}

// awaited names a namespace whose share is not in force.
func (l *ledger) awaited(needsMark bool) string {
	for _, a := range l.accounts {
		if l.isMember(a) && a.isOpen && (!l.counts(a) || needsMark && a.mark != l.tenant) {
			return a.name
		}
	}
	return ""
}

func (l *ledger) used() corev1.ResourceList {
	used := corev1.ResourceList{}
	for key, limit := range l.quota {
		total := int64(0)
		for _, a := range l.shares() {
			total += amount(a.share.Status.Used, key)
		}
		used[key] = quantity(total, key, limit.Format)
	}
	return used
}

// moves returns the next spec.hard of each share that is to change, and whether any grows.
//
// A server admits against status.hard, which follows the spec a moment later. So room counts as taken until both
// have given it up, and for as long as it is used. Nothing grows for a moment while the use of some namespace is not known.
func (l *ledger) moves() (next map[string]corev1.ResourceList, grows bool) {
	shares := l.shares()
	next = map[string]corev1.ResourceList{}
	for _, a := range shares {
		next[a.name] = corev1.ResourceList{}
	}
	for key, limit := range l.quota {
		total, held := amount(l.quota, key), make([]int64, len(shares))
		for i, a := range shares {
			held[i] = max(amount(a.share.Spec.Hard, key), amount(a.share.Status.Hard, key), amount(a.share.Status.Used, key))
		}
		claims, available := l.claims(shares, key), total-sum(held)
		// The share of a namespace that has left is taken until it is gone.
		for _, a := range l.accounts {
			if l.owns(a) && !l.isMember(a) {
				available -= max(amount(a.share.Spec.Hard, key), amount(a.share.Status.Hard, key))
			}
		}
		mayGrow := available >= 0 && (l.isImpatient || l.awaited(false) == "")
		for i, target := range split(total, claims) {
			if target > claims[i].share && mayGrow {
				target = min(target, held[i]+available)
				available -= max(0, target-held[i])
			} else {
				target = min(target, claims[i].share)
			}
			next[shares[i].name][key], grows = quantity(target, key, limit.Format), grows || target > claims[i].share
		}
	}
	for _, a := range shares {
		if equality.Semantic.DeepEqual(next[a.name], a.share.Spec.Hard) {
			delete(next, a.name)
		}
	}
	return next, grows
}

func (l *ledger) claims(shares []account, key corev1.ResourceName) []claim {
	claims, free := make([]claim, len(shares)), amount(l.quota, key)
	for i, a := range shares {
		claims[i] = claim{share: amount(a.share.Spec.Hard, key), used: amount(a.share.Status.Used, key), isClosed: !a.isOpen}
		free -= claims[i].used
	}
	for i, a := range shares {
		if a.isOpen {
			claims[i].reserved = amount(a.reserved, key)
		}
		// Room that is too small for what was refused would only be kept from others.
		if asked := a.asks[key]; l.now.Sub(asked.at) < askLasts && (!asked.isRefusal || asked.amount <= free) {
			claims[i].need, claims[i].rank = asked.amount, int(l.now.Sub(asked.at))
		}
	}
	return claims
}

// isSettled is true when the server admits against each share as it is written.
func (l *ledger) isSettled() bool {
	return !slices.ContainsFunc(l.shares(), func(a account) bool {
		return a.isOpen && !equality.Semantic.DeepEqual(a.share.Spec.Hard, a.share.Status.Hard)
	})
}
