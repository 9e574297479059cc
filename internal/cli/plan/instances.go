package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/blueprints"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/operator/catalog"
	"github.com/tenure/tenure/internal/source/manifests"
)

// checkBlueprint finds what the controller would have against one in the files.
func (r *run) checkBlueprint(ctx context.Context, subject *v1alpha1.Blueprint) error {
	switch fault := blueprints.Rehearse(ctx, r.hub, subject, r.isHub); {
	case fault == nil:
	case fault.Reason == v1alpha1.ReasonForbidden:
		r.note("You lack the rights to check the kind of the Blueprint %s. %s", subject.Name, fault.Message)
	default:
		return fault
	}
	return nil
}

// blueprintOf returns nil unless one has the document's kind as its own.
func (r *run) blueprintOf(document manifests.Document) (found *v1alpha1.Blueprint) {
	kind := document.GroupVersionKind().GroupKind()
	for _, offer := range all[*v1alpha1.Blueprint](r.state) {
		if offer.Status.Kind == kind.String() || found == nil && offer.Spec.API != nil && offer.Spec.API.GroupKind() == kind {
			found = offer
		}
	}
	return found
}

// eachInstance visits the stored objects of a Blueprint's own kind.
func (r *run) eachInstance(ctx context.Context, of *v1alpha1.Blueprint, visit func(kind string, instance owner.Object)) error {
	if of.Spec.API == nil {
		return nil
	}
	instances, err := stored.List(ctx, r.hub, stored.NameOf(blueprints.ResourceOf(of.Spec.API)), &v1alpha1.Topology{})
	if apierrors.IsForbidden(err) {
		r.cannotTell("what the objects of the kind %s would do, since you may not list them", of.Spec.API.Kind)
		return nil
	}
	for _, instance := range instances {
		instance.Spec.Blueprint = of.Name
		visit(of.Spec.API.GroupKind().String(), instance)
	}
	return ctrlclient.IgnoreNotFound(err)
}

// admitInstance checks an object of a Blueprint's own kind as the Topology that it stands for.
func (r *run) admitInstance(ctx context.Context, of *v1alpha1.Blueprint, document manifests.Document) error {
	if of.Spec.API == nil || document.GroupVersionKind() != blueprints.ResourceOf(of.Spec.API).GroupVersion().WithKind(of.Spec.API.Kind) {
		return fmt.Errorf("%s: the Blueprint %s does not have that kind in %s", document.Subject(), of.Name, document.GetAPIVersion())
	}
	document.SetNamespace(cmp.Or(document.GetNamespace(), r.Namespace))
	resource, found := blueprints.ResourceOf(of.Spec.API), &v1alpha1.Topology{}
	var live ctrlclient.Object
	var data json.RawMessage
	err := r.hub.Read(ctx, resource, document.GetNamespace(), document.GetName(), &data)
	if err == nil {
		live = withManagers(data, found)
	}
	if err = ctrlclient.IgnoreNotFound(err); err == nil {
		err = r.rehearse(ctx, resource, document)
	}
	if err != nil && !client.LacksRights(err) {
		return fmt.Errorf("%s: %w", document.Subject(), err)
	}
	written, _ := json.Marshal(document.Object) // It came from JSON.
	topology := document
	topology.Object = nil
	if err := kjson.Unmarshal(stored.AsTopology(written), &topology.Object); err != nil {
		return err
	}
	topology.Object["spec"].(map[string]any)["blueprint"] = of.Name
	topology.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Topology"))
	kind, _ := catalog.Find("topology")
	instance := &v1alpha1.Topology{}
	if err := merge(ctx, kind, topology, live, instance, func() error { return nil }); err != nil {
		return err
	}
	if compiled, fault := (blueprints.Content{Name: of.Name, Spec: of.Spec}).Compile(); fault == nil {
		if _, err := compiled.Variables().Resolve(ctx, instance.Spec.Variables); err != nil {
			return fmt.Errorf("%s: %w", document.Subject(), err)
		}
	}
	if found.Spec.Blueprint = of.Name; live != nil {
		r.describeSettings(of.Spec.API.GroupKind().String(), live, instance)
	}
	r.choose(of.Spec.API.GroupKind().String(), instance)
	return nil
}

// describeRollouts says where the plan is ahead of what would happen at once.
func (r *run) describeRollouts() {
	noted := sets.New[string]()
	for _, name := range r.names() {
		topology, isTopology := r.subjects[name].(*v1alpha1.Topology)
		if !isTopology || noted.Has(topology.Spec.Blueprint) {
			continue
		}
		noted.Insert(topology.Spec.Blueprint)
		offer, _ := r.state.find(&v1alpha1.Blueprint{}, ctrlclient.ObjectKey{Name: topology.Spec.Blueprint}).(*v1alpha1.Blueprint)
		if offer != nil && offer.Spec.Rollout != nil {
			r.note("The Blueprint %s reaches %s of its Topologies at a time. This is what it does once it has reached them all.",
				offer.Name, &offer.Spec.Rollout.MaxUnavailable)
		}
	}
}
