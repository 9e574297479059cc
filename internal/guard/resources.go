package guard

import (
	"fmt"

	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/fieldpath"
)

func ownResource(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: v1alpha1.Group, Version: "*", Resource: resource}
}

const notCounted = ": Tenure has not counted its users. Try again when Tenure is running."

// Blueprints returns the policy that keeps a Blueprint from being deleted while it is used, or edited if it is immutable.
func (s Settings) Blueprints() Policy {
	return draft{
		name:     namePrefix + "blueprints",
		requests: requests(ownResource("blueprints"), admission.Update, admission.Delete),
		validations: []admission.Validation{{
			Expression: "object != null || dyn(oldObject).?status.?topologies.orValue(0) == 0",
			Message:    "this Blueprint is in use. Delete its Topologies, or move them to another Blueprint, first.",
		}, {
			Expression: "object != null || dyn(oldObject).?status.?topologies.hasValue()",
			Message:    "this Blueprint may be in use" + notCounted,
		}, {
			Expression: "object == null || oldObject == null || !dyn(oldObject).spec.?immutable.orValue(false) || dyn(object).spec == dyn(oldObject).spec",
			Message:    "this Blueprint is immutable. Save the new version under a new name, and change spec.blueprint in its Topologies.",
		}},
	}.denying()
}

// ClusterVersions returns the policy that keeps a ClusterVersion from being deleted while it is used.
func (s Settings) ClusterVersions() Policy {
	return draft{
		name:     namePrefix + "cluster-versions",
		requests: requests(ownResource("clusterversions"), admission.Delete),
		validations: []admission.Validation{{
			Expression: "oldObject == null || dyn(oldObject).?status.?virtualClusters.orValue(0) == 0",
			Message:    "this ClusterVersion is in use. Delete its VirtualClusters first.",
		}, {
			Expression: "oldObject == null || dyn(oldObject).?status.?virtualClusters.hasValue()",
			Message:    "this ClusterVersion may be in use" + notCounted,
		}},
	}.denying()
}

// ControlPlaneNamespaces returns the policy that keeps others from making a namespace that keys are about to be put in.
func (s Settings) ControlPlaneNamespaces() Policy {
	return draft{
		name:     namePrefix + "control-planes",
		requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, admission.Create),
		validations: []admission.Validation{{
			Expression: fmt.Sprintf("!object.metadata.name.startsWith(%s) || %s", fieldpath.Literal(v1alpha1.ControlPlanePrefix), s.isExempt(nil)),
			Message:    "names that start with " + v1alpha1.ControlPlanePrefix + " are reserved for virtual clusters.",
		}},
	}.denying()
}

// VirtualClusters returns the policy that keeps tenants from leaving a control plane behind that no quota counts.
func (s Settings) VirtualClusters() Policy {
	held := func(object string) string {
		return fieldpath.Literal(v1alpha1.Finalizer) + " in " + object + ".metadata.?finalizers.orValue([])"
	}
	return draft{
		name:     namePrefix + "virtual-clusters",
		requests: requests(ownResource("virtualclusters"), admission.Update),
		applies:  []string{s.notSystem()},
		validations: []admission.Validation{{
			Expression: fmt.Sprintf("oldObject == null || !(%s) || %s || %s", held("oldObject"), held("object"), s.isExempt(nil)),
			Message:    "only Tenure takes off the finalizer " + v1alpha1.Finalizer + ", once the control plane is gone.",
		}},
	}.denying()
}

// ShardLabels returns the policy that keeps tenants from moving their owners to a shard that nobody runs.
func (s Settings) ShardLabels() Policy {
	shardOf := func(object string) string { return metadataValue(object, "labels", v1alpha1.ShardLabel) }
	return draft{
		name:     namePrefix + "shards",
		requests: requests(ownResource("*"), admission.Create, admission.Update),
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.ShardLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		probeLabels: map[string]string{v1alpha1.ShardLabel: "probe"},
		validations: []admission.Validation{{
			Expression: fmt.Sprintf(`request.?namespace.orValue("") == "" || oldObject != null && %s == %s || %s`, shardOf("oldObject"), shardOf("object"), s.isExempt(nil)),
			Message:    "only a cluster admin may change the label " + v1alpha1.ShardLabel + " here.",
		}},
	}.denying()
}
