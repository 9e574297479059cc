package member

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/controller/owner"
	"github.com/tenure/tenure/internal/engine/keeper"
	"github.com/tenure/tenure/internal/model/words"
)

const connected = "Connected"

func setCondition(cluster *v1alpha1.MemberCluster, condition string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type: condition, Status: status, Reason: reason, Message: words.Cut(message, v1alpha1.MaxMessageLength), ObservedGeneration: cluster.Generation,
	})
}

// publish says nothing while the first try is under way, so that a restart writes nothing.
func (r *Reconciler) publish(ctx context.Context, cluster *v1alpha1.MemberCluster, state linkState) error {
	if state.engine == nil && state.fault == nil || r.onlyConnects() {
		return nil
	}
	before := cluster.DeepCopy()
	cluster.Status.ObservedGeneration = cluster.Generation
	if fault := state.fault; fault != nil {
		setCondition(cluster, v1alpha1.ConditionReady, metav1.ConditionFalse, string(fault.Reason), fault.Message)
		setCondition(cluster, v1alpha1.ConditionReachable, metav1.ConditionFalse, string(fault.Reason), fault.Message)
		setCondition(cluster, v1alpha1.ConditionGuardInForce, metav1.ConditionUnknown, "Unknown",
			"The member cannot be asked. Its guard does not depend on the hub.")
	} else {
		cluster.Status.ClusterID, cluster.Status.KubernetesVersion = string(state.identity.ID), state.identity.Version
		cluster.Status.AdmissionPolicyAPIs, cluster.Status.Properties = state.admissionAPIs, cmp.Or(state.properties, cluster.Status.Properties)
		setCondition(cluster, v1alpha1.ConditionReady, metav1.ConditionTrue, connected, "Connected as "+state.identity.User.String()+"."+cordon(cluster.Spec))
		setCondition(cluster, v1alpha1.ConditionReachable, metav1.ConditionTrue, connected, "")
		setGuardCondition(cluster, state.guard)
	}
	return r.writeStatus(ctx, before, cluster, v1alpha1.ConditionReady)
}

func cordon(spec v1alpha1.MemberClusterSpec) string {
	switch {
	case spec.Drained:
		return " It is drained."
	case spec.Unschedulable:
		return " It is unschedulable."
	}
	return ""
}

func setGuardCondition(cluster *v1alpha1.MemberCluster, guard keeper.State) {
	switch {
	case guard.Fault != nil:
		setCondition(cluster, v1alpha1.ConditionGuardInForce, metav1.ConditionFalse, string(guard.Fault.Reason), guard.Fault.Message)
	case guard.InForce:
		setCondition(cluster, v1alpha1.ConditionGuardInForce, metav1.ConditionTrue, "InForce", "")
	case guard.NotNeeded:
		setCondition(cluster, v1alpha1.ConditionGuardInForce, metav1.ConditionFalse, "NotNeeded",
			"Nothing is placed here. The guard is installed before the first object.")
	}
}

// writeStatus also records an Event if the reason of one condition has changed.
func (r *Reconciler) writeStatus(ctx context.Context, before, cluster *v1alpha1.MemberCluster, announced string) error {
	if equality.Semantic.DeepEqual(before.Status, cluster.Status) {
		return nil
	}
	if err := r.client.Status().Patch(ctx, cluster, ctrlclient.MergeFromWithOptions(before, ctrlclient.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	was, is := meta.FindStatusCondition(before.Status.Conditions, announced), meta.FindStatusCondition(cluster.Status.Conditions, announced)
	if was == nil || was.Reason != is.Reason {
		severity := corev1.EventTypeWarning
		if is.Status == metav1.ConditionTrue {
			severity = corev1.EventTypeNormal
		}
		r.recorder.Eventf(owner.Regarding("MemberCluster", cluster), nil, severity, is.Reason, "Connect", "%s", owner.Note(is.Message))
	}
	return nil
}
