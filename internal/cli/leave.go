package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
)

func newLeaveCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "leave NAME",
		Short:             "Remove a member, and leave its objects as they are",
		Long:              "Release every object on the member, remove the guard and the hub's account there, and forget it.\nNo placed object is deleted.",
		Example:           "  tenure leave eu-1",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "memberclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			hub, err := connectToHub(ctx, kube)
			if err != nil {
				return err
			}
			report, err := membership.Leave(ctx, hub, args[0])
			if len(report) > 0 {
				fmt.Fprintf(cmd.OutOrStdout(), "%s has left.\n%s\n", args[0], strings.Join(report, "\n"))
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait for the objects to be released")
	return cmd
}
