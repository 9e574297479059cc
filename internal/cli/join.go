package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/membership"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
)

func newJoinCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		file, memberContext string
		labels              map[string]string
		timeout             time.Duration
	)
	cmd := &cobra.Command{
		Use:   "join NAME --member-kubeconfig FILE",
		Short: "Make a cluster a member of the current hub",
		Long: `Make a ServiceAccount on the member, bind it to cluster-admin, and store its token on the hub.
Your own credentials are not stored. Joining again renews a revoked token and adds labels; it removes none.`,
		Example: "  tenure join eu-1 --member-kubeconfig eu-1.yaml --label env=prod --label region=eu",
		Args:    oneArgument("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if name == v1alpha1.Hub || len(validation.IsDNS1123Label(name)) > 0 {
				return fmt.Errorf("%q cannot name a member: use up to 63 lower-case letters, digits and dashes, other than %q", name, v1alpha1.Hub)
			}
			if err := metavalidation.ValidateLabels(labels, field.NewPath("--label")).ToAggregate(); err != nil {
				return err
			}
			config, err := kubeconfig.Load(file, memberContext)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			hub, err := connectToHub(ctx, kube)
			if err != nil {
				return err
			}
			if err := membership.Join(ctx, hub, name, config, labels); err != nil {
				return err
			}
			member, err := membership.AwaitReady(ctx, hub, name)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s is a member, with Kubernetes %s.\n", name, strings.TrimPrefix(member.Status.KubernetesVersion, "v"))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&file, "member-kubeconfig", "", "a kubeconfig with which you are an admin of the member")
	flags.StringVar(&memberContext, "member-context", "", "the context in that file (default: its current one)")
	flags.StringToStringVar(&labels, "label", nil, "KEY=VALUE for selectors to match; may be repeated")
	flags.DurationVar(&timeout, "timeout", time.Minute, "how long to wait for the hub to connect")
	cobra.CheckErr(cmd.MarkFlagRequired("member-kubeconfig"))
	return cmd
}
