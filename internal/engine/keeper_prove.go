package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/builtin"
	"github.com/tenure/tenure/internal/clusters"
	"github.com/tenure/tenure/internal/desired"
	"github.com/tenure/tenure/internal/guard"
)

const (
	// proofPatience is how long a policy may take to be enforced before that is a problem.
	proofPatience = 15 * time.Second
	probeTimeout  = 5 * time.Second
)

// prove probes the policies that someone waits for, and reports whether any is expected soon.
func (k *keeper) prove(ctx context.Context) (soon bool) {
	for id, g := range k.unproven() {
		var err error
		inPlace, disturbances := k.isInPlace(g)
		inForce := true
		for _, policy := range g.policies {
			if policy.Probe != nil && inForce {
				inForce, err = k.cluster.probe(ctx, policy.Probe)
			}
		}
		inForce = k.believes(g, inPlace, inForce, err) && inForce
		soon = k.conclude(id, g, inForce, disturbances, err) || soon
	}
	return soon
}

func (k *keeper) unproven() map[string]*guardState {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	unproven := map[string]*guardState{}
	for id, g := range k.guards {
		awaited := len(g.waiters) > 0 || g.fault != nil || g.rule == nil && !g.proven
		if !awaited || g.policies == nil {
			continue
		}
		if unproven[id] = g; g.provingSince.IsZero() {
			g.provingSince = time.Now()
		}
	}
	return unproven
}

// probe reports whether the policy answered, by refusing, warning or mutating, and any other error.
func (c *Cluster) probe(ctx context.Context, probe *desired.Probe) (inForce bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	metadata := metav1.ObjectMeta{Name: probe.Name, Labels: probe.Labels, Annotations: map[string]string{desired.QuestionAnnotation: probe.Question}}
	if probe.Mutating {
		if c.cache.Peek(builtin.MutatingPolicy).Err != nil {
			return true, nil
		}
		reply, err := c.Connection.Typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metadata}, metav1.CreateOptions{DryRun: dryRun})
		// If other admission refuses the namespace, there is no way to tell.
		return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || err == nil && reply.Annotations[desired.QuestionAnnotation] == probe.Answer(), err
	}
	result := c.Connection.Typed.RbacV1().RESTClient().Post().Resource("clusterroles").Param("dryRun", metav1.DryRunAll).Body(&rbacv1.ClusterRole{ObjectMeta: metadata}).Do(ctx)
	if strings.Contains(fmt.Sprint(result.Error(), result.Warnings()), probe.Answer()) {
		return true, nil
	}
	return false, result.Error()
}

// disturb takes back the proof of a rule whose policy or binding someone has changed or deleted.
func (k *keeper) disturb(id string) {
	if g := k.guards[id]; g != nil {
		g.proven, g.provenMembers, g.disturbances = false, nil, g.disturbances+1
		g.doubtedUntil, g.seenGone = time.Time{}, false
		k.wake()
	}
}

// isInPlace is false while a disturbed rule is not repaired. For a moment a server still answers for a policy that is gone.
func (k *keeper) isInPlace(g *guardState) (inPlace bool, disturbances int) {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	o := k.cluster.owners[k.cluster.guardOwner().ID(k.cluster.Guard.Hub)]
	for i := 0; g.disturbances > 0 && o != nil && i < len(g.policies); i++ {
		for _, kind := range guard.Kinds {
			s := o.slots[desired.Key{GroupKind: kind.GroupKind(), Name: g.policies[i].Name}]
			if s == nil || s.want == nil || s.state != synced || o.view(s).Err != nil {
				return false, g.disturbances
			}
			if entry := o.view(s).Objects.Get(s.key.NamespacedName()); entry == nil || entry.ResourceVersion != s.checked {
				return false, g.disturbances
			}
		}
	}
	return true, g.disturbances
}

// believes reports whether a probe's yes would count. After a disturbance a server answers for the old policies, then
// perhaps for none, and only then for the new ones. So it must have said no since, or have had the time to.
func (k *keeper) believes(g *guardState, inPlace, answered bool, probeErr error) bool {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	if g.seenGone = g.seenGone || !answered && probeErr == nil; inPlace && g.doubtedUntil.IsZero() {
		g.doubtedUntil = time.Now().Add(2 * builtin.EnforcementLag)
	}
	return inPlace && (g.disturbances == 0 || g.seenGone || time.Now().After(g.doubtedUntil))
}

func (k *keeper) conclude(id string, g *guardState, inForce bool, disturbances int, probeErr error) (soon bool) {
	k.cluster.mu.Lock()
	defer k.cluster.mu.Unlock()
	hadFault := g.fault != nil
	if inForce = inForce && disturbances == g.disturbances; inForce {
		g.proven, g.provenMembers, g.fault = true, g.members, nil
	} else if fault := k.faultOf(id, g, probeErr); fault != nil {
		g.fault = fault
	} else {
		return !hadFault
	}
	g.provingSince = time.Time{}
	if inForce || !hadFault {
		for waiter := range g.waiters {
			k.cluster.queue.Add(waiter)
		}
		g.waiters = sets.New[task]()
	}
	return g.outdated && inForce
}

// faultOf says why a rule is not in force, or nil if it may only need a moment.
func (k *keeper) faultOf(id string, g *guardState, probeErr error) *desired.Fault {
	const consequence = "Nothing is written without it."
	if o := k.cluster.owners[k.cluster.guardOwner().ID(k.cluster.Guard.Hub)]; o != nil {
		for s := range o.troubled {
			if s.state == flagged && guard.RuleOf(s.key.Name) == id {
				return desired.Faultf(s.problem.Reason, "The guard's %s is not in place. %s %s", s.key, consequence, s.problem.Message)
			}
		}
	}
	switch {
	case time.Since(g.provingSince) < proofPatience:
		return nil
	case probeErr != nil:
		return desired.Faultf(clusters.ReasonFor(probeErr), "Cannot prove that the guard is in force. %s The dry run failed: %v", consequence, probeErr)
	}
	return desired.Faultf(v1alpha1.ReasonUnsupported, "The server does not enforce the guard. %s Enable its ValidatingAdmissionPolicy admission plugin.", consequence)
}
