package engine

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/desired"
)

// quietProbes is how often a probe may fail, at growing intervals, before that is a problem.
const quietProbes = 30

var errNotInForce = errors.New("a policy is not in force yet")

// awaitsOthers has a slot queued again when the first of its prerequisites that is not in sync is.
func (o *owner) awaitsOthers(s *slot) bool {
	for _, key := range s.want.After {
		if first := o.slots[key]; first != nil && first.want != nil && first.state != synced && first.state != resting {
			if !slices.Contains(first.dependents, s) {
				first.dependents = append(first.dependents, s)
			}
			return true
		}
	}
	return false
}

func (o *owner) wakeDependents(s *slot) {
	for _, dependent := range s.dependents {
		o.enqueue(dependent)
	}
	s.dependents = nil
}

// checkPrerequisites asks what only the server can say before an object is first placed.
// Once it is, it is kept current come what may, so that access can always be taken away.
func (j *job) checkPrerequisites(ctx context.Context) error {
	if role := j.want.Role; role != "" {
		_, err := j.cluster.Connection.Typed.RbacV1().ClusterRoles().Get(ctx, role, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return desired.Faultf(v1alpha1.ReasonInvalid, "There is no ClusterRole %q on this cluster. Create it, or correct its name.", role)
		} else if err != nil {
			return err
		}
	}
	return j.requireInForce(ctx, j.want.Probe)
}

func (j *job) requireInForce(ctx context.Context, probe *desired.Probe) error {
	if probe == nil || j.cluster.Preview != nil {
		return nil
	}
	// Owners can do without a mutating policy, so one that never answers only delays them.
	if inForce, _ := j.cluster.probe(ctx, probe); inForce || probe.Mutating && j.probes >= quietProbes {
		return nil
	}
	if j.probes++; j.probes <= quietProbes {
		return errNotInForce
	}
	return desired.Faultf(v1alpha1.ReasonUnreachable, "It waits for the admission policy %s to be in force. The other problems, or Tenure's log, say why it is not.", probe.Policy)
}
