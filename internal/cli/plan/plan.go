package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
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
	"github.com/tenure/tenure/internal/operator/install"
	"github.com/tenure/tenure/internal/source/manifests"
)

// Options are the flags of tenure plan.
type Options struct {
	// Namespace is for documents that name none.
	Namespace      string
	Here           bool
	HubID          string
	AllowedPlugins []string
}

// run is one plan.
type run struct {
	Options
	hub      *client.Connection
	state    *snapshot
	settings engine.Options
	clusters fleet.Clusters
	previews map[string]*engine.Preview
	subjects map[marks.Owner]owner.Object
	stages   map[marks.Owner][]v1alpha1.Stage
	// limitsBefore are those of each Tenant on the hub.
	limitsBefore map[string]map[string]string
	result       Result
}

// Make works out a plan. IsHub says whether Tenure's kinds are installed.
func Make(ctx context.Context, hub *client.Connection, isHub bool, documents []manifests.Document, options Options) (*Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &run{Options: options, subjects: map[marks.Owner]owner.Object{}, result: Result{Changes: []Change{}, Notes: []string{}}}
	r.stages = map[marks.Owner][]v1alpha1.Stage{}
	var err error
	if r.hub, err = readOnly(hub); err != nil {
		return nil, err
	}
	if err := r.load(ctx, isHub, documents); err != nil {
		return nil, err
	}
	host := &owner.Host{Reader: r.state, Indexer: r.state}
	if err := errors.Join(kinds.Register(ctx, host), r.startHub(ctx, host)); err != nil {
		return nil, err
	}
	// The first round finds the members that matter, so that one that is away delays no other plan.
	// It also foresees the namespaces that TenantPlacements are in.
	outcomes, err := r.drive(ctx, host)
	again := r.connectMembers(ctx, outcomes) || slices.ContainsFunc(outcomes, func(o outcome) bool { return o.name.Kind == "TenantPlacement" })
	if err == nil && again && r.awaitRest(ctx) == nil {
		outcomes, err = r.drive(ctx, host)
	}
	if err == nil {
		err = r.awaitRest(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.collect(ctx, outcomes)
	return &r.result, nil
}

// readOnly is the last defence: whatever the code above it does, nothing but reads and dry runs is sent.
func readOnly(connection *client.Connection) (*client.Connection, error) {
	config := rest.CopyConfig(connection.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet && request.URL.Query().Get("dryRun") != metav1.DryRunAll {
				return nil, errors.New("a plan writes nothing")
			}
			return next.RoundTrip(request)
		})
	})
	return client.Connect(config)
}

func (r *run) startHub(ctx context.Context, host *owner.Host) (err error) {
	if r.settings.Guard.Hub = r.HubID; r.HubID == "" {
		if r.settings.Guard.Hub, err = membership.HubID(ctx, r.hub); err != nil {
			return fmt.Errorf("cannot tell the hub's ID, so give --hub-id: %w", err)
		}
	}
	if r.settings.HashKey, err = install.ReadHashKey(ctx, r.hub); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return err
	}
	sources, err := peers.NewSources(ctx, host)
	if err != nil {
		return err
	}
	r.settings.NameUnknown, r.settings.NewInstaller = r.Here, release.NewInstaller
	settings := r.settings
	settings.Name, settings.Connection, settings.CopierOf = v1alpha1.Hub, r.hub, sources.CopierOf
	hub := engine.StartPreview(ctx, settings)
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
	for key, object := range r.hub.Assumed {
		if key.GroupKind == builtin.Namespace {
			present := &corev1.Namespace{}
			err = errors.Join(err, ctrlclient.IgnoreNotFound(r.hub.Read(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "", key.Name, present)))
			hub.AssumeNamespace(object, droppedLabels(present, object))
		}
	}
	return err
}

func (r *run) start(ctx context.Context, name string, connection *client.Connection) *engine.Preview {
	settings := r.settings
	settings.Name, settings.Connection, settings.Hub = name, connection, r.hub
	return engine.StartPreview(ctx, settings)
}

type outcome struct {
	name    marks.Owner
	plan    *owner.Plan
	reports owner.Reports
}

func (r *run) drive(ctx context.Context, host *owner.Host) (outcomes []outcome, err error) {
	for _, name := range slices.SortedFunc(maps.Keys(r.subjects), func(a, b marks.Owner) int { return strings.Compare(a.String(), b.String()) }) {
		next := outcome{name: name}
		if next.plan, next.reports, err = host.PlanOnce(ctx, name, r.subjects[name], r.clusters); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		outcomes = append(outcomes, next)
	}
	return outcomes, nil
}

// connectMembers reports whether any was needed.
func (r *run) connectMembers(ctx context.Context, outcomes []outcome) bool {
	needed := slices.DeleteFunc(all[*v1alpha1.MemberCluster](r.state), func(member *v1alpha1.MemberCluster) bool {
		return !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.reports[member.Name] == model.Pending })
	})
	connected := make([]fleet.Cluster, len(needed))
	var group sync.WaitGroup
	for i, member := range needed {
		connected[i] = r.clusters[member.Name]
		group.Go(func() {
			connection, err := fleet.Connect(ctx, r.hub, member, r.AllowedPlugins)
			if err == nil {
				connection, err = readOnly(connection)
			}
			if err != nil {
				connected[i].Fault = model.Faultf(v1alpha1.ReasonUnreachable, "%v.", err)
			} else {
				connected[i].Engine = r.start(ctx, member.Name, connection)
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
