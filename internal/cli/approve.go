package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/util/retry"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/owner"
)

func newApproveCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:   "approve KIND/NAME",
		Short: "Let a manual stage or a blocked removal go ahead",
		Long:  "Approve what the owner's status.approvals lists. An approval holds for that revision only.",
		Example: `  tenure approve placement/baseline
  tenure approve placement/baseline --id prod-4-1a2b3c4d`,
		Args:              oneArgument("KIND/NAME"),
		ValidArgsFunction: completeOwners(kube),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, err := parseOwner(cmd.Context(), kube, args[0])
			if err != nil {
				return err
			}
			namespace, _, err := kube.ToRawKubeConfigLoader().Namespace()
			if err != nil {
				return err
			}
			if !kind.Namespaced {
				namespace = ""
			}
			hub, err := reachHub(cmd.Context(), kube)
			if err != nil {
				return err
			}
			user, err := whoAmI(cmd.Context(), hub)
			if err != nil {
				return err
			}
			return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
				subject := kind.New().(owner.Object)
				if err := stored.Get(cmd.Context(), hub, kind.Stored(), ctrlclient.ObjectKey{Namespace: namespace, Name: name}, subject); err != nil {
					return err
				}
				approval, err := pickApproval(subject, id)
				if err != nil {
					return fmt.Errorf("%s: %w", args[0], err)
				}
				// A retry must not approve something newer than what was first seen.
				id = approval.ID
				before := subject.DeepCopyObject().(owner.Object)
				subject.SetAnnotations(labels.Merge(subject.GetAnnotations(), labels.Set{
					v1alpha1.ApprovedAnnotation: approval.ID, v1alpha1.ApproverAnnotation: approval.ID + " " + user.Username,
				}))
				if _, err := stored.Patch(cmd.Context(), hub, kind.Stored(), before, subject); err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Approved %s.\n", approval.Description)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&id, "id", "", "approve only the entry of status.approvals with this ID")
	return cmd
}

func pickApproval(subject owner.Object, id string) (v1alpha1.Approval, error) {
	waiting := subject.OwnerStatus().Approvals
	var choices []string
	for _, approval := range waiting {
		choices = append(choices, fmt.Sprintf("--id %s (%s)", approval.ID, approval.Description))
	}
	chosen := slices.DeleteFunc(slices.Clone(waiting), func(approval v1alpha1.Approval) bool { return id != "" && approval.ID != id })
	switch {
	case subject.OwnerStatus().ObservedGeneration != subject.GetGeneration():
		return v1alpha1.Approval{}, errors.New("its status does not describe its latest change yet; is tenure run running?")
	case len(waiting) == 0:
		return v1alpha1.Approval{}, errors.New("nothing waits for approval; tenure status shows what it is doing")
	case len(chosen) == 0:
		return v1alpha1.Approval{}, fmt.Errorf("nothing with the ID %s waits any more; what waits now is: %s", id, strings.Join(choices, " and "))
	case len(chosen) > 1:
		return v1alpha1.Approval{}, fmt.Errorf("choose what to approve: %s", strings.Join(choices, " or "))
	}
	return chosen[0], nil
}
