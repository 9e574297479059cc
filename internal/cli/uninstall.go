package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cli/uninstall"
	"github.com/tenure/tenure/internal/engine/search"
	"github.com/tenure/tenure/internal/model/words"
)

type uninstallation struct {
	hubID                   string
	dryRun, yes             bool
	skipped, allowedPlugins []string

	sites []uninstall.Site
	// hub is nil when only the current cluster is released.
	hub ctrlclient.Client
}

func newUninstallCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	u := &uninstallation{}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Release every object, and remove the guard and the CRDs",
		Long: `Take Tenure's marks off every object on the hub and its members, then remove the guard, the locks and the CRDs.
No placed object is deleted. Stop the controller first. On a cluster that is no hub, release that cluster alone:
that is for a member that its hub no longer manages. For one that it does, use tenure leave.`,
		Example: "  tenure uninstall --dry-run\n  tenure uninstall --yes\n  tenure uninstall --context eu-1 --hub-id 83467149-ac35-4b50-8716-3f3e66aaefb9",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := u.survey(cmd.Context(), kube); err != nil {
				return err
			}
			if u.hub == nil && len(u.sites[0].Holdings)+len(u.sites[0].Skipped) == 0 {
				fmt.Fprintln(cmd.OutOrStdout(), "There is nothing to release on", u.sites[0].Name)
				return nil
			}
			if u.hub != nil && !u.dryRun {
				if err := uninstall.CheckStopped(cmd.Context(), u.hub); err != nil {
					return err
				}
			}
			if u.describe(terminal.NewPrinter(cmd.OutOrStdout())); u.dryRun {
				return nil
			}
			if !u.yes && !confirmed(cmd, "Do this on "+words.Count(len(u.sites), "cluster")+"?") {
				return errors.New("nothing was changed; --yes skips the question")
			}
			return u.carryOut(cmd.Context(), cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&u.hubID, "hub-id", "", "release only this hub's objects; needed if several hubs share a member")
	flags.BoolVar(&u.dryRun, "dry-run", false, "list what would be done")
	flags.BoolVar(&u.yes, "yes", false, "do not ask")
	flags.StringSliceVar(&u.skipped, "skip-member", nil, "leave a member that cannot be reached marked and guarded")
	addPluginsFlag(cmd, &u.allowedPlugins)
	return cmd
}

func (u *uninstallation) survey(ctx context.Context, kube genericclioptions.RESTClientGetter) error {
	current, isHub, err := connect(ctx, kube)
	if err != nil {
		return err
	}
	here := uninstall.Site{Name: current.Config.Host, Connection: current}
	if isHub {
		own, err := membership.HubID(ctx, current)
		if err != nil {
			return err
		}
		// A hub can also be another hub's member.
		if u.hubID = cmp.Or(u.hubID, own); u.hubID == own {
			here.Name = v1alpha1.Hub
			if u.hub, err = hubClient(current); err != nil {
				return err
			}
			if u.sites, err = uninstall.Members(ctx, current, u.skipped, u.allowedPlugins); err != nil {
				return err
			}
		}
	}
	u.sites = append(u.sites, here)
	hubs := sets.New[string]()
	for i, site := range u.sites {
		search := &search.Search{Connection: site.Connection, Hub: u.hubID}
		if u.sites[i].Holdings, err = search.Holdings(ctx); err != nil {
			return fmt.Errorf("on %s: %w", site.Name, err)
		}
		u.sites[i].Skipped = search.Skipped()
		for _, holding := range u.sites[i].Holdings {
			hubs.Insert(holding.Hub)
		}
	}
	if len(hubs) > 1 {
		return fmt.Errorf("several hubs have objects here; choose one with --hub-id: %s", strings.Join(sets.List(hubs), ", "))
	}
	u.hubID = cmp.Or(append(sets.List(hubs), u.hubID)...)
	return nil
}

func (u *uninstallation) describe(out *terminal.Printer) {
	for _, site := range u.sites {
		out.Line("", terminal.Bold, site.Name)
		own := 0
		for _, holding := range site.Holdings {
			switch uninstall.Fate(holding) {
			case search.Released:
				out.Line("  ", terminal.Plain, fmt.Sprintf("release %s (%s)", holding.Key, holding.Owner))
			case search.DeletedFirst:
				out.Line("  ", terminal.Red, fmt.Sprintf("delete  %s (%s)", holding.Key, holding.Owner))
			default:
				own++
			}
		}
		out.Line("  ", terminal.Red, fmt.Sprintf("delete  the guard: %d policies, bindings and roles of Tenure's own", own))
		for _, kind := range site.Skipped {
			out.Line("  ", terminal.Yellow, "skip    "+kind)
		}
	}
	if u.hub != nil {
		out.Line("  ", terminal.Red, "delete  Tenure's CRDs with every owner, and the accounts and kubeconfigs that tenure join made")
	}
	for _, name := range u.skipped {
		out.Line("", terminal.Yellow,
			fmt.Sprintf("%s stays marked and guarded. Later, run against it: tenure uninstall --context CONTEXT --hub-id %s", name, u.hubID))
		out.Line("", terminal.Yellow, "The hub's account there stays a cluster admin until you delete its ClusterRoleBinding, tenure-hub-*.")
	}
}

func (u *uninstallation) carryOut(ctx context.Context, out io.Writer) error {
	for _, site := range u.sites {
		released, err := site.Release(ctx, u.hub, u.hubID)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %s\n", site.Name, released)
	}
	if u.hub == nil {
		return nil
	}
	err := uninstall.RemoveDefinitions(ctx, u.sites[len(u.sites)-1].Connection)
	if err == nil {
		fmt.Fprintln(out, "Removed the CRDs. What is left can go with: kubectl delete namespace", v1alpha1.SystemNamespace)
	}
	return err
}

func confirmed(cmd *cobra.Command, question string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	answer := bufio.NewScanner(cmd.InOrStdin())
	return answer.Scan() && sets.New("y", "yes").Has(strings.ToLower(strings.TrimSpace(answer.Text())))
}
