package blueprints

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/words"
)

// The reasons of a Blueprint's Ready condition, besides those of problems.
const reasonChecked, reasonProgressing, reasonRollingOut = "Checked", "Progressing", "RollingOut"

// verdict is how far a spec has come. It has a version, a fault, or something that it waits for.
type verdict struct {
	version *Version
	charts  []v1alpha1.ChartStatus
	// unchecked are the kinds whose fields nobody could check.
	unchecked  []string
	fault      *model.Fault
	waitingFor string
	retryAfter time.Duration
}

// describe leaves the last revision in place unless there is a new one.
func (v verdict) describe(subject *v1alpha1.Blueprint) {
	status := &subject.Status
	if status.ObservedGeneration = subject.Generation; v.version != nil {
		if status.Revision, status.Charts, status.Kind = v.version.Revision, v.charts, ""; subject.Spec.API != nil {
			status.Kind = subject.Spec.API.GroupKind().String()
		}
	}
	reason, message := v.explain(status)
	isStalled := reason == string(v1alpha1.ReasonInvalid)
	for condition, holds := range []bool{reason == reasonChecked, isStalled, reason != reasonChecked && !isStalled} {
		next := metav1.Condition{
			Type: conditions[condition], Status: metav1.ConditionFalse, Reason: reason, ObservedGeneration: subject.Generation,
		}
		if holds {
			next.Status = metav1.ConditionTrue
		}
		if holds || next.Type == v1alpha1.ConditionReady {
			next.Message = words.Cut(message, v1alpha1.MaxMessageLength)
		}
		meta.SetStatusCondition(&status.Conditions, next)
	}
}

var conditions = []string{v1alpha1.ConditionReady, v1alpha1.ConditionStalled, v1alpha1.ConditionReconciling}

func (v verdict) explain(status *v1alpha1.BlueprintStatus) (reason, message string) {
	switch rollout := status.Rollout; {
	case v.fault != nil:
		return string(v.fault.Reason), v.fault.Message
	case v.waitingFor != "":
		return reasonProgressing, "It waits for " + v.waitingFor + "."
	case rollout != nil && len(rollout.Updating) > 0:
		return reasonRollingOut, fmt.Sprintf("%d of %d Topologies have the revision %s. It waits for these to be healthy: %s.",
			rollout.Updated, *status.Topologies, status.Revision, firstNames(rollout.Updating))
	case rollout != nil && rollout.Updated < *status.Topologies:
		return reasonChecked, fmt.Sprintf("%d of %d Topologies have the revision %s. The others are suspended, out of reach or not healthy.",
			rollout.Updated, *status.Topologies, status.Revision)
	case len(v.unchecked) > 0:
		return reasonChecked, "The hub does not serve " + strings.Join(v.unchecked, ", ") + ", so the fields that are read from those are not checked."
	}
	return reasonChecked, ""
}

func firstNames(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s; and %d more", strings.Join(names[:shown], "; "), len(names)-shown)
	}
	return strings.Join(names, "; ")
}

func (o *Offer) reason() string {
	return cmp.Or(meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{}).Reason
}

// IsUnseen is true until the status describes the spec. The first release's status had no revision.
func (o *Offer) IsUnseen() bool {
	return o.Status.ObservedGeneration != o.Generation || o.Status.Revision == "" && o.reason() == reasonChecked
}

// IsComing is true while a newer revision waits for a download or for its CRD.
func (o *Offer) IsComing() bool { return o.reason() == reasonProgressing }

// IsBroken is true if the spec is wrong.
func (o *Offer) IsBroken() bool { return o.reason() == string(v1alpha1.ReasonInvalid) }
