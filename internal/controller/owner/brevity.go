package owner

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure/tenure/api/v1alpha1"
)

// shortenings make room, a step at a time, in an owner that is close to the server's limit on size.
var shortenings = []func(*v1alpha1.OwnerStatus){
	func(status *v1alpha1.OwnerStatus) {
		status.Problems = status.Problems[:min(len(status.Problems), 3)]
		for i := range status.Problems {
			status.Problems[i].Diffs = nil
		}
		status.PickReasons, status.History = nil, slices.Clone(status.History)
		for i := range status.History {
			status.History[i].Changes = nil
		}
	},
	func(status *v1alpha1.OwnerStatus) {
		status.Problems, status.Clusters = status.Problems[:min(len(status.Problems), 1)], nil
		for i := range status.Problems {
			status.Problems[i].Message = "The owner is too large for its status to say more. Split it."
		}
		for i := range status.Conditions {
			status.Conditions[i].Message = ""
		}
	},
}

func (r *Reconciler[T]) writeWhatFits(ctx context.Context, t *tracked[T], status *v1alpha1.OwnerStatus, describe func(Object)) error {
	if t.briefFor != t.latest.GetGeneration() {
		t.brevity, t.briefFor = 0, t.latest.GetGeneration()
	}
	for ; ; t.brevity++ {
		for _, shorten := range shortenings[:t.brevity] {
			shorten(status)
		}
		if err := r.writeStatus(ctx, t, status, describe); !isTooLarge(err) || t.brevity == len(shortenings) {
			return err
		}
	}
}

// isTooLarge knows the words of etcd and of its client, which a server passes on as internal errors.
func isTooLarge(err error) bool {
	return err != nil && (apierrors.IsRequestEntityTooLargeError(err) || strings.Contains(err.Error(),
		"request is too large") || strings.Contains(err.Error(), "larger than max"))
}
