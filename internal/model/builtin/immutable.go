package builtin

import (
	"errors"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// saysImmutable matches how Kubernetes' validation and CRDs' rules say that an object which is sound cannot
// become this by an update. There is no code for it.
var saysImmutable = regexp.MustCompile(`(?i)immutable|are mutable|self == oldSelf|once set|` +
	`(can ?not|may not|must not) (be )?(chang|updat|modif|clear|remov)|` +
	`updates? to .+ (is|are) forbidden|updates may not|may not add .+ annotation|item may not be added|` +
	`less than (previous value|status.capacity)`)

// quoted matches the user's own text in a server's message.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// ImmutableFields returns the fields that the server refuses to change, if that is its only objection.
func ImmutableFields(err error) []string {
	if !apierrors.IsInvalid(err) {
		return nil
	}
	var fields []string
	for _, cause := range Causes(err) {
		if cause.Field == "" || !saysImmutable.MatchString(quoted.ReplaceAllString(cause.Message, "")) {
			return nil
		}
		fields = append(fields, cause.Field)
	}
	return slices.Compact(fields)
}

// Causes returns what a server has against each field.
func Causes(err error) []metav1.StatusCause {
	if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}
