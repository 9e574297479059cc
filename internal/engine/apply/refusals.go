package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/engine/schedule"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/builtin"
)

// failed turns an error into an outcome. All are tried again, as the cause may lie outside the object.
func (j *job) failed(err error) schedule.Outcome {
	fault, isFault := errors.AsType[*model.Fault](err)
	var result schedule.Outcome
	switch fields := builtin.ImmutableFields(err); {
	case errors.Is(err, errNotInForce):
		result = schedule.Outcome{State: schedule.Waiting, After: min(time.Duration(j.Probes)*probePause, time.Second)}
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), apierrors.IsNotFound(err):
		// The namespace or the kind is going, and the cache is about to say so.
		result = schedule.Outcome{State: schedule.Waiting}
	case isFault:
		result = j.flagged(fault.Reason, fault.Message, nil)
	case len(fields) > 0:
		result = j.flagged(v1alpha1.ReasonImmutable, j.explainImmutable(fields), j.differences)
	default:
		result = j.flagged(client.ReasonFor(err), j.explainFailure(err), nil)
		isName := func(cause metav1.StatusCause) bool { return cause.Field == "metadata.name" }
		result.NameRefused = j.live == nil && slices.ContainsFunc(builtin.Causes(err), isName)
	}
	result.Retry = true
	return result
}

func (j *job) explainImmutable(fields []string) string {
	advice := "Change it back, or set policy.onImmutable to Recreate."
	if builtin.HoldsData(j.Key.GroupKind) {
		advice = fmt.Sprintf("Change it back, or delete the object yourself: Tenure never recreates a %s.", j.Key.Kind)
	}
	return fmt.Sprintf("The server does not let %s change. %s", strings.Join(fields, ", "), advice)
}

func (j *job) explainFailure(err error) string {
	text := DescribeRefusal(j.Key.GroupKind, err)
	if client.ReasonFor(err) == v1alpha1.ReasonUnreachable {
		return "The request failed and will be tried again: " + text
	}
	if strings.Contains(text, "status.storedVersions") {
		return "The change drops a version in which objects may be stored, so it is not made. Migrate them, " +
			"then take that version out of the CRD's status.storedVersions. " + text
	}
	return "The server refused it: " + text
}

// DescribeRefusal puts a failure in words that show no value of a Secret.
func DescribeRefusal(kind schema.GroupKind, err error) string {
	if _, fromServer := errors.AsType[*apierrors.StatusError](err); fromServer && kind == builtin.Secret {
		return withoutSecrets(err)
	}
	return goValue.ReplaceAllString(err.Error(), "$1")
}

// goValue matches how an apply's refusal prints a value of the wrong type.
var goValue = regexp.MustCompile(`&value\.valueUnstructured\{Value:([^{}]*)\}`)

// ownRefusal matches what RBAC and quotas say, which never quotes an object's content.
var ownRefusal = regexp.MustCompile(`^secrets "[^"]*" is forbidden: (User "|exceeded quota: )`)

// withoutSecrets describes a refusal of a Secret without the server's text, in which a webhook or
// policy may have quoted the values in any form.
func withoutSecrets(err error) string {
	if apierrors.IsForbidden(err) && ownRefusal.MatchString(err.Error()) {
		return err.Error()
	}
	parts := []string{string(apierrors.ReasonForError(err))}
	if by := client.AdmissionName(err.Error()); by != "" {
		parts = append(parts, "by "+by)
	}
	for _, cause := range builtin.Causes(err) {
		if cause.Field != "" {
			parts = append(parts, fmt.Sprintf("%s (%s)", cause.Field, cause.Type))
		}
	}
	return strings.TrimSpace(strings.Join(parts, " ")) + ". Its message is hidden, as it may quote the Secret."
}
