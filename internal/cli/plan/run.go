package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	"github.com/tenure/tenure/internal/controller/kinds"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/controller/release"
	"github.com/tenure/tenure/internal/engine"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/marks"
)

// run drives the controller's own planners and engines once, over one idea of what the hub would hold.
type run struct {
	*request
	state    *snapshot
	clusters fleet.Clusters
	previews map[string]*engine.Preview
	subjects map[marks.Owner]owner.Object
	// followers are the subjects that are in no file, each with the clusters on which the files may touch it. Nil is all.
	followers map[marks.Owner]sets.Set[string]
	stages    map[marks.Owner][]v1alpha1.Stage
	assumed   map[model.Key]*unstructured.Unstructured
	shifts    *shifts
	// kinds are the CRDs that are taken for applied, on each cluster.
	kinds    map[string]definitions
	outcomes []outcome
	// local are the clusters on which some kinds were compared with no dry run.
	local      []string
	localKinds sets.Set[string]
	rendered   Rendered
	result     Result
}

type outcome struct {
	name    marks.Owner
	plan    *owner.Plan
	reports owner.Reports
	changes []Change
	// unchanged counts the objects that need no change.
	unchanged int
}

func (q *request) newRun() *run {
	return &run{
		request: q, state: q.live.clone(), subjects: map[marks.Owner]owner.Object{}, followers: map[marks.Owner]sets.Set[string]{},
		stages: map[marks.Owner][]v1alpha1.Stage{}, assumed: map[model.Key]*unstructured.Unstructured{}, kinds: map[string]definitions{}, shifts: newShifts(),
		result: Result{Changes: []Change{}, Notes: []string{}},
	}
}

func (r *run) names() []marks.Owner {
	return slices.SortedFunc(maps.Keys(r.subjects), func(a, b marks.Owner) int { return strings.Compare(a.String(), b.String()) })
}

// scope is equal for two runs that would find the same.
func (r *run) scope() string {
	kinds := map[string][]string{}
	for cluster, defined := range r.kinds {
		for kind := range defined {
			kinds[cluster] = append(kinds[cluster], kind.String())
		}
		slices.Sort(kinds[cluster])
	}
	going := slices.DeleteFunc(r.names(), func(name marks.Owner) bool { return r.subjects[name].GetDeletionTimestamp() == nil })
	return fmt.Sprint(r.names(), going, r.followers, kinds)
}

func (r *run) execute(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	host := &owner.Host{Reader: r.state, Indexer: r.state}
	if err := errors.Join(kinds.Register(ctx, host), r.startHub(ctx, host)); err != nil {
		return err
	}
	// The first round finds the members that matter, so that one that is away delays no other plan.
	// It also foresees the namespaces that tenants' owners are in.
	err := r.drive(ctx, host)
	again := r.connectMembers(ctx) || slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.name.Namespace != "" })
	if err == nil && again && r.awaitRest(ctx) == nil {
		err = r.drive(ctx, host)
	}
	if err == nil {
		err = r.awaitRest(ctx)
	}
	if err == nil {
		r.collect(ctx)
	}
	return err
}

func (r *run) start(ctx context.Context, name string, connection *client.Connection, more engine.Options) *engine.Preview {
	more.Name, more.Connection, more.Guard.Hub, more.HashKey = name, connection, r.HubID, r.hashKey
	more.NameUnknown, more.NewInstaller, connection.AssumedKinds = r.Here, release.NewInstaller, r.kinds[name]
	return engine.StartPreview(ctx, more)
}

func (r *run) startHub(ctx context.Context, host *owner.Host) error {
	sources, err := peers.NewSources(ctx, host)
	if err != nil {
		return err
	}
	// An earlier run's engine may still be reading what that one assumed.
	connection, err := client.Connect(r.hub.Config)
	if err != nil {
		return err
	}
	connection.Assumed = r.assumed
	connection.ListsOnly.Store(r.hub.ListsOnly.Load())
	hub := r.start(ctx, v1alpha1.Hub, connection, engine.Options{CopierOf: sources.CopierOf})
	r.previews, host.Hub = map[string]*engine.Preview{v1alpha1.Hub: hub}, hub.Engine
	host.ReadNamespace = func(_ context.Context, name string) (*metav1.ObjectMeta, error) {
		assumed := hub.Namespace(name)
		return &metav1.ObjectMeta{Name: name, UID: assumed.UID, Labels: assumed.Labels, Annotations: assumed.Annotations}, nil
	}
	r.clusters = fleet.Clusters{v1alpha1.Hub: {Target: model.Target{Name: v1alpha1.Hub}, Engine: hub}}
	for _, member := range all[*v1alpha1.MemberCluster](r.state) {
		if !r.Here && member.DeletionTimestamp == nil {
			r.clusters[member.Name] = fleet.Member(member)
		}
	}
	err = r.awaitRest(ctx)
	for key, object := range r.assumed {
		if shift := r.shifts.namespaces[place{v1alpha1.Hub, key.Name}]; key.GroupKind == builtin.Namespace && object == nil {
			hub.ForgetNamespace(key.Name)
		} else if key.GroupKind == builtin.Namespace {
			hub.AssumeNamespace(object, shift.before.Beyond(shift.after))
		}
	}
	return err
}

func (r *run) drive(ctx context.Context, host *owner.Host) (err error) {
	r.outcomes = nil
	for _, name := range r.names() {
		next := outcome{name: name}
		if next.plan, next.reports, err = host.PlanOnce(ctx, name, r.subjects[name], r.clusters); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		r.outcomes = append(r.outcomes, next)
	}
	return nil
}

// concerns reports whether an owner is planned on a cluster.
func (r *run) concerns(name marks.Owner, cluster string) bool {
	return cmp.Or(r.Cluster, cluster) == cluster && (r.followers[name] == nil || r.followers[name].Has(cluster))
}

// connectMembers reports whether any was needed.
func (r *run) connectMembers(ctx context.Context) bool {
	needed := slices.DeleteFunc(all[*v1alpha1.MemberCluster](r.state), func(member *v1alpha1.MemberCluster) bool {
		return !slices.ContainsFunc(r.outcomes, func(o outcome) bool {
			return o.reports[member.Name] == model.Pending && r.concerns(o.name, member.Name)
		})
	})
	hub, connected := r.previews[v1alpha1.Hub].Connection, make([]fleet.Cluster, len(needed))
	var group sync.WaitGroup
	for i, member := range needed {
		connected[i] = r.clusters[member.Name]
		group.Go(func() {
			connection, err := r.Members.Connect(ctx, hub, member)
			if err == nil && r.WithoutSecrets {
				connection, err = reach.WithoutSecrets(connection)
			}
			if err != nil {
				connected[i].Fault = model.Faultf(v1alpha1.ReasonUnreachable, "%v.", err)
			} else {
				connected[i].Engine = r.start(ctx, member.Name, connection, engine.Options{Hub: hub})
			}
		})
	}
	group.Wait()
	for _, cluster := range connected {
		if r.clusters[cluster.Name] = cluster; cluster.Engine != nil {
			r.previews[cluster.Name] = cluster.Engine.(*engine.Preview)
		}
	}
	return len(needed) > 0
}

func (r *run) awaitRest(ctx context.Context) error {
	quiet := 0
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		quiet++
		for _, cluster := range r.previews {
			if !cluster.AtRest() {
				quiet = 0
			}
		}
		return quiet == 3, nil
	})
}
