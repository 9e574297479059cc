package syncer

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

const (
	// claimFinalizer makes a claim's deletion something that is seen, however long the syncer is away.
	claimFinalizer = virtual.Prefix + "copy"
	inUseFinalizer = "kubernetes.io/pvc-protection"
)

// syncClaim keeps a copy whose original is merely absent, as after a restore. A later claim of that name gets it.
func (s *syncer) syncClaim(ctx context.Context, item key) (err error) {
	claim, copied := pair[corev1.PersistentVolumeClaim](s, item)
	if claim == nil {
		return nil
	}
	originals, claim := s.inside.PersistentVolumeClaims(item.Namespace), claim.DeepCopy()
	if claim.DeletionTimestamp == nil && controllerutil.AddFinalizer(claim, claimFinalizer) {
		_, err = originals.Update(ctx, claim, metav1.UpdateOptions{})
		return err
	}
	if copied == nil {
		if copied, err = s.findClaim(ctx, item); err != nil {
			return err
		}
	}
	if claim.DeletionTimestamp != nil {
		switch {
		case controllerutil.ContainsFinalizer(claim, inUseFinalizer):
		case copied != nil && isCopyOf(copied, claim) && s.HasCopy(copied):
			err = s.remove(ctx, workload.Claim, copied, nil)
		case controllerutil.RemoveFinalizer(claim, claimFinalizer):
			_, err = originals.Update(ctx, claim, metav1.UpdateOptions{})
		}
		return err
	}
	wanted, err := s.Claim(claim)
	switch {
	case err != nil:
		return s.tell(item, claim, err)
	case copied == nil && claim.Status.Phase == corev1.ClaimPending:
		return s.tell(item, claim, s.create(ctx, workload.Claim, wanted))
	case copied == nil:
		// An empty volume in its place would hide the loss.
		return s.raiseClaim(ctx, claim, &corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost})
	}
	next := copied.DeepCopy()
	if workload.Remark(next, wanted); claim.Spec.Resources.Requests.Storage().Cmp(*next.Spec.Resources.Requests.Storage()) > 0 && s.HasCopy(copied) {
		next.Spec.Resources = wanted.Spec.Resources
	}
	return errors.Join(s.tell(item, claim, s.update(ctx, workload.Claim, copied, next)), s.raiseClaim(ctx, claim, &copied.Status))
}

// findClaim asks the hub itself, which also has the claims that an earlier cluster of this name has left.
func (s *syncer) findClaim(ctx context.Context, item key) (*corev1.PersistentVolumeClaim, error) {
	live, err := s.hub.PersistentVolumeClaims(s.Namespace).Get(ctx, s.nameOf(item), metav1.GetOptions{})
	switch {
	case client.IsAbsent(err, s.nameOf(item)):
		return nil, nil
	case err == nil && !s.HasCopy(live) && live.Labels[virtual.RetainedLabel] != string(s.Cluster):
		return nil, fmt.Errorf("the hub's claim %s is not this cluster's", live.Name)
	}
	return live, err
}

func (s *syncer) raiseClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim, from *corev1.PersistentVolumeClaimStatus) error {
	status := corev1.PersistentVolumeClaimStatus{Phase: from.Phase, AccessModes: from.AccessModes, Capacity: from.Capacity, Conditions: from.Conditions}
	if equality.Semantic.DeepEqual(claim.Status, status) {
		return nil
	}
	claim.Status = status
	_, err := s.inside.PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}
