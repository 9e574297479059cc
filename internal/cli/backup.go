package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/backup"
	"github.com/tenure/tenure/internal/syncer/store"
)

func newBackupCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "backup NAME",
		Short: "Save a snapshot of a virtual cluster's objects",
		Long: "Save a snapshot of a VirtualCluster's etcd while it runs. It takes an admin of the hub.\n" +
			"The file holds the cluster's Secrets in the clear, and nothing of what is on its pods' volumes.",
		Example:           "  tenure backup dev -n blue-infra -f dev.snapshot",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "virtualclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			if file == "-" {
				return errors.New("a snapshot is written to a file; give its name with -f")
			}
			file = cmp.Or(file, args[0]+time.Now().UTC().Format("-20060102-150405.snapshot"))
			if _, err := os.Lstat(file); err == nil {
				return fmt.Errorf("%s exists; choose another name with -f", file)
			}
			_, cluster, err := openVirtualCluster(cmd.Context(), kube, args[0])
			if err == nil {
				err = cluster.Save(cmd.Context(), file)
			}
			if err == nil {
				_, _, err = store.Inspect(file)
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Saved %s. It holds the cluster's Secrets, so keep it safe.\n", file)
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&file, "filename", "f", "", "the file to write (default: NAME-TIME.snapshot)")
	return cmd
}

func newRestoreCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		file         string
		foreign, yes bool
		timeout      time.Duration
	)
	cmd := &cobra.Command{
		Use:   "restore NAME -f FILE",
		Short: "Put a virtual cluster's objects back as they were in a snapshot",
		Long: "Check a snapshot from tenure backup, restart the VirtualCluster's control plane with it, and wait until that runs.\n" +
			"It takes an admin of the hub. Pods that its own snapshot does not have are stopped. No volume is changed or deleted.",
		Example:           "  tenure restore dev -n blue-infra -f dev.snapshot",
		Args:              oneArgument("NAME"),
		ValidArgsFunction: completeNames(kube, "virtualclusters."+v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			origin, digest, err := store.Inspect(file)
			if err != nil {
				return err
			}
			hub, cluster, err := openVirtualCluster(cmd.Context(), kube, args[0])
			if err != nil {
				return err
			}
			if err := origin.Fits(cluster.Origin, foreign); err != nil {
				return fmt.Errorf("%s is refused: %w", file, err)
			}
			taken := origin.Taken.Format(time.RFC3339)
			if !yes && !confirmed(cmd, fmt.Sprintf("Replace every object in %s/%s with those of %s?", cluster.Namespace, cluster.Name, taken)) {
				return errors.New("nothing was changed; answer y, or add --yes")
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			request := digest + "-" + rand.Text()
			err = annotate(ctx, hub, cluster.VirtualCluster, v1alpha1.RestoreAnnotation, request)
			if err == nil {
				err = cluster.Upload(ctx, request, file)
			}
			if err != nil {
				// Left there, the request would stop the cluster for a snapshot that nobody sends.
				return errors.Join(err, annotate(context.WithoutCancel(ctx), hub, cluster.VirtualCluster, v1alpha1.RestoreAnnotation, ""))
			}
			if err = awaitVirtualCluster(ctx, hub, cluster.VirtualCluster, func() bool { return true }); err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s runs with the objects of %s.\n", cluster.Name, taken)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&file, "filename", "f", "", "the snapshot")
	flags.BoolVar(&foreign, "foreign", false, "accept a snapshot of another virtual cluster, with its Secrets")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask")
	flags.DurationVar(&timeout, "timeout", 10*time.Minute, "how long to wait")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}

func openVirtualCluster(ctx context.Context, kube genericclioptions.RESTClientGetter, name string) (ctrlclient.Client, *backup.Cluster, error) {
	connection, err := reachHub(ctx, kube)
	if err != nil {
		return nil, nil, err
	}
	hub, err := hubClient(connection)
	if err != nil {
		return nil, nil, err
	}
	cluster, err := getVirtualCluster(ctx, kube, hub, name)
	if err != nil {
		return nil, nil, err
	}
	opened, err := backup.Open(ctx, connection, cluster)
	return hub, opened, err
}
