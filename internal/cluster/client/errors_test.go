package client

import (
	"context"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestReasonFor(t *testing.T) {
	forbidden := func(cause string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, "c", errors.New(cause))
	}
	for err, want := range map[error]v1alpha1.Reason{
		forbidden("exceeded quota"):                  v1alpha1.ReasonForbidden,
		forbidden("not yet ready to handle request"): v1alpha1.ReasonUnreachable,
		apierrors.NewBadRequest("no"):                v1alpha1.ReasonInvalid,
		context.DeadlineExceeded:                     v1alpha1.ReasonUnreachable,
	} {
		if got := ReasonFor(err); got != want {
			t.Errorf("%v is %s, want %s", err, got, want)
		}
	}
}
