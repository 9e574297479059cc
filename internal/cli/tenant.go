package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/own"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/engine/warden"
)

func newTenantCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	describe := &cobra.Command{
		Use:     "describe [NAME]",
		Short:   "Show a tenant's owners, rules, usage, namespaces and Blueprints",
		Long:    "Show a Tenant on the hub, with what its class gives. If you own just one, leave out its name.",
		Example: "  tenure tenant describe blue",
		Args:    cobra.MaximumNArgs(1),
	}
	output := addFormatFlag(describe)
	describe.RunE = func(cmd *cobra.Command, args []string) error {
		hub, err := reachHub(cmd.Context(), kube)
		if err != nil {
			return err
		}
		tenant, err := own.Describe(cmd.Context(), hub, strings.Join(args, ""))
		if err != nil {
			return err
		}
		return output.print(cmd, tenant, tenant.Print)
	}
	return group("tenant", "Look at a tenant that you own", describe)
}

func newNamespaceListCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List your tenants' namespaces, with their shares of the quota",
		Long:    "List them on the current cluster, hub or member. tenure tenant describe names those on every cluster.",
		Example: "  tenure namespace list",
		Args:    cobra.NoArgs,
	}
	output := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, _, err := connect(cmd.Context(), kube)
		if err != nil {
			return err
		}
		namespaces, err := own.Namespaces(cmd.Context(), cluster)
		if err = errors.Join(err, own.AddShares(cmd.Context(), cluster, namespaces)); err != nil {
			return err
		}
		return output.print(cmd, namespaces, func(out *terminal.Printer) { own.PrintNamespaces(out, "", namespaces) })
	}
	return cmd
}

func newReserveCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "reserve NAME KEY=AMOUNT...",
		Short: "Keep part of the tenant's quota for one namespace",
		Long: "Keep a namespace's share at least this large, what it uses included, until you reserve 0.\n" +
			"Only room that no other namespace uses or has reserved can move. It works on the current cluster.",
		Example: "  tenure namespace reserve blue-ci requests.cpu=8 requests.memory=16Gi\n  tenure namespace reserve blue-ci requests.cpu=0",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			asked, err := warden.ParseAmounts(strings.Join(args[1:], ","))
			if err != nil {
				return err
			}
			cluster, _, err := connect(cmd.Context(), kube)
			if err != nil {
				return err
			}
			share, isMet, err := own.Reserve(cmd.Context(), cluster, args[0], asked, timeout)
			if err != nil {
				return err
			}
			if fmt.Fprintf(cmd.OutOrStdout(), "%s now has, used and in all: %s\n", args[0], share); isMet {
				return nil
			}
			fmt.Fprintln(cmd.ErrOrStderr(),
				"That is less than you asked for. The reservation stands, and takes all room that comes free until it is met; reserve 0 to end it.")
			return errAnswerIsNo
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "how long to wait for the room before exiting with 1")
	return cmd
}
