package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	"k8s.io/klog/v2"

	"github.com/tenure/tenure/internal/cli/terminal"
)

// exitError is the exit code of any failure. 1 is kept for commands that answer "there are changes".
const exitError = 2

// errAnswerIsNo ends a command with exit code 1, after it has said why.
var errAnswerIsNo = errors.New("exit code 1")

// Main runs a command line and returns the exit code.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	// What libraries log would break one-line errors. Only tenure run wants it.
	klog.SetLogger(logr.Discard())
	root := newRootCommand(streams)
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); errors.Is(err, errAnswerIsNo) {
		return 1
	} else if err != nil {
		fmt.Fprintln(streams.ErrOut, "tenure:", terminal.Clean(strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "\n\n", ". ")), " ")))
		return exitError
	}
	return 0
}

func newRootCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "tenure",
		Short: "Keep Kubernetes objects the way their owner declared them",
		Long: "Keep Kubernetes objects the way their owner declared them.\nEvery command also takes the rest of " +
			"kubectl's connection flags, such as --server and --as-group.",
		Example:       "  tenure plan -f baseline.yaml\n  tenure status\n  tenure who configmap/settings -n shop",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	kube := genericclioptions.NewConfigFlags(true)
	kube.CacheDir = nil
	kube.AddFlags(root.PersistentFlags())
	cobra.CheckErr(errors.Join(
		root.RegisterFlagCompletionFunc("context", completeContexts(kube)), root.RegisterFlagCompletionFunc("namespace", completeNames(kube, "namespaces"))))
	// Each command's help would be mostly these.
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace", "as"}, flag.Name)
	})
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return refuseMember(cmd, kube) }
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tenure"}
	}
	root.AddCommand(
		newRunCommand(kube), newPlanCommand(kube), newRenderCommand(kube), newObjectsCommand(kube), newCIAccessCommand(kube),
		newStatusCommand(kube), newWhoCommand(kube), newUnlockCommand(kube), newLockCommand(kube),
		newApproveCommand(kube), newHistoryCommand(kube), newRollbackCommand(kube), newDrainCommand(kube), newUncordonCommand(kube),
		newJoinCommand(kube), newLeaveCommand(kube), newNamespaceCommand(kube),
		newTenantCommand(kube), newImportFromCommand(), newBundleCommand(kube),
		newChartCommand(), newChartWorkerCommand(),
		newKubeconfigCommand(kube), newBackupCommand(kube), newRestoreCommand(kube), newSyncerCommand(),
		newUICommand(kube), newOrphansCommand(kube), newUninstallCommand(kube), newVersionCommand())
	return root
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(commands...)
	parent.Example = commands[0].Example
	return parent
}

func oneArgument(name string) cobra.PositionalArgs { return arguments(1, "one "+name) }

func arguments(count int, names string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return fmt.Errorf("give %s, as in: %s", names, strings.TrimSpace(strings.Split(cmd.Example, "\n")[0]))
		}
		return nil
	}
}
