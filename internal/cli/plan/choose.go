package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/controller/peers"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/source/manifests"
)

func nameOf(kind string, object metav1.Object) marks.Owner {
	return marks.Owner{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// partsOf points to an owner's selection of clusters and its rollout, or to spares if it has none.
func partsOf(subject owner.Object) (selection **v1alpha1.Selection, staging *v1alpha1.Rollout) {
	selection, staging = new(*v1alpha1.Selection), &v1alpha1.Rollout{}
	switch typed := subject.(type) {
	case *v1alpha1.Placement:
		selection, staging = &typed.Spec.Targets.Clusters, &typed.Spec.Rollout
	case *v1alpha1.Bundle:
		selection, staging = &typed.Spec.Targets.Clusters, &typed.Spec.Rollout
	case *v1alpha1.TenantPlacement:
		selection = &typed.Spec.Targets.Clusters
	case *v1alpha1.Topology:
		selection = &typed.Spec.Clusters
	case *v1alpha1.Tenant:
		selection = &typed.Spec.Clusters
	case *v1alpha1.FieldLock:
		selection = &typed.Spec.Clusters
	}
	return selection, staging
}

func aimsOf(subject owner.Object) (aims v1alpha1.Targets) {
	switch typed := subject.(type) {
	case *v1alpha1.Placement:
		aims = typed.Spec.Targets
	case *v1alpha1.Bundle:
		aims, _ = typed.Staging()
	case *v1alpha1.TenantPlacement:
		aims.Namespaces = typed.Spec.Targets.Namespaces
	}
	selection, _ := partsOf(subject)
	aims.Clusters = *selection
	return aims
}

// choose has an owner planned as it would be once every stage has it.
func (r *run) choose(kind string, given owner.Object) {
	name, subject := nameOf(kind, given), given.DeepCopyObject().(owner.Object)
	if r.subjects[name] != nil && r.subjects[name].GetDeletionTimestamp() != nil {
		return
	}
	selection, staging := partsOf(subject)
	if r.Here {
		*selection = nil
	}
	// A deletion takes effect everywhere at once.
	if delete(r.stages, name); len(staging.Stages) > 0 && subject.GetDeletionTimestamp() == nil {
		r.stages[name] = staging.Stages
	}
	*staging, subject.OwnerStatus().Rollout, r.subjects[name] = v1alpha1.Rollout{}, nil, subject
}

// chooseUsers adds the owners that change because what they use does.
func (r *run) chooseUsers(documents []manifests.Document) {
	given := func(kind, name string) bool {
		return slices.ContainsFunc(documents, func(d manifests.Document) bool {
			return d.GroupVersionKind() == v1alpha1.GroupVersion.WithKind(kind) && d.GetName() == name
		})
	}
	for _, topology := range all[*v1alpha1.Topology](r.state) {
		if given("Blueprint", topology.Spec.Blueprint) {
			r.choose("Topology", topology)
		}
	}
	for _, tenant := range all[*v1alpha1.Tenant](r.state) {
		if given("TenantClass", tenant.Spec.ClassName) {
			r.choose("Tenant", tenant)
			if _, isKnown := r.shifts.tenants[tenant.Name]; !isKnown {
				r.shifts.tenants[tenant.Name] = shift{}
			}
		}
	}
	for _, cluster := range all[*v1alpha1.VirtualCluster](r.state) {
		if slices.ContainsFunc(documents, func(d manifests.Document) bool {
			return d.GetKind() == "ClusterVersion" && usesVersion(cluster, d.GetName())
		}) {
			r.choose("VirtualCluster", cluster)
		}
	}
}

// chooseSuccessors adds the owners that replace a planned one, since its removals depend on what they want.
func (r *run) chooseSuccessors() {
	chooseSuccessors[*v1alpha1.Placement](r, "Placement")
	chooseSuccessors[*v1alpha1.Bundle](r, "Bundle")
	chooseSuccessors[*v1alpha1.TenantPlacement](r, "TenantPlacement")
}

func chooseSuccessors[T peers.Peer](r *run, kind string) {
	for _, peer := range all[T](r.state) {
		for name, subject := range r.subjects {
			if name.Kind == kind && name.Namespace == peer.GetNamespace() && peer.GetDeletionTimestamp() == nil &&
				(slices.Contains(peer.Placed().Replaces, name.Name) || slices.Contains(subject.OwnerStatus().ReplacedBy, peer.GetName())) {
				r.choose(kind, peer)
				break
			}
		}
	}
}
