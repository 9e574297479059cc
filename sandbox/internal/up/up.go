// Package up is the command that runs control planes.
package up

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenure/tenure/sandbox/internal/controlplane"
	"github.com/tenure/tenure/sandbox/internal/process"
)

// NewCommand returns tenure-sandbox up.
func NewCommand() *cobra.Command {
	var (
		dir     string
		options controlplane.Options
	)
	cmd := &cobra.Command{
		Use:   "up [NAME...]",
		Short: "Run one control plane for each name until interrupted",
		Long: `Run etcd, kube-apiserver and the controller manager for each name ("hub" if none is given).
Prints "ready NAME KUBECONFIG" as each one answers, and stops them all on Ctrl-C or when its parent ends.`,
		Example: "  tenure-sandbox up hub eu-1 --dir /tmp/clusters",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = []string{"hub"}
			}
			if err := checkNames(names); err != nil {
				return err
			}
			if dir == "" {
				temporary, err := os.MkdirTemp("", "tenure-sandbox-")
				if err != nil {
					return err
				}
				defer os.RemoveAll(temporary)
				dir = temporary
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			return up(process.UntilOrphaned(ctx), cmd.OutOrStdout(), dir, names, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&dir, "dir", "", "keep data, credentials and logs here, and resume from them (default: a temporary folder)")
	flags.StringVar(&options.ServerBinaries, "server-binaries", "",
		"folder with a kube-apiserver and kube-controller-manager to run instead of the embedded ones")
	flags.StringArrayVar(&options.APIServerFlags, "apiserver-flag", nil, "extra flag for kube-apiserver; may be repeated")
	flags.BoolVar(&options.Audit, "audit", false, "log every request to NAME/audit.log")
	flags.BoolVar(&options.SingleIdentity, "single-identity", false, "run all of Kubernetes' controllers as one user")
	flags.BoolVar(&options.NoControllers, "no-controllers", false, "run no controller manager")
	flags.BoolVar(&options.HasNode, "has-node", false, "leave the pods of virtual clusters to a kubelet, instead of running them as local processes")
	return cmd
}

func checkNames(names []string) error {
	for i, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q cannot name a cluster: use lower-case letters, digits and dashes", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("the name %q is given twice", name)
		}
	}
	return nil
}

func up(ctx context.Context, out io.Writer, dir string, names []string, options controlplane.Options) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	for _, name := range names {
		group.Go(func() error {
			ready := func(kubeconfig string) { fmt.Fprintln(out, "ready", name, kubeconfig) }
			if err := controlplane.Run(running, name, filepath.Join(dir, name), options, ready); err != nil {
				return fmt.Errorf("cluster %s: %w", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
