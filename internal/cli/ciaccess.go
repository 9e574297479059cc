package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/tenure/tenure/internal/cli/access"
	"github.com/tenure/tenure/internal/engine/guard"
)

func newCIAccessCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		subject string
		options access.Options
	)
	cmd := &cobra.Command{
		Use:   "ci-access",
		Short: "Print the least RBAC for a plan of the whole fleet",
		Long: `Print read-only roles for the kinds that the owners have today, and a Placement that puts them on every member. Apply it to the hub.
It gives no Secret unless you ask, since whoever can list Secrets can read Tenure's own tokens. Plan with --without-secrets and --member-kubeconfig.`,
		Example: "  tenure ci-access | kubectl apply -f -\n  tenure ci-access --subject Group:ci --also ingresses.networking.k8s.io",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if subject != "" {
				if options.Subject, err = guard.ParseSubject(subject); err != nil {
					return fmt.Errorf("--subject: %w", err)
				}
			}
			hub, err := reachHub(cmd.Context(), kube)
			if err != nil {
				return err
			}
			objects, err := access.ForPlans(cmd.Context(), hub, options)
			printer := &printers.YAMLPrinter{}
			for _, object := range objects {
				err = errors.Join(err, printer.PrintObj(object, cmd.OutOrStdout()))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&subject, "subject", "", "User:NAME, Group:NAME or ServiceAccount:NAMESPACE:NAME (default: a new ServiceAccount tenure-ci/plan)")
	flags.StringSliceVar(&options.Also, "also", nil, "a resource that no owner has yet, as in deployments.apps; may be repeated")
	flags.BoolVar(&options.Secrets, "secrets", false, "also read Secrets, which makes the subject as powerful as Tenure itself")
	addMembersFlags(cmd, &options.Members)
	return cmd
}
