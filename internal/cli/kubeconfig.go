package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/kubeconfig"
	"github.com/tenure/tenure/internal/model/marks"
	"github.com/tenure/tenure/internal/render/controlplane"
)

func newKubeconfigCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var address string
	var revoke bool
	cmd := &cobra.Command{
		Use:               "kubeconfig NAME",
		Short:             "Print a virtual cluster's admin kubeconfig",
		Long:              "Print a kubeconfig that makes its holder the admin of a VirtualCluster. It lasts until status.certificatesExpire.",
		Example:           "  tenure kubeconfig dev -n blue-infra > dev.yaml\n  tenure kubeconfig dev -n blue-infra --endpoint https://127.0.0.1:6443",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "virtualclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			if given, err := url.Parse(address); address != "" && (err != nil || given.Scheme != "https" || given.Host == "") {
				return fmt.Errorf("--endpoint %q: write https://HOST:PORT", address)
			}
			hub, err := connectToHub(cmd.Context(), kube)
			if err != nil {
				return err
			}
			cluster, err := getVirtualCluster(cmd.Context(), kube, hub, args[0])
			if err == nil && revoke {
				err = revokeKubeconfigs(cmd.Context(), hub, cluster)
			}
			if err != nil {
				return err
			}
			config, err := readKubeconfig(cmd.Context(), hub, cluster)
			if err != nil {
				return err
			}
			for _, cluster := range config.Clusters {
				cluster.Server = cmp.Or(address, cluster.Server)
			}
			text, err := clientcmd.Write(*config)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&address, "endpoint", "", "the address at which you reach it, such as that of a port-forward (default: status.endpoint)")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "first make every earlier kubeconfig fail, which restarts the control plane and no pod")
	return cmd
}

func revokeKubeconfigs(ctx context.Context, hub ctrlclient.Client, cluster *v1alpha1.VirtualCluster) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request := time.Now().UTC().Format(time.RFC3339Nano)
	if err := annotate(ctx, hub, cluster, v1alpha1.RevokeAnnotation, request); err != nil {
		return err
	}
	return awaitVirtualCluster(ctx, hub, cluster, func() bool { return cluster.Status.Revoked == request })
}

// readKubeconfig trusts no Secret that the tenant could have made, since an admin may use the result.
func readKubeconfig(ctx context.Context, hub ctrlclient.Client, cluster *v1alpha1.VirtualCluster) (*clientapi.Config, error) {
	name, secret := marks.Owner{Kind: "VirtualCluster", Namespace: cluster.Namespace, Name: cluster.Name}, &corev1.Secret{}
	err := hub.Get(ctx, ctrlclient.ObjectKey{Namespace: name.Namespace, Name: controlplane.KubeconfigSecret(name.Name)}, secret)
	if ctrlclient.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if cluster.Status.KubernetesVersion == "" || marks.ProvenOwner(secret) != name.ID(secret.Annotations[marks.HubAnnotation]) {
		return nil, fmt.Errorf("%s has no kubeconfig yet; run: tenure status virtualcluster/%[1]s -n %s --wait", name.Name, name.Namespace)
	}
	if _, err := kubeconfig.Vet(secret.Data[controlplane.KubeconfigKey], nil); err != nil {
		return nil, fmt.Errorf("the Secret %s/%s has been changed: %w", secret.Namespace, secret.Name, err)
	}
	return kubeconfig.Parse(secret.Data[controlplane.KubeconfigKey], "")
}
