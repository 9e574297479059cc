package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
)

// takeMember gives a command --cluster in place of kubectl's. The value that it returns is set before the command runs.
// A name that is no member and is a cluster of the kubeconfig still means that cluster, as it does to kubectl.
func takeMember(cmd *cobra.Command, kube genericclioptions.RESTClientGetter, usage string) *string {
	member := cmd.Flags().String("cluster", "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("cluster", completeNames(kube, "membercluster")))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *member == "" {
			return nil
		}
		hub, isHub, err := connect(cmd.Context(), kube)
		if here, _ := cmd.Flags().GetBool("here"); err == nil && (!isHub || here) {
			err = errors.New("it names a member of a hub")
		}
		if err == nil && *member != v1alpha1.Hub {
			// A tenant may be on a member that they cannot read.
			err = hub.Read(cmd.Context(), stored.Resource("memberclusters"), "", *member, &v1alpha1.MemberCluster{})
			if apierrors.IsForbidden(err) && inKubeconfig(kube, *member) == nil {
				err = nil
			}
		}
		if err == nil || *member == v1alpha1.Hub && inKubeconfig(kube, *member) == nil {
			return nil
		}
		cluster := inKubeconfig(kube, *member)
		if cluster == nil {
			return fmt.Errorf("--cluster %s: %w; tenure status lists the members", *member, err)
		}
		*member, kube.(*genericclioptions.ConfigFlags).WrapConfigFn = "", func(config *rest.Config) *rest.Config {
			config.Host, config.CAFile, config.CAData = cluster.Server, cluster.CertificateAuthority, cluster.CertificateAuthorityData
			config.ServerName, config.Insecure = cluster.TLSServerName, cluster.InsecureSkipTLSVerify
			return config
		}
		return nil
	}
	return member
}

func inKubeconfig(kube genericclioptions.RESTClientGetter, name string) *clientapi.Cluster {
	files, _ := kube.ToRawKubeConfigLoader().RawConfig() // One that cannot be read has no cluster.
	return files.Clusters[name]
}

// refuseMember is for the commands that have only kubectl's --cluster.
func refuseMember(cmd *cobra.Command, kube *genericclioptions.ConfigFlags) error {
	if name := *kube.ClusterName; name != "" && inKubeconfig(kube, name) == nil {
		return fmt.Errorf("--cluster names a member, and %s takes none; to choose the cluster that it talks to, use --context", cmd.CommandPath())
	}
	return nil
}
