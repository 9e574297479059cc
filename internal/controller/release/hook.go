package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/engine/health"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
	"github.com/tenure/tenure/internal/model/fieldpath"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/model/words"
	"github.com/tenure/tenure/internal/render/chart"
)

const (
	// fieldManager is not the engine's, whose entry would prove an owner.
	fieldManager = "tenure-release"
	// hookAnnotation is RELEASE/RUN: a hash of the release that made a hook, and the token of the run.
	hookAnnotation = "tenure.dev/hook"
	// patience is how long a Job of an earlier run may go on before it is replaced. It is Helm's default timeout.
	patience = 5 * time.Minute
)

var (
	timeToLive = fieldpath.Fields("spec", "ttlSecondsAfterFinished")
	podPhase   = fieldpath.Fields("status", "phase")
	whyJobEnds = fieldpath.MustParse("status.conditions[type=Failed].message")[0]
)

// hookObject is a hook on the cluster. Live is nil if it is not there.
type hookObject struct {
	chart.Hook
	key          model.Key
	wanted, live *unstructured.Unstructured
	objects      dynamic.ResourceInterface
}

func (o *hookObject) runs() bool {
	return o.key.GroupKind == builtin.Job || o.key.GroupKind == builtin.Pod
}

func (h *hookRunner) maker() string {
	return model.Digest(nil, h.Guard.Hub, h.release.name.Namespace, h.release.name.Name)[:12] + "/"
}

func (h *hookRunner) mark() string { return h.maker() + h.release.Run.Token }

// find returns nil for a hook that an override skips.
func (h *hookRunner) find(ctx context.Context, index int) (*hookObject, error) {
	hook := h.hooks[index]
	o := &hookObject{Hook: hook, key: hook.Key()}
	kind, unknown := clusterschema.Locate(ctx, h.Connection, hook.GroupVersionKind())
	if unknown == nil && !kind.Namespaced {
		o.key.Namespace = ""
	}
	manifest, err := h.order.source.Hook(h.site, hook.Object, o.key.Namespace != "")
	if manifest == nil && err == nil {
		return nil, nil
	}
	if err = cmp.Or(err, unknown); err != nil {
		return nil, h.cannot("run", o, err)
	}
	o.wanted = &unstructured.Unstructured{Object: manifest}
	o.key.Name = cmp.Or(hook.Name, fmt.Sprintf("%.57s%.5s", o.wanted.GetGenerateName(), marks.Hash(fmt.Append(nil, h.mark(), index))))
	o.wanted.SetName(o.key.Name)
	o.wanted.SetAnnotations(labels.Merge(o.wanted.GetAnnotations(), labels.Set{hookAnnotation: h.mark()}))
	// A hook can stay, and an owner can come to declare it.
	if secrets := marks.FingerprintsOf(h.hidden.TextsIn(o.key.GroupKind, manifest)); secrets != "" {
		o.wanted.SetAnnotations(labels.Merge(o.wanted.GetAnnotations(), labels.Set{marks.HiddenAnnotation: string(secrets)}))
	}
	o.objects = h.Connection.Dynamic.Resource(kind.GroupVersionResource()).Namespace(o.key.Namespace)
	if o.live, err = o.objects.Get(ctx, o.key.Name, metav1.GetOptions{}); client.IsAbsent(err, o.key.Name) {
		o.live, err = nil, nil
	}
	return o, h.cannot("read", o, err)
}

// cannot hides what a server says of a Secret, since it may quote it.
func (h *hookRunner) cannot(verb string, o *hookObject, err error) error {
	if err == nil {
		return nil
	}
	cause := h.hidden.Redact(err.Error())
	if _, isOwn := errors.AsType[*model.Fault](err); !isOwn && o.key.GroupKind == builtin.Secret {
		cause = string(cmp.Or(apierrors.ReasonForError(err), "no answer"))
	}
	reason := v1alpha1.ReasonHookFailed
	if _, answered := errors.AsType[*apierrors.StatusError](err); !answered && reasonFor(err) == v1alpha1.ReasonUnreachable &&
		!errors.Is(err, clusterschema.ErrNotServed) {
		reason = v1alpha1.ReasonUnreachable
	}
	return model.Faultf(reason, "cannot %s the %s hook %s (%s): %s", verb, h.event, o.key, o.File, cause)
}

