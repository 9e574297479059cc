package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/blueprints"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/blueprint"
)

// choice is the version that a Topology's objects are kept to.
type choice struct {
	// stamp is what the rest was worked out from.
	stamp      string
	problem    *v1alpha1.Problem
	waitingFor string
	// good is the last use that fitted. It may be nil.
	good *use
}

// use is a version with variables that fit it.
type use struct {
	version *blueprints.Version
	record  v1alpha1.BlueprintRevision
	filled  *blueprint.Topology
	// topology has only what the render reads.
	topology       *v1alpha1.Topology
	tenant, digest string
}

func (c *choice) refuse(reason v1alpha1.Reason, format string, args ...any) {
	cause := words.Cut(fmt.Sprintf(format, args...), v1alpha1.MaxMessageLength)
	c.problem = &v1alpha1.Problem{Reason: reason, Message: cause + " The objects stay as they were."}
}

// choose takes a nil offer for a Blueprint that does not exist.
func (p *planner) choose(ctx context.Context, name string, offer *blueprints.Offer, topology *v1alpha1.Topology, tenant string) error {
	if offer != nil && offer.IsUnseen() {
		return owner.ErrNotYet
	}
	last := p.choice
	if p.choice = (choice{good: last.good}); p.good != nil && (p.good.filled.Name() != name || p.good.tenant != "" && p.good.tenant != tenant) {
		p.good = nil
	}
	switch {
	case offer == nil:
		p.good = nil
		p.refuse(v1alpha1.ReasonSourceMissing, "There is no Blueprint %s.", name)
	// With a kind or a rollout, a refused edit is the platform's problem alone.
	case offer.IsBroken() && (offer.Status.Revision == "" || offer.Status.Kind == "" && offer.Status.Rollout == nil):
		p.refuse(v1alpha1.ReasonInvalid, "The Blueprint %s is broken; its status says how.", name)
	case offer.Status.Revision == "" && offer.IsComing():
		p.waitingFor = "the Blueprint " + name + " to be ready"
	case offer.Status.Revision == "":
		p.refuse(v1alpha1.ReasonSourceMissing, "The Blueprint %s is not ready; its status says why.", name)
	case p.name.IsInstance() && offer.Status.Kind != p.name.Kind:
		p.good = nil
		p.refuse(v1alpha1.ReasonSourceMissing, "The Blueprint %s no longer has this kind.", name)
	default:
		has, due := offer.Turn(p.name.String(), topology)
		stamp := fmt.Sprint(topology.Generation, topology.Labels, topology.Annotations, tenant, offer.Digest, offer.Status.Revision, offer.IsComing(), due)
		if stamp == last.stamp {
			p.choice = last
			return nil
		}
		if err := p.fit(ctx, offer, topology, tenant, has, due); err != nil {
			p.choice = last
			return err
		}
		p.stamp = stamp
	}
	return nil
}

// fit takes the first version that the variables fit: the one that is due, the newest, or the one that it has.
func (p *planner) fit(ctx context.Context, offer *blueprints.Offer, topology *v1alpha1.Topology, tenant string, has, due v1alpha1.BlueprintRevision) error {
	var first *model.Fault
	isAlive := false
	for i, record := range []v1alpha1.BlueprintRevision{due, {Name: offer.Name, Revision: offer.Status.Revision}, has} {
		version, err := p.library.Version(ctx, offer, record.Revision)
		fault, isFault := errors.AsType[*model.Fault](err)
		switch {
		case err == nil:
			isAlive = isAlive || p.good != nil && p.good.version.Digest == version.Digest
			var next *use
			if next, fault = p.use(ctx, version, record, topology, tenant); next != nil {
				p.good, isAlive = next, true
			}
		case isFault:
			fault = model.Faultf(fault.Reason, "The Blueprint %s is broken: %s", offer.Name, words.Sentence(fault.Message))
		// Its turn in the rollout will give it the newest.
		case apierrors.IsNotFound(err) && i == 0:
			p.refuse(v1alpha1.ReasonSourceMissing, "The revision %s of the Blueprint %s is no longer stored.", record.Revision, offer.Name)
			return nil
		case !apierrors.IsNotFound(err):
			return err
		}
		if first = cmp.Or(first, fault); err == nil && fault == nil {
			// To stay behind is a problem; to go ahead is none.
			if record.Revision != has.Revision || i == 0 {
				return nil
			}
			break
		}
	}
	// Wrong variables must not keep alive a version that the platform has since replaced.
	if !isAlive {
		p.good = nil
	}
	if offer.IsComing() {
		p.waitingFor = "the edit of the Blueprint " + offer.Name + " to be ready"
	} else {
		p.refuse(first.Reason, "%s", first.Message)
	}
	return nil
}

func (p *planner) use(ctx context.Context, version *blueprints.Version, record v1alpha1.BlueprintRevision,
	topology *v1alpha1.Topology, tenant string) (*use, *model.Fault) {
	read := &v1alpha1.Topology{TypeMeta: topology.TypeMeta, Spec: topology.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: topology.Name, Namespace: topology.Namespace, Labels: topology.Labels, Annotations: topology.Annotations,
	}}
	read.Spec.Suspend = false
	filled, err := version.Compiled.Use(ctx, read, tenant, p.host.Hub.HashKey)
	if err != nil {
		return nil, model.Faultf(v1alpha1.ReasonInvalid, "%s", words.Sentence(err.Error()))
	}
	digest := model.Digest(p.host.Hub.HashKey, version.Digest, read.Spec, read.Labels, read.Annotations)
	return &use{version: version, record: record, filled: filled, topology: read, tenant: tenant, digest: digest}, nil
}
