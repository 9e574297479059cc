package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	authorization "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
)

func newNamespaceCommand(kube *genericclioptions.ConfigFlags) *cobra.Command {
	var (
		tenant, member string
		labels         map[string]string
		timeout        time.Duration
	)
	create := &cobra.Command{
		Use:   "create NAME --tenant TENANT",
		Short: "Create a namespace in a tenant that you own",
		Long: "Create the namespace on the current cluster, hub or member, and wait until you can use it.\n" +
			"With --cluster, the hub creates it on that member for you, so you need no credential for the member.",
		Example: "  tenure namespace create blue-dev --tenant blue --label app.example.com/team=web\n" +
			"  tenure namespace create blue-dev --tenant blue --cluster eu-1",
		Args: oneArgument("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if reachesByName(kube, member) {
				*kube.ClusterName = member
			} else if member != "" && member != v1alpha1.Hub {
				err := requestNamespace(cmd.Context(), kube, tenant, member, args[0], labels)
				if err == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "namespace/%s created in the tenant %s on %s\n", args[0], tenant, member)
				}
				return err
			}
			cluster, _, err := connect(cmd.Context(), kube)
			if err != nil {
				return err
			}
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: args[0], Labels: labels}}
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, v1alpha1.TenantLabel, tenant)
			if _, err := cluster.Typed.CoreV1().Namespaces().Create(cmd.Context(), namespace, metav1.CreateOptions{}); err != nil {
				return err
			}
			if timeout > 0 && awaitAccess(cmd.Context(), cluster, args[0], timeout) != nil {
				fmt.Fprintf(cmd.ErrOrStderr(),
					"You cannot list pods in it yet. Its baseline may not be in place; an admin can see why with: kubectl get tenant %s -o wide\n", tenant)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "namespace/%s created in the tenant %s\n", args[0], tenant)
			return nil
		},
	}
	create.Flags().StringVar(&tenant, "tenant", "", "the tenant that the namespace is to belong to")
	create.Flags().StringVar(&member, "cluster", "", "a member of the current hub that the tenant is on")
	create.Flags().StringToStringVar(&labels, "label", nil, "KEY=VALUE that the tenant allows; may be repeated")
	create.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "how long to wait for your roles in it; 0 does not wait")
	cobra.CheckErr(create.MarkFlagRequired("tenant"))
	return group("namespace", "Work with a tenant's namespaces", create, newNamespaceListCommand(kube), newReserveCommand(kube))
}

func awaitAccess(ctx context.Context, cluster *client.Connection, namespace string, timeout time.Duration) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		review, err := cluster.Typed.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorization.SelfSubjectAccessReview{
			Spec: authorization.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorization.ResourceAttributes{Namespace: namespace, Resource: "pods", Verb: "list"},
			},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
}
