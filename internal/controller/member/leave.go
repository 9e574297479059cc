package member

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine/search"
)

const (
	// leavePatience is how long a member that is leaving may be unusable before it goes unreleased.
	leavePatience  = 10 * time.Second
	releaseTimeout = 10 * time.Minute
)

// departure releases a member's objects in the background.
type departure struct {
	stop func()
	// news holds the latest that has not been read.
	news chan news
	last *news
}

type news struct {
	released, final bool
	reason, message string
}

// leave takes a member out of the fleet first, so that no owner prunes there, and then releases.
func (r *Reconciler) leave(ctx context.Context, cluster *v1alpha1.MemberCluster, term *Term) error {
	r.fleet.Remove(cluster.Name)
	if !controllerutil.ContainsFinalizer(cluster, v1alpha1.Finalizer) {
		r.forget(cluster.Name)
		return nil
	}
	m := r.member(cluster, term)
	if m.departure == nil {
		meant, err := owner.DeletedOnPurpose(ctx, r.Engine.Connection, "memberclusters", cluster)
		if err != nil {
			return err
		}
		if !meant {
			return r.changeFinalizer(ctx, cluster, controllerutil.RemoveFinalizer)
		}
		m.stale.Store(true)
		if err := r.reload(ctx, m, cluster); err != nil {
			return err
		}
		r.depart(m, cluster)
	}
	select {
	case latest := <-m.departure.news:
		m.departure.last = &latest
	default:
	}
	return r.reportDeparture(ctx, cluster, m.departure.last)
}

func (r *Reconciler) reportDeparture(ctx context.Context, cluster *v1alpha1.MemberCluster, latest *news) error {
	if latest == nil {
		return nil
	}
	before, status := cluster.DeepCopy(), metav1.ConditionFalse
	if latest.released {
		status = metav1.ConditionTrue
	}
	setCondition(cluster, v1alpha1.ConditionReleased, status, latest.reason, latest.message)
	setCondition(cluster, v1alpha1.ConditionReady, metav1.ConditionFalse, "Leaving", latest.message)
	if err := r.writeStatus(ctx, before, cluster, v1alpha1.ConditionReleased); err != nil || !latest.final {
		return err
	}
	if !latest.released {
		log.FromContext(ctx).Error(nil, latest.message)
	}
	return r.changeFinalizer(ctx, cluster, controllerutil.RemoveFinalizer)
}

func (r *Reconciler) depart(m *member, cluster *v1alpha1.MemberCluster) {
	l, everConnected := m.link, cluster.Status.ClusterID != ""
	m.unlink()
	d := &departure{stop: func() {}, news: make(chan news, 1)}
	m.departure = d
	unreleased := func(cause string) news {
		if !everConnected {
			return news{released: true, final: true, reason: "NeverConnected", message: "It was never connected, so there is nothing to release."}
		}
		return news{final: true, reason: "NotReleased", message: fmt.Sprintf(
			"Its objects are still marked and guarded. To release them, run against that cluster: tenure uninstall --context CONTEXT --hub-id %s. %s",
			r.Engine.Guard.Hub, cause)}
	}
	if l == nil {
		d.last = new(unreleased(m.fault.Message))
		return
	}
	tell := func(latest news) {
		select {
		case <-d.news:
		default:
		}
		d.news <- latest
		l.changed()
	}
	d.stop = m.term.Go(func(ctx context.Context) { l.release(ctx, everConnected, unreleased, tell) })
}

// release tries for ever while the member answers, since then someone can fix what is in the way.
func (l *link) release(ctx context.Context, patient bool, unreleased func(cause string) news, tell func(news)) {
	for answered := time.Now(); ctx.Err() == nil; time.Sleep(reconnectEvery) {
		connection, _, err := l.connect(ctx)
		if err != nil {
			if !patient || time.Since(answered) > leavePatience {
				tell(unreleased(asFault(err, l.config.Host).Message))
				return
			}
			continue
		}
		timed, cancel := context.WithTimeout(ctx, releaseTimeout)
		report, err := (&search.Search{Connection: connection, Hub: l.settings.Guard.Hub}).Abandon(timed, search.Leaving)
		cancel()
		connection.Close()
		if err == nil {
			tell(news{released: true, final: true, reason: "Released", message: report})
			return
		}
		answered = time.Now()
		tell(news{reason: "Retrying", message: "Releasing failed and is tried again: " + err.Error()})
	}
}
