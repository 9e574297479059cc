package client

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
)

// ReasonFor sorts an error by who can fix it.
func ReasonFor(err error) v1alpha1.Reason {
	switch {
	case isStarting(err):
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return v1alpha1.ReasonForbidden
	// A value of the wrong type in an apply comes back as an internal error.
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err),
		strings.Contains(err.Error(), "failed to create typed patch object"), strings.Contains(err.Error(), "failed to convert new object"):
		return v1alpha1.ReasonInvalid
	}
	return v1alpha1.ReasonUnreachable
}

var byRBAC = regexp.MustCompile(`is forbidden: User "|attempting to grant RBAC permissions`)

// LacksRights tells a refusal by RBAC from one by admission.
func LacksRights(err error) bool {
	return apierrors.IsForbidden(err) && byRBAC.MatchString(err.Error())
}

var admissionName = regexp.MustCompile(`ValidatingAdmissionPolicy '[^']*'|admission webhook "[^"]*"`)

// AdmissionName returns the policy or webhook that a refusal names at its start, or nothing.
func AdmissionName(refusal string) string { return admissionName.FindString(refusal) }

// isStarting is true for the Forbidden with which a server that has just started answers until its admission is loaded.
func isStarting(err error) bool {
	return apierrors.IsForbidden(err) && strings.HasSuffix(err.Error(), "is forbidden: not yet ready to handle request")
}

// IsAbsent reports whether the server said that this very object does not exist,
// and not its namespace or its kind.
func IsAbsent(err error, name string) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}
