package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/plan"
)

func newRenderCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		files   []string
		options plan.Options
	)
	cmd := &cobra.Command{
		Use:   "render -f FILE|DIR|- [--cluster MEMBER]",
		Short: "Print what one cluster would get",
		Long: `Print the objects that these owners would place on one cluster, after charts, overrides and expressions. It changes nothing.
Secret values are hidden, so the output is for reading and not for applying.`,
		Example: "  tenure render -f baseline.yaml --cluster eu-1",
		Args:    arguments(0, "files with -f"),
	}
	member := takeMember(cmd, kube, "the member to render for (default: the hub)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		documents, err := readManifests(cmd, files...)
		if err != nil {
			return err
		}
		hub, isHub, err := connectToPlan(cmd.Context(), kube, &options, cmp.Or(*member, v1alpha1.Hub))
		if err != nil {
			return err
		}
		rendered, err := plan.Render(cmd.Context(), hub, isHub, documents, options)
		if err != nil {
			return err
		}
		printer := &printers.YAMLPrinter{}
		for _, manifest := range rendered.Manifests {
			if err := printer.PrintObj(&unstructured.Unstructured{Object: manifest}, cmd.OutOrStdout()); err != nil {
				return err
			}
		}
		switch failures := rendered.Failures; {
		case len(failures) > 1:
			return fmt.Errorf("%s (and %d more; tenure plan lists them)", failures[0], len(failures)-1)
		case len(failures) == 1:
			return errors.New(failures[0])
		case len(rendered.Manifests) == 0:
			fmt.Fprintf(cmd.ErrOrStderr(), "These owners place nothing on %s. Choose a member with --cluster.\n", options.Cluster)
		}
		return nil
	}
	addPlanFlags(cmd, &files, &options)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}
