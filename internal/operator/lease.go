package operator

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// leaseValidity is how long after asking for a renewal a leader may send anything. Another takes over
// 15 s after it last saw one, and the rest is for a request that is on its way.
const leaseValidity = 12 * time.Second

var errLeaseLost = errors.New("the lease has run out, and another replica may be the leader")

// LeaseName names the lease of a shard in tenure-system.
func LeaseName(shard string) string { return strings.TrimSuffix("tenure-"+shard, "-") }

// lease closes every socket of a leader whose time is up. A process that was frozen would otherwise finish
// what it was doing before it noticed.
type lease struct {
	resourcelock.Interface
	lost context.CancelCauseFunc
	// deadline is nil until the lease is first held.
	deadline atomic.Pointer[time.Time]
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.extend(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.extend(ctx, record, l.Interface.Update)
}

func (l *lease) extend(ctx context.Context, record resourcelock.LeaderElectionRecord,
	write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	deadline := time.Now().Add(leaseValidity)
	if err := l.check(); err != nil {
		return err
	}
	err := write(ctx, record)
	if err == nil && record.HolderIdentity == l.Identity() {
		l.deadline.Store(&deadline)
	}
	return err
}

func (l *lease) check() error {
	// The monotonic clock stands still while a machine is suspended, so the wall clock is asked too.
	if deadline, now := l.deadline.Load(), time.Now(); deadline != nil && (now.After(*deadline) || now.Round(0).After(deadline.Round(0))) {
		l.lost(errLeaseLost)
		return errLeaseLost
	}
	return nil
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

func (l *lease) guarding(dial dialer) dialer {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return leasedSocket{socket, l}, nil
	}
}

type leasedSocket struct {
	net.Conn
	lease *lease
}

func (s leasedSocket) Write(data []byte) (int, error) {
	if err := s.lease.check(); err != nil {
		return 0, err
	}
	return s.Conn.Write(data)
}
