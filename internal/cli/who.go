package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/who"
)

func newWhoCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "who KIND/NAME",
		Short:   "Show who owns an object and each field, and what you may change",
		Long:    "Show an object's owner, guard and locks, and who set each field. What you may change is found by dry runs with your own rights.",
		Example: "  tenure who configmap/settings -n shop\n  tenure who deploy/web -n shop --as alice --context eu-1",
	}
	objects, output := newLocator(cmd, kube), addFormatFlag(cmd)
	member := takeMember(cmd, kube, "a member, asked with the hub's account; to ask with your own rights, use --context")
	addPluginsFlag(cmd, &objects.allowedPlugins)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		objects.member = *member
		object, err := objects.find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		report, err := who.Ask(cmd.Context(), object.cluster, object.kind, object.Unstructured)
		if err != nil {
			return err
		}
		return output.print(cmd, report, report.Print)
	}
	return cmd
}
