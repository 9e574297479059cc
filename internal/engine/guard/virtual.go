package guard

import (
	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/internal/model/cel"
	"github.com/tenure/tenure/internal/model/virtual"
)

// WorkloadAuthors returns the policy that lets people run a virtual cluster's pods only where they could create pods themselves.
func (s Settings) WorkloadAuthors() Policy {
	return draft{
		name:     namePrefix + "virtual-workloads",
		requests: requests(ownResource("virtualclusters"), admission.Create, admission.Update),
		applies:  []cel.Expr{s.notSystem()},
		validations: []validation{{
			holds: cel.Code(`!dyn(object).?spec.?workloads.hasValue() || oldObject != null && has(dyn(oldObject).spec.workloads) ||
  authorizer.group("").resource("pods").namespace(dyn(object).spec.workloads["namespace"]).check("create").allowed()`),
			message: "you may not create pods in the namespace that workloads names.",
		}},
	}.denying()
}

// VirtualCopies returns the policy that keeps the copies of a virtual cluster's objects to its syncer, and its pods off the node itself.
func (s Settings) VirtualCopies() Policy {
	copies := requests(schema.GroupVersionResource{Version: "v1"}, admission.Create, admission.Update, admission.Delete)
	copies.Resources = []string{"pods", "services", "persistentvolumeclaims", "configmaps", "secrets"}
	isItsSyncer := func(object cel.Expr) cel.Expr {
		return cel.Code(`($1 == null || $2 == "" || $3 == "system:serviceaccount:" + string($2) + $4)`,
			object, label(object, virtual.ClusterLabel), username, cel.Text(":"+virtual.SyncerAccount))
	}
	marksUnchanged := func(group cel.Expr) cel.Expr {
		return cel.Code(`[[dyn(object.metadata.?$1.orValue({})), dyn(oldObject.metadata.?$1.orValue({}))]].all(pair,
  pair.all(side, side.all(k, !k.startsWith($2) || pair[0][?k] == pair[1][?k])))`, group, cel.Text(virtual.Prefix))
	}
	// The hub's network, storage and load balancers may still annotate them and fill in their own fields.
	contentUnchanged := cel.Code(`["data", "binaryData", "immutable"].all(f, dyn(object)[?f] == dyn(oldObject)[?f]) &&
  dyn(object).metadata.?ownerReferences == dyn(oldObject).metadata.?ownerReferences &&
  ["selector", "ports", "type", "externalName", "externalIPs", "containers", "initContainers"].all(f, dyn(object).?spec[?f] == dyn(oldObject).?spec[?f])`)
	podRule := func(holds cel.Expr, what string) validation {
		return validation{
			holds:   cel.Code(`request.operation != "CREATE" || request.kind.kind != "Pod" || [dyn(object).spec].all(pod, $1)`, holds),
			message: "a virtual cluster's pod cannot " + what + ".",
		}
	}
	return draft{
		name: namePrefix + "virtual-copies", requests: copies,
		selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: virtual.ClusterLabel, Operator: metav1.LabelSelectorOpExists},
		}},
		probeLabels: map[string]string{virtual.ClusterLabel: "probe"},
		applies:     []cel.Expr{s.notSystem()},
		validations: []validation{
			{
				holds: cel.Code(`$1 && $2 || object == null && request.kind.kind == "Pod" || object != null && oldObject != null && $3 && $4 && $5 || $6`,
					isItsSyncer(oldObject), isItsSyncer(newObject), marksUnchanged(labelsField), marksUnchanged(annotationsField),
					contentUnchanged, s.isExempt(nil)),
				message: "objects with the label " + virtual.ClusterLabel + " are copies from a virtual cluster. Change the original there.",
			},
			podRule(cel.Code(`pod.?nodeName.orValue("") == ""`), "choose its node by nodeName"),
			podRule(cel.Code(`!pod.?volumes.orValue([]).exists(v, has(v.hostPath))`), "mount a hostPath"),
			podRule(cel.Code(`!["hostNetwork", "hostPID", "hostIPC"].exists(f, pod[?f].orValue(false))`), "use hostNetwork, hostPID or hostIPC"),
			podRule(cel.Code(`!(pod.containers + pod.?initContainers.orValue([])).exists(c, c.?securityContext.?privileged.orValue(false))`),
				"be privileged"),
		},
	}.denying()
}
