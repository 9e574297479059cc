package virtualcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/used"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/controlplane"
)

// Pods are not watched, since that would cache every pod of the hub. They are polled until the plane runs.
const pendingPoll, errorPoll = time.Second, 5 * time.Second

// Register adds VirtualCluster and ClusterVersion to a host.
func Register(ctx context.Context, host *owner.Host) error {
	watchVersions, err := used.Register(ctx, host, used.Kind{
		Resource: "clusterversions", UserResource: "virtualclusters",
		New: func() ctrlclient.Object { return &v1alpha1.ClusterVersion{} }, NewUser: func() ctrlclient.Object { return &v1alpha1.VirtualCluster{} },
		NewUsers: func() ctrlclient.ObjectList { return &v1alpha1.VirtualClusterList{} },
		NamedBy: func(user ctrlclient.Object) []string {
			cluster := user.(*v1alpha1.VirtualCluster)
			names := sets.New(cmp.Or(cluster.Status.ClusterVersionName, cluster.Spec.ClusterVersionName), cluster.Spec.UpgradeTo)
			return sets.List(names.Delete(""))
		},
		Describe: func(object ctrlclient.Object, users int32) {
			object.(*v1alpha1.ClusterVersion).Status = v1alpha1.ClusterVersionStatus{ObservedGeneration: object.GetGeneration(), VirtualClusters: &users}
		},
	})
	if err != nil {
		return err
	}
	return owner.Register(host, owner.Kind[*v1alpha1.VirtualCluster]{
		Name: "VirtualCluster", Resource: "virtualclusters", New: func() *v1alpha1.VirtualCluster { return &v1alpha1.VirtualCluster{} },
		NewPlanner: func(name marks.Owner, changed func()) owner.Planner[*v1alpha1.VirtualCluster] {
			return &planner{reader: host.Reader, observer: observer{host: host, name: name, changed: changed}}
		},
		Watch: watchVersions,
	})
}

type planner struct {
	observer
	reader ctrlclient.Reader
	plane  *controlplane.Plane
	// digest is of plane.
	digest string
	// obstacle is what keeps an upgrade from happening. The cluster runs all the same.
	obstacle *model.Fault
}

func (p *planner) Plan(ctx context.Context, cluster *v1alpha1.VirtualCluster, _ owner.Fleet) (*owner.Plan, error) {
	program := &model.Program{Revision: model.Digest(nil, cluster.Spec), Policy: controlplane.Policy(cluster.Spec)}
	plan := &owner.Plan{Policy: &v1alpha1.Policy{}, Assign: owner.Everywhere(model.Assignment{}, program)}
	hub, names := p.host.Hub, controlplane.NamesOf(cluster)
	if cluster.DeletionTimestamp != nil {
		if cluster.Spec.Workloads != nil {
			plan.CleanUp = func(ctx context.Context) error { return removeWorkloads(ctx, hub.Connection, cluster) }
		}
		return plan, nil
	}
	var state controlplane.State
	err := p.observe(ctx, hub, names)
	if err == nil {
		state, err = p.advance(ctx, cluster)
	}
	if errors.Is(err, errPredecessor) {
		plan.Wants, plan.WaitingFor, plan.RetryAfter = map[string]owner.Want{v1alpha1.Hub: {LeaveAlone: true}}, err.Error(), pendingPoll
		plan.Describe = func(object owner.Object, _ owner.Reports) {
			object.(*v1alpha1.VirtualCluster).Status.Phase = v1alpha1.PhasePending
		}
		return plan, nil
	}
	if fault, isFault := errors.AsType[*model.Fault](err); isFault {
		// An admin mends these in objects that are not watched, so all is read again.
		if fault.Reason != v1alpha1.ReasonSourceMissing {
			p.deployment, p.credentials, plan.RetryAfter = nil, nil, errorPoll
		}
		plan.Wants = map[string]owner.Want{v1alpha1.Hub: {LeaveAlone: true}}
		plan.Problems = []v1alpha1.Problem{{Reason: fault.Reason, Message: fault.Message}}
		plan.Describe = func(object owner.Object, _ owner.Reports) {
			object.(*v1alpha1.VirtualCluster).Status.Phase = v1alpha1.PhaseError
		}
		return plan, nil
	} else if err != nil {
		return nil, err
	}
	program.Revision, program.Renderer = p.digest, p.plane
	plan.Wants = map[string]owner.Want{v1alpha1.Hub: {Writes: true}}
	plan.Describe = func(object owner.Object, _ owner.Reports) {
		p.describe(object.(*v1alpha1.VirtualCluster), state)
	}
	switch cause := words.Cut(state.Cause, v1alpha1.MaxMessageLength); state.Phase {
	case v1alpha1.PhaseRunning:
		// Timers stand still while a machine sleeps.
		plan.RetryAfter = min(time.Until(p.credentials.RenewAt(p.plane.Subject))+time.Second, time.Hour)
	case v1alpha1.PhasePending:
		plan.WaitingFor, plan.RetryAfter = cause, pendingPoll
	default:
		plan.RetryAfter = errorPoll
		plan.Problems = []v1alpha1.Problem{{Reason: v1alpha1.ReasonFailing, Message: "The control plane is down and is tried again: " + words.Sentence(cause)}}
	}
	if p.obstacle != nil {
		plan.Problems = append(plan.Problems, v1alpha1.Problem{Reason: p.obstacle.Reason, Message: p.obstacle.Message})
	}
	return plan, nil
}

func (p *planner) describe(cluster *v1alpha1.VirtualCluster, state controlplane.State) {
	status := &cluster.Status
	if status.ClusterVersionName, status.UpgradingTo = p.record.Current(cluster.Spec), ""; p.record.IsUnderWay() {
		status.UpgradingTo = cmp.Or(cluster.Spec.UpgradeTo, status.ClusterVersionName)
	}
	if p.record.Etcd != 0 {
		status.EtcdVersion = fmt.Sprintf("3.%d", p.record.Etcd)
	}
	status.ControlPlaneNamespace, status.Endpoint, status.CertificatesExpire = p.plane.Namespace, p.endpoint, new(metav1.NewTime(p.credentials.Expiry()))
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady),
		p.obstacle != nil && state.Phase == v1alpha1.PhaseRunning && status.Summary.Synced == status.Summary.Desired:
		status.Revoked = p.credentials.Revoked()
		status.Phase, status.KubernetesVersion = v1alpha1.PhaseRunning, p.plane.Version.KubernetesVersion
	case state.Phase == v1alpha1.PhaseError, status.Summary.Problems > 0 && p.obstacle == nil:
		status.Phase = v1alpha1.PhaseError
	default:
		status.Phase = v1alpha1.PhasePending
	}
}
