package syncer

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/virtual"
	"github.com/tenure/tenure/internal/render/workload"
)

// reasonRefused is on an original whose copy cannot be made.
const reasonRefused = "RefusedByHub"

// eventRelay repeats inside what the hub says of copies. What it said before the syncer started has been repeated already.
func (s *syncer) eventRelay() toolscache.ResourceEventHandler {
	relay := func(event *corev1.Event) {
		about := event.InvolvedObject
		copies, isSynced := s.hub.caches[about.Kind]
		if !isSynced || event.Source.Component == componentName {
			return
		}
		found, exists, _ := copies.GetByKey(s.Namespace + "/" + about.Name)
		if copied, _ := found.(metav1.Object); exists && copied.GetUID() == about.UID {
			name := virtual.Original(copied)
			about.Namespace, about.Name, about.ResourceVersion = name.Namespace, name.Name, ""
			about.UID = types.UID(copied.GetAnnotations()[virtual.UIDAnnotation])
			s.inside.events.Event(&about, event.Type, event.Reason, s.readable(event.Message, copied))
		}
	}
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(added any, isOld bool) {
			if !isOld {
				relay(added.(*corev1.Event))
			}
		},
		UpdateFunc: func(before, after any) {
			if before.(*corev1.Event).ResourceVersion != after.(*corev1.Event).ResourceVersion {
				relay(after.(*corev1.Event))
			}
		},
	}
}

// readable gives a copy, and what it mounts, their originals' names in a message.
func (s *syncer) readable(message string, copied metav1.Object) string {
	name := virtual.Original(copied)
	pairs := []string{s.Namespace + "/" + copied.GetName(), name.String(), copied.GetName(), name.Name}
	if _, isPod := copied.(*corev1.Pod); isPod {
		if pod, _ := pair[corev1.Pod](s, key{podKind, name}); pod != nil {
			for _, use := range workload.Uses(&pod.Spec) {
				pairs = append(pairs, s.Name(name.Namespace, use.Name), use.Name)
			}
		}
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// isRefusal is false for what only needs another try.
func isRefusal(err error) bool {
	_, isUnsupported := errors.AsType[workload.Unsupported](err)
	return isUnsupported || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// explain withholds what a server says of an invalid Secret, since it may quote it.
func explain(kind string, err error) string {
	if kind == workload.Secret && isRefusal(err) && !strings.Contains(err.Error(), "exceeded quota") {
		return "the hub does not take the Secret: " + string(apierrors.ReasonForError(err))
	}
	return err.Error()
}

// tell puts a refusal on the original as an Event, and returns it so that the copy is tried again.
func (s *syncer) tell(item key, original runtime.Object, err error) error {
	if !isRefusal(err) {
		return err
	}
	message := strings.ReplaceAll(explain(item.kind, err), s.nameOf(item), item.Name)
	s.inside.events.Event(original, corev1.EventTypeWarning, reasonRefused, message)
	// As from any controller, this has Tenure move a share of the tenant's quota here.
	if strings.Contains(message, "exceeded quota: "+v1alpha1.ShareName) {
		account := &corev1.ObjectReference{APIVersion: "v1", Kind: "ServiceAccount", Namespace: s.Namespace, Name: s.Account()}
		s.hub.events.Event(account, corev1.EventTypeWarning, "FailedCreate", message)
	}
	return err
}

// askPacing repeats each amount that is asked for within the minute for which Tenure heeds it. The Events on the hub
// are all about one object, so by default a pod that never fits would silence the rest.
var askPacing = record.CorrelatorOptions{QPS: 1.0 / 15, SpamKeyFunc: func(event *corev1.Event) string {
	_, rest, _ := strings.Cut(event.Message, ", requested: ")
	requested, _, _ := strings.Cut(rest, ", used: ")
	return requested
}}
