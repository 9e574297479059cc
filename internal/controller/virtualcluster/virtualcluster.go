package virtualcluster

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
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
		NamedBy:  func(user ctrlclient.Object) string { return user.(*v1alpha1.VirtualCluster).Spec.ClusterVersionName },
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
}

func (p *planner) Plan(ctx context.Context, cluster *v1alpha1.VirtualCluster, _ owner.Fleet) (*owner.Plan, error) {
	program := &model.Program{Revision: model.Digest(nil, cluster.Spec), Policy: controlplane.Policy(cluster.Spec)}
	plan := &owner.Plan{Policy: &v1alpha1.Policy{}, Assign: owner.Everywhere(model.Assignment{}, program)}
	if cluster.DeletionTimestamp != nil {
		return plan, nil
	}
	hub, names := p.host.Hub, controlplane.NamesOf(cluster)
	err := p.observe(ctx, hub, names)
	if err == nil {
		err = p.refresh(ctx, cluster, names)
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
	state, err := p.state(ctx, hub, p.plane)
	program.Revision, program.Renderer = p.digest, p.plane
	plan.Wants = map[string]owner.Want{v1alpha1.Hub: {Writes: true}}
	plan.Describe = func(object owner.Object, _ owner.Reports) {
		p.describe(&object.(*v1alpha1.VirtualCluster).Status, state)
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
	return plan, err
}

// refresh makes a new plane if anything that it is made from has changed.
func (p *planner) refresh(ctx context.Context, cluster *v1alpha1.VirtualCluster, names controlplane.Names) error {
	var release v1alpha1.ClusterVersion
	if err := p.reader.Get(ctx, ctrlclient.ObjectKey{Name: cluster.Spec.ClusterVersionName}, &release); apierrors.IsNotFound(err) {
		return p.noSuchVersion(ctx, cluster.Spec.ClusterVersionName)
	} else if err != nil {
		return err
	}
	if fault := stored.Fault(&release); fault != nil {
		return model.Faultf(fault.Reason, "The ClusterVersion %s is broken. %s", release.Name, fault.Message)
	}
	subject := controlplane.Subject{Namespace: names.Namespace, Spec: cluster.Spec}
	if now := time.Now(); !now.Before(p.credentials.RenewAt(subject)) {
		renewed, err := p.credentials.Renewed(subject, now)
		if err != nil {
			return model.Faultf(v1alpha1.ReasonInvalid, "Its certificates cannot be renewed from the Secret %s/%s: %v.",
				names.Namespace, names.Credentials, err)
		}
		p.credentials = renewed
	}
	plane := &controlplane.Plane{
		Subject: subject, Name: cluster.Name, Home: cluster.Namespace, HomeUID: p.homeUID, Version: release.Spec,
		Credentials: p.credentials, Endpoint: p.endpoint,
		AssignsUsers: p.assignsUsers,
	}
	if err := plane.CheckData(p.retained); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(plane, p.plane) {
		p.plane, p.digest = plane, model.Digest(p.host.Hub.HashKey, plane)
	}
	return nil
}

// noSuchVersion lists the others, since tenants may not.
func (p *planner) noSuchVersion(ctx context.Context, name string) error {
	var offered v1alpha1.ClusterVersionList
	if err := p.reader.List(ctx, &offered); err != nil {
		return err
	}
	names := sets.New[string]()
	for _, release := range offered.Items {
		names.Insert(release.Name)
	}
	return model.Faultf(v1alpha1.ReasonSourceMissing,
		"There is no ClusterVersion %s. Ask an admin for it, or make this cluster again with one that exists: %s.",
		name, words.Cut(cmp.Or(strings.Join(sets.List(names), ", "), "none does"), v1alpha1.MaxValueLength))
}

func (p *planner) describe(status *v1alpha1.VirtualClusterStatus, state controlplane.State) {
	status.ControlPlaneNamespace, status.Endpoint, status.CertificatesExpire = p.plane.Namespace, p.endpoint, new(metav1.NewTime(p.credentials.Expiry()))
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady):
		status.Phase, status.KubernetesVersion = v1alpha1.PhaseRunning, p.plane.Version.KubernetesVersion
	case state.Phase == v1alpha1.PhaseError, status.Summary.Problems > 0:
		status.Phase = v1alpha1.PhaseError
	default:
		status.Phase = v1alpha1.PhasePending
	}
}
