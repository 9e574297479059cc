package fleet

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
)

// Engine takes one cluster's assignments, in this process or on the way to another. It answers with Reports.
type Engine interface {
	// ID is in each of its reports.
	ID() string
	Assign(model.Assignment, *model.Program)
	// Unassign stops all work for an owner and touches none of its objects.
	Unassign(marks.Owner)
}

// Cluster is one cluster at one moment. With neither Engine nor Fault it is still being connected to.
type Cluster struct {
	model.Target
	Engine Engine
	Fault  *model.Fault
	Standing
}

// Standing is what a pick knows of a member besides its labels. It comes from the MemberCluster, so that a restart changes none of it.
type Standing struct {
	Unschedulable, Drained bool
	// IsNew means that it has not been tried yet, and IsDown that it was not Ready when it last was.
	IsNew, IsDown bool
	Properties    *v1alpha1.ClusterProperties
}

// Member returns a member with no engine.
func Member(member *v1alpha1.MemberCluster) Cluster {
	ready := meta.FindStatusCondition(member.Status.Conditions, v1alpha1.ConditionReady)
	return Cluster{
		Target: model.Target{Name: member.Name, Labels: member.Labels, Annotations: member.Annotations},
		Standing: Standing{
			Unschedulable: member.Spec.Unschedulable, Drained: member.Spec.Drained, Properties: member.Status.Properties,
			IsNew: ready == nil, IsDown: ready != nil && ready.Status != metav1.ConditionTrue,
		},
	}
}

// SameLink reports whether both have the same engine or the same fault.
func (c Cluster) SameLink(other Cluster) bool {
	return c.Engine == other.Engine && reflect.DeepEqual(c.Fault, other.Fault)
}

// Clusters are keyed by name.
type Clusters map[string]Cluster

// Fleet holds the current Clusters.
type Fleet struct {
	opened chan struct{}

	mu       sync.Mutex
	clusters Clusters
	// lent means that someone has the map, so that it must be copied before a change.
	lent      bool
	listeners []func(before, after Cluster)
}

// New returns a fleet that answers nobody until it is opened.
func New() *Fleet { return &Fleet{opened: make(chan struct{}), clusters: Clusters{}} }

// OnChange adds a listener, which must not block. A cluster that is no member has no name.
func (f *Fleet) OnChange(listener func(before, after Cluster)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners = append(f.listeners, listener)
}

// Put adds a cluster or replaces it.
func (f *Fleet) Put(cluster Cluster) { f.change(cluster.Name, cluster) }

// Remove has owners forget a cluster. They prune nothing there.
func (f *Fleet) Remove(name string) { f.change(name, Cluster{}) }

func (f *Fleet) change(name string, after Cluster) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.clusters[name]
	if before.SameLink(after) && before.Equal(after.Target) && equality.Semantic.DeepEqual(before.Standing, after.Standing) {
		return
	}
	if f.lent {
		f.clusters, f.lent = maps.Clone(f.clusters), false
	}
	if f.clusters[name] = after; after.Name == "" {
		delete(f.clusters, name)
	}
	for _, listener := range f.listeners {
		listener(before, after)
	}
}

// Open says that every cluster has been Put. An owner that saw only some would forget the rest.
func (f *Fleet) Open() { close(f.opened) }

// Opened is closed by Open.
func (f *Fleet) Opened() <-chan struct{} { return f.opened }

// Clusters waits for Open and returns a map that never changes.
func (f *Fleet) Clusters(ctx context.Context) (Clusters, error) {
	select {
	case <-f.opened:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lent = true
	return f.clusters, nil
}

// Unknown reports the names in a selection that no cluster has.
func (c Clusters) Unknown(selection *v1alpha1.Selection, field string) (problems []v1alpha1.Problem) {
	if selection == nil {
		return nil
	}
	for _, name := range selection.Names {
		if _, known := c[string(name)]; !known {
			problems = append(problems, v1alpha1.Problem{Reason: v1alpha1.ReasonUnreachable, Kind: "MemberCluster", Name: string(name),
				Message: fmt.Sprintf("There is no such member. Run tenure join %s, or take it out of %s.names.", name, field)})
		}
	}
	return problems
}
