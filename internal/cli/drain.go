package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cli/terminal"
)

func newDrainCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Move every pick away from a member",
		Long: "Mark a member unschedulable, and have each owner that picked it pick another. An owner's objects are removed from it\n" +
			"only once all its picked clusters are healthy. Owners with no pick stay. The drain goes on if this command ends.",
		Example:           "  tenure drain eu-1",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "memberclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := reachHub(cmd.Context(), kube)
			if err != nil {
				return err
			}
			if err := membership.SetDrained(cmd.Context(), hub, args[0], true); err != nil {
				return err
			}
			if fmt.Fprintf(cmd.OutOrStdout(), "%s is unschedulable.\n", args[0]); timeout == 0 {
				return nil
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			err = membership.AwaitDrained(ctx, hub, args[0], func(news string) { fmt.Fprintln(cmd.OutOrStdout(), terminal.Clean(news)) })
			if errors.Is(err, membership.ErrNotDrained) {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s is not drained after %s. The drain goes on; run this again to wait for it.\n", args[0], timeout)
				return errAnswerIsNo
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait before exiting with 1; 0 does not wait")
	return cmd
}

func newUncordonCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	return &cobra.Command{
		Use:               "uncordon NAME",
		Short:             "Let a member be picked again",
		Long:              "Clear a member's unschedulable and drained. Picks that have moved away do not come back.",
		Example:           "  tenure uncordon eu-1",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "memberclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			hub, err := reachHub(cmd.Context(), kube)
			if err == nil {
				err = membership.SetDrained(cmd.Context(), hub, args[0], false)
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s can be picked.\n", args[0])
			}
			return err
		},
	}
}
