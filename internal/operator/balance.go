package operator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

const (
	// sharingLabel is on the leases of one controller's replicas and cluster shards.
	sharingLabel  = "tenure.dev/sharing"
	replicaPrefix = "replica-"
	// modesty is how long a replica that has its share leaves a free lease to the others.
	modesty = 3 * retryPeriod
	// staleLease is when that of a replica that died, or of another count of shards, is deleted.
	staleLease = 10 * time.Minute
)

// leaseName has a dot, which the name of a shard of owners cannot.
func (s *sharing) leaseName(of string) string { return LeaseName(s.Shard) + "." + of }

func (s *sharing) leaseLabels() map[string]string {
	return map[string]string{sharingLabel: model.Digest(nil, s.Shard, s.Count)}
}

// attend holds a lease of this replica's own, by which the others count it.
func (s *sharing) attend(ctx context.Context) {
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	lock := s.newLease(s.leaseName(replicaPrefix+marks.Hash([]byte(s.identity))[:12]), s.leaseLabels(), lost)
	campaign(ctx, lock, func(ctx context.Context) { <-ctx.Done() })
}

func (s *sharing) hasRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held) < s.fairShare
}

// balance gives up one cluster shard if another replica has two fewer.
func (s *sharing) balance(ctx context.Context) {
	leases := s.leases.Leases(v1alpha1.SystemNamespace)
	list, err := leases.List(ctx, metav1.ListOptions{LabelSelector: sharingLabel})
	if err != nil {
		return
	}
	var ours []coordinationv1.Lease
	disagrees := false
	for _, lease := range list.Items {
		hasOurCount := lease.Labels[sharingLabel] == s.leaseLabels()[sharingLabel]
		switch {
		case !strings.HasPrefix(lease.Name, s.leaseName("")) || lease.Spec.RenewTime == nil:
		case time.Since(lease.Spec.RenewTime.Time) > staleLease && (isReplica(lease) || !hasOurCount):
			_ = leases.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion)) // The next round tries again.
		case hasOurCount:
			ours = append(ours, lease)
		default:
			disagrees = disagrees || holderOf(lease, time.Now()) != ""
		}
	}
	if disagrees && !s.disagreed {
		s.Log.Info("Another replica has a different --cluster-shards. Only those that have the leader's get work", "clusterShards", s.Count)
	}
	s.disagreed = disagrees
	share, hasTooMany := judgeBalance(ours, s.identity, s.Count, time.Now())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fairShare = share; hasTooMany && len(s.held) > 0 {
		s.held[slices.Max(slices.Collect(maps.Keys(s.held)))].giveUp(nil)
	}
}

// holderOf is empty for a lease that is free or has run out.
func holderOf(lease coordinationv1.Lease, now time.Time) string {
	if lease.Spec.RenewTime == nil || now.Sub(lease.Spec.RenewTime.Time) > leaseDuration {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

func isReplica(lease coordinationv1.Lease) bool {
	return strings.Contains(lease.Name, "."+replicaPrefix)
}

// judgeBalance gives up nothing while a lease is free, since the one before may be on its way to the other replica.
func judgeBalance(leases []coordinationv1.Lease, self string, count int, now time.Time) (fairShare int, hasTooMany bool) {
	replicas, holdings, total := sets.New(self), map[string]int{}, 0
	for _, lease := range leases {
		switch holder := holderOf(lease, now); {
		case holder == "":
		case isReplica(lease):
			replicas.Insert(holder)
		default:
			holdings[holder]++
			total++
		}
	}
	fewest := count
	for replica := range replicas {
		fewest = min(fewest, holdings[replica])
	}
	// Each has a share of one more than the replica that has fewest.
	if fairShare = fewest + 1; len(replicas) == 1 {
		fairShare = count
	}
	return fairShare, total == count && holdings[self] >= fewest+2
}

// modestLease leaves a free lease to other replicas for a while, if this one has its share.
type modestLease struct {
	*lease
	hasRoom func() bool
	// The lease has been seen free from freeSince to freeUntil.
	freeSince, freeUntil time.Time
}

var errOthersFirst = errors.New("another replica has fewer")

func (m *modestLease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if m.standsBack() {
		return errOthersFirst
	}
	return m.lease.Create(ctx, record)
}

func (m *modestLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if m.standsBack() {
		return errOthersFirst
	}
	return m.lease.Update(ctx, record)
}

func (m *modestLease) standsBack() bool {
	if m.deadline.Load() != nil || m.hasRoom() {
		return false
	}
	if time.Since(m.freeUntil) > modesty {
		m.freeSince = time.Now()
	}
	m.freeUntil = time.Now()
	return time.Since(m.freeSince) < modesty
}
