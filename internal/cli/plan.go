package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/internal/cli/reach"
	"github.com/tenure/tenure/internal/cluster/client"
)

func newPlanCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		files, removed []string
		options        plan.Options
	)
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR|-",
		Short: "Show what applying owners would do",
		Long: `Show what applying these files would create, change, adopt, release, delete or be blocked by, also through owners that are not in them.
It changes nothing and needs no Tenure installed. The exit code is 0 for no change, 1 for changes or what it cannot tell, and 2 for an error.`,
		Example: `  tenure plan -f baseline.yaml
  tenure plan -f platform/ --removed main/platform/ -o markdown
  helm template ./platform | tenure plan -f - --context eu-1 --here`,
		Args: arguments(0, "files with -f"),
	}
	output, member := addFormatFlag(cmd, "summary", "markdown"), takeMember(cmd, kube, "plan only this member, or hub")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var change plan.Files
		if change.Applied, err = readManifests(cmd, files...); err != nil {
			return err
		}
		if change.Removed, err = readManifests(cmd, removed...); err != nil {
			return err
		}
		hub, isHub, err := connectToPlan(cmd.Context(), kube, &options, *member)
		if err != nil {
			return err
		}
		result, err := plan.Make(cmd.Context(), hub, isHub, change, options)
		switch {
		case err != nil:
		case output.name == "markdown":
			err = result.WriteMarkdown(cmd.OutOrStdout())
		case output.name == "summary":
			err = output.print(cmd, result, result.PrintSummary)
		default:
			err = output.print(cmd, result, result.Print)
		}
		switch {
		case err != nil:
			return err
		case result.Summary[plan.Error] > 0:
			return errors.New(result.Changes[slices.IndexFunc(result.Changes, func(change plan.Change) bool { return change.Action == plan.Error })].Failure())
		case !result.IsEmpty():
			return errAnswerIsNo
		}
		return nil
	}
	addPlanFlags(cmd, &files, &options)
	cmd.Flags().StringArrayVar(&removed, "removed", nil, "a file or folder whose objects are deleted, except those that -f has too; may be repeated")
	cmd.Flags().BoolVar(&options.Here, "here", false, "make the current cluster the one target, whatever the owners select")
	cmd.Flags().BoolVar(&options.WithoutSecrets, "without-secrets", false, "read no Secret, and say what that leaves unknown")
	cmd.MarkFlagsOneRequired("filename", "removed")
	return cmd
}

func addPlanFlags(cmd *cobra.Command, files *[]string, options *plan.Options) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	cmd.Flags().StringVar(&options.HubID, "hub-id", "", "the ID of the hub that would apply them (default: the current cluster's)")
	addMembersFlags(cmd, &options.Members)
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
}

func addMembersFlags(cmd *cobra.Command, members *reach.Members) {
	cmd.Flags().StringVar(&members.Kubeconfig, "member-kubeconfig", "",
		"a kubeconfig with a context for each member, by its name (default: the hub's own credentials for them)")
	addPluginsFlag(cmd, &members.AllowedPlugins)
}

func connectToPlan(ctx context.Context, kube genericclioptions.RESTClientGetter, options *plan.Options, member string) (*client.Connection, bool, error) {
	namespace, _, err := kube.ToRawKubeConfigLoader().Namespace()
	if options.Namespace, options.Cluster = namespace, member; err != nil && !clientcmd.IsEmptyConfig(err) {
		return nil, false, err
	}
	return connect(ctx, kube)
}
