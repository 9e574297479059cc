package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	overview "github.com/tenure/tenure/internal/cli/status"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/operator/catalog"
)

func newStatusCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		waits, needsHealth bool
		timeout            time.Duration
	)
	cmd := &cobra.Command{
		Use:   "status [KIND/NAME]",
		Short: "Show owners, their clusters and their problems",
		Long: `Show a table of all owners, or a tree of one with its diffs and what to do about each problem.
With --wait, the exit code is 1 if an owner stalls or the time runs out.`,
		Example:           "  tenure status placement/baseline\n  tenure status\n  tenure status topology/prod -n shop --wait --timeout 2m",
		ValidArgsFunction: completeOwners(kube),
		Args:              cobra.MaximumNArgs(2),
	}
	output, member := addFormatFlag(cmd), takeMember(cmd, kube, "show only what is on this member, or hub")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if needsHealth && !waits {
			return errors.New("--healthy says what --wait waits for; give both")
		}
		if len(args) == 2 {
			args = []string{strings.Join(args, "/")}
		}
		read, err := statusReader(cmd.Context(), kube, args)
		if err != nil {
			return err
		}
		all, err := read(cmd.Context())
		if err != nil {
			return err
		}
		verdict := ""
		if waits {
			all, verdict = awaitReady(cmd, all, read, timeout, needsHealth)
		}
		if *member != "" {
			if all.Narrow(*member); len(args) > 0 && len(all.Owners) == 0 {
				return fmt.Errorf("%s has nothing on %s", args[0], *member)
			}
		}
		if len(args) == 0 {
			shown := addOrphans(cmd.Context(), kube, all)
			err = output.print(cmd, shown, shown.print)
		} else {
			err = output.print(cmd, all.Owners[0], all.Owners[0].Print)
		}
		if err == nil && verdict != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), "tenure:", terminal.Clean(verdict))
			return errAnswerIsNo
		}
		return err
	}
	cmd.Flags().BoolP("all-namespaces", "A", true, "accepted out of habit: all are shown unless -n is given")
	cmd.Flags().BoolVar(&waits, "wait", false, "show progress until Ready")
	cmd.Flags().BoolVar(&needsHealth, "healthy", false, "with --wait, also wait until Healthy")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to --wait")
	return cmd
}

type readOverview func(context.Context) (*overview.Overview, error)

func statusReader(ctx context.Context, kube genericclioptions.RESTClientGetter, args []string) (readOverview, error) {
	var (
		kind catalog.Kind
		name string
		err  error
	)
	if len(args) > 0 {
		if kind, name, err = parseOwner(ctx, kube, args[0]); err != nil {
			return nil, err
		}
	}
	hub, err := reachHub(ctx, kube)
	if err != nil {
		return nil, err
	}
	scope, err := scopeOf(kube)
	return func(ctx context.Context) (*overview.Overview, error) {
		if name == "" {
			return overview.Read(ctx, hub, scope)
		}
		one, err := overview.One(ctx, hub, kind, scope.Namespace, name)
		if apierrors.IsNotFound(err) {
			err = fmt.Errorf("%w; tenure status lists the owners and any orphans, and -n picks a namespace", err)
		}
		return &overview.Overview{Owners: []overview.Owner{one}}, err
	}, err
}
