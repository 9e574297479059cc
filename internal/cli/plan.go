package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/internal/model/words"
)

func newPlanCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		files   []string
		options plan.Options
	)
	cmd := &cobra.Command{
		Use:   "plan -f FILE|DIR|-",
		Short: "Show what applying owners would do",
		Long: `Show what applying these owners would create, change, adopt, release, delete or be blocked by.
It changes nothing and needs no Tenure installed. The exit code is 0 for no change, 1 for changes and 2 for an error.`,
		Example: "  tenure plan -f baseline.yaml\n  tenure plan -f platform/ -o json\n  helm template ./platform | tenure plan -f - --context eu-1 --here",
		Args:    arguments(0, "files with -f"),
	}
	output := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		documents, err := readManifests(cmd, files...)
		if err != nil {
			return err
		}
		hub, isHub, err := connect(cmd.Context(), kube)
		if err != nil {
			return err
		}
		if options.Namespace, _, err = kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return err
		}
		result, err := plan.Make(cmd.Context(), hub, isHub, documents, options)
		if err == nil {
			err = output.print(cmd, result, result.Print)
		}
		switch {
		case err != nil:
			return err
		case result.Summary[plan.Error] > 0:
			first := result.Changes[slices.IndexFunc(result.Changes, func(change plan.Change) bool { return change.Action == plan.Error })]
			return fmt.Errorf("%s: %s", strings.TrimSuffix(first.Owner+": "+words.Subject(first.Kind, first.Namespace, first.Name, first.Cluster), ": "),
				first.Message)
		case len(result.Changes) > 0:
			return errAnswerIsNo
		}
		return nil
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&options.Here, "here", false, "make the current cluster the one target, whatever the owners select")
	cmd.Flags().StringVar(&options.HubID, "hub-id", "", "the ID of the hub that would apply them (default: the current cluster's)")
	addPluginsFlag(cmd, &options.AllowedPlugins)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("filename"), cmd.MarkFlagFilename("filename", "yaml", "yml", "json")))
	return cmd
}
