package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	authentication "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model/marks"
)

const maxUnlock, maxReasonLength = 7 * 24 * time.Hour, 300

func newUnlockCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		period = model.Duration(30 * time.Minute)
		reason string
	)
	cmd := &cobra.Command{
		Use:   "unlock KIND/NAME --for DURATION --reason TEXT",
		Short: "Open one protected object to whoever RBAC allows",
		Long: `Lift the guard from one object and stop repairing it, until the time is up or tenure lock.
You must be exempt from the guard. It is stored on the object, so it works with the hub down. FieldLocks still hold.`,
		Example: `  tenure unlock configmap/settings -n shop --for 30m --reason "checkout is down"
  tenure unlock deploy/web -n shop --reason "scaling by hand" --cluster eu-1`,
	}
	objects := newLocator(cmd, kube)
	objects.addMemberFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if reason = strings.TrimSpace(reason); reason == "" || utf8.RuneCountInString(reason) > maxReasonLength {
			return fmt.Errorf("say why with --reason, in up to %d characters", maxReasonLength)
		}
		if time.Duration(period) < time.Second || time.Duration(period) > maxUnlock {
			return fmt.Errorf("--for %s: give a time from 1s to %s", period, model.Duration(maxUnlock))
		}
		object, user, err := findOwned(cmd.Context(), objects, args[0])
		if err != nil {
			return err
		}
		until := time.Now().Add(time.Duration(period)).UTC().Format(time.RFC3339)
		err = object.annotate(cmd, map[string]any{marks.UnlockedUntil: until, marks.UnlockedBy: user, marks.UnlockReason: reason},
			"Unlocked", fmt.Sprintf("%s unlocked it until %s: %s", user, until, reason))
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%s is unlocked until %s. Then Tenure puts back what is declared.\n", object, until)
		}
		return err
	}
	cmd.Flags().Var(&period, "for", "how long it stays open, such as 90m or 2d")
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the owner's status and an Event")
	return cmd
}

// findOwned also returns the caller's name.
func findOwned(ctx context.Context, objects *locator, reference string) (located, string, error) {
	object, err := objects.find(ctx, reference)
	if err != nil {
		return object, "", err
	}
	if marks.ProvenOwner(object) == "" {
		return object, "", fmt.Errorf("%s is not Tenure's, so it has no guard to lift; tenure who shows what else protects it", object)
	}
	review, err := object.current.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authentication.SelfSubjectReview{}, metav1.CreateOptions{})
	return object, review.Status.UserInfo.Username, err
}

// annotate records its own Event, since the controller may be down.
func (o located) annotate(cmd *cobra.Command, annotations map[string]any, reason, note string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"uid": o.GetUID(), "annotations": annotations}})
	if err != nil {
		return err
	}
	_, err = o.cluster.Metadata.Resource(o.kind.GroupVersionResource()).Namespace(o.GetNamespace()).
		Patch(cmd.Context(), o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "tenure-unlock"})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("you may not lock or unlock %s; ask a cluster admin, or someone under its owner's policy.exempt", o)
	} else if err != nil {
		return err
	}
	namespace := cmp.Or(o.GetNamespace(), v1alpha1.SystemNamespace)
	_, err = o.cluster.Typed.CoreV1().Events(namespace).Create(cmd.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: "tenure-unlock-"},
		InvolvedObject: corev1.ObjectReference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: namespace, Name: o.GetName(), UID: o.GetUID()},
		Type:           corev1.EventTypeNormal, Reason: reason, Message: note, Source: corev1.EventSource{Component: "tenure"},
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(), Count: 1,
	}, metav1.CreateOptions{})
	if err != nil {
		noticeTo(cmd)("no Event was recorded on the object: " + err.Error())
	}
	return nil
}
