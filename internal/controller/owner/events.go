package owner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// maxNote is the server's limit on an Event's text, in bytes.
const maxNote = 1024

// A change that reaches thousands of owners at once would otherwise add an Event to each.
const activityEventsPerSecond, activityEventBurst = 20, 200

// announceActivity records one Event for each sort of write, however many objects it reached.
func (r *Reconciler[T]) announceActivity(owner T, activity map[string]map[model.Verb]model.Tally) {
	for cluster, tallies := range activity {
		for verb, tally := range tallies {
			if !r.activityEvents.TryAccept() {
				return
			}
			note := fmt.Sprintf("%s %s", verb, tally.First)
			if tally.Count > 1 {
				note += fmt.Sprintf(" and %d more", tally.Count-1)
			}
			if note += " on " + cluster; tally.Undone.What == "" {
				r.event(owner, corev1.EventTypeNormal, string(verb), cluster, note)
				continue
			}
			// The recorder folds Events that relate to the same thing, and so only repeats of one change.
			first := &corev1.ObjectReference{Kind: tally.First.Kind, Namespace: tally.First.Namespace, Name: tally.First.Name, FieldPath: tally.Undone.Sort}
			r.eventAbout(owner, first, corev1.EventTypeNormal, string(verb), cluster, note+": "+tally.Undone.What)
		}
	}
}

// announceProblems records the first new problem of each reason.
func (r *Reconciler[T]) announceProblems(owner T, before, after []v1alpha1.Problem) {
	announced := sets.New[v1alpha1.Reason]()
	for _, problem := range after {
		if isTrouble(problem) && !announced.Has(problem.Reason) && findProblem(before, problem) == nil {
			announced.Insert(problem.Reason)
			r.event(owner, corev1.EventTypeWarning, string(problem.Reason), problem.Cluster, describe(problem))
		}
	}
}

func (r *Reconciler[T]) event(owner T, severity, reason, cluster, note string) {
	r.eventAbout(owner, nil, severity, reason, cluster, note)
}

// announceApproval records who gave one, once the status that asked for it has been seen.
func (r *Reconciler[T]) announceApproval(t *tracked[T], asked []v1alpha1.Approval) {
	given := t.latest.GetAnnotations()[v1alpha1.ApprovedAnnotation]
	if i := slices.IndexFunc(asked, func(a v1alpha1.Approval) bool { return a.ID == given }); i >= 0 && given != t.approved {
		t.approved = given
		r.event(t.latest, corev1.EventTypeNormal, "Approved", "", fmt.Sprintf("%s approved %s", cmp.Or(Approver(t.latest), "Someone"), asked[i].Description))
	}
}

// Approver is who gave the last approval, if tenure approve recorded that.
func Approver(subject metav1.Object) string {
	id, user, _ := strings.Cut(subject.GetAnnotations()[v1alpha1.ApproverAnnotation], " ")
	if id != subject.GetAnnotations()[v1alpha1.ApprovedAnnotation] {
		return ""
	}
	return user
}

func (r *Reconciler[T]) eventAbout(owner T, related runtime.Object, severity, reason, cluster, note string) {
	// The recorder folds Events that share a reason and an action, so each cluster has its own action.
	action := strings.TrimSuffix("Sync/"+cluster, "/")
	regarding := Regarding(r.kind.Name, owner)
	if r.kind.Informer != nil {
		regarding.SetGroupVersionKind(owner.GetObjectKind().GroupVersionKind())
	}
	r.recorder.Eventf(regarding, related, severity, reason, action, "%s", Note(note))
}

// Regarding keeps the Events of a cluster-scoped resource in Tenure's namespace. They name every
// tenant's objects, and would otherwise go to default, which tenants can often read.
func Regarding(kind string, object metav1.Object) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Namespace: cmp.Or(object.GetNamespace(), v1alpha1.SystemNamespace),
		Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
	}
}

// Note cuts a text to what an Event can hold.
func Note(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxNote)], "") }

func (r *Reconciler[T]) announceStages(owner T, before, after *v1alpha1.RolloutStatus) {
	if after == nil {
		return
	}
	for _, stage := range after.Stages {
		had := before != nil && slices.ContainsFunc(before.Stages,
			func(was v1alpha1.StageStatus) bool { return was.Name == stage.Name && was.Revision == stage.Revision })
		if !had && stage.Revision == after.Revision && stage.Clusters > 0 {
			r.event(owner, corev1.EventTypeNormal, "StageEntered", stage.Name, fmt.Sprintf("Revision %s entered stage %s", stage.Revision, stage.Name))
		}
	}
}

func (r *Reconciler[T]) announceCourse(owner T, before, after v1alpha1.Course) {
	if back := after.Rollback; back != nil && (before.Rollback == nil || before.Rollback.Revision != back.Revision) {
		r.event(owner, corev1.EventTypeNormal, reasonRolledBack, "", fmt.Sprintf("Rolled back to revision %s by %s", back.Revision, cmp.Or(back.By, "unknown")))
	}
	if added := sets.New(after.Picked...).Delete(before.Picked...); added.Len() > 0 {
		r.event(owner, corev1.EventTypeNormal, "Picked", "", "Picked "+strings.Join(sets.List(added), ", "))
	}
}
