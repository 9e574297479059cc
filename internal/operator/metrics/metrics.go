package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/model"
)

var (
	factory = promauto.With(controllermetrics.Registry)

	objects = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_objects", Help: "Declared objects, by their owner's kind and whether they are synced or unsynced.",
	}, []string{"kind", "state"})
	problems = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "tenure_problems", Help: "Problems in owners' status, by kind."}, []string{"kind"})
	owners   = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenure_owners", Help: "Owners, by kind and the reason of their Ready condition.",
	}, []string{"kind", "reason"})
	writes = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_writes_total", Help: "Objects written, by their owner's kind and what was done.",
	}, []string{"kind", "action"})
	renders = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_renders_total", Help: "Times that an owner, or a part of one, was rendered for a cluster, by its kind.",
	}, []string{"kind"})
	repairs = factory.NewCounter(prometheus.CounterOpts{Name: "tenure_repairs_total",
		Help: "Objects that were put back after someone changed or deleted them."})
	requests = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "tenure_requests_total", Help: "Requests that the hub and members answered, by method and status code.",
	}, []string{"method", "code"})
	convergence = factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tenure_converge_seconds", Help: "Time from seeing an owner's new spec, or that it is not Ready, until it is Ready.",
		Buckets: prometheus.ExponentialBuckets(0.1, 2.5, 12),
	}, []string{"kind"})
	members = factory.NewGaugeVec(prometheus.GaugeOpts{Name: "tenure_members",
		Help: "Member clusters, by Connected, Connecting or the reason of their fault."}, []string{"state"})
)

// ClusterShards counts those that this replica serves.
var ClusterShards = factory.NewGauge(prometheus.GaugeOpts{Name: "tenure_cluster_shards", Help: "Cluster shards whose members this replica serves."})

// Counts of what should never happen.
var (
	Panics = factory.NewCounter(prometheus.CounterOpts{Name: "tenure_panics_total",
		Help: "Panics in an owner's work, each of which became a problem of that owner."})
	WatchFailures = factory.NewCounter(prometheus.CounterOpts{Name: "tenure_watch_failures_total",
		Help: "Watches that a server refused or that could not be sent."})
)

// CountRequests wraps a client's transport.
func CountRequests(next http.RoundTripper) http.RoundTripper {
	return promhttp.InstrumentRoundTripperCounter(requests, next)
}

// Wrote counts one object.
func Wrote(ownerKind string, verb model.Verb) {
	if writes.WithLabelValues(ownerKind, string(verb)).Inc(); verb == model.Repair {
		repairs.Inc()
	}
}

// Rendered counts one run of a renderer.
func Rendered(ownerKind string) { renders.WithLabelValues(ownerKind).Inc() }

// CountMembers follows a fleet that is still empty.
func CountMembers(all *fleet.Fleet) {
	members.WithLabelValues("Connected")
	counts := map[string]int{}
	add := func(cluster fleet.Cluster, delta int) {
		state := "Connected"
		switch {
		case cluster.Name == "" || cluster.Name == v1alpha1.Hub:
			return
		case cluster.Fault != nil:
			state = string(cluster.Fault.Reason)
		case cluster.Engine == nil:
			state = "Connecting"
		}
		counts[state] += delta
		if members.WithLabelValues(state).Set(float64(counts[state])); counts[state] == 0 && state != "Connected" {
			members.DeleteLabelValues(state)
		}
	}
	all.OnChange(func(before, after fleet.Cluster) {
		add(after, +1)
		add(before, -1)
	})
}

// Owner is one owner's share of the gauges.
type Owner struct {
	Kind string

	reason  string
	summary v1alpha1.Summary
	since   time.Time
}

// Observe takes an owner's stored status.
func (o *Owner) Observe(generation int64, status *v1alpha1.OwnerStatus) {
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	switch settled := ready != nil && ready.Status == metav1.ConditionTrue && status.ObservedGeneration == generation; {
	case !settled && o.since.IsZero():
		o.since = time.Now()
	case settled && !o.since.IsZero():
		convergence.WithLabelValues(o.Kind).Observe(time.Since(o.since).Seconds())
		o.since = time.Time{}
	}
	if ready != nil && status.Summary != nil && (o.reason != ready.Reason || o.summary != *status.Summary) {
		o.Forget()
		o.reason, o.summary = ready.Reason, *status.Summary
		o.add(1)
	}
}

// Forget takes the share away.
func (o *Owner) Forget() {
	if o.reason != "" {
		o.add(-1)
		o.reason = ""
	}
}

func (o *Owner) add(sign float64) {
	owners.WithLabelValues(o.Kind, o.reason).Add(sign)
	problems.WithLabelValues(o.Kind).Add(sign * float64(o.summary.Problems))
	objects.WithLabelValues(o.Kind, "synced").Add(sign * float64(o.summary.Synced))
	objects.WithLabelValues(o.Kind, "unsynced").Add(sign * float64(o.summary.Desired-o.summary.Synced))
}
