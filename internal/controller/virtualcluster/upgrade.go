package virtualcluster

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/controlplane"
)

// advance moves the record as far as what has been observed allows, and leaves the plane that goes with it.
func (p *planner) advance(ctx context.Context, cluster *v1alpha1.VirtualCluster) (state controlplane.State, err error) {
	if err := p.readRecord(ctx, cluster); err != nil {
		return state, err
	}
	p.record = p.record.Settled(cluster.Spec, p.deployment)
	// A cluster that is made anew from the file of an upgraded one has no data to move.
	if upgraded := cluster.Spec.UpgradeTo; p.retained == nil && upgraded != "" {
		if _, err := p.version(ctx, upgraded); err == nil {
			p.record.From, p.record.Version = cluster.Spec.ClusterVersionName, upgraded
		}
	}
	current, err := p.version(ctx, p.record.Current(cluster.Spec))
	if err != nil {
		return state, err
	}
	target, err := p.target(ctx, cluster, current)
	if err != nil {
		return state, err
	}
	p.record = p.record.KeepingEtcdImage(current.Spec, controlplane.ImageOf(p.deployment, "etcd"))
	goal := controlplane.Goal{Version: target.Name, Etcd: p.record.EtcdToward(target.Spec), Digest: model.Digest(nil, target.Name, target.Spec)}
	if p.record.IsUnderWay() && p.record.Step.Goal != goal.Digest {
		p.record = p.record.Failed(controlplane.State{Cause: "its target changed while it was under way"})
	}
	look := func() {
		if err = p.refresh(cluster, current, target); err == nil {
			state, err = p.state(ctx, p.host.Hub, p.plane)
		}
	}
	look()
	before := p.record
	switch runs := state.Phase == v1alpha1.PhaseRunning; {
	case err != nil:
		return state, err
	case p.record.IsUnderWay() && state.Phase == v1alpha1.PhaseError:
		p.record = p.record.Failed(state)
	case p.record.IsUnderWay():
		p.record.Step.HasSnapshot = p.record.Step.HasSnapshot || state.HasSnapshot
	case runs:
		p.record.Etcd = cmp.Or(p.record.Etcd, controlplane.EtcdOf(current.Spec))
		p.record = p.record.ServedBy(current.Spec, controlplane.ImageOf(p.deployment, "etcd"))
		p.begin(goal, current, target)
	}
	if p.record != before {
		look()
	}
	if step := p.record.Step; step.Failure != "" && step.Goal == goal.Digest {
		again := "unset upgradeTo and set it again"
		if target.Name == current.Name {
			again = "undo the change to its etcd.image and make it again"
		}
		p.obstacle = model.Faultf(v1alpha1.ReasonRolloutFailed, "The upgrade to %s failed, and the cluster went back: %s "+
			"To try again, correct that ClusterVersion, or %s.", target.Name, words.Sentence(step.Failure), again)
	}
	return state, err
}

func (p *planner) readRecord(ctx context.Context, cluster *v1alpha1.VirtualCluster) (err error) {
	if p.hasRecord {
		return nil
	}
	first := &v1alpha1.ClusterVersion{}
	if err := p.reader.Get(ctx, ctrlclient.ObjectKey{Name: cluster.Spec.ClusterVersionName}, first); ctrlclient.IgnoreNotFound(err) != nil {
		return err
	}
	p.record, err = controlplane.ReadRecord(p.retained, controlplane.EtcdBehind(p.retained, p.deployment, first.Spec))
	// With the Deployment gone nobody can tell whether the step has served, so going back might lose writes.
	if p.record.IsUnderWay() && p.deployment.Name == "" {
		p.record = p.record.Succeeded(cluster.Spec)
	}
	p.hasRecord = err == nil && (first.Name != "" || !p.record.IsInferred)
	return err
}

// begin takes the next step toward a goal, if one is needed and nothing is in its way.
func (p *planner) begin(goal controlplane.Goal, current, target *v1alpha1.ClusterVersion) {
	switch next := p.record.Toward(current.Name, goal, time.Now()); {
	case !next.IsUnderWay():
		p.record = next
	case p.image(target) == "":
		p.obstacle = errNoImage
	case next.Step.Etcd < goal.Etcd && controlplane.IsOpaque(p.record.EtcdImage):
		p.obstacle = model.Faultf(v1alpha1.ReasonInvalid, "etcd has more than one minor release to go, and the image that it runs does not say which it is. "+
			"Have an admin give the etcd.image of %s a tag such as 3.5.24.", current.Name)
	default:
		next.Step.Before = controlplane.LastRollout(p.deployment)
		p.record = next
	}
}

// target returns the current version, with an obstacle, if upgradeTo cannot be followed.
func (p *planner) target(ctx context.Context, cluster *v1alpha1.VirtualCluster, current *v1alpha1.ClusterVersion) (*v1alpha1.ClusterVersion, error) {
	p.obstacle = nil
	target, err := p.version(ctx, cmp.Or(cluster.Spec.UpgradeTo, current.Name))
	if fault, isFault := errors.AsType[*model.Fault](err); isFault {
		p.obstacle = fault
		return current, nil
	}
	if next := controlplane.MinorOf(current.Spec.KubernetesVersion) + 1; err == nil && target.Name != current.Name &&
		controlplane.MinorOf(target.Spec.KubernetesVersion) != next {
		p.obstacle = model.Faultf(v1alpha1.ReasonInvalid, "upgradeTo names %s, which is Kubernetes %s. The cluster runs %s, so it can only go to 1.%d.",
			target.Name, target.Spec.KubernetesVersion, current.Spec.KubernetesVersion, next)
		return current, nil
	}
	return target, err
}

func (p *planner) version(ctx context.Context, name string) (*v1alpha1.ClusterVersion, error) {
	release := &v1alpha1.ClusterVersion{}
	if err := p.reader.Get(ctx, ctrlclient.ObjectKey{Name: name}, release); apierrors.IsNotFound(err) {
		return nil, p.noSuchVersion(ctx, name)
	} else if err != nil {
		return nil, err
	}
	if fault := stored.Fault(release); fault != nil {
		return nil, model.Faultf(fault.Reason, "The ClusterVersion %s is broken. %s", release.Name, fault.Message)
	}
	return release, nil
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
	return model.Faultf(v1alpha1.ReasonSourceMissing, "There is no ClusterVersion %s. Ask an admin for it, or use one that exists: %s.",
		name, words.Cut(cmp.Or(strings.Join(sets.List(names), ", "), "none does"), v1alpha1.MaxValueLength))
}
