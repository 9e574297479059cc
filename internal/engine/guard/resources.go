package guard

import (
	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/cel"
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
		validations: []validation{{
			holds:   cel.Code("object != null || dyn(oldObject).?status.?topologies.orValue(0) == 0"),
			message: "this Blueprint is in use. Delete its Topologies, or move them to another Blueprint, first.",
		}, {
			holds:   cel.Code("object != null || dyn(oldObject).?status.?topologies.hasValue()"),
			message: "this Blueprint may be in use" + notCounted,
		}, {
			holds: cel.Code("object == null || oldObject == null || !dyn(oldObject).spec.?immutable.orValue(false) || " +
				"dyn(object).spec == dyn(oldObject).spec"),
			message: "this Blueprint is immutable. Save the new version under a new name, and change spec.blueprint in its Topologies.",
		}},
	}.denying()
}

// ClusterVersions returns the policy that keeps a ClusterVersion from being deleted while it is used.
func (s Settings) ClusterVersions() Policy {
	return keptWhileUsed("cluster-versions", "ClusterVersion", "clusterversions", cel.Code("virtualClusters"), "Delete its VirtualClusters first.")
}

// TenantClasses returns the policy that does the same for a TenantClass.
func (s Settings) TenantClasses() Policy {
	return keptWhileUsed("tenant-classes", "TenantClass", "tenantclasses", cel.Code("tenants"), "Give its Tenants another className first.")
}

func keptWhileUsed(name, kind, resource string, users cel.Expr, advice string) Policy {
	return draft{
		name:     namePrefix + name,
		requests: requests(ownResource(resource), admission.Delete),
		validations: []validation{{
			holds:   cel.Code("oldObject == null || dyn(oldObject).?status.?$1.orValue(0) == 0", users),
			message: "this " + kind + " is in use. " + advice,
		}, {
			holds:   cel.Code("oldObject == null || dyn(oldObject).?status.?$1.hasValue()", users),
			message: "this " + kind + " may be in use" + notCounted,
		}},
	}.denying()
}

// ControlPlaneNamespaces returns the policy that keeps others from making a namespace that keys are about to be put in.
func (s Settings) ControlPlaneNamespaces() Policy {
	return draft{
		name:     namePrefix + "control-planes",
		requests: requests(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, admission.Create),
		validations: []validation{{
			holds:   cel.Code("!object.metadata.name.startsWith($1) || $2", cel.Text(v1alpha1.ControlPlanePrefix), s.isExempt(nil)),
			message: "names that start with " + v1alpha1.ControlPlanePrefix + " are reserved for virtual clusters.",
		}},
	}.denying()
}

// VirtualClusters returns the policy that keeps tenants from leaving a control plane behind that no quota counts.
func (s Settings) VirtualClusters() Policy {
	held := func(object cel.Expr) cel.Expr {
		return cel.Code("$1 in $2.metadata.?finalizers.orValue([])", cel.Text(v1alpha1.Finalizer), object)
	}
	return draft{
		name:     namePrefix + "virtual-clusters",
		requests: requests(ownResource("virtualclusters"), admission.Update),
		applies:  []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds:   cel.Code("oldObject == null || !($1) || $2 || $3", held(oldObject), held(newObject), s.isExempt(nil)),
			message: "only Tenure takes off the finalizer " + v1alpha1.Finalizer + ", once the control plane is gone.",
		}},
	}.denying()
}

// ShardLabels returns the policy that keeps tenants from moving their owners to a shard that nobody runs.
func (s Settings) ShardLabels() Policy {
	shardOf := func(object cel.Expr) cel.Expr { return label(object, v1alpha1.ShardLabel) }
	return draft{
		name:     namePrefix + "shards",
		requests: requests(ownResource("*"), admission.Create, admission.Update),
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.ShardLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		probeLabels: map[string]string{v1alpha1.ShardLabel: "probe"},
		validations: []validation{{
			holds: cel.Code(`request.?namespace.orValue("") == "" || oldObject != null && $1 == $2 || $3`,
				shardOf(oldObject), shardOf(newObject), s.isExempt(nil)),
			message: "only a cluster admin may change the label " + v1alpha1.ShardLabel + " here.",
		}},
	}.denying()
}