// step returns nil once a hook has succeeded, and whether it was a Job or Pod, which must not run again.
func (h *hookRunner) step(ctx context.Context, index int) (hasRun bool, _ error) {
	o, err := h.find(ctx, index)
	if o == nil || err != nil {
		return false, err
	}
	if o.live != nil && o.live.GetAnnotations()[hookAnnotation] != h.mark() {
		if err := h.replace(ctx, o); err != nil {
			return false, err
		}
	}
	if o.live == nil {
		// Kubernetes could otherwise remove it before its result is on record.
		if o.key.GroupKind == builtin.Job {
			timeToLive.Remove(o.wanted.Object)
		}
		o.live, err = o.objects.Create(ctx, o.wanted, metav1.CreateOptions{FieldManager: fieldManager})
		_, isOpen := h.site.Namespaces[o.key.Namespace]
		// Nothing can run in a namespace that is going, and the release goes with it.
		if err != nil && o.key.Namespace != "" && !isOpen && (h.event == chart.PreDelete || h.event == chart.PostDelete) {
			return false, nil
		} else if err != nil {
			return false, h.cannot("create", o, err)
		}
	}
	if !o.runs() {
		return false, nil
	}
	switch finished, failed := ending(o); {
	case failed:
		why, _ := whyJobEnds.First(o.live.Object).(string)
		why = cmp.Or(health.OfPods(ctx, h.Connection.Typed.CoreV1(), o.live.Object).Why, why, "it gives no reason")
		return false, &hookError{words.Sentence(fmt.Sprintf("the %s hook %s (%s) failed: %s", h.event, o.key, o.File, words.Cut(h.hidden.Redact(why), 400)))}
	case !finished:
		return false, h.await(ctx, o)
	}
	return true, nil
}

func ending(o *hookObject) (finished, failed bool) {
	if o.key.GroupKind == builtin.Pod {
		phase := podPhase.First(o.live.Object)
		return phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed), phase == string(corev1.PodFailed)
	}
	finished, failed, _ = builtin.JobState(o.live.Object)
	return finished, failed
}

// await looks often at a young hook and seldom at an old one. A pod that cannot start is a problem, though it may yet.
func (h *hookRunner) await(ctx context.Context, o *hookObject) error {
	age := time.Since(o.live.GetCreationTimestamp().Time)
	if sickness := health.OfPods(ctx, h.Connection.Typed.CoreV1(), o.live.Object); sickness.Failed && age > 2*slowPoll {
		return model.Faultf(v1alpha1.ReasonUnhealthy, "the %s hook %s (%s) has not finished: %s", h.event, o.key, o.File, h.hidden.Redact(sickness.Why))
	}
	return &waitError{what: fmt.Sprintf("the %s hook %s", h.event, o.key), again: min(max(age/10, 200*time.Millisecond), slowPoll)}
}

// replace makes way for a hook, or changes the one that is there. It touches nothing that this release did not make.
func (h *hookRunner) replace(ctx context.Context, o *hookObject) (err error) {
	annotations := o.live.GetAnnotations()
	isHelms := strings.Contains(h.release.HelmHooks, hookName(o.Kind, o.key.Name)) && annotations["helm.sh/hook"] != "" && annotations[hookAnnotation] == ""
	if !strings.HasPrefix(annotations[hookAnnotation], h.maker()) && !isHelms || marks.ProvenOwner(o.live) != "" {
		return model.Faultf(v1alpha1.ReasonHookFailed,
			"the %s hook %s (%s) exists, and this release did not make it. Delete it, or skip the hook with an override",
			h.event, o.key, o.File)
	}
	if !o.runs() && (builtin.HoldsData(o.key.GroupKind) || !slices.Contains(o.Deleted, chart.BeforeCreation)) {
		o.live, err = o.objects.Apply(ctx, o.key.Name, o.wanted, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		return h.cannot("change", o, err)
	}
	// To end a migration half way would be worse than to wait for it.
	if o.runs() && time.Since(o.live.GetCreationTimestamp().Time) < patience {
		if finished, _ := ending(o); !finished && !health.OfPods(ctx, h.Connection.Typed.CoreV1(), o.live.Object).Failed {
			return &waitError{what: fmt.Sprintf("an earlier run of the hook %s to end, for up to 5 minutes; delete it to go on", o.key), again: time.Second}
		}
	}
	if err := h.delete(ctx, o); err != nil {
		return err
	}
	if _, err := o.objects.Get(ctx, o.key.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return &waitError{what: fmt.Sprintf("the earlier hook %s to go", o.key), again: time.Second}
	}
	o.live = nil
	return nil
}

func (h *hookRunner) delete(ctx context.Context, o *hookObject) error {
	err := o.objects.Delete(ctx, o.key.Name, metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(string(o.live.GetUID())), PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	return h.cannot("delete", o, ctrlclient.IgnoreNotFound(err))
}

// tidy deletes those of some hooks that have a policy, the last first. A Job that has succeeded and stays gets its time to live.
func (h *hookRunner) tidy(ctx context.Context, from, to int, policy string) error {
	for i := to - 1; i >= from; i-- {
		o, err := h.find(ctx, i)
		switch {
		case err != nil || o == nil || o.live == nil || o.live.GetAnnotations()[hookAnnotation] != h.mark():
		case slices.Contains(o.Deleted, policy) && !builtin.HoldsData(o.key.GroupKind):
			err = h.delete(ctx, o)
		case policy == chart.OnSuccess && o.key.GroupKind == builtin.Job && timeToLive.First(o.wanted.Object) != nil:
			patch := fmt.Appendf(nil, `{"spec":{"ttlSecondsAfterFinished":%v}}`, timeToLive.First(o.wanted.Object))
			_, err = o.objects.Patch(ctx, o.key.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
			err = h.cannot("change", o, ctrlclient.IgnoreNotFound(err))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
