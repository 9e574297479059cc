package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/orphans"
	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/model/words"
)

func newOrphansCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		options      orphans.Options
		release, yes bool
	)
	cmd := &cobra.Command{
		Use:   "orphans",
		Short: "List or release the marked objects that no owner answers for",
		Long: `Search the hub and its members for objects whose owner is gone or no longer knows of them, as after a restore.
They stay guarded until the owner is applied again or you release them.`,
		Example: "  tenure orphans\n  tenure orphans --release",
		Args:    cobra.NoArgs,
	}
	output := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := reachHub(cmd.Context(), kube)
		if err != nil {
			return err
		}
		scope, err := scopeOf(kube)
		if err != nil {
			return err
		} else if scope.Only {
			options.Namespace = scope.Namespace
		}
		found, err := orphans.Find(cmd.Context(), hub, options)
		if err != nil {
			return err
		}
		err = output.print(cmd, found, func(out *terminal.Printer) {
			if found.Print(out, math.MaxInt); len(found.Orphans) == 0 {
				out.Line("", terminal.Plain, "No orphan was found.")
			}
		})
		if err != nil || !release || len(found.Orphans) == 0 {
			return err
		}
		if !yes && !confirmed(cmd, "Release "+words.Count(len(found.Orphans), "object")+"?") {
			return errors.New("nothing was changed; --yes skips the question")
		}
		done, err := found.Release(cmd.Context())
		if fmt.Fprintf(cmd.ErrOrStderr(), "Released %s.\n", words.Count(done, "object")); err == nil && done < len(found.Orphans) {
			err = errors.New("the others have changed since they were found; run this again")
		}
		return err
	}
	cmd.Flags().BoolVar(&release, "release", false, "take Tenure's marks off them")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	addPluginsFlag(cmd, &options.AllowedPlugins)
	return cmd
}

// What tenure status spends on orphans.
const briefSearch, briefMembers, briefOrphans = 5 * time.Second, 20, 10

// withOrphans is the overview that an admin gets.
type withOrphans struct {
	*overview.Overview
	*orphans.Found
}

func addOrphans(ctx context.Context, kube genericclioptions.RESTClientGetter, all *overview.Overview) withOrphans {
	if len(all.Unreadable) > 0 || all.Namespace != "" {
		return withOrphans{Overview: all}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*briefSearch)
	defer cancel()
	var found *orphans.Found
	hub, err := reachHub(ctx, kube)
	if err == nil {
		found, err = orphans.Find(ctx, hub, orphans.Options{MaxMembers: briefMembers, Patience: briefSearch})
	}
	if err != nil {
		found = &orphans.Found{NotSearched: []string{err.Error()}}
	}
	return withOrphans{all, found}
}

func (w withOrphans) print(out *terminal.Printer) {
	if w.Overview.Print(out); w.Found == nil || len(w.Orphans)+len(w.NotSearched) == 0 {
		return
	}
	out.Line("", terminal.Plain, "")
	if w.Found.Print(out, briefOrphans); len(w.Orphans) > 0 {
		out.Line("", terminal.Plain,
			fmt.Sprintf("No owner answers for %s. Apply the owners again, or run: tenure orphans --release", words.Count(len(w.Orphans), "guarded object")))
	}
}
